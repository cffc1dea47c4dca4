"""How each feature was spread when a gate was certified, and how far new rows have shifted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from signoff.base.arrays import FloatArray, IntArray
from signoff.base.records import FEWEST_NAMED, Record
from signoff.reliability.encoder import Category, fit_features
from signoff.reliability.splits import round_edges
from signoff.tables.cells import Column, all_distinct
from signoff.tables.cohort import Cohort, single

_ENOUGH_PATIENTS = 50_000


class Reference(Record):
    """Rows in each band of a number, or each level of a category; then the rest; then gaps."""

    column: str
    edges: tuple[float, ...] | None
    levels: tuple[str, ...] | None
    counts: tuple[Annotated[int, Field(ge=0, le=2**53)], ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.edges is None) == (self.levels is None) or not all_distinct(self.levels or ()):
            raise ValueError("a reference has either edges or distinct levels")
        if self.counts and (len(self.counts) != len(self.labels) or not any(self.counts)):
            raise ValueError("a reference has a count for each band")
        return self

    @property
    def labels(self) -> list[str]:
        if self.edges is None:
            return [*(self.levels or ()), "other values", "missing"]
        ends = [f"{edge:.12g}" for edge in self.edges]
        inner = [f"over {low}, up to {high}" for low, high in pairwise(ends)]
        return [
            *([f"up to {ends[0]}", *inner, f"over {ends[-1]}"] if ends else ["present"]),
            "missing",
        ]

    def bins(self, column: Column) -> IntArray:
        """Each row's place in `labels`."""
        if self.edges is None:
            pool = len(self.levels or ())
            return column.levels().positions_in(self.levels or (), absent=pool, empty=pool + 1)
        band = np.searchsorted(single(np.array(self.edges)), single(column.numbers))
        return np.where(np.isnan(column.numbers), len(self.edges) + 1, band)

    def of(self, column: Column) -> Reference:
        return self.model_copy(update={"counts": tuple(self.count(column).tolist())})

    def count(self, column: Column) -> IntArray:
        return np.bincount(self.bins(column), minlength=len(self.labels))


class Shift(Record):
    """`distance` is the share of rows that would have to change band to match the reference."""

    column: str
    distance: float
    beyond_chance: bool
    band: str  # the one that moved most, with its share of rows before and now
    before: float
    now: float


def references_of(cohort: Cohort) -> tuple[Reference, ...]:
    """For the probability and each feature: fifths, or named levels. A patient counts once."""
    sample = cohort.split(_ENOUGH_PATIENTS)[0].once()
    if len(sample) < 5 * FEWEST_NAMED:
        return ()
    categories = {f.name: f.levels for f in fit_features(sample) if isinstance(f, Category)}
    found = []
    for name in (sample.probability_name, *sample.features):
        column, edges = sample.columns[name], None
        if name not in categories:
            edges = _named_edges(column)
        found.append(Reference(column=name, edges=edges, levels=categories.get(name)).of(column))
    return tuple(found)


def confidence_reference(test: Cohort, confidence: FloatArray) -> Reference | None:
    """How the confidence was spread in the test rows."""
    column = (
        replace(test, columns={"": Column(confidence)})
        .split(_ENOUGH_PATIENTS)[0]
        .once()
        .columns[""]
    )
    if len(column) < 5 * FEWEST_NAMED:
        return None
    return Reference(column="(confidence)", edges=_named_edges(column), levels=None).of(column)


def shifts(
    references: Sequence[Reference], columns: Mapping[str, Column], delta: float
) -> tuple[Shift, ...]:
    """Largest first, for the columns that are there. Chance is judged over all of them."""
    from scipy import special  # applying a gate does not need it

    present = [reference for reference in references if reference.column in columns]
    found = []
    for reference in present:
        table = np.array([reference.counts, reference.count(columns[reference.column])], float)
        before, now = table / table.sum(axis=1, keepdims=True)
        # Pearson's test, on the bands in which it is trustworthy.
        due = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        kept = due.min(axis=0) >= 1
        statistic = ((table - due)[:, kept] ** 2 / due[:, kept]).sum()
        most = int(np.argmax(np.abs(now - before) + 1e-12 * (now > before)))
        found.append(
            Shift(
                column=reference.column,
                distance=np.abs(now - before).sum() / 2,
                beyond_chance=special.chdtrc(max(kept.sum() - 1, 1), statistic)
                <= delta / len(present),
                band=reference.labels[most],
                before=before[most],
                now=now[most],
            )
        )
    return tuple(sorted(found, key=lambda shift: -shift.distance))


def _named_edges(column: Column) -> tuple[float, ...]:
    values = np.sort(single(column.numbers[~np.isnan(column.numbers)]))
    edges, below = [], 0
    for edge in round_edges(values, np.arange(1, 5) / 5).tolist() if len(values) else ():
        upto = int(np.searchsorted(values, np.float32(edge), side="right"))
        if min(upto - below, len(values) - upto) >= FEWEST_NAMED:
            edges.append(edge)
            below = upto
    return tuple(edges)
