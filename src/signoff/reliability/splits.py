"""Every condition worth trying on some fitting rows, and sums over each from one histogram."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.reliability.encoder import Category, fit_features
from signoff.reliability.profiles import Condition, Test
from signoff.stats.metrics import short_between
from signoff.tables.cohort import Cohort, single

_QUANTILES = np.arange(1, 40) / 40

# A condition's test and value, whether gaps pass, and the two ranges of bins that it covers.
_Entry = tuple[Test, float | str | None, bool, tuple[int, int, int, int]]


class Splits:
    """Each feature's rows in bins, with a gap in the last. A condition is a set of those bins."""

    def __init__(self, fitting: Cohort) -> None:
        self.rows = len(fitting)
        # Counting a patient at one row only gives a number of patients that is never too high.
        self.patients: FloatArray = np.ones(self.rows)
        if fitting.patient is not None:
            self.patients = 1.0 * (np.diff(fitting.patient, prepend=-1) > 0)
        self._bins: list[IntArray] = []
        self._sizes: list[int] = []
        self._makers: list[partial[Condition]] = []
        self._entries: list[_Entry] = []
        owners = []
        for index, feature in enumerate(fit_features(fitting)):
            values, _ = feature.encode(fitting.columns[feature.name])
            if isinstance(feature, Category):
                bins, gap = values, len(feature.levels) + 1
                entries = list(_of_category(feature, gap))
            else:
                edges = round_edges(fitting.columns[feature.name].numbers, _QUANTILES)
                gap = len(edges) + 1
                bins = np.where(np.isnan(values), gap, np.searchsorted(single(edges), values))
                entries = list(_of_number(edges.tolist(), gap, feature.gaps))
            if feature.gaps:
                entries[:0] = [
                    ("missing", None, False, (gap, gap + 1, 0, 0)),
                    ("present", None, False, (0, gap, 0, 0)),
                ]
            self._bins.append(bins.astype(np.uint8))
            self._sizes.append(gap + 1)
            self._makers.append(
                partial(Condition, column=feature.name, numeric=feature.kind == "number")
            )
            self._entries += entries
            owners += [index] * len(entries)
        self.feature = np.array(owners, int)  # of each condition
        self.or_missing = np.array([entry[2] for entry in self._entries], bool)
        self._starts = np.cumsum([0, *self._sizes])
        self._ranges = np.array([entry[3] for entry in self._entries], int).reshape(-1, 4)

    def __len__(self) -> int:
        return len(self._entries)

    def condition(self, index: int) -> Condition:
        test, value, or_missing, _ = self._entries[index]
        return self._makers[int(self.feature[index])](test=test, value=value, or_missing=or_missing)

    def holds(self, index: int) -> BoolArray:
        """Which fitting rows meet a condition."""
        bins, (a, b, c, d) = self._bins[self.feature[index]], self._ranges[index]
        return np.asarray(((bins >= a) & (bins < b)) | ((bins >= c) & (bins < d)))

    def sums(self, rows: BoolArray, weights: FloatArray) -> FloatArray:
        """Each row of `weights`, summed over those `rows` that meet each condition."""
        at = np.flatnonzero(rows)
        weights = weights[:, at]
        running = np.zeros((len(weights), self._starts[-1] + 1))
        for bins, size, start in zip(self._bins, self._sizes, self._starts, strict=False):
            own = bins[at].astype(np.intp)
            for total, weight in zip(running, weights, strict=True):
                total[start + 1 : start + 1 + size] = np.bincount(own, weight, size)
        running = running.cumsum(axis=1)
        a, b, c, d = self._ranges.T + self._starts[self.feature]
        return np.asarray(running[:, b] - running[:, a] + running[:, d] - running[:, c])


def round_edges(values: FloatArray, quantiles: FloatArray) -> FloatArray:
    """Rising, distinct numbers of few digits, near those quantiles of the values."""
    seen = single(values[~np.isnan(values)])
    found, times = np.unique(np.quantile(seen, quantiles, method="lower"), return_counts=True)
    # A value that most rows have needs an edge below it too, or it would hide the rarer ones there.
    below = [seen[seen < tied].max() for tied in found[times > 1] if seen.min() < tied]
    found = np.union1d(found, np.array(below, np.float32))
    edges = np.array([float(str(edge)) for edge in found])  # 0.1, not its 32-bit neighbour
    first = edges[1] - edges[0] if len(edges) > 1 else 1e-6
    return short_between(np.append(edges[0] - first, edges[:-1]), edges)


def _of_number(edges: list[float], gap: int, gaps: bool) -> Iterator[_Entry]:
    for or_missing in (False, True) if gaps else (False,):
        extra = (gap, gap + 1) if or_missing else (0, 0)
        for at, edge in enumerate(edges, start=1):
            yield "<=", edge, or_missing, (0, at, *extra)
            yield ">", edge, or_missing, (at, gap, *extra)


def _of_category(feature: Category, gap: int) -> Iterator[_Entry]:
    for at, level in enumerate(feature.levels):
        yield "is", level, False, (at, at + 1, 0, 0)
    for at, level in enumerate(feature.levels):
        yield "is not", level, False, (0, at, at + 1, gap)
