"""A checked table of predictions and outcomes, in an order that only the seed decides."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.tables.cells import Column
from signoff.tables.kinds import Kind
from signoff.tables.names import name_key

_SINGLE = float(np.finfo(np.float32).max)


def probabilities(column: Column) -> FloatArray:
    """The numbers from 0 to 1, and NaN for anything else."""
    return np.where((column.numbers >= 0) & (column.numbers <= 1), column.numbers, np.nan)


@dataclass(frozen=True)
class Cohort:
    """Rows with a known outcome. A patient's rows are together, and patients are shuffled."""

    columns: Mapping[str, Column]  # all that are in use, the probability among them
    probability_name: str
    features: Mapping[str, Kind]  # each a number or a category
    event: BoolArray
    patient: IntArray | None  # rising; None when each row is another patient
    # How that column gives a probability. Until one is fitted to a score, it gives the score,
    # turned so that higher is worse.
    reading: Callable[[Column], FloatArray] = probabilities
    place: IntArray | None = None  # each row's among the table's rows, or its stays

    def __len__(self) -> int:
        return len(self.event)

    @property
    def probability(self) -> FloatArray:
        return self.reading(self.columns[self.probability_name])

    @property
    def patients(self) -> int:
        return len(self) if self.patient is None else len(np.unique(self.patient))

    def take(self, rows: BoolArray | IntArray | slice) -> Cohort:
        return replace(
            self,
            columns={name: column.take(rows) for name, column in self.columns.items()},
            event=self.event[rows],
            patient=None if self.patient is None else self.patient[rows],
            place=None if self.place is None else self.place[rows],
        )

    @property
    def patient_numbers(self) -> IntArray:
        """Each row's patient, counted from 0 with none skipped."""
        if self.patient is None:
            return np.arange(len(self))
        return np.unique(self.patient, return_inverse=True)[1]

    def scored(self) -> Cohort:
        """The rows that have a probability."""
        valid = ~np.isnan(self.probability)
        if valid.all():
            return self
        rows = self.take(valid)
        return replace(rows, patient=None if rows.patient is None else rows.patient_numbers)

    def once(self) -> Cohort:
        """One row of each patient, at a place that the shuffle decides."""
        if self.patient is None:
            return self
        _, first, count = np.unique(self.patient, return_index=True, return_counts=True)
        return self.take(first + self.patient[first] % count)

    def with_gaps(self) -> set[str]:
        """The features that some row lacks."""
        return {
            name
            for name, kind in self.features.items()
            for column in [self.columns[name]]
            if (np.isnan(column.numbers) if kind == "number" else column.empty).any()
        }

    def split(self, patients: int) -> tuple[Cohort, Cohort]:
        """The rows of the first `patients`, and the rest: a random split, with no copy made."""
        rows = patients
        if self.patient is not None:
            rows = int(np.searchsorted(self.patient, self.patient[0] + patients))
        return self.take(slice(rows)), self.take(slice(rows, None))

    def patients_by(self, codes: IntArray, levels: int) -> IntArray:
        """How many patients have a row at each of the `levels`. Negative codes count nowhere."""
        known = codes >= 0
        present = codes[known]
        if self.patient is not None:
            present = np.unique(self.patient[known].astype(np.int64) * levels + present) % levels
        return np.bincount(present, minlength=levels)


def shuffled_order(
    probability: FloatArray,
    event: BoolArray,
    others: Mapping[str, tuple[Column, bool]],
    confidence: FloatArray | None,
    patient: IntArray | None,
    seed: int,
) -> tuple[IntArray, IntArray | None, str]:
    """A random order of the rows, each row's patient in that order, and a hash of the data.

    Rows are first sorted by their contents, so the order they came in cannot matter. `others`
    break ties; with each comes whether it is read as numbers. Numbers are compared as 32-bit
    floats, which no file format's rounding disturbs.

    The shuffle is seeded by the whole table as well as by `seed`. With `seed` alone, every table
    of one size would give up the same sorted positions, and where scores are tied those positions
    are fixed outcomes: one unlucky seed would be unlucky for everyone who uses it.
    """
    rest = np.zeros(len(event), np.uint64)
    for name in sorted(others, key=name_key):
        column, numeric = others[name]
        values = _bits(column.numbers) if numeric else column.levels().codes.view(np.uint32)
        rest = (rest ^ (rest >> np.uint64(29)) ^ values) * np.uint64(0x9E3779B97F4A7C15)
    main = _bits(probability).astype(np.uint64) * 2 + event
    exact = [probability, *([] if confidence is None else [confidence])]  # used at full precision
    order = _sorted([main, rest, *exact, *([] if patient is None else [patient])])

    digest = hashlib.sha256(main[order].astype("<u8").tobytes())
    rng = np.random.default_rng([seed, int(digest.hexdigest(), 16)])
    data_hash = digest.hexdigest()[:32]
    digest.update(rest[order].astype("<u8").tobytes())
    data_hash += digest.hexdigest()[:32]
    if patient is None:
        return rng.permutation(order), None, data_hash
    _, first, which = np.unique(patient[order], return_index=True, return_inverse=True)
    place = rng.permutation(len(first))[first.argsort().argsort()][which]
    together = np.argsort(place, kind="stable")
    return order[together], place[together], data_hash


def same_predictions(data_hash: str, other: str) -> bool:
    """Whether two tables have the same probabilities and outcomes: the hash's first half."""
    return data_hash[:32] == other[:32]


def single(numbers: FloatArray) -> FloatArray:
    """Numbers as finite 32-bit floats; NaN stays NaN."""
    return np.asarray(np.maximum(np.minimum(numbers, _SINGLE), -_SINGLE), np.float32)


def _bits(numbers: FloatArray) -> IntArray:
    values = single(numbers) + np.float32(0)  # no minus zero
    return np.where(np.isnan(values), np.uint32(0xFFFFFFFF), values.view(np.uint32))


def _sorted(keys: Sequence[IntArray | FloatArray]) -> IntArray:
    frame = pl.DataFrame({str(at): key for at, key in enumerate(keys)})
    return frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy().astype(np.intp)
