"""Any model as one function from a matrix to the probability of the event."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from signoff.base.arrays import FloatArray
from signoff.base.errors import InputError, listed
from signoff.explanations.features import Feature, Form, as_input
from signoff.tables.cells import parse_column
from signoff.tables.outcomes import EVENT, read_outcomes

Library = Literal["lightgbm", "xgboost"]

_MOST_CELLS = 4_000_000  # in one call of the model


@dataclass(frozen=True)
class Model:
    """`given` is the user's object. If `flipped`, the event is its first class."""

    given: Any
    as_input: Callable[[FloatArray], Any]
    predict: Callable[[Any], Any]
    flipped: bool = False

    def __call__(self, matrix: FloatArray) -> FloatArray:
        step = max(_MOST_CELLS // matrix.shape[1], 1)
        parts = [self._of(matrix[at : at + step]) for at in range(0, len(matrix), step)]
        return np.concatenate([np.zeros(0), *parts])

    def _of(self, matrix: FloatArray) -> FloatArray:
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                found = np.asarray(self.predict(self.as_input(matrix)), float)
        except Exception as error:
            cause = str(error).strip().split("\n")[0][:300]
            raise InputError(
                f"The model failed on the table's rows: {type(error).__name__}: {cause} "
                "Name its columns, in its order, with --features."
            ) from error
        rows = len(matrix)
        if found.shape not in ((rows,), (rows, 1), (rows, 2)):
            raise InputError(
                f"For {rows:,} rows the model gave an array of shape {found.shape}. It must give "
                "the probability of one event, or those of two classes."
            )
        chance = found.reshape(rows, -1)[:, -1]
        if not ((chance >= 0) & (chance <= 1)).all():
            raise InputError(
                "The model gave values that are not probabilities from 0 to 1. Give one that "
                "predicts the chance of the event."
            )
        return 1 - chance if self.flipped else chance


def library_of(given: Any) -> Library | None:
    """That of a booster, or of a scikit-learn wrapper around one."""
    names: tuple[Library, ...] = ("lightgbm", "xgboost")
    return next((name for name in names if type(given).__module__.startswith(f"{name}.")), None)


def known_names(given: Any) -> list[str] | None:
    """The columns that a model was trained on, if it was told."""
    names = getattr(given, "feature_names_in_", None)
    if names is None and library_of(given) and not hasattr(given, "predict_proba"):
        names = given.feature_name() if library_of(given) == "lightgbm" else given.feature_names
    return None if names is None or list(names[:1]) == ["Column_0"] else list(map(str, names))


def coded_columns(given: Any) -> set[int]:
    """Where a booster was trained on pandas categories. Bare numbers there would be misread."""
    if library_of(given) == "xgboost":
        booster = given.get_booster() if hasattr(given, "get_booster") else given
        return {at for at, kind in enumerate(booster.feature_types or ()) if kind == "c"}
    booster = getattr(given, "booster_", given)
    if library_of(given) != "lightgbm" or not booster.pandas_categorical:
        return set()
    infos = booster.dump_model(num_iteration=1)["feature_infos"]
    return {
        at for at, name in enumerate(booster.feature_name()) if infos.get(name, {}).get("values")
    }


def adapted(given: Any, features: Sequence[Feature], came_as: Form, positive: str | None) -> Model:
    """Give a model what it was trained on. A function gets the kind of frame that came."""
    library, names = library_of(given), known_names(given)
    text = any(feature.levels is not None for feature in features)
    form: Form = came_as
    if library or hasattr(given, "n_features_in_"):
        form = "pandas" if text or (names and library != "lightgbm") else "array"
    labels = names or [feature.entry.column for feature in features]

    def rows(matrix: FloatArray) -> Any:
        return as_input(matrix, features, labels, form, categories=bool(library))

    if hasattr(given, "predict_proba"):
        return Model(given, rows, given.predict_proba, _event_is_first(given, positive))
    flipped = str(positive).lower() in ("0", "false")  # these give the probability of 1
    if library:
        predict = given.predict if library == "lightgbm" else given.inplace_predict
        return Model(given, rows, predict, flipped)
    if not callable(given) or isinstance(given, type):
        raise InputError(
            f"The model is a {type(given).__name__}. It needs predict_proba, or must be a "
            "function from a frame to probabilities."
        )
    return Model(given, rows, given, flipped)


def _event_is_first(given: Any, positive: str | None) -> bool:
    classes = [str(each) for each in getattr(given, "classes_", (0, 1))]
    if len(classes) != 2:
        raise InputError(f"The model has the classes {listed(classes)}. It must have two.")
    column = parse_column(pl.Series(classes), missing=())
    return bool(read_outcomes("classes_", column, positive, None, (None, None)).status[0] == EVENT)
