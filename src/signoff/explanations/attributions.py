"""Centred SHAP attributions. Those of a fast method are used only if they add up."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.explanations.models import Model, library_of
from signoff.stats.recalibration import expit, logit

Scale = Literal["log-odds", "probability"]
# For each row its features' values and then the base, for the model's second class.
_Method = Callable[[Model, FloatArray, FloatArray], FloatArray | None]

_TOLERANCE = 1e-5  # of probability; XGBoost adds in 32 bits
_BACKGROUND = 100
_MOST_CELLS = 8_000_000


@dataclass(frozen=True)
class Attributions:
    """A row's `values` add up to its output less its `base`, which is a typical output."""

    values: FloatArray
    base: FloatArray
    scale: Scale
    method: str

    def probabilities(self) -> FloatArray:
        total = self.base + self.values.sum(axis=1)
        return expit(total) if self.scale == "log-odds" else total


def attribute(
    model: Model,
    rows: FloatArray,
    chance: FloatArray,
    reference: FloatArray,
    seed: int,
    tick: Callable[[float], None] = lambda done: None,
) -> Attributions:
    """For `rows`, whose probabilities are `chance`, against the patients of `reference`."""
    methods: dict[str, _Method] = {"tree": _boosted, "linear": _linear, "tree, by shap": _by_shap}
    scales: tuple[Scale, ...] = ("log-odds", "probability")
    for name, method in methods.items():
        if (found := method(model, rows, reference)) is None:
            continue
        for scale in scales:
            values, base = found[:, :-1], found[:, -1]
            if model.flipped:
                values, base = -values, (scale == "probability") - base
            exact = Attributions(values, base, scale, name)
            if np.abs(exact.probabilities() - chance).max() <= _TOLERANCE:
                return exact
    return _sampled(model, rows, reference, seed, tick)


def _boosted(model: Model, rows: FloatArray, reference: FloatArray) -> FloatArray | None:
    """TreeSHAP as both libraries have it, which is also what shap calls for them."""
    given, library = model.given, library_of(model.given)
    if library == "lightgbm":
        booster = getattr(given, "booster_", given)
        return np.asarray(booster.predict(model.as_input(rows), pred_contrib=True))
    if library == "xgboost":
        import xgboost

        booster, trees = given, (0, 0)
        if hasattr(given, "get_booster"):
            booster, trees = given.get_booster(), (0, getattr(given, "best_iteration", -1) + 1)
        data = xgboost.DMatrix(model.as_input(rows), enable_categorical=True)
        return np.asarray(booster.predict(data, pred_contribs=True, iteration_range=trees), float)
    return None


def _linear(model: Model, rows: FloatArray, reference: FloatArray) -> FloatArray | None:
    slopes = np.ravel(getattr(model.given, "coef_", ()))
    if len(slopes) != rows.shape[1] or not hasattr(model.given, "intercept_"):
        return None
    mean = np.nanmean(reference, axis=0)
    base = np.ravel(model.given.intercept_)[0] + slopes @ mean
    return np.column_stack([slopes * (rows - mean), np.full(len(rows), base)])


def _by_shap(model: Model, rows: FloatArray, reference: FloatArray) -> FloatArray | None:
    given = model.given
    trees = any(hasattr(given, name) for name in ("tree_", "estimators_", "n_trees_per_iteration_"))
    # shap reads the splits of scikit-learn's own categories as if they were numbers.
    if not trees or getattr(given, "is_categorical_", None) is not None:
        return None
    import shap

    try:
        with warnings.catch_warnings(action="ignore"):
            explainer = shap.TreeExplainer(given)
            values: Any = explainer.shap_values(model.as_input(rows), check_additivity=False)
    except Exception:  # it has no one error for a model that it does not know
        return None
    values = values[..., -1] if values.ndim == 3 else values
    return np.column_stack([values, np.full(len(rows), np.ravel(explainer.expected_value)[-1])])


def _sampled(
    model: Model, rows: FloatArray, reference: FloatArray, seed: int, tick: Callable[[float], None]
) -> Attributions:
    """Turn reference patients into this one, a feature at a time, and credit each with its step.

    The steps add up whatever the model. Each order is also taken backwards, which makes this exact
    for features that interact in pairs.
    """
    rng, width = np.random.default_rng(seed), rows.shape[1]
    pairs = int(np.clip(_MOST_CELLS // (2 * width**2), 4, _BACKGROUND))
    # Evenly spaced in risk, so that few patients are still typical of all.
    some = reference[rng.permutation(len(reference))[:2000]]
    chance = model(some)
    evenly = ((np.arange(pairs) + 0.5) * len(some) / pairs).astype(int)
    background = np.tile(some[np.argsort(chance, kind="stable")[evenly]], (2, 1))
    rank = rng.permuted(np.tile(np.arange(width), (pairs, 1)), axis=1)
    rank = np.vstack([rank, width - 1 - rank])
    taken = rank[:, None, :] < np.arange(width + 1)[:, None]
    # Log-odds are clipped near 0 and 1, and a forest often gives just those.
    scale: Scale = "log-odds" if np.abs(chance - 0.5).max() < 0.5 - 1e-6 else "probability"
    values, base = np.empty(rows.shape), np.empty(len(rows))
    together = max(_MOST_CELLS // 2 // taken.size, 1)
    for start in range(0, len(rows), together):
        part = slice(start, start + together)
        paths = np.where(taken, rows[part, None, None, :], background[:, None, :])
        output = model(paths.reshape(-1, width)).reshape(paths.shape[:-1])
        output = logit(output) if scale == "log-odds" else output
        values[part] = np.take_along_axis(np.diff(output), rank[None], axis=2).mean(axis=1)
        base[part] = output[..., 0].mean(axis=1)
        tick(start / len(rows))
    return Attributions(values, base, scale, "sampled")
