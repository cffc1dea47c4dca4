"""A table that is small enough to hold whole, with its cells as they came."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from signoff.base.arrays import FloatArray
from signoff.tables.cells import MISSING, Column, DecimalMark, as_text, parse_column, tidy
from signoff.tables.kinds import holds_numbers
from signoff.tables.names import find_columns, name_key
from signoff.tables.reading import Table, is_pandas, marked_batches, open_table


@dataclass(frozen=True)
class Sheet:
    """A whole table, as it came."""

    given: Table
    frame: pl.DataFrame
    all_text: bool
    marks: dict[str, DecimalMark]

    @classmethod
    def read(
        cls, table: Table, wanted: Sequence[str], encoding: str | None, sheet: str | None
    ) -> Sheet:
        source = open_table(table, wanted, encoding=encoding, sheet=sheet)
        frames, marks, _ = zip(*marked_batches(source), strict=True)
        return cls(table, pl.concat(frames), source.all_text, marks[-1])

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.frame.columns:
            found[name_key(name)].append(name)
        return dict(found)

    def own(self, name: str) -> str | None:
        """The table's spelling of a name, if it has such a column."""
        return self._found(name) if name_key(name) in self._spellings else None

    def _found(self, name: str) -> str:
        return find_columns([name], self._spellings.get(name_key(name)) or self.frame.columns)[0]

    def column(self, name: str, missing: Collection[str] = MISSING) -> Column:
        own = self._found(name)
        return parse_column(self.frame[own], self.mark(own), missing=missing)

    def mark(self, name: str) -> DecimalMark:
        return self.marks.get(name, ".")

    def cells(self, name: str) -> tuple[FloatArray | list[Any], Any]:
        """Numbers, or else the values as a model knows them; and their type, if they have one."""
        own = self._found(name)
        cells, pandas = self.frame[own], self.given
        if is_pandas(pandas):
            series: Any = pandas.iloc[:, self.frame.columns.index(own)]  # type: ignore[union-attr]
            if series.dtype.kind not in "biuf":
                return series.astype(object).where(series.notna(), None).tolist(), series.dtype
            return cells.cast(pl.Float64).to_numpy(), series.dtype
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
            return cells.cast(pl.Float64).to_numpy(), cells.dtype
        if isinstance(self.given, pl.DataFrame | pl.LazyFrame):
            return cells.to_list(), cells.dtype
        column, texts = self.column(own), as_text(cells)
        # A stage of '4a' is no gap, a code of '010' no number, and 'None' may well be a category.
        coded = column.unreadable.mean() > 0.005 or texts.str.contains(r"^0\d+$").any()
        if holds_numbers(column) and not coded:
            return column.numbers, None
        gaps = tidy(texts).str.to_lowercase().is_in(list(MISSING - {"none"}))
        return texts.set(gaps, None).to_list(), None
