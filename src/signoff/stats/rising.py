"""Log-odds that rise with a score: straight lines between knots, fitted by penalised likelihood."""

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray
from signoff.stats.recalibration import expit

_LEAST_SLOPE = 0.02  # so that no two scores tie
_SLOPE_SD, _BEND_SD, _INTERCEPT_SD = 3.0, 0.4, 5.0


def rising_curve(score: FloatArray, knots: FloatArray, heights: FloatArray) -> FloatArray:
    """Lines through the knots. Past the ends it goes on rising, ever more slowly.

    >>> rising_curve(np.array([5.0, 10, 20]), np.array([0.0, 10]), np.array([-2.0, 0])).round(2)
    array([-1.  ,  0.  ,  1.76])
    """
    with np.errstate(over="ignore"):
        under = np.maximum(knots[0] - score, 0) / (knots[1] - knots[0])
        over = np.maximum(score - knots[-1], 0) / (knots[-1] - knots[-2])
    under, over = (np.arcsinh(np.minimum(each, 1e300)) for each in (under, over))
    ends = (heights[-1] - heights[-2]) * over - (heights[1] - heights[0]) * under
    return np.asarray(np.interp(score, knots, heights) + ends)


def rising_log_odds(score: FloatArray, event: BoolArray, knots: FloatArray) -> FloatArray:
    """The log-odds of the event at each knot.

    With few events they lie near a straight line in the score's normal quantiles, which suits
    points and percentages alike. With many they bend as the data do.
    """
    from scipy import optimize, special

    ordered = np.sort(score)
    rank = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, side="right") + 1
    width = np.maximum(np.diff(special.ndtri(rank / (2 * len(score) + 2))), 0.01)
    # Column k of `heights` is what a slope of 1 between knots k and k + 1 adds at each knot.
    heights = np.column_stack([np.ones(len(knots)), np.tri(len(knots), len(width), -1) * width])
    heights[:, 1:] -= heights[len(knots) // 2, 1:]
    values, which, rows = np.unique(score, return_inverse=True, return_counts=True)
    events = np.bincount(which, event)
    terms = np.column_stack([rising_curve(values, knots, column) for column in heights.T])
    bends = np.diff(np.eye(len(knots))[1:], axis=0) / _BEND_SD
    prior = bends.T @ bends + np.diag(
        [_INTERCEPT_SD**-2, *[_SLOPE_SD**-2 / len(width)] * len(width)]
    )

    def loss(fit: FloatArray) -> tuple[float, FloatArray]:
        log_odds = terms @ fit
        value = rows @ np.logaddexp(0, log_odds) - events @ log_odds + fit @ prior @ fit / 2
        return float(value), terms.T @ (rows * expit(log_odds) - events) + prior @ fit

    bounds = [(None, None), *[(_LEAST_SLOPE, None)] * len(width)]
    start = np.append(0.0, np.ones(len(width)))
    return np.asarray(heights @ optimize.minimize(loss, start, jac=True, bounds=bounds).x)
