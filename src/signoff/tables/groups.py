"""A column's rows as groups that may be named: levels or bands of at least 30 patients."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from signoff.base.arrays import FloatArray, IntArray
from signoff.base.records import FEWEST_NAMED
from signoff.tables.cohort import Cohort
from signoff.tables.kinds import SMALL_CATEGORY, holds_numbers, is_whole, kind_of
from signoff.tables.names import words_in

# Each group's label, and the indices of its rows.
Groups = dict[str, IntArray]

_AGE_EDGES = (1, 18, 40, 50, 60, 70, 80)
_OLDEST = 110
_FEW_NUMBERS = 6  # a number with so few values is a flag or a grade
_POOLED, _EMPTY = "(rarer values)", "(missing)"


def is_age(name: str) -> bool:
    return "age" in words_in(name)


def groups_of(cohort: Cohort, name: str) -> Groups:
    """A column that the user named: bands of an age or a measurement, else its values."""
    column = cohort.columns[name]
    if holds_numbers(column) and len(column.levels().keys) > SMALL_CATEGORY:
        numbers = column.numbers[~np.isnan(column.numbers)]
        if is_age(name) or (not is_whole(numbers) and kind_of(name, column) == "number"):
            return _bands(cohort, name)
    levels = column.levels()
    return named_groups(cohort, levels.codes, levels.labels.to_list())


def small_groups_of(cohort: Cohort, name: str) -> Groups:
    """A feature's groups if it is an age, a small category or a flag; else none."""
    column, most = cohort.columns[name], SMALL_CATEGORY
    if cohort.features.get(name) == "number":
        most = _FEW_NUMBERS
        if len(np.unique(column.numbers[:1000])) > most + 1:
            return _bands(cohort, name) if is_age(name) else {}
    return groups_of(cohort, name) if len(column.levels().keys) <= most else {}


def named_groups(cohort: Cohort, codes: IntArray, labels: list[str]) -> Groups:
    """The groups of enough patients. Rarer ones are pooled, and shown if the pool is enough."""
    common = np.append(cohort.patients_by(codes, len(labels)) >= FEWEST_NAMED, False)
    codes = np.where(codes < 0, len(labels) + 1, np.where(common[codes], codes, len(labels)))
    labels = [*labels, _POOLED, _EMPTY]
    shown = np.flatnonzero(cohort.patients_by(codes, len(labels)) >= FEWEST_NAMED)
    return {labels[code]: np.flatnonzero(codes == code) for code in shown}


def rows_unshown(groups: Mapping[str, Groups], rows: int) -> dict[str, int]:
    """Each column's rows that are in none of its groups, if there are any."""
    left = {column: rows - sum(map(len, each.values())) for column, each in groups.items()}
    return {column: count for column, count in left.items() if count}


def _bands(cohort: Cohort, name: str) -> Groups:
    values = cohort.columns[name].numbers
    in_years = is_age(name) and np.nanmedian(values) <= _OLDEST
    edges: list[float] = list(_AGE_EDGES)
    if not in_years:
        fifths = np.nanquantile(values, [0.2, 0.4, 0.6, 0.8])
        edges = sorted({float(f"{edge:.3g}") for edge in fifths})

    def banded(values: FloatArray) -> IntArray:
        return np.where(np.isnan(values), -1, np.searchsorted(edges, values, side="right"))

    # A band with too few patients joins its neighbour.
    while (
        edges and (sizes := cohort.patients_by(banded(values), len(edges) + 1)).min() < FEWEST_NAMED
    ):
        del edges[min(int(sizes.argmin()), len(edges) - 1)]
    if not edges:
        return {}
    between = [
        f"{low:g} to {high - 1:g}" if in_years else f"{low:g} to under {high:g}"
        for low, high in pairwise(edges)
    ]
    return named_groups(
        cohort, banded(values), [f"under {edges[0]:g}", *between, f"{edges[-1]:g} and over"]
    )
