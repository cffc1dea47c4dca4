"""Patients who were set aside for another use, and finding them again in a table."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, IntArray
from signoff.base.errors import InputError, listed
from signoff.tables.cells import Column
from signoff.tables.cohort import single
from signoff.tables.names import name_key


@dataclass(frozen=True)
class Aside:
    """A random part of a table's patients, as digests of their identifiers and of their rows."""

    patient: str | None
    patients: IntArray
    columns: tuple[str, ...]
    rows: IntArray
    table: int  # the sum of the digests of all its rows

    def rows_in(self, columns: Mapping[str, Column], seed: int) -> BoolArray:
        """Which rows of a table are these patients'. Of rows that are alike, any will do.

        Rows are matched by content only in the very same table. In another, dropping rows that
        look alike would be no random split.
        """
        named = {name_key(name): column for name, column in columns.items()}
        held = np.zeros(len(next(iter(named.values()))), bool)
        identifier = named.get(name_key(self.patient or ""))
        if identifier is not None:
            held = np.isin(digests([identifier], exact=True), self.patients)
        absent = [name for name in self.columns if name_key(name) not in named]
        rows = None if absent else digests([named[name_key(name)] for name in self.columns])
        if rows is not None and int(rows.sum()) == self.table:
            order = np.lexsort((np.random.default_rng(seed).random(len(rows)), ~held, rows))
            rows, wanted = rows[order], np.sort(self.rows)
            place = np.arange(len(rows)) - np.searchsorted(rows, rows)
            held[order] |= place < wanted.searchsorted(rows, "right") - wanted.searchsorted(rows)
        elif identifier is None:
            lacks = listed([self.patient] if self.patient else absent)
            raise InputError(
                "The patients that the panel set aside must stay out of the test, and cannot be "
                + (f"found: this table lacks {lacks}. " if lacks else "found: the rows differ. ")
                + "Give the table that the study was made from, or one with the same identifiers "
                "as its --patient column."
            )
        return held


def digests(columns: Sequence[Column], *, exact: bool = False) -> IntArray:
    """64 bits for each row, the same in every file format. Studies store them: never change it."""
    found = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        numbers = (column.numbers if exact else single(column.numbers).astype(float)) + 0.0
        cells = np.where(np.isnan(numbers), np.inf, numbers).view(np.uint64)
        if column.codes is not None:
            words = b"".join(
                hashlib.blake2b(word.lower().encode(), digest_size=8).digest()
                for word in column.words
            )
            cells[column.worded] = np.frombuffer(words, "<u8")[column.codes[column.worded]]
        found = found + cells + np.uint64(0x9E3779B97F4A7C15)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 1):
            found = (found ^ (found >> np.uint64(31))) * np.uint64(factor)
    return found


def held_first(
    order: IntArray, patient: IntArray | None, held: BoolArray
) -> tuple[IntArray, IntArray | None, int]:
    """A shuffled order and its patients with those held in front, and how many they are."""
    held = held[order]
    if held.all():
        raise InputError("The panel set aside every patient of this table. Give the whole table.")
    moved = np.argsort(~held, kind="stable")
    if patient is None:
        return order[moved], None, int(held.sum())
    if np.isin(patient[~held], patient[held]).any():
        raise InputError(
            "The panel set aside only some rows of a patient, and dropping the others would be no "
            "random split. Make the study with the same --patient as the certificate."
        )
    renumbered = np.cumsum(np.diff(patient[moved], prepend=patient[moved[0]]) != 0)
    return order[moved], renumbered, len(np.unique(patient[held]))
