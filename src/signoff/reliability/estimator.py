"""Any scikit-learn estimator as the IPC. A gate cannot store one, so it serves the audit only."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.errors import InputError
from signoff.reliability.encoder import Category, encode, fit_features
from signoff.reliability.med3pa import Predictor
from signoff.stats.recalibration import expit
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort


def is_classifier(estimator: Any) -> bool:
    """Whether it learns "right or wrong", not a number. Anything but an estimator is an error."""
    if isinstance(estimator, type) or not all(
        hasattr(estimator, name) for name in ("fit", "predict", "get_params")
    ):
        raise InputError(
            f"ipc is {estimator!r}. It must be a scikit-learn regressor or classifier."
        )
    from sklearn import base

    return bool(base.is_classifier(estimator))


def fit_estimator(estimator: Any, fitting: Cohort, target: FloatArray, seed: int) -> Predictor:
    """Fit a copy, on standardised numbers, flags for gaps, and a flag for each level."""
    from sklearn.base import clone

    features = fit_features(fitting)
    if not features:
        raise InputError("An estimator for the IPC needs features, and the table has none.")
    scales = [(np.nanmean(x), np.nanstd(x) or 1) for x in encode(features, fitting.columns)[0]]

    def matrix(columns: Mapping[str, Column]) -> FloatArray:
        parts = []
        for feature, values, (mean, sd) in zip(
            features, encode(features, columns)[0], scales, strict=True
        ):
            if isinstance(feature, Category):
                parts += [values == code for code in range(len(feature.levels) + 2)]
            else:
                parts += [np.nan_to_num((values - mean) / sd), *[np.isnan(values)] * feature.gaps]
        return np.column_stack(parts).astype(float)

    model, classifies = clone(estimator), is_classifier(estimator)
    unseeded = [
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    ]
    model.set_params(**dict.fromkeys(unseeded, seed % 2**32))
    try:
        model.fit(matrix(fitting.columns), target.astype(int) if classifies else target)
    except ValueError as error:
        raise InputError(
            f"The IPC's {type(model).__name__} cannot be fitted: {str(error).rstrip('.')}. It is "
            "given an array with no names, of standardised numbers and flags."
        ) from error

    def predict(columns: Mapping[str, Column], rows: int) -> FloatArray:
        if not rows:
            return np.zeros(0)
        given = matrix(columns)
        if classifies and hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(given) @ (model.classes_ == 1))
        if classifies and hasattr(model, "decision_function"):
            return expit(model.decision_function(given))
        return np.asarray(model.predict(given), float).ravel().clip(0, 1)

    return predict
