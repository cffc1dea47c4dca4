"""The model's discrimination and calibration, from one sort and running sums."""

from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.records import FEWEST_NAMED


@dataclass(frozen=True)
class Roc:
    """How many events and how many other rows reach each of the falling distinct `scores`."""

    scores: FloatArray
    events: IntArray
    others: IntArray

    @property
    def defined(self) -> bool:
        """Whether both classes are present."""
        return bool(len(self.scores) and self.events[-1] and self.others[-1])

    def rates(self) -> tuple[FloatArray, FloatArray]:
        """The false and the true positive rates, from (0, 0) on."""
        return np.append(0, self.others) / self.others[-1], np.append(0, self.events) / self.events[
            -1
        ]

    def area(self) -> float:
        """The AUC; a tie counts a half.

        >>> roc(np.array([0.1, 0.4, 0.35, 0.8]), np.array([0, 0, 1, 1], bool)).area()
        0.75
        """
        false, true = self.rates()
        return float(np.trapezoid(true, false))

    def youden(self) -> float:
        """A threshold at which sensitivity plus specificity peaks: a short one, between scores."""
        best = int(np.argmax(self.events * self.others[-1] - self.others * self.events[-1]))
        below = self.scores[best + 1] if best + 1 < len(self.scores) else 0.0
        return float(short_between(np.array([below]), self.scores[best : best + 1])[0])


def roc(score: FloatArray, event: BoolArray) -> Roc:
    """The ROC curve of a score with no gaps."""
    scores, counts = np.unique(score, return_counts=True)
    events = np.count_nonzero(event) - np.searchsorted(np.sort(score[event]), scores[::-1])
    return Roc(scores[::-1], events, counts[::-1].cumsum() - events)


def short_between(low: FloatArray, high: FloatArray) -> FloatArray:
    """Numbers with few digits, at or a little below `high` and above `low`.

    >>> short_between(np.array([0.9011, 0.7]), np.array([0.93172, 0.9]))
    array([0.931, 0.9  ])
    """
    digits = np.clip(np.ceil(1 - np.log10(np.maximum(high - low, 1e-300))), 0, 15)
    nearest = np.round(high * 10**digits)
    short = (nearest - (nearest / 10**digits > high)) / 10**digits
    return np.where((short > low) & (short <= high), short, high)


def calibration_bins(probability: FloatArray, patient: IntArray | None, most: int) -> IntArray:
    """For each row its bin, from 0 up: of about equal size, and with no tie split.

    A bin with too few patients to show joins its neighbour, if it has one.
    """
    once = probability if patient is None else probability[np.unique(patient, return_index=True)[1]]
    ordered, bins = np.sort(once), min(len(once) // FEWEST_NAMED, most)
    edges, start = [], 0
    for edge in ordered[np.arange(1, bins) * len(once) // max(bins, 1)]:
        below = int(np.searchsorted(ordered, edge))
        if below - start >= FEWEST_NAMED:
            edges.append(edge)
            start = below
    return np.searchsorted(edges, probability, side="right")
