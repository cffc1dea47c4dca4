"""The Bayesian bootstrap, with a patient's rows weighted together."""

from collections.abc import Iterator

import numpy as np

from signoff.base.arrays import FloatArray, IntArray

REPLICATES = 200


def reweightings(
    rows: int, patient: IntArray | None, rng: np.random.Generator
) -> Iterator[FloatArray]:
    """A random weight for each row, `REPLICATES` times."""
    which = None if patient is None else np.unique(patient, return_inverse=True)[1]
    for _ in range(REPLICATES):
        weight = rng.standard_exponential(rows)
        yield weight if which is None else weight[which]


def banded(exact: FloatArray, drawn: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The central 95% of the replicates along the first axis, stretched to hold `exact`."""
    low, high = np.quantile(drawn, [0.025, 0.975], axis=0, method="weibull")
    return np.minimum(low, exact), np.maximum(high, exact)


def quantile_bins(values: FloatArray, telling: FloatArray, count: int) -> IntArray:
    """Rising bins, cut at `count` quantiles of all `values` and as many of the `telling` ones."""
    levels = np.linspace(0, 1, count + 1)
    edges = [np.quantile(each, levels, method="lower") for each in (values, telling) if len(each)]
    return np.searchsorted(np.unique(np.concatenate(edges)), values)
