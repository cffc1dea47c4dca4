"""Decide when a clinical AI model may act without human review."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from signoff.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        """Import the numeric stack on first use, so that `signoff --help` starts at once."""
        if name == "__all__" or (not name.startswith("_") and name in __dir__()):
            return getattr(import_module("signoff.api"), name)
        raise AttributeError(f"module 'signoff' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return import_module("signoff.api").__all__
