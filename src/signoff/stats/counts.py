"""Errors and missed events at every cutoff, from one pass and running sums."""

from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.stats.binomial import Clusters, Rate


@dataclass(frozen=True)
class Scored:
    """Labelled rows as a gate sees them. Each array has one entry a row."""

    confidence: FloatArray  # minus infinity where no cutoff makes the row automatic
    prediction: BoolArray
    event: BoolArray
    patient: IntArray | None = None  # None when each row is another patient

    def take(self, rows: IntArray | BoolArray) -> Scored:
        patient = None if self.patient is None else self.patient[rows]
        return Scored(self.confidence[rows], self.prediction[rows], self.event[rows], patient)


@dataclass(frozen=True)
class Risks:
    """The two budgeted rates, with one entry a cutoff along the last axis."""

    error: Rate  # wrong, among automatic
    missed: Rate  # answered "no" automatically, among all events


def steps_of(confidence: FloatArray, cutoffs: FloatArray) -> IntArray:
    """For each row the first of the falling `cutoffs` that it reaches, or their number if none."""
    return np.searchsorted(-cutoffs, -confidence)


def count_risks(rows: Scored, cutoffs: FloatArray) -> Risks:
    """Both rates at each of the falling `cutoffs`. Rows tied at a cutoff are all automatic.

    >>> rows = Scored(np.array([.9, .9, .6]), np.zeros(3, bool), np.array([0, 1, 1], bool))
    >>> risks = count_risks(rows, np.array([.9, .5]))
    >>> risks.error.observed.round(2), risks.missed.observed
    (array([0.5 , 0.67]), array([0.5, 1. ]))
    """
    steps, last = steps_of(rows.confidence, cutoffs), len(cutoffs)
    events = rows.take(rows.event)
    wrong_from = np.where(rows.prediction != rows.event, steps, last)
    missed_from = np.where(events.prediction, last, steps[rows.event])
    return Risks(
        _running_rate(wrong_from, steps, rows.patient, last),
        _running_rate(missed_from, np.zeros_like(missed_from), events.patient, last),
    )


def rate_of(hit: BoolArray, patient: IntArray | None) -> Rate:
    """The share of rows that are hits, as arrays of length one."""
    return _running_rate((~hit).astype(int), np.zeros(len(hit), int), patient, 1)


def _running(steps: IntArray, last: int, weights: IntArray | None = None) -> IntArray:
    return np.asarray(np.bincount(steps, weights, last + 1)[:last].cumsum())


def _running_rate(
    hit_from: IntArray, row_from: IntArray, patient: IntArray | None, last: int
) -> Rate:
    """A rate whose rows, and hits, each count from a given step on."""
    hits, size = _running(hit_from, last), _running(row_from, last)
    if patient is None or not len(patient):
        return Rate(hits, size)

    # Replay each patient's rows and hits in step order, and add up how the squares change.
    key = np.concatenate([hit_from, row_from]) + np.tile(patient, 2) * np.int64(last + 1)
    order = np.argsort(key)
    owner, step = np.divmod(key[order], last + 1)
    new_hit = (order < len(patient)).astype(int)
    new_row = 1 - new_hit
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    first = np.repeat(starts, np.diff(starts, append=len(owner)))
    h, n = (before - before[first] for before in (x.cumsum() - x for x in (new_hit, new_row)))
    hh = _running(step, last, new_hit * (2 * h + 1))
    hn = _running(step, last, new_hit * n + new_row * h)
    nn = _running(step, last, new_row * (2 * n + 1))
    patients = _running(step, last, new_row * (n == 0))

    return Rate(hits, size, Clusters(patients, hh, hn, nn))
