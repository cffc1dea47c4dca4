"""Testing many hypotheses so that the chance of any false pass is at most delta.

The procedures see only p-values. Those for cutoffs take them from the strictest to the laxest.
docs/method.md has the proofs.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray

if TYPE_CHECKING:  # applying a gate needs no scipy
    from signoff.stats.counts import Risks

YU_CUTOFFS = np.arange(100, 49, -2) / 100


@dataclass(frozen=True)
class Budgets:
    """The highest rates allowed. A `missed` of 1 allows anything."""

    error: float
    missed: float

    def p_values(self, risks: Risks) -> tuple[FloatArray, FloatArray]:
        """Evidence that each budget holds at each cutoff. The second never falls."""
        error = risks.error.p_value(self.error)
        if self.missed == 1:
            return error, np.zeros_like(error)
        # An exact p-value cannot fall here; one at an estimated sample size could.
        return error, np.maximum.accumulate(risks.missed.p_value(self.missed), axis=-1)


def fallback(error: FloatArray, missed: FloatArray, shares: FloatArray) -> FloatArray:
    """The level at which each cutoff passes, or 0 where it fails. Cutoffs are the first axis.

    This is the fallback procedure (Wiens 2003): a cutoff that passes hands its level to the
    next, and one that fails spends it. Missed events only grow as the cutoff falls, so their
    test may also use the shares of all later cutoffs.

    >>> fallback(np.array([.01, .04, .01]), np.zeros(3), np.array([.03, 0, .02]))
    array([0.03, 0.  , 0.02])
    """
    later = shares[::-1].cumsum(axis=0)[::-1] - shares
    passed = np.zeros(np.broadcast_shapes(error.shape, shares.shape))
    level = np.zeros(passed.shape[1:])
    for index in range(len(shares)):
        level = level + shares[index]
        level *= (error[index] <= level) & (missed[index] <= level + later[index])
        passed[index] = level
    return passed


def bonferroni(error: FloatArray, missed: FloatArray, shares: FloatArray) -> FloatArray:
    """As `fallback`, but each cutoff has its own share alone (Yu et al., section 2.13)."""
    return np.where(np.maximum(error, missed) <= shares, shares, 0.0)


def holm(p_values: FloatArray, weights: FloatArray, delta: float) -> BoolArray:
    """Which hypotheses the weighted Holm procedure rejects, with family-wise error `delta`.

    >>> holm(np.array([0.03, 0.04, 0.9]), np.array([8, 1, 1]), 0.05)
    array([ True, False, False])
    """
    order = np.argsort(p_values / weights, kind="stable")
    left = weights[order][::-1].cumsum()[::-1]
    rejected = np.zeros(len(order), bool)
    rejected[order] = np.logical_and.accumulate(p_values[order] <= delta * weights[order] / left)
    return rejected
