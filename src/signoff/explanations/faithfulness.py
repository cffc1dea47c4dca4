"""Whether the features that a method ranks first are those that the answer rests on."""

from collections.abc import Mapping

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray
from signoff.base.records import Record
from signoff.explanations.models import Model
from signoff.stats.estimates import Figure

TOP = 5

_STEPS = (0, 1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 80, 120, 200, 300)
_DONORS = 10


class Faithfulness(Record):
    """One ranking. The curves are the mean probability of the model's own answer."""

    method: str
    features: tuple[int, ...]  # how many of the first are taken out, or put in
    deletion: tuple[float, ...]
    insertion: tuple[float, ...]
    deletion_area: Figure
    insertion_area: Figure
    comprehensiveness: Figure  # what is lost without the first few
    sufficiency: Figure  # what is lost with only those
    stability: Figure  # the share of them that stay, for a nearly equal patient


def top_count(width: int) -> int:
    """How many features are 'the first few'."""
    return int(np.clip(width // 3, 1, TOP))


def jittered(rows: FloatArray, reference: FloatArray, measured: BoolArray, seed: int) -> FloatArray:
    """The rows with each measurement moved by about 2% of its interquartile range."""
    spread = np.zeros(rows.shape[1])
    if measured.any():
        spread[measured] = np.ptp(
            np.nanquantile(reference[:, measured], [0.25, 0.75], axis=0), axis=0
        )
    return np.asarray(rows + 0.02 * spread * np.random.default_rng(seed).normal(size=rows.shape))


def measure(
    model: Model,
    rows: FloatArray,
    yes: BoolArray,
    reference: FloatArray,
    supports: Mapping[str, tuple[FloatArray, FloatArray]],
    seed: int,
) -> tuple[Faithfulness, ...]:
    """Each method gives how much each feature supports the answer: of `rows`, and jittered.

    A feature is taken out by giving it the values of reference patients (DeYoung et al. 2020).
    """
    rng, width = np.random.default_rng(seed), rows.shape[1]
    steps, top = np.array([*(k for k in _STEPS if k < width), width]), top_count(width)
    donors = reference[rng.integers(len(reference), size=(len(rows), _DONORS))]

    def ranks(support: FloatArray) -> FloatArray:
        order = np.lexsort((rng.random(support.shape), -support))  # ties fall by chance
        return np.argsort(order, axis=1).astype(float)

    def kept_with(own: BoolArray) -> FloatArray:
        mixed = np.where(own[:, None], rows[:, None], donors)
        chance = model(mixed.reshape(-1, width)).reshape(len(rows), -1).mean(axis=1)
        return np.asarray(np.where(yes, chance, 1 - chance))

    found = []
    nothing = np.zeros(rows.shape)
    for method, (support, again) in {**supports, "random": (nothing, nothing)}.items():
        rank = ranks(support)
        deletion = np.column_stack([kept_with(rank >= count) for count in steps])
        insertion = np.column_stack([kept_with(rank < count) for count in steps])
        # A counterfactual may name fewer than the first few; the rest are then no part of it.
        named = [
            (each < top) & ((s > 0) | ~s.any(axis=1, keepdims=True))
            for s, each in ((support, rank), (again, ranks(again)))
        ]
        larger = np.maximum(np.maximum(named[0].sum(axis=1), named[1].sum(axis=1)), 1)
        found.append(
            Faithfulness(
                method=method,
                features=tuple(steps.tolist()),
                deletion=tuple(deletion.mean(axis=0).tolist()),
                insertion=tuple(insertion.mean(axis=0).tolist()),
                deletion_area=_mean(np.asarray(np.trapezoid(deletion, steps / width))),
                insertion_area=_mean(np.asarray(np.trapezoid(insertion, steps / width))),
                comprehensiveness=_mean(deletion[:, 0] - deletion[:, top]),
                sufficiency=_mean(deletion[:, 0] - insertion[:, top]),
                stability=_mean((named[0] & named[1]).sum(axis=1) / larger),
            )
        )
    return tuple(found)


def _mean(values: FloatArray) -> Figure:
    mean = float(values.mean())
    if len(values) < 20:
        return Figure.of(mean)
    half = 1.96 * float(values.std(ddof=1)) / len(values) ** 0.5
    return Figure.of(mean, mean - half, mean + half)
