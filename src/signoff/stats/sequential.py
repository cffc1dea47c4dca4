"""A test that a rate has risen past its budget, valid however often it is read.

It is a mixture of Shiryaev-Roberts statistics. docs/monitor.md has the proof.
"""

import math

import numpy as np

from signoff.base.arrays import FloatArray, IntArray

MULTIPLES = np.array([1.25, 1.5, 2, 3])  # of the budget: the rises that are looked for
NO_EVIDENCE = np.full(len(MULTIPLES), -np.inf)
MISS, HIT, NO_TRIAL = range(3)


def alarm_level(horizon: int, false_alarm: float) -> float:
    """The log evidence that starts of total weight `horizon` reach with at most that chance."""
    return math.log(horizon / false_alarm)


def evidence(before: FloatArray, steps: IntArray, starts: FloatArray, budget: float) -> FloatArray:
    """The log evidence for each rise (second axis) after each step: R = (R + start) x its odds.

    >>> found = evidence(NO_EVIDENCE, np.array([HIT, HIT]), np.ones(2), 0.1)
    >>> np.exp(total(found)).round(4).tolist()
    [1.9375, 6.1406]
    """
    risen = np.minimum(MULTIPLES * budget, (1 + budget) / 2)
    odds = np.log([(1 - risen) / (1 - budget), risen / budget, np.ones(len(risen))])[steps]
    sums = odds.cumsum(axis=0)
    with np.errstate(divide="ignore"):
        begun = np.log(starts / len(risen))[:, None] - (sums - odds)
    return np.asarray(sums + np.logaddexp.accumulate(np.vstack([before, begun]), axis=0)[1:])


def total(found: FloatArray) -> FloatArray:
    """Over the rises."""
    return np.asarray(np.logaddexp.reduce(found, axis=-1))
