"""Exact tests and bounds for a rate, at a real or an effective sample size."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from signoff.base.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Rate:
    """`hits` among `size` rows that are worth `effective` independent ones. Arrays of any shape.

    With independent rows `effective` is `size`, and everything here is exact. Otherwise it is
    the approximation of Korn and Graubard (1998).
    """

    hits: IntArray
    size: IntArray
    effective: IntArray | FloatArray

    @property
    def observed(self) -> FloatArray:
        """The share of hits; 0 where there is no row."""
        return self.hits / np.maximum(self.size, 1)

    def p_value(self, budget: float) -> FloatArray:
        """P(this few hits) if the true rate were `budget`: evidence that it is lower.

        >>> Rate(np.array(0), np.array(29), np.array(29)).p_value(0.1).round(4)
        np.float64(0.0471)
        """
        hits, others = self._scaled()
        tail = special.betainc(np.maximum(others, 1e-9), hits + 1, 1 - budget)
        return np.where(others > 0, tail, 1.0)

    def upper(self, level: float) -> FloatArray:
        """The one-sided Clopper-Pearson bound: the lowest budget that passes at `level`."""
        hits, others = self._scaled()
        bound = special.betainccinv(hits + 1, np.maximum(others, 1e-9), level)
        return np.where(others > 0, bound, 1.0)

    def lower(self, level: float) -> FloatArray:
        """The one-sided Clopper-Pearson bound from below."""
        return 1 - Rate(self.size - self.hits, self.size, self.effective).upper(level)

    def _scaled(self) -> tuple[FloatArray, FloatArray]:
        worth = self.effective / np.maximum(self.size, 1)
        return self.hits * worth, (self.size - self.hits) * worth


def fewest_rows(budget: float, level: float) -> int:
    """The fewest rows that can pass at `level`, with no hit among them.

    >>> fewest_rows(0.05, 0.05)
    59
    """
    return math.ceil(math.log(level) / math.log1p(-budget))


def rows_for_power(rate: FloatArray, budget: float, level: float, power: float) -> FloatArray:
    """About how many rows pass at `level` with chance `power`; infinite if `rate` is too high.

    The normal approximation for one proportion, with a continuity correction.
    """
    margin = np.maximum(budget - rate, 1e-12)
    spread = -special.ndtri(level) * math.sqrt(budget * (1 - budget))
    spread = spread + special.ndtri(power) * np.sqrt(rate * (1 - rate))
    rows = np.maximum((spread / margin) ** 2 + 1 / margin, fewest_rows(budget, level))
    return np.where(rate < budget, rows, np.inf)
