"""How well raters agree. Ratings are a matrix of items by raters, with NaN where there is none.

Every figure is NaN where it is undefined, as kappa is when all give one answer to everything.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from signoff.base.arrays import FloatArray

Level = Literal["nominal", "ordinal", "interval"]

_TINY = 1e-12


def ratio(above: ArrayLike, below: ArrayLike) -> FloatArray:
    """A quotient, and NaN where there is nothing to divide by."""
    return np.asarray(np.divide(above, np.where(np.abs(below) > _TINY, below, np.nan)))


def observed_agreement(ratings: FloatArray) -> float:
    """The chance that two raters of one item agree."""
    counts, _ = _counts(ratings)
    raters = counts.sum(axis=1)
    pairs = (counts * (counts - 1)).sum(axis=1) / (raters * (raters - 1))
    return float(ratio(pairs.sum(), len(pairs)))


def fleiss_kappa(ratings: FloatArray) -> float:
    """Fleiss (1971). With unequal panels, each item with two or more ratings counts once.

    >>> round(fleiss_kappa(np.array([[0, 0, 0], [1, 1, 1], [0, 0, 1.0]])), 2)
    0.55
    """
    counts, _ = _counts(ratings)
    shares = ratio((counts / counts.sum(axis=1, keepdims=True)).sum(axis=0), len(counts))
    chance = float(shares @ shares)
    return float(ratio(observed_agreement(ratings) - chance, 1 - chance))


def krippendorff_alpha(ratings: FloatArray, level: Level) -> float:
    """One less the disagreement within items over that between all pairable values."""
    counts, values = _counts(ratings)
    totals = counts.sum(axis=0)
    place = totals.cumsum() - totals / 2 if level == "ordinal" else values
    distance = (place[:, None] - place) ** 2
    distance = np.sign(distance) if level == "nominal" else distance
    within = (((counts @ distance) * counts).sum(axis=1) / (counts.sum(axis=1) - 1)).sum()
    return float(1 - (totals.sum() - 1) * ratio(within, totals @ distance @ totals))


def cohen_kappas(ratings: FloatArray, *, weighted: bool) -> FloatArray:
    """For each pair of raters, on the items that both rated. Weights are quadratic."""
    rated = 1.0 - np.isnan(ratings)
    shared = rated.T @ rated
    if weighted:
        scores = np.nan_to_num(ratings)
        sums, squares = scores.T @ rated, (scores**2).T @ rated
        observed = squares + squares.T - 2 * scores.T @ scores
        expected = squares + squares.T - 2 * ratio(sums * sums.T, shared)
    else:
        observed, expected = shared.copy(), shared.copy()
        for value in np.unique(ratings[rated > 0]):
            chosen = 1.0 * (ratings == value)
            sums = chosen.T @ rated
            observed -= chosen.T @ chosen
            expected -= ratio(sums * sums.T, shared)
    kappas = np.where(shared > 1, 1 - ratio(observed, expected.round(9)), np.nan)
    return kappas[np.triu_indices(len(kappas), 1)]


def within_one(ratings: FloatArray) -> float:
    """The share of items whose ratings all lie within one point of each other."""
    several = ratings[np.count_nonzero(~np.isnan(ratings), axis=1) > 1]
    spread = np.nanmax(several, axis=1, initial=-np.inf) - np.nanmin(
        several, axis=1, initial=np.inf
    )
    return float(ratio(float(np.sum(spread <= 1)), len(spread)))


def icc(ratings: FloatArray, copies: FloatArray | None = None) -> FloatArray:
    """ICC(2,1) of Shrout and Fleiss (1979), for each row of `copies`: how often each item is drawn.

    The variances of items, raters and error are found by equating sums of squares to their
    expectations (Henderson's first method), which is the usual ANOVA when no rating is missing.
    """
    rated = 1.0 - np.isnan(ratings)
    copies = np.ones(len(ratings)) if copies is None else copies
    scores = np.nan_to_num(ratings - float(ratio(float(np.nansum(ratings)), rated.sum())))
    per_item, per_rater, rater_sums = rated.sum(axis=1), copies @ rated, copies @ scores
    total, squares = per_rater.sum(axis=-1), copies @ (scores**2).sum(axis=1)
    in_items = squares - copies @ (scores.sum(axis=1) ** 2 / np.maximum(per_item, 1))
    in_raters = squares - (rater_sums**2 / np.maximum(per_rater, 1)).sum(axis=-1)
    in_all = squares - ratio(rater_sums.sum(axis=-1) ** 2, total)
    rater_and_error = ratio(in_items, total - copies @ np.sign(per_item))
    item_and_error = ratio(in_raters, total - np.sign(per_rater).sum(axis=-1))
    of_items = total - ratio(copies @ per_item**2, total)
    of_raters = total - ratio((per_rater**2).sum(axis=-1), total)
    error = ratio(
        of_items * item_and_error + of_raters * rater_and_error - in_all,
        of_items + of_raters - total + 1,
    )
    return ratio(item_and_error - error, item_and_error - error + rater_and_error)


def bootstrap_icc(ratings: FloatArray, replicates: int, rng: np.random.Generator) -> FloatArray:
    """The ICC of each resample of the items."""
    items = len(ratings)
    found = []
    for start in range(0, replicates, step := max(2_000_000 // items, 1)):
        size = min(step, replicates - start)
        drawn = rng.integers(items, size=(size, items)) + items * np.arange(size)[:, None]
        copies = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(size, items)
        found.append(icc(ratings, copies.astype(float)))
    return np.concatenate(found)


def _counts(ratings: FloatArray) -> tuple[FloatArray, FloatArray]:
    """How often each item with two or more ratings got each value, and those values."""
    several = ratings[np.count_nonzero(~np.isnan(ratings), axis=1) > 1]
    item, rater = np.nonzero(~np.isnan(several))
    values, which = np.unique(several[item, rater], return_inverse=True)
    counts = np.zeros((len(several), len(values)))
    np.add.at(counts, (item, which), 1)
    return counts, values
