"""Exact tests and bounds for a rate, at a real or an effective sample size."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from signoff.base.arrays import FloatArray, IntArray

_TINY = 1e-9


@dataclass(frozen=True)
class Clusters:
    """How rows fall into patients: sums, over patients, of products of hits (h) and rows (n)."""

    patients: IntArray
    hh: IntArray
    hn: IntArray
    nn: IntArray


@dataclass(frozen=True)
class Rate:
    """`hits` among `size` rows, in arrays of any shape.

    Without `clusters` the rows are independent, and everything here is exact. With them it is
    the same at the effective sample size, and approximate (Korn and Graubard 1998).
    """

    hits: IntArray
    size: IntArray
    clusters: Clusters | None = None

    @property
    def observed(self) -> FloatArray:
        """The share of hits; 0 where there is no row."""
        return self.hits / np.maximum(self.size, 1)

    def p_value(self, budget: float) -> FloatArray:
        """P(this few hits) if the true rate were `budget`: evidence that it is lower.

        >>> Rate(np.array(0), np.array(29)).p_value(0.1).round(4)
        np.float64(0.0471)
        """
        hits, others = self._scaled(budget)
        tail = special.betainc(np.maximum(others, _TINY), hits + 1, 1 - budget)
        return np.where(others > 0, tail, 1.0)

    def upper(self, level: float) -> FloatArray:
        """The one-sided Clopper-Pearson bound: the lowest budget that passes at `level`."""
        bound = self.observed
        for _ in range(1 if self.clusters is None else 8):  # the effective size depends on it
            hits, others = self._scaled(bound)
            bound = special.betainccinv(hits + 1, np.maximum(others, _TINY), level)
            bound = np.where(others > 0, bound, 1.0)
        return bound

    def lower(self, level: float) -> FloatArray:
        """The one-sided Clopper-Pearson bound from below."""
        return 1 - self._mirrored().upper(level)

    def p_above(self, rate: float) -> FloatArray:
        """P(this many hits) if the true rate were `rate`: evidence that it is higher."""
        return self._mirrored().p_value(1 - min(rate, 1))

    def worth(self, rate: float | FloatArray) -> FloatArray:
        """How many independent rows one row is worth, as evidence against a true `rate`.

        The spread between patients gives the design effect. But a sample that certifies falsely
        is one that missed some bad patients, and so shows too little spread. So the gap up to
        `rate` is first filled with patients whose rows are all hits.
        """
        if (c := self.clusters) is None:
            return np.ones(np.shape(self.size))
        rate = np.clip(rate, _TINY, 1 - _TINY)
        unseen = np.maximum(rate - self.observed, 0) / np.maximum(1 - self.observed, _TINY)
        spread = (1 - unseen) * (c.hh - 2 * rate * c.hn + rate**2 * c.nn)
        spread += unseen * (1 - rate) ** 2 * c.nn
        design_effect = spread / (np.maximum(self.size, 1) * rate * (1 - rate))
        return np.asarray(1 / np.maximum(design_effect, 1))

    def _mirrored(self) -> Rate:
        c = self.clusters
        clusters = c and Clusters(c.patients, c.nn - 2 * c.hn + c.hh, c.nn - c.hn, c.nn)
        return Rate(self.size - self.hits, self.size, clusters)

    def _scaled(self, rate: float | FloatArray) -> tuple[FloatArray, FloatArray]:
        worth = self.worth(rate)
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


def round_up(rows: float) -> int:
    """A number of rows to two significant digits, so that it does not look exact.

    >>> round_up(1234.5), round_up(7.2)
    (1300, 8)
    """
    step = 10 ** max(math.floor(math.log10(rows)) - 1, 0)
    return int(math.ceil(rows / step) * step)
