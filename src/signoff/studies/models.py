"""The papers' base models. Every part is fitted on the training rows alone."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray
from signoff.reliability.scores import fit_calibrated
from signoff.studies.sites import Site
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort

Kind = Literal["logistic", "boosting", "mlp"]
KINDS: dict[Kind, str] = {"logistic": "LR", "boosting": "GB", "mlp": "MLP"}
FEWEST_OF_A_CLASS = 10  # in the training rows

_FOLDS = 5
_MOST_LEVELS = 30
_FARTHEST = 6  # standard deviations; a slip of the keyboard should not decide a prediction
_NEIGHBOURS, _MOST_DONORS = 5, 5000
_BLOCK = 1024  # rows that stay in the processor's cache

Predict = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True)
class Fitted:
    """`held_out` is each training row's calibrated probability, from the folds without it."""

    predict: Predict
    held_out: FloatArray


def fit_model(
    kind: Kind, train: Site, outcome: str, seed: int, *, neighbours: bool = False
) -> Fitted:
    """With isotonic calibration on out-of-fold predictions. A fold holds whole patients."""
    event, person = train.events[outcome] == 1, train.firsts.cumsum() - 1
    # Patients with an event are dealt first, so that every fold has some.
    with_event = np.bincount(person, event) > 0
    fold = (np.argsort(~with_event, kind="stable").argsort() % _FOLDS)[person]
    raw = np.empty(len(train))
    for out in (fold == each for each in range(_FOLDS)):
        raw[out] = _fit(kind, train.take(~out), event[~out], seed, neighbours)(train.matrix[out])
    calibration: Any = fit_calibrated(Cohort({"": Column(raw)}, "", {}, event, person)).score
    whole = _fit(kind, train, event, seed, neighbours)
    return Fitted(lambda matrix: calibration.chances(whole(matrix)), calibration.chances(raw))


def _fit(kind: Kind, train: Site, event: BoolArray, seed: int, neighbours: bool) -> Predict:
    design, model = _design(train, neighbours), _estimator(kind, len(train), seed % 2**31)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # on convergence
        model.fit(design(train.matrix), event)
    if kind == "boosting":
        return lambda matrix: np.asarray(model.booster_.predict(design(matrix)))
    return lambda matrix: np.asarray(model.predict_proba(design(matrix))[:, 1], float)


def _estimator(kind: Kind, rows: int, seed: int) -> Any:
    if kind == "logistic":
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=300)
    if kind == "mlp":
        from sklearn.neural_network import MLPClassifier

        # The penalty stands in for early stopping, which by accuracy stops at once on rare events.
        return MLPClassifier(
            (64, 32), alpha=3, max_iter=60 if rows > 1000 else 300, random_state=seed
        )
    from lightgbm import LGBMClassifier

    steady = {"deterministic": True, "force_col_wise": True, "n_jobs": 1, "verbosity": -1}
    return LGBMClassifier(num_leaves=8, max_depth=3, max_bin=63, random_state=seed, **steady)  # type: ignore[arg-type]


def _design(train: Site, neighbours: bool) -> Predict:
    """Standardised numbers with their gaps filled, and a flag for each common level."""
    seen = ~np.isnan(train.matrix).all(axis=0)
    numeric = np.flatnonzero(seen & [each.levels is None for each in train.features])
    flags = [
        (at, level)
        for at in np.setdiff1d(np.flatnonzero(seen), numeric)
        for levels, sizes in [np.unique(train.matrix[:, at], return_counts=True)]
        for level in levels[np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]]
    ]
    columns, levels = np.array(flags).reshape(-1, 2).T
    numbers = train.matrix[:, numeric]
    middle, spread = np.nanmedian(numbers, axis=0), np.nanstd(numbers, axis=0)
    scale = (1 / np.where(spread > 0, spread, np.inf)).astype(np.float32)

    def scaled(matrix: FloatArray) -> Any:
        found = np.empty((len(matrix), len(numeric)), np.float32)
        np.subtract(matrix.take(numeric, axis=1), middle, out=found)
        found *= scale
        return found.clip(-_FARTHEST, _FARTHEST, out=found)

    imputer = None
    if neighbours and len(numeric):
        from sklearn.impute import KNNImputer

        imputer = KNNImputer(n_neighbors=_NEIGHBOURS, keep_empty_features=True)
        imputer.fit(scaled(train.matrix[:_MOST_DONORS]))

    def design(matrix: FloatArray) -> FloatArray:
        found = imputer.transform(scaled(matrix)) if imputer else scaled(matrix)
        np.putmask(found, np.isnan(found), 0)  # the median
        return np.hstack([found, matrix[:, columns.astype(int)] == levels])

    return lambda matrix: np.vstack(
        [design(matrix[at : at + _BLOCK]) for at in range(0, len(matrix) or 1, _BLOCK)]
    )
