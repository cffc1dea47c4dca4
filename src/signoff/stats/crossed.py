"""Intervals for a mean over cases of what a panel found, where both cases and experts are samples.

Resampling the two together counts the noise of single ratings three times (Owen 2007), and a
percentile of so few experts is too narrow. So each is resampled with the other held fixed, and
the two variances are added, each with Student's allowance for its own sample size.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from signoff.base.arrays import FloatArray

REPLICATES = 1000


def case_weights(cases: int, rng: np.random.Generator) -> Iterator[FloatArray]:
    """Batches of random weights for the cases: the Bayesian bootstrap."""
    for size in _batches(cases):
        yield rng.standard_exponential((size, cases))


def expert_counts(experts: int, items: int, rng: np.random.Generator) -> Iterator[FloatArray]:
    """Batches of how often each expert is drawn. `items` only bounds the memory that they cost."""
    for size in _batches(max(items, experts)):
        yield rng.multinomial(experts, np.full(experts, 1 / experts), size).astype(float)


def margin(
    by_cases: FloatArray, cases: FloatArray, by_experts: FloatArray, experts: int, tail: float
) -> FloatArray:
    """Half of an interval, from replicates along the first axis. NaN with one case or expert.

    This is Banerjee's (1960) bound for a sum of variances, which holds however they are split.
    """
    squared = 0.0
    for drawn, size, grown in (
        (by_cases, cases, cases + 1),  # random weights spread as a sample one larger would
        (by_experts, np.asarray(float(experts)), np.asarray(float(experts))),
    ):
        free = np.where(size > 1.5, size - 1, np.nan)
        count = np.maximum(np.count_nonzero(~np.isnan(drawn), axis=0), 1)
        variance = np.nansum((drawn - np.nansum(drawn, axis=0) / count) ** 2, axis=0) / count
        squared = squared + special.stdtrit(free, 1 - tail) ** 2 * variance * grown / free
    return np.asarray(np.sqrt(squared))


def _batches(width: int) -> Iterator[int]:
    step = max(1_000_000 // width, 1)
    return (min(step, REPLICATES - start) for start in range(0, REPLICATES, step))
