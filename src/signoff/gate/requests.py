"""Applying a gate to rows that come as JSON objects, with the result that `Gate.decide` gives."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from signoff.base.errors import InputError
from signoff.gate.batch import decided_batches
from signoff.gate.decided import Decided
from signoff.gate.gate import Gate
from signoff.tables.names import find_columns, renames_to
from signoff.tables.records import Reader, Row, series_of

_FEW = 9  # rows: too few for a check of the whole table to refuse them
_MOST_CELLS = 2_000_000
# How such a number is read depends on the others in its table.
_DEPENDS = re.compile(r"\d[.,\uff0c\uff0e]\d{3}(?!\d)").search


@dataclass(frozen=True)
class Asked:
    """One request, with the columns that the gate knows under the gate's spelling."""

    rows: Sequence[Row]
    as_of: str | None
    alone: bool  # it must be decided as a table of its own


class Decider:
    """Decides many small requests at once. It is for one thread at a time."""

    def __init__(self, gate: Gate) -> None:
        self.gate, self._needed = gate, gate.columns
        self._readers = {name: Reader() for name in gate.rule.columns}
        self._renames = lru_cache(100)(self._spelling)

    def read(self, rows: Sequence[Row], as_of: str | None) -> Asked:
        """Refuses a row that lacks a column: a misspelled name must not pass for a gap."""
        rows = [
            {renames.get(name, name): cell for name, cell in row.items()}
            if (renames := self._renames(tuple(row)))
            else row
            for row in rows
        ]
        alone = len(rows) > _FEW or self.gate.rule.intake.stays is not None
        texts = (c for row in rows for c in map(row.get, self._needed) if type(c) is str)
        return Asked(rows, as_of, alone or any(map(_DEPENDS, texts)))

    def together(self, rows: Sequence[Row]) -> Decided:
        """For the rows of requests that need not be `alone`."""
        rule = self.gate.rule
        columns = {
            name: rule.intake.blanked(name, reader([row.get(name) for row in rows]))
            for name, reader in self._readers.items()
        }
        return Decided.of(rule, columns, {})

    def apart(self, asked: Asked) -> Iterator[tuple[Sequence[Row], Decided]]:
        """The rows or, for stays, the row that gave each its score, with their decisions."""
        rows, start = asked.rows, 0
        stays = self.gate.rule.intake.stays is not None
        names = dict.fromkeys(name for row in rows for name in row) if stays else self._needed
        if len(names) * len(rows) > _MOST_CELLS:
            raise InputError(
                f"The limit is {_MOST_CELLS:,} for the rows times their columns. Send fewer at a "
                "time."
            )
        table = pl.DataFrame({n: series_of([row.get(n) for row in rows]) for n in names})
        for frame, decided in decided_batches(self.gate.job(table, as_of=asked.as_of)):
            own = rows[start : (start := start + len(frame))]
            yield frame.to_dicts() if stays else own, decided

    def _spelling(self, names: tuple[str, ...]) -> dict[str, str]:
        find_columns(self._needed, names, "A row")
        return renames_to(self.gate.known_columns, names)
