"""From the arguments that the public functions share to a checked cohort."""

from collections.abc import Iterable
from typing import Any, Literal

from signoff.base.options import checked
from signoff.reliability.leaks import check_leaks
from signoff.tables.loading import Loaded, Roles

Label = str | int | float | bool
Names = str | Iterable[str] | None


def roles_from(*, positive: Label | None, negative: Label | None, **given: Any) -> Roles:
    """Labels may be of any type, and a list of columns may be a single name."""
    for name in given.keys() & {"features", "ignore", "by"}:
        given[name] = [given[name]] if isinstance(given[name], str) else given[name]
    labels = {"positive": positive, "negative": negative}
    given |= {name: str(label) for name, label in labels.items() if label is not None}
    return checked(Roles, **{name: value for name, value in given.items() if value is not None})


def refuse_leaks(loaded: Loaded, threshold: float | Literal["youden"]) -> None:
    check_leaks(loaded.cohort, loaded.unvouched, 0.5 if threshold == "youden" else threshold)
