"""Table 6 of Yu et al.: certify on a random half of the rows, judge on the other, many times.

All splits are counted and tested at once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.stats.agreement import ratio
from signoff.stats.binomial import Rate
from signoff.stats.counts import Risks, Scored, steps_of
from signoff.stats.planning import Forecast, plan_shares
from signoff.stats.procedures import YU_CUTOFFS, Budgets, bonferroni, fallback

DELTA = 0.05

_EVERY = 10  # of the planned cutoffs, beside those where delta starts


@dataclass(frozen=True)
class Judged:
    """For each split, on the half that did not certify."""

    coverage: FloatArray
    error: FloatArray  # NaN where nothing is automatic
    overall: FloatArray  # the error on both halves, of which the certifying one is a sample


class Halves:
    """Rows must be of different patients."""

    def __init__(self, rows: Scored, splits: int, rng: np.random.Generator) -> None:
        size = len(rows.event)
        self.rows, self.certifying = rows, size // 2
        self.first = rng.permuted(np.tile(np.arange(size) < size // 2, (splits, 1)), axis=1)
        self._counted: dict[bytes, tuple[Risks, Risks]] = {}

    def fixed(self, automatic: BoolArray) -> Judged:
        """A rule that is not certified."""
        other = ~self.first & automatic
        overall = np.full(len(other), ratio(np.sum(automatic & self._wrong), automatic.sum()))
        return self._judged(other.sum(axis=1), (other & self._wrong).sum(axis=1), overall)

    def yu(self, budget: float) -> Judged:
        shares = np.full(len(YU_CUTOFFS), DELTA / len(YU_CUTOFFS))
        return self._certified(YU_CUTOFFS, shares, Budgets(budget, 1), bonferroni)

    def planned(self, ahead: Forecast, budgets: Budgets, rng: np.random.Generator) -> Judged:
        """signoff's own procedure. The forecast must come from other rows."""
        shares = plan_shares(ahead, self.certifying, budgets, DELTA, rng)
        kept = np.union1d(ahead.starts, np.arange(0, len(shares), _EVERY))
        return self._certified(ahead.cutoffs[kept], shares[kept], budgets, fallback)

    @property
    def _wrong(self) -> BoolArray:
        return np.asarray(self.rows.prediction != self.rows.event)

    def _certified(
        self,
        cutoffs: FloatArray,
        shares: FloatArray,
        budgets: Budgets,
        procedure: Callable[..., FloatArray],
    ) -> Judged:
        if (key := cutoffs.tobytes()) not in self._counted:
            self._counted[key] = self._risks(cutoffs, self.first), self._risks(cutoffs, ~self.first)
        own, other = self._counted[key]
        error, missed = budgets.p_values(own)
        passed = procedure(error.T, missed.T, shares[:, None]) > 0
        last = len(cutoffs) - 1 - passed[::-1].argmax(axis=0)
        at, some = (np.arange(len(last)), last), passed.any(axis=0)
        size, hits = other.error.size[at], other.error.hits[at]
        overall = ratio(hits + own.error.hits[at], (size + own.error.size[at]) * some)
        return self._judged(size * some, hits * some, overall)

    def _risks(self, cutoffs: FloatArray, among: BoolArray) -> Risks:
        rows, last = self.rows, len(cutoffs)
        steps = steps_of(rows.confidence, cutoffs)

        def running(counts: BoolArray) -> IntArray:
            order = np.flatnonzero(counts)[np.argsort(steps[counts])]
            sums = np.pad(among[:, order].cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))
            return sums[:, steps[order].searchsorted(np.arange(last), "right")]

        events = among[:, rows.event].sum(axis=1, keepdims=True)
        error = _Repeating(running(self._wrong), running(np.ones(len(steps), bool)))
        return Risks(error, _Repeating(running(rows.event & ~rows.prediction), events))

    def _judged(self, automatic: IntArray, errors: IntArray, overall: FloatArray) -> Judged:
        judging = len(self.rows.event) - self.certifying
        return Judged(automatic / judging, ratio(errors, automatic), overall)


class _Repeating(Rate):
    """The same counts come in many splits, and each is tested once."""

    def p_value(self, budget: float) -> FloatArray:
        base = int(self.size.max()) + 1
        pairs, which = np.unique(self.hits.astype(np.int64) * base + self.size, return_inverse=True)
        return Rate(*np.divmod(pairs, base)).p_value(budget)[which]
