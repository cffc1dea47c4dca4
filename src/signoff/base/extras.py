"""Optional parts, and what to say when one is not installed."""

from importlib.util import find_spec

from signoff.base.errors import InputError

_MODULES = {
    "explain": ("pandas", "shap", "sklearn"),
    "serve": ("fastapi", "prometheus_client", "psycopg", "uvicorn"),
    "icu": ("duckdb",),
    "cluster": ("distributed",),
}


def need(extra: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise InputError(
            f"This needs the extra {extra!r}. Install it from signoff's folder with: "
            f'pip install ".[{extra}]"'
        )
