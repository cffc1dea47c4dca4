"""Patients who were set aside for another use, and finding them again in a table."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError, listed
from signoff.tables.cells import Column
from signoff.tables.cohort import single
from signoff.tables.names import name_key

_ROUNDING = 0.0051  # of a probability that was saved with two places


@dataclass(frozen=True)
class Aside:
    """A random part of a table's patients. Each array has an entry for each of their rows."""

    patient: str | None
    columns: tuple[str, ...]
    with_outcome: bool
    table: int  # the sum of `row_digests` over the whole table
    rows: IntArray
    keys: IntArray  # digests of the identifier or, with none, `rows` again
    probability: FloatArray
    features: tuple[str, ...]  # columns that tell patients apart; none if they do not
    looks: IntArray  # digests of those

    def rows_in(
        self, columns: Mapping[str, Column], event: FloatArray, probability: str | None, seed: int
    ) -> BoolArray:
        """Which rows of a table are these patients'. Of rows that are alike, any will do.

        Rows are matched by content only in the very same table. In another, dropping rows that
        look alike would be no random split.
        """
        named = {name_key(name): column for name, column in columns.items()}

        def present(names: Sequence[str]) -> list[Column]:
            found = [named[name_key(name)] for name in names if name_key(name) in named]
            return found if len(found) == len(names) else []

        identifier, own = present([self.patient or ""]), present(self.columns)
        rows = row_digests(own, event if self.with_outcome else None) if own else None
        keys = digests(identifier, exact=True) if identifier else None
        held = np.zeros(len(event), bool) if keys is None else np.isin(keys, self.keys)
        if rows is not None and int(rows.sum()) == self.table:
            order = np.lexsort((np.random.default_rng(seed).random(len(rows)), ~held, rows))
            ranked, wanted = rows[order], np.sort(self.rows)
            place = np.arange(len(rows)) - np.searchsorted(ranked, ranked)
            held[order] = place < wanted.searchsorted(ranked, "right") - wanted.searchsorted(ranked)
            keys, ours = rows, self.rows
        elif keys is None:
            lacks = listed(
                [self.patient] if self.patient else [c for c in self.columns if not present([c])]
            )
            raise _lost(f"this table lacks {lacks}" if lacks else "the rows differ")
        else:
            ours = self.keys
            if features := present(self.features):
                strays = np.isin(digests(features), self.looks) & ~held
                if strays.sum() > max(3, 0.02 * len(held)):
                    raise _lost(f"{strays.sum():,} rows look like theirs, with other identifiers")
        if probability is not None:
            self._check_model(ours, keys[held], columns[probability].numbers[held])
        return held

    def _check_model(self, ours: IntArray, theirs: IntArray, probability: FloatArray) -> None:
        then = (
            pl.DataFrame({"key": ours, "then": self.probability})
            .drop_nans()
            .unique("key", keep="first")
        )
        both = then.join(pl.DataFrame({"key": theirs, "now": probability}), "key")
        same = ((pl.col("then") - pl.col("now")).abs() <= _ROUNDING).any()
        if len(found := both.group_by("key").agg(same=same)["same"]) * 0.9 > found.sum():
            raise InputError(
                "The patients that the panel set aside have other probabilities in this table. A "
                "panel's result is for the model that it judged: run a new panel for this one."
            )


def row_digests(columns: Sequence[Column], event: FloatArray | None) -> IntArray:
    return digests([*columns, *([] if event is None else [Column(event)])])


def _lost(why: str) -> InputError:
    return InputError(
        f"The patients that the panel set aside must stay out of the test, and cannot be found: "
        f"{why}. Give the table that the study was made from, or one with the same identifiers as "
        "its --patient column."
    )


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
