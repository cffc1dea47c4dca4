"""A surrogate for a model that only its predictions are known of."""

from collections.abc import Sequence

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError, listed
from signoff.base.records import Record
from signoff.explanations.features import Feature
from signoff.explanations.models import Model
from signoff.reliability.boosting import mimic
from signoff.stats.recalibration import expit, logit

_MOST_PATIENTS = 100_000
_FEWEST_ROWS = 200
_FOLDS = 5  # one stops the fitting, and one judges it
_NEAR = 1.0  # log-odds


class Fidelity(Record):
    """How well the stand-in gives the model's probabilities, on rows that it never saw."""

    rows: int
    r_squared: float  # of the log-odds
    agreement: float  # of the answers


def fit_stand_in(
    matrix: FloatArray,
    chance: FloatArray,
    patient: IntArray,
    features: Sequence[Feature],
    threshold: float,
    least: float,
    seed: int,
) -> tuple[Model, Fidelity]:
    """Boosted trees on the log-odds, refused under an R² of `least`. Patients count from 0."""
    if len(chance) < _FEWEST_ROWS:
        raise InputError(
            f"A stand-in for the model needs {_FEWEST_ROWS} rows with a probability, and there are "
            f"{len(chance)}. Give more with --reference, or give the --model itself."
        )
    lot = np.random.default_rng(seed).permutation(patient.max() + 1)[patient]
    fold = np.where(lot < _MOST_PATIENTS, lot % _FOLDS, -1)
    target, held = logit(chance.clip(1e-4, 1 - 1e-4)), fold == 0
    levels = [at for at, feature in enumerate(features) if feature.levels is not None]
    booster = mimic(matrix, levels, target, fold > 1, fold == 1, seed)
    model = Model(booster, lambda rows: rows, lambda rows: expit(booster.predict(rows)))
    ours = booster.predict(matrix[held])
    fidelity = Fidelity(
        rows=held.sum(),
        r_squared=1 - np.mean((ours - target[held]) ** 2) / max(target[held].var(), 1e-12),
        agreement=np.mean((expit(ours) >= threshold) == (chance[held] >= threshold)),
    )
    if fidelity.r_squared < least or not np.ptp(chance):
        raise InputError(
            "The table's features do not reproduce the model: a stand-in explains "
            f"{max(fidelity.r_squared, 0) * bool(np.ptp(chance)):.0%} of the variance of its "
            f"log-odds on held-out rows, and {least:.0%} is needed. Explanations from it would not "
            "be true of the model. Add the columns that the model uses, or give the --model itself."
        )
    return model, fidelity


def check_not_derived(features: Sequence[Feature], matrix: FloatArray, chance: FloatArray) -> None:
    """Refuse a column that only steps with the probability, as an alert or a decile does."""
    derived = []
    for feature, values in zip(features, matrix[np.argsort(chance)].T, strict=True):
        values = values[~np.isnan(values)]
        counts = np.sort(np.unique(values, return_counts=True)[1])
        if len(counts) < 2 or counts[:-1].sum() < 20:
            continue
        steps = np.sign(np.diff(values))
        turns = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
        few_runs = len(counts) <= 20 and np.count_nonzero(steps) <= 2 * len(counts)
        if few_runs or (len(counts) > 20 and turns < 0.05 * np.count_nonzero(steps)):
            derived.append(feature.entry.column)
    if derived:
        raise InputError(
            f"Worked out from the probability, it seems: {listed(derived)}. A stand-in would give "
            "that as its reason. Leave it out (--ignore), or list the model's inputs in --features."
        )


def reproduced(ours: FloatArray, theirs: FloatArray, threshold: float) -> BoolArray:
    """The rows where the stand-in gives the model's answer, and nearly its odds."""
    ends = (logit(each.clip(1e-4, 1 - 1e-4)) for each in (ours, theirs))
    near = np.abs(np.subtract(*ends)) <= _NEAR
    return np.asarray(near & ((ours >= threshold) == (theirs >= threshold)))
