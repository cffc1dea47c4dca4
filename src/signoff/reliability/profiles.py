"""A profile: the patients who meet a few conditions that a clinician can read."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from signoff.base.arrays import BoolArray
from signoff.base.records import Record
from signoff.tables.cells import Column
from signoff.tables.cohort import single

Test = Literal["<=", ">", "is", "is not", "missing", "present"]

_OPPOSITE: dict[Test, Test] = {
    "<=": ">",
    ">": "<=",
    "is": "is not",
    "is not": "is",
    "missing": "present",
    "present": "missing",
}


class Condition(Record):
    """One test of one column. A row with a gap there fails a comparison, unless `or_missing`."""

    column: str
    numeric: bool
    test: Test
    value: float | str | None = None
    or_missing: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        needed = {"<=": float, ">": float, "is": str, "is not": str}.get(self.test, type(None))
        if not isinstance(self.value, needed):
            raise ValueError("the value does not suit the test")
        return self

    def __str__(self) -> str:
        value = f"{self.value:.12g}" if isinstance(self.value, float) else self.value
        text = " ".join(filter(None, (self.column, self.test, value)))
        return f"({text} or missing)" if self.or_missing else text

    def opposite(self, *, gaps: bool) -> Condition:
        """What all other rows meet. Gaps are mentioned only if the column has `gaps`."""
        or_missing = gaps and self.value is not None and not self.or_missing
        return self.model_copy(update={"test": _OPPOSITE[self.test], "or_missing": or_missing})

    def holds(self, columns: Mapping[str, Column]) -> BoolArray:
        column = columns[self.column]
        gap = np.isnan(column.numbers) if self.numeric else column.empty
        if self.value is None:
            return gap if self.test == "missing" else ~gap
        if isinstance(self.value, str):
            met = column.levels().positions_in([self.value], absent=1, empty=1) == 0
        else:
            met = single(column.numbers) <= single(np.array(self.value))
        return np.where(gap, self.or_missing, met == (self.test in ("<=", "is")))


class Profile(Record):
    """The rows that meet every condition. `str` gives the rule.

    >>> old = Condition(column="age", numeric=True, test=">", value=59)
    >>> unmeasured = Condition(column="lactate", numeric=True, test="missing")
    >>> str(Profile().narrowed(old).narrowed(unmeasured))
    'age > 59 and lactate missing'
    """

    conditions: tuple[Condition, ...] = ()

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions)) or "everyone"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition.column for condition in self.conditions))

    def holds(self, columns: Mapping[str, Column]) -> BoolArray:
        """Which rows are in the profile."""
        met = np.ones(len(next(iter(columns.values()))), bool)
        for condition in self.conditions:
            met &= condition.holds(columns)
        return met

    def narrowed(self, new: Condition) -> Profile:
        """With one more condition, which must split its rows, and less any that this implies."""
        same = [old for old in self.conditions if old.column == new.column]
        if new.test == "missing":
            same = []
        for old in same:  # a split that only sets the gaps apart may have the laxer bound
            if old.test == new.test and new.test in ("<=", ">"):
                bounds = (float(old.value or 0), float(new.value or 0))
                new = new.model_copy(update={"value": (max if new.test == ">" else min)(bounds)})
        if not all(each.or_missing for each in (*same, new)):  # then no row has a gap there
            same, new = (
                [each.model_copy(update={"or_missing": False}) for each in same],
                new.model_copy(update={"or_missing": False}),
            )
        implied = {"present"} | {"is": {"is not"}, "<=": {"<="}, ">": {">"}}.get(new.test, set())
        same = [old for old in same if old.test not in implied]
        if not (new.test == "present" and same):
            same.append(new)
        by_column = {
            name: [c for c in self.conditions if c.column == name] for name in self.columns
        }
        by_column[new.column] = sorted(same, key=lambda each: each.test != ">")
        return Profile(conditions=tuple(each for group in by_column.values() for each in group))
