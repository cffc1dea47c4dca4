"""Planning the test before its rows are seen: which cutoffs, and where delta starts.

Too strict a start has too few rows to pass, and too lax a start has too many errors. So the test
is rehearsed on simulated rows, and delta goes where it paid best. A poor plan gives a narrower
gate, never a false certificate.
"""

from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.stats.binomial import Rate
from signoff.stats.counts import Risks, steps_of
from signoff.stats.metrics import short_between
from signoff.stats.procedures import Budgets, fallback
from signoff.stats.recalibration import Recalibration

_CUTOFFS = 1000
_WORLDS = 200
_STARTS = 30
_PIECES = 2  # delta is placed in this many equal pieces
_RESERVE = 0.05  # of delta is spread over every start, in case the forecast is wrong
_ANY_GATE = 0.1  # what a gate is worth for not being empty, as a share of rows


@dataclass(frozen=True)
class Forecast:
    """The cutoffs to test, and what the test may meet in each of many plausible worlds.

    `cells` is (worlds, prediction, event, starts + 1): the share of rows that becomes automatic
    at each start, and last the share that never does.
    """

    cutoffs: FloatArray  # falling
    starts: IntArray  # the cutoffs at which delta may start
    cells: FloatArray


def forecast(
    confidence: FloatArray, prediction: BoolArray, fit: Recalibration, rng: np.random.Generator
) -> Forecast:
    """From planning rows, with `fit` giving each one's chance of an event.

    A world reweights the rows at random and draws their chances from the fit's uncertainty.
    """
    cutoffs = quantile_cutoffs(confidence, _CUTOFFS)
    # Closer together at the strict end, where a small step adds a large part of the rows.
    starts = np.unique((np.linspace(0.1, 1, _STARTS) ** 2 * (len(cutoffs) - 1)).round().astype(int))
    place = steps_of(confidence, cutoffs[starts])[:, None] == np.arange(len(starts) + 1)
    weight = rng.standard_exponential((_WORLDS, len(confidence)))
    weight /= weight.sum(axis=1, keepdims=True)
    events = weight * fit.plausible_chances(_WORLDS, rng)
    cells = [
        [mass[:, answer] @ place[answer] for mass in (weight - events, events)]
        for answer in (~prediction, prediction)
    ]
    return Forecast(cutoffs, starts, np.moveaxis(np.array(cells), 2, 0))


def plan_shares(
    ahead: Forecast, test_rows: int, budgets: Budgets, delta: float, rng: np.random.Generator
) -> FloatArray:
    """Each cutoff's share of `delta`, placed piece by piece for the widest expected gate."""
    risks = _rehearse(ahead, test_rows, rng)
    error, missed = (p_values.T[:, :, None] for p_values in budgets.p_values(risks))
    worth = risks.error.size.T[:, :, None] / max(test_rows, 1) + _ANY_GATE
    count = len(ahead.starts)
    placed = np.full(count, _RESERVE * delta / count)
    piece = (1 - _RESERVE) * delta / _PIECES
    for left in range(_PIECES, 0, -1):
        # Try all that is left at each start, since one piece alone may be too little to pass.
        trials = placed[:, None, None] + left * piece * np.eye(count)[:, None, :]
        gates = ((fallback(error, missed, trials) > 0) * worth).max(axis=0)
        placed[gates.mean(axis=0).argmax()] += piece
    shares = np.zeros(len(ahead.cutoffs))
    shares[ahead.starts] = placed
    return shares


def quantile_cutoffs(confidence: FloatArray, count: int) -> FloatArray:
    """Falling cutoffs at evenly spaced quantiles of these rows, and one below them all."""
    seen = confidence[np.isfinite(confidence)]
    if not len(seen):
        return np.zeros(1)
    floor = min(0.0, np.floor(2 * seen.min() - seen.max()))
    rising = np.unique(np.append(np.quantile(seen, np.linspace(0, 1, count)), floor))
    return np.append(floor, short_between(rising[:-1], rising[1:]))[::-1]


def cutoff_at_rate(confidence: FloatArray, rate: float) -> FloatArray:
    """The one cutoff that keeps at least `rate` of these rows, or else all that it can."""
    wanted = int(np.ceil(rate * len(confidence) - 1e-9))
    falling = np.sort(confidence[np.isfinite(confidence)])[::-1]
    lower = falling[falling < falling[wanted - 1]] if 0 < wanted <= len(falling) else falling[:0]
    if not len(lower):
        return quantile_cutoffs(confidence, 1)[-1:]
    return short_between(lower[:1], falling[wanted - 1 : wanted])


def _rehearse(ahead: Forecast, rows: int, rng: np.random.Generator) -> Risks:
    drawn = rng.multinomial(rows, ahead.cells.reshape(_WORLDS, -1)).reshape(ahead.cells.shape)
    running = drawn.cumsum(axis=-1)[..., :-1]
    automatic, missed = running.sum(axis=(1, 2)), running[:, 0, 1]
    events = drawn[:, :, 1].sum(axis=(1, 2))[:, None]
    return Risks(Rate(missed + running[:, 1, 0], automatic), Rate(missed, events))
