"""Rows that come as JSON objects, a few at a time, where a frame would cost more than deciding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from signoff.tables.cells import EXACT, Column, Levels, parse_column

Cell = bool | int | float | str | None
Row = Mapping[str, Cell]

_NUMERIC = {int, float, type(None)}
_MOST_REMEMBERED = 1000


def series_of(cells: Sequence[Cell]) -> pl.Series:
    """Numbers if all are, else text, which is read as in a file."""
    if (numbers := _numbers(cells)) is not None:
        whole = float not in map(type, cells)
        return pl.Series(numbers, nan_to_null=True).cast(pl.Int64 if whole else pl.Float64)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


class Reader:
    """Reads one column, and remembers what each cell meant. It is for one thread at a time."""

    def __init__(self) -> None:
        self._places: dict[str | None, int] = {}
        self._known = Column(np.zeros(0))

    def __call__(self, cells: Sequence[Cell]) -> Column:
        """What `parse_column` makes of `series_of` these."""
        if (numbers := _numbers(cells)) is not None:
            return _Remembered(numbers, reader=self, cells=cells)
        known, places = self.look_up(cells)
        return _Remembered(**vars(known.take(places)), reader=self, cells=cells)

    def look_up(self, cells: Sequence[Cell]) -> tuple[Column, Any]:
        texts = [None if cell is None else str(cell) for cell in cells]
        if not all(map(self._places.__contains__, texts)):
            kept = self._places if len(self._places) < _MOST_REMEMBERED else ()
            self._places = {text: at for at, text in enumerate(dict.fromkeys([*kept, *texts]))}
            self._known = parse_column(pl.Series(list(self._places), dtype=pl.String))
        return self._known, np.array([self._places[text] for text in texts], int)


@dataclass(frozen=True, kw_only=True)
class _Remembered(Column):
    """Its levels are all that its reader has met."""

    reader: Reader = field(repr=False)
    cells: Sequence[Cell] = field(repr=False)

    def levels(self) -> Levels:
        known, places = self.reader.look_up(self.cells)
        return replace(levels := known.levels(), codes=levels.codes[places])


def _numbers(cells: Sequence[Any]) -> Any:
    if set(map(type, cells)) <= _NUMERIC and max(map(abs, filter(None, cells)), default=0) < EXACT:
        return np.array(cells, float)
    return None
