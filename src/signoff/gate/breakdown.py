"""Who is missed: the gate's results by age band and by each small category."""

from itertools import pairwise

import numpy as np

from signoff.base.arrays import FloatArray, IntArray
from signoff.base.records import FEWEST_NAMED, Record
from signoff.gate.evidence import Estimate, estimate
from signoff.gate.rule import Verdicts
from signoff.tables.cohort import Cohort
from signoff.tables.kinds import SMALL_CATEGORY
from signoff.tables.names import words_in

_AGE_EDGES = (1, 18, 40, 50, 60, 70, 80)
_OLDEST = 110
_FEW_NUMBERS = 6  # a number with so few values is a flag or a grade
_POOLED, _EMPTY = "(rarer values)", "(missing)"


class Group(Record):
    """The test rows with one value of one column."""

    column: str
    value: str
    age: bool
    automatic: Estimate
    error: Estimate
    missed: Estimate


def break_down(test: Cohort, verdicts: Verdicts, within: str | None) -> tuple[Group, ...]:
    """Every group of enough patients. Rarer values are pooled, and shown if the pool is enough."""
    automatic, wrong = verdicts.automatic, verdicts.prediction != test.event
    groups = []
    for name in dict.fromkeys([*test.features, *([within] if within else [])]):
        codes, labels = _grouping(test, name, name == within)
        if not labels:
            continue
        common = np.append(test.patients_by(codes, len(labels)) >= FEWEST_NAMED, False)
        codes = np.where(codes < 0, len(labels) + 1, np.where(common[codes], codes, len(labels)))
        labels = [*labels, _POOLED, _EMPTY]
        shown = np.flatnonzero(test.patients_by(codes, len(labels)) >= FEWEST_NAMED)
        for code in shown if len(shown) > 1 else ():
            rows = np.flatnonzero(codes == code)
            groups.append(
                Group(
                    column=name,
                    value=labels[code],
                    age=_is_age(name),
                    automatic=estimate(automatic, rows, test.patient),
                    error=estimate(wrong, rows[automatic[rows]], test.patient),
                    missed=estimate(automatic & wrong, rows[test.event[rows]], test.patient),
                )
            )
    return tuple(groups)


def _grouping(test: Cohort, name: str, is_within: bool) -> tuple[IntArray, list[str]]:
    """Each row's group, or -1, and the groups' labels; none if the column does not make groups."""
    column, most = test.columns[name], SMALL_CATEGORY
    nothing: tuple[IntArray, list[str]] = (np.zeros(0, int), [])
    if test.features.get(name) == "number" and not is_within:
        most = _FEW_NUMBERS
        if len(np.unique(column.numbers[:1000])) > most + 1:
            return _age_bands(test, column.numbers) if _is_age(name) else nothing
    levels = column.levels()
    return (levels.codes, levels.labels.to_list()) if len(levels.keys) <= most else nothing


def _is_age(name: str) -> bool:
    return "age" in words_in(name)


def _age_bands(test: Cohort, age: FloatArray) -> tuple[IntArray, list[str]]:
    def banded(edges: list[int]) -> IntArray:
        return np.where(np.isnan(age), -1, np.searchsorted(edges, age, side="right"))

    edges = list(_AGE_EDGES)
    if np.nanmedian(age) > _OLDEST:  # in days or months: round fifths
        fifths = np.nanquantile(age, [0.2, 0.4, 0.6, 0.8])
        edges = sorted({int(float(f"{edge:.2g}")) for edge in fifths})
    # A band with too few patients joins its neighbour.
    while edges and (sizes := test.patients_by(banded(edges), len(edges) + 1)).min() < FEWEST_NAMED:
        del edges[min(int(sizes.argmin()), len(edges) - 1)]
    if not edges:
        return banded(edges), []
    between = [f"{low} to {high - 1}" for low, high in pairwise(edges)]
    return banded(edges), [f"under {edges[0]}", *between, f"{edges[-1]} and over"]
