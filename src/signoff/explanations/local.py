"""Local linear surrogates, as in LIME for tables (Ribeiro et al. 2016).

LIME draws its samples from the reference patients, whoever is explained. So one set is drawn, and
the model is asked once. Only the weights and the regression belong to each patient.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import FloatArray, IntArray
from signoff.explanations.features import Feature
from signoff.explanations.models import Model

PERTURBATIONS = 30

_RIDGE = 1.0
_REPLACED = 0.3  # of a patient's features, in each perturbation


@dataclass(frozen=True)
class Surrogates:
    """A weight is the probability that comes with having a feature in this patient's bin."""

    weights: FloatArray
    intercept: FloatArray
    r_squared: FloatArray  # on the weighted samples


class Neighbourhood:
    """The samples. A number's bins are its quartiles, a category's its values, and a gap is one."""

    def __init__(
        self,
        model: Model,
        features: Sequence[Feature],
        reference: FloatArray,
        samples: int,
        seed: int,
    ) -> None:
        self._model, self._reference, self._seed = model, reference, seed
        self._edges = [
            _edges(values[~np.isnan(values)]) if feature.levels is None else None
            for feature, values in zip(features, reference.T, strict=True)
        ]
        donors = np.random.default_rng(seed).integers(len(reference), size=(samples, len(features)))
        drawn = np.take_along_axis(reference, donors, axis=0)
        self._bins, self._chance = self.bins(drawn), model(drawn)

    def bins(self, rows: FloatArray) -> IntArray:
        found = np.empty(rows.shape, np.int32)
        for at, (edges, values) in enumerate(zip(self._edges, rows.T, strict=True)):
            codes = values if edges is None else np.searchsorted(edges, values)
            found[:, at] = np.where(np.isnan(values), -1, codes)
        return found

    def fit(
        self,
        rows: FloatArray,
        chance: FloatArray,
        tick: Callable[[float], None] = lambda done: None,
    ) -> Surrogates:
        """A ridge regression for each row, on the samples and the row itself."""
        samples, width = self._bins.shape
        design = np.ones((samples + 1, width + 2), np.float32)  # a constant, the bins, the target
        mean, penalty = self._chance.mean(), np.diag([0, *[_RIDGE] * width])
        fits, explained = np.empty((len(rows), width + 1)), np.empty(len(rows))
        for at, own in enumerate(self.bins(rows)):
            same = self._bins == own
            distance = np.append(width - np.count_nonzero(same, axis=1), 0)
            design[:-1, 1:-1], design[:, -1] = same, np.append(self._chance, chance[at]) - mean
            # The root of LIME's kernel, whose width is 0.75 times the root of the features.
            weighted = design * np.exp(-distance / (2.25 * width), dtype=np.float32)[:, None]
            sums = (weighted.T @ weighted).astype(float)
            gram, cross = sums[:-1, :-1], sums[:-1, -1]
            fits[at] = fit = np.linalg.solve(gram + penalty, cross)
            total = sums[-1, -1] - cross[0] ** 2 / gram[0, 0]
            left = sums[-1, -1] - 2 * fit @ cross + fit @ gram @ fit
            explained[at] = 1 - left / total if total > 1e-12 else 1
            tick(at / len(rows))
        return Surrogates(fits[:, 1:], fits[:, 0] + mean, explained)

    def agreement(self, rows: FloatArray, fitted: Surrogates) -> FloatArray:
        """The correlation of surrogate and model, at least 0, on new patients like each row."""
        rng, width = np.random.default_rng([self._seed, 1]), rows.shape[1]
        donors = self._reference[rng.integers(len(self._reference), size=PERTURBATIONS)]
        replaced = rng.random(donors.shape) < _REPLACED
        found = []
        for start in range(0, len(rows), 500):
            part = slice(start, start + 500)
            near = np.where(replaced, donors, rows[part, None])
            same = ~replaced | (self.bins(donors) == self.bins(rows[part])[:, None])
            theirs = self._model(near.reshape(-1, width)).reshape(-1, PERTURBATIONS)
            ours = np.einsum("ijk,ik->ij", same, fitted.weights[part])
            theirs, ours = (each - each.mean(axis=1, keepdims=True) for each in (theirs, ours))
            spread = np.sqrt((theirs**2).sum(axis=1) * (ours**2).sum(axis=1))
            found.append((theirs * ours).sum(axis=1) / np.maximum(spread, 1e-15))
        return np.concatenate(found).clip(0, 1)


def _edges(values: FloatArray) -> FloatArray:
    """Quartiles, or each value if there are few: a rare flag has no quartile of its own."""
    few = np.unique(values)
    return few if len(few) <= 4 else np.unique(np.quantile(values, [0.25, 0.5, 0.75]))
