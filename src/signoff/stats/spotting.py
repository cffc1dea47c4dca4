"""How well a confidence score spots a model's errors."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.stats.resampling import banded, quantile_bins, reweightings

_FEWEST_FOR_INTERVAL = 20  # errors; a bootstrap of fewer is far too narrow


def areas(place: IntArray, wrong: BoolArray, weight: FloatArray | None = None) -> FloatArray:
    """The AUC for telling right from wrong, and the area under the risk-coverage curve.

    `place` is 0 for the most confident rows. The second area is the mean, over every number of
    rows kept, of their error; rows that tie come in random order. NaN is undefined.

    >>> areas(np.array([0, 1, 2]), np.array([False, False, True])).round(3)
    array([1.   , 0.111])
    """
    right, errors = np.bincount(2 * place + wrong, weight, 2 * (place.max() + 1)).reshape(-1, 2).T
    size = right + errors
    rows_before, errors_before = size.cumsum() - size, errors.cumsum() - errors
    pairs = float(right.sum()) * float(errors.sum())
    auc = 1 - right @ (errors_before + errors / 2) / pairs if pairs else np.nan
    # Within a tie the errors come evenly, and the sum of 1/k is a difference of digammas.
    harmonic = special.digamma(rows_before + size + 1) - special.digamma(rows_before + 1)
    risks = errors + (errors_before - rows_before * errors / np.maximum(size, 1e-300)) * harmonic
    return np.array([auc, risks.sum() / size.sum()])


def areas_of(score: FloatArray, wrong: BoolArray) -> FloatArray:
    """`areas` of a score that is higher where an answer is more likely to be right."""
    return areas(np.unique(-score.round(12), return_inverse=True)[1], wrong)


def areas_with_intervals(
    scores: Sequence[FloatArray], wrong: BoolArray, patient: IntArray | None, seed: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """`areas` of each score, and their 95% limits from binned scores: each (scores, 2)."""
    exact = np.array([areas_of(score, wrong) for score in scores])
    binned = [quantile_bins(-score, -score[wrong], 100) for score in scores]
    shift = exact - [areas(place, wrong) for place in binned]
    rng = np.random.default_rng(seed)

    def replicates(places: Sequence[IntArray]) -> FloatArray:
        at, _, weights = reweightings(2 * places[0] + wrong, patient, rng)
        own = [(place[at], wrong[at]) for place in places]
        return np.array([[areas(*each, weight) for each in own] for weight in weights])

    # Patients' weights serve every score, and those of pooled rows only their own.
    together = [[place] for place in binned] if patient is None else [binned]
    drawn = np.concatenate([*map(replicates, together)], axis=1)
    few = min(wrong.sum(), (~wrong).sum()) < _FEWEST_FOR_INTERVAL
    return exact, *banded(exact, np.where(few, np.nan, drawn + shift).clip(0, 1))
