"""The Bayesian bootstrap, with a patient's rows weighted together."""

from collections.abc import Iterator

import numpy as np

from signoff.base.arrays import FloatArray, IntArray

REPLICATES = 200


def reweightings(
    cell: IntArray, patient: IntArray | None, rng: np.random.Generator
) -> tuple[IntArray, FloatArray, Iterator[FloatArray]]:
    """Some rows, how many each stands for, and their random weights, `REPLICATES` times.

    Rows of one `cell` count alike. If patients do not repeat, one stands for all, since a sum of
    exponential weights is a gamma one.
    """
    if patient is None:
        _, rows, count = np.unique(cell, return_index=True, return_counts=True)
        return rows, count.astype(float), (rng.standard_gamma(count) for _ in range(REPLICATES))
    known, which = np.unique(patient, return_inverse=True)
    weights = (rng.standard_exponential(len(known))[which] for _ in range(REPLICATES))
    return np.arange(len(cell)), np.ones(len(cell)), weights


def banded(exact: FloatArray, drawn: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The central 95% of the replicates along the first axis, stretched to hold `exact`."""
    low, high = np.quantile(drawn, [0.025, 0.975], axis=0, method="weibull")
    return np.minimum(low, exact), np.maximum(high, exact)


def quantile_bins(values: FloatArray, telling: FloatArray, count: int) -> IntArray:
    """Rising bins, cut at `count` quantiles of all `values` and as many of the `telling` ones."""
    levels = np.linspace(0, 1, count + 1)
    edges = [np.quantile(each, levels, method="lower") for each in (values, telling) if len(each)]
    return np.searchsorted(np.unique(np.concatenate(edges)), values)
