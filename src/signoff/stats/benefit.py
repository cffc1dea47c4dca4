"""What alerts find, and their net benefit (Vickers and Elkin 2006)."""

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray


def net_benefit(
    score: FloatArray, event: BoolArray, lowest: FloatArray, thresholds: FloatArray
) -> FloatArray:
    """Of alerting from each `lowest` score up, to someone with that threshold probability.

    It is true alerts less false ones, each weighted by the odds of the threshold, per patient.

    >>> score, event = np.array([0.1, 0.3, 0.3, 0.9]), np.array([False, False, True, True])
    >>> net_benefit(score, event, np.array([0.2]), np.array([0.2]))
    array([0.4375])
    """
    true, false = (
        np.count_nonzero(rows) - np.searchsorted(np.sort(score[rows]), lowest)
        for rows in (event, ~event)
    )
    return np.asarray((true - false * thresholds / (1 - thresholds)) / len(event))
