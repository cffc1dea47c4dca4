"""Spotting a column that gives the outcome away, by its values and not its name.

A measurement shifts the odds. A column written after the outcome settles it: among some of its
rows one outcome all but vanishes, where the model expected plenty of it.
"""

from collections.abc import Mapping

import numpy as np
from scipy import special

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError, listed
from signoff.stats.recalibration import recalibrate
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort
from signoff.tables.kinds import holds_numbers

_ENOUGH_ROWS = 50_000
_ENOUGH_EVENTS = 500
_BY_CHANCE = 1e-5
# Rows that were due this share of the rarer outcome, and hold at most this much of their due.
_ONE_VALUE = (0.15, 0.01)
_MANY_VALUES = (0.7, 0.005)
_WITH_SLIPS = (0.7, 0.05)  # only where the other rows are mostly that outcome
_MOSTLY = 0.7


def check_leaks(cohort: Cohort, columns: Mapping[str, Column], threshold: float) -> None:
    """Refuse if any of the `columns`, whose rows are the cohort's, gives the outcome away."""
    if leaks := find_leaks(cohort, columns, threshold):
        one = len(leaks) == 1
        raise InputError(
            f"{'Column' if one else 'Columns'} {listed(leaks)} {'gives' if one else 'give'} the "
            "outcome away, as a discharge status or a date of death does. A gate that relies on "
            "what is not yet known at decision time would have a false certificate. Leave it out "
            "(--ignore) or, if it really is known by then, list it in --features."
        )


def find_leaks(cohort: Cohort, columns: Mapping[str, Column], threshold: float) -> list[str]:
    """The columns that settle the outcome, alone or with the prediction (as 'correct' does)."""
    # The cohort is shuffled, so its first rows are a sample.
    rarer = cohort.event if cohort.event.mean() < 0.5 else ~cohort.event
    enough = max(_ENOUGH_ROWS, int(np.searchsorted(rarer.cumsum(), _ENOUGH_EVENTS)))
    rows = np.flatnonzero(~np.isnan(cohort.probability[:enough]))
    if not columns or not len(rows):
        return []
    probability, event = cohort.probability[rows], cohort.event[rows]
    chance = recalibrate(probability, event).chances()
    answer = probability >= threshold
    return [name for name in columns if _settles(columns[name].take(rows), answer, event, chance)]


def _settles(column: Column, answer: BoolArray, event: BoolArray, chance: FloatArray) -> bool:
    numeric = holds_numbers(column)
    codes = _ranks(column.numbers) if numeric else column.levels().codes
    width = int(codes.max()) + 2
    cell = codes + 1 + width * answer  # gaps come first

    def totals(weights: FloatArray | BoolArray) -> FloatArray:
        """(all rows, and those of each answer; values)"""
        each = np.bincount(cell, weights, 2 * width).reshape(2, width)
        return np.vstack([each.sum(axis=0), each])

    plenty = max(min(int(event.sum()), int((~event).sum())), 1)
    for outcome, due in ((event, chance), (~event, 1 - chance)):
        counts = np.stack([totals(outcome), totals(due), totals(np.ones(len(event)))])
        values = counts[..., 1:]
        single = np.concatenate([counts, values.sum(axis=-1, keepdims=True)], axis=-1)
        # Larger sets: the ends of a measurement, or the values in order of how they turned out.
        if not numeric:
            order = np.argsort(values[0] / (values[1] + 1e-9))
            values = np.take_along_axis(values * (values[1] >= 5), order[None], axis=-1)
        sets = np.concatenate([single, values.cumsum(-1), values[..., ::-1].cumsum(-1)], axis=-1)
        rest = counts.sum(axis=-1, keepdims=True) - sets
        if (
            _vanishes(single, plenty, *_ONE_VALUE)
            or _vanishes(sets, plenty, *_MANY_VALUES)
            or _vanishes(sets[:, rest[0] >= _MOSTLY * rest[2]], plenty, *_WITH_SLIPS)
        ):
            return True
    return False


def _vanishes(counts: FloatArray, plenty: int, share: float, remains: float) -> bool:
    found, due, _ = counts
    telling = (due >= share * plenty) & (found <= remains * due)
    return bool((special.pdtr(found[telling], due[telling]) < _BY_CHANCE).any())


def _ranks(numbers: FloatArray) -> IntArray:
    values, ranks = np.unique(numbers, return_inverse=True)
    return np.where(np.isnan(values)[ranks], -1, ranks)
