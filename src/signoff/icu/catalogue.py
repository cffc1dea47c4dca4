"""The variables and the severity scores, as their two data files declare them."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

CODED = "_discharge_coded"  # ends the name of all that is made from discharge codes


@dataclass(frozen=True)
class Variable:
    """catalogue.toml explains the fields. With no `keep`, only its presence counts."""

    name: str
    label: str = ""
    unit: str | None = None
    keep: tuple[float, float] | None = None
    normal: tuple[float, float] | None = None
    from_hour: float = 0
    summaries: tuple[str, ...] = ()
    items: dict[str, list[int | str]] = field(default_factory=dict)
    matches: dict[str, str] = field(default_factory=dict)
    text: str | None = None
    unless: str | None = None
    fahrenheit: tuple[int, ...] = ()
    fraction: bool = False

    @property
    def feeds(self) -> set[str]:
        return {*self.items, *self.matches}

    @property
    def columns(self) -> dict[str, str]:
        """The cohort's columns, each with its summary."""
        return {self.name + f"_{s}" * (s not in ("sum", "any")): s for s in self.summaries}


@cache
def variables() -> dict[str, Variable]:
    return {name: Variable(name, **fields) for name, fields in _read("catalogue.toml").items()}


@cache
def severity() -> dict[str, Any]:
    return _read("severity.toml")


def saps_predictors() -> list[str]:
    """The 17 columns."""
    return [*severity()["saps2"], *severity()["saps2_chronic"], "admission"]


def lab_columns() -> list[str]:
    return [name for each in variables().values() if "lab" in each.items for name in each.columns]


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files("signoff.icu").joinpath(name).read_text("utf-8"))
