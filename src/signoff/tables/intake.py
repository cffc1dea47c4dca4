"""What must be known of an export to read it: its sentinels, its population and its stays."""

from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import AfterValidator

from signoff.base.arrays import BoolArray
from signoff.base.records import Record
from signoff.tables.cells import Column, keys_of, parse_column
from signoff.tables.names import name_key
from signoff.tables.times import DateOrder, TimeUnit, duration

Per = Literal["first", "last", "max"]


def _length_of_time(text: str) -> str:
    duration(text)
    return text.strip().lower()


Duration = Annotated[str, AfterValidator(_length_of_time)]


class Stays(Record):
    """How many scores become one row a stay. With no `at`, whole stays are looked at."""

    encounter: str
    time: str
    event_time: str
    per: Per = "max"
    at: Duration | None = None
    window: Duration | None = None
    time_unit: TimeUnit | None = None
    date_order: DateOrder | None = None


class Sentinel(Record):
    """A value that means "none": in one column, or in all if `column` is None."""

    column: str | None
    value: str

    def __str__(self) -> str:
        return self.value if self.column is None else f"{self.value} in {self.column}"


class Exclusion(Record):
    """Rows that the gate is not for."""

    column: str
    value: str
    gaps: bool = True  # the column had some; if not, a row with a gap there might be one of these

    def __str__(self) -> str:
        return f"{self.column} = {self.value or '(missing)'}"

    @property
    def reason(self) -> str:
        return f"excluded: {self}"


class Intake(Record):
    """How to read an export. A gate keeps this, so that new rows are read as its own were."""

    lower_is_worse: bool = False
    missing: tuple[Sentinel, ...] = ()
    exclude: tuple[Exclusion, ...] = ()
    stays: Stays | None = None

    def sentinels(self, name: str, *, general: bool = True) -> list[str]:
        """The values that mean "none" in a column. Unless `general`, only those given for it."""
        return [
            each.value
            for each in self.missing
            if (general if each.column is None else name_key(each.column) == name_key(name))
        ]

    def blanked(self, name: str, column: Column) -> Column:
        """The column with its sentinels taken for empty cells."""
        return without(column, self.sentinels(name))

    def excluded(self, columns: Mapping[str, Column]) -> dict[str, BoolArray]:
        """The rows of each exclusion whose column is there, by its reason."""
        found = {}
        for each in self.exclude:
            if each.column in columns:
                value = self.blanked(each.column, parse_column(pl.Series([each.value])))
                labels = value.levels().labels.to_list()
                place = columns[each.column].levels().positions_in(labels, absent=-1, empty=-2)
                found[each.reason] = place == (0 if labels else -2)
        return found


def without(column: Column, values: list[str]) -> Column:
    """The column with these values emptied. -1 is also -1.0, and a word has any letter case."""
    if not values:
        return column
    given = parse_column(pl.Series(values))
    gone = np.isin(column.numbers, given.numbers[~given.worded]) & ~column.worded
    codes = column.codes
    if codes is not None:
        words = keys_of(column.words).is_in(keys_of(given.words).to_list()).to_numpy()
        gone |= np.append(words, False)[codes]
        codes = np.where(gone, np.int32(-1), codes)
    return Column(np.where(gone, np.nan, column.numbers), codes, column.words)
