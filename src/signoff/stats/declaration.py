"""Metrics by declaration rate (Lefebvre et al., section 3.1.5), at every rate at once.

Each row is counted once, at the first rate that keeps it, and running sums do the rest.
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.stats.counts import steps_of
from signoff.stats.resampling import REPLICATES, banded, quantile_bins, reweightings

Metric = Literal[
    "accuracy",
    "balanced_accuracy",
    "auc",
    "auprc",
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "f1",
    "mcc",
    "brier",
]
METRICS: tuple[Metric, ...] = get_args(Metric)
STEPS = 100
RATES = np.arange(1, STEPS + 1) / STEPS

_MOST_CELLS = 1 << 21
_FEWEST_FOR_BAND = 10  # rows of each class, for the metrics that rank


@dataclass(frozen=True)
class Declared:
    """Labelled rows, each with the index of the first of `RATES` that keeps it."""

    step: IntArray
    probability: FloatArray
    prediction: BoolArray
    event: BoolArray

    def take(self, rows: BoolArray | IntArray) -> Declared:
        return Declared(
            self.step[rows], self.probability[rows], self.prediction[rows], self.event[rows]
        )

    def kept(self) -> IntArray:
        """How many rows each rate keeps."""
        return np.bincount(self.step, minlength=STEPS).cumsum()


def declare(confidence: FloatArray) -> tuple[FloatArray, IntArray]:
    """The cutoff at each rate, and each row's step. All rows tied at a cutoff are kept.

    >>> cutoffs, step = declare(np.array([0.9, 0.8, 0.8, 0.1]))
    >>> float(cutoffs[49]), step.tolist()
    (0.8, [0, 25, 25, 75])
    """
    wanted = -(-np.arange(1, STEPS + 1) * len(confidence) // STEPS)
    cutoffs = np.sort(confidence)[len(confidence) - wanted]
    return cutoffs, steps_of(confidence, cutoffs)


def metrics_by_rate(rows: Declared) -> FloatArray:
    """Exact values, as (metrics, rates). NaN is undefined."""
    values = np.unique(rows.probability[rows.event])
    ranks = _Ranks.of(rows, values, rows.probability)
    width = max(_MOST_CELLS // (len(values) + 1), 1)
    ranking = [
        ranks.metrics(None, start, min(start + width, STEPS)) for start in range(0, STEPS, width)
    ]
    return _assemble(_confusion(rows, None), np.hstack(ranking), _brier(rows, None))


def bands_by_rate(
    rows: Declared, exact: FloatArray, patient: IntArray | None, seed: int
) -> tuple[FloatArray, FloatArray]:
    """Pointwise 95% bands around `exact`, by a Bayesian bootstrap of patients.

    Half a row is added to each cell of the confusion table, as Jeffreys' prior does, and half an
    error to the Brier score, so that a rate with no error still has a band. Probabilities are
    binned for the resampling.
    """
    binned = quantile_bins(rows.probability, rows.probability[rows.event], 40)
    rng = np.random.default_rng(seed)
    priors = rng.standard_gamma(0.5, (REPLICATES, 4, 1))
    alike = (rows.step, binned, (200 * rows.probability).astype(int), rows.prediction, rows.event)
    cell = np.ravel_multi_index(alike, (STEPS, 99, 201, 2, 2))
    at, count, weights = reweightings(cell, patient, rng)
    values, few_rows = np.unique(binned[rows.event]).astype(float), rows.take(at)
    ranks = _Ranks.of(few_rows, values, binned[at].astype(float))
    drawn = np.array(
        [
            _assemble(
                _confusion(few_rows, weight) + prior,
                ranks.metrics(weight, 0, STEPS),
                _brier(few_rows, weight, prior[1, 0]),
            )
            for prior, weight in zip(priors, weights, strict=True)
        ]
    )
    # What the binning itself changes is taken back.
    drawn[:, METRICS.index("brier")] += _brier(rows, None) - _brier(few_rows, count)
    ranking = [METRICS.index("auc"), METRICS.index("auprc")]
    drawn[:, ranking] += exact[ranking] - ranks.metrics(count, 0, STEPS)
    right_no, missed, alarms, found = _confusion(rows, None)
    few = np.minimum(found + missed, right_no + alarms) < _FEWEST_FOR_BAND
    for index in ranking:
        drawn[:, index] = np.where(few, np.nan, drawn[:, index].clip(0, 1))
    return banded(exact, drawn)


def _ratio(top: FloatArray, bottom: FloatArray) -> FloatArray:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def _running(
    cell: IntArray, weight: FloatArray | None, cells: int, steps: int = STEPS
) -> FloatArray:
    return (
        np.bincount(cell, weight, cells * steps).reshape(cells, steps).cumsum(axis=1, dtype=float)
    )


def _confusion(rows: Declared, weight: FloatArray | None) -> FloatArray:
    return _running((2 * rows.prediction + rows.event) * STEPS + rows.step, weight, 4)


def _brier(rows: Declared, weight: FloatArray | None, surprise: float = 0) -> FloatArray:
    """`surprise` is the weight of one more row, as wrong as can be."""
    squared = (rows.probability - rows.event) ** 2 * (1 if weight is None else weight)
    total, size = (_running(rows.step, each, 1)[0] + surprise for each in (squared, weight))
    return _ratio(total, size)


def _assemble(confusion: FloatArray, ranking: FloatArray, brier: FloatArray) -> FloatArray:
    tn, fn, fp, tp = confusion
    sensitivity, specificity = _ratio(tp, tp + fn), _ratio(tn, tn + fp)
    values = {
        "accuracy": _ratio(tp + tn, tp + tn + fp + fn),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "auc": ranking[0],
        "auprc": ranking[1],
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": _ratio(tp, tp + fp),
        "npv": _ratio(tn, tn + fn),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": _ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "brier": brier,
    }
    return np.array([values[name] for name in METRICS])


@dataclass(frozen=True)
class _Ranks:
    """Each row's place among the events' distinct probabilities, from the highest down.

    AUC and AUPRC change only there, and events are usually the fewer.
    """

    rows: Declared
    places: int
    above: IntArray  # how many of those probabilities are above the row's
    tied: BoolArray  # it is no event, and equals one

    @classmethod
    def of(cls, rows: Declared, values: FloatArray, probability: FloatArray) -> _Ranks:
        at_most = np.searchsorted(values, probability, side="right")
        tied = (np.append(np.nan, values)[at_most] == probability) & ~rows.event
        return cls(rows, len(values) + 1, len(values) - at_most, tied)

    def metrics(self, weight: FloatArray | None, start: int, stop: int) -> FloatArray:
        """AUC and AUPRC (average precision) at the rates from `start` up to `stop`."""
        step, width = self.rows.step, stop - start
        cell = self.above * width + np.maximum(step - start, 0)

        def running(among: BoolArray) -> FloatArray:
            among = among & (step < stop)
            return _running(
                cell[among], None if weight is None else weight[among], self.places, width
            )

        events, reached = running(self.rows.event), running(~self.rows.event).cumsum(axis=0)
        found = events.cumsum(axis=0)
        beaten = reached - running(self.tied) / 2
        auc = 1 - _ratio(np.einsum("ij,ij->j", events, beaten), found[-1] * reached[-1])
        precision = found / np.maximum(found + reached, 1e-300)
        return np.array([auc, _ratio(np.einsum("ij,ij->j", events, precision), found[-1])])
