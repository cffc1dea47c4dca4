"""Patients as a matrix of numbers, and back as the frame that a model was trained on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from signoff.base.arrays import FloatArray
from signoff.explanations.dictionary import Entry
from signoff.tables.kinds import kind_of
from signoff.tables.sheet import Sheet

Form = Literal["array", "pandas", "polars"]

_PERSONAL = ("identifier", "date", "free text")


@dataclass(frozen=True)
class Feature:
    """A column of the matrix. A category is the place of its value in `levels`; a gap is NaN."""

    entry: Entry
    levels: tuple[Any, ...] | None
    dtype: Any
    hidden: bool  # sensitive, or an identifier
    flag: bool  # numbers that are only 0 and 1


def as_matrix(
    sheets: Sequence[Sheet], entries: Sequence[Entry], coded: Collection[int] = ()
) -> tuple[list[Feature], list[FloatArray]]:
    """The features, and a matrix for each table. The last table tells what kind each column is.

    The numbers of the columns at `coded` are categories to the model.
    """
    features = []
    matrices: list[FloatArray] = [np.empty((len(each.frame), len(entries))) for each in sheets]
    for at, entry in enumerate(entries):
        read = [each.cells(entry.column) for each in sheets]
        levels, (known, dtype) = None, read[-1]
        if isinstance(known, list) or at in coded:
            text = isinstance(known, list) and any(isinstance(value, str) for value in known)
            dtype = dtype if isinstance(known, list) else None
            lists = [_as_values(cells, text) for cells, _ in read]
            levels = tuple(sorted({v for each in lists for v in each if v is not None}, key=str))
            place = {level: float(code) for code, level in enumerate(levels)}
            columns: list[Any] = [[place.get(value, np.nan) for value in each] for each in lists]
        else:
            columns = [
                each.column(entry.column).numbers if isinstance(cells, list) else cells
                for each, (cells, _) in zip(sheets, read, strict=True)
            ]
        for matrix, values in zip(matrices, columns, strict=True):
            matrix[:, at] = np.where(np.isfinite(values), values, np.nan)
        personal = kind_of(entry.column, sheets[-1].column(entry.column)) in _PERSONAL
        hidden = entry.sensitive or (personal and entry.unit is None)  # no identifier has a unit
        seen = matrices[-1][:, at]
        flag = levels is None and bool(np.isin(seen[~np.isnan(seen)], (0, 1)).all())
        features.append(Feature(entry, levels, dtype, hidden, flag))
    return features, matrices


def _as_values(cells: FloatArray | list[Any], text: bool) -> list[Any]:
    """Numbers as a category's values. A small table may show only numbers where others are text."""
    if isinstance(cells, list):
        return cells
    values = [None if np.isnan(x) else int(x) if x.is_integer() else x for x in cells.tolist()]
    return [str(value) if text and value is not None else value for value in values]


def as_input(
    matrix: FloatArray,
    features: Sequence[Feature],
    names: Sequence[Any],
    form: Form,
    *,
    categories: bool = False,
) -> Any:
    """Rows for a model, under the `names` that it knows. Text is a pandas category if so asked."""
    if form == "array":
        return matrix
    if form == "polars":
        columns = zip(map(str, names), features, matrix.T, strict=True)
        return pl.DataFrame([_polars(*each) for each in columns])
    import pandas as pd

    frame = pd.DataFrame(matrix, columns=list(names))
    for name, feature, values in zip(names, features, matrix.T, strict=True):
        own = None if isinstance(feature.dtype, pl.DataType) else feature.dtype
        if feature.levels is not None and categories and str(own) != "category":
            frame[name] = pd.Categorical.from_codes(_codes(values), list(feature.levels))
        elif feature.levels is not None:
            levels = pd.Series([*feature.levels, None], dtype=object).astype(own or object)
            frame[name] = levels.take(_codes(values)).reset_index(drop=True)
        elif own is not None and own.kind != "f" and not np.isnan(values).any():
            frame[name] = frame[name].astype(own)
    return frame


def _polars(name: str, feature: Feature, values: FloatArray) -> pl.Series:
    own = feature.dtype if isinstance(feature.dtype, pl.DataType) else None
    if feature.levels is not None:
        return pl.Series(name, [*feature.levels, None], own).gather(_codes(values))
    return pl.Series(name, values, nan_to_null=True).cast(own or pl.Float64)


def _codes(values: FloatArray) -> Any:
    return np.nan_to_num(values, nan=-1).astype(np.intp)


def in_fixed_order(matrix: FloatArray) -> FloatArray:
    """The rows in an order that their contents decide."""
    weights = np.random.default_rng(0).standard_normal((matrix.shape[1],))
    key = np.zeros(len(matrix))
    for weight, values in zip(weights, matrix.T, strict=True):
        key += weight * np.nan_to_num(values, nan=-np.pi)
    return matrix[np.argsort(key, kind="stable")]
