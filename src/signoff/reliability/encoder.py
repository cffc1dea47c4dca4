"""Features as numbers for trees, with the guards that spot a row unlike the fitting rows."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from signoff.base.arrays import BoolArray, FloatArray
from signoff.base.records import FEWEST_NAMED, Record
from signoff.tables.cells import Column, all_distinct
from signoff.tables.cohort import Cohort, single
from signoff.tables.kinds import SMALL_CATEGORY

# Why rows must go to review, and which rows.
Guards = dict[str, BoolArray]

_MOST_LEVELS = 100


class Number(Record):
    """A measurement. `low` and `high` are the range seen, widened by its span and rounded out."""

    kind: Literal["number"] = "number"
    name: str
    low: float
    high: float
    gaps: bool  # some fitting rows had no number
    words: bool  # some had a word in its place, such as 'pending'

    def encode(self, column: Column) -> tuple[FloatArray, Guards]:
        values = column.numbers
        guards = {
            f"{self.name!r} is far outside the range seen": (values < self.low)
            | (values > self.high)
        }
        if not self.words and column.codes is not None:
            guards[f"{self.name!r} is not a number"] = column.unreadable
        if not self.gaps:
            guards[f"{self.name!r} is missing"] = np.isnan(values)
        return single(values), guards


class Category(Record):
    """Named `levels`, one pool for rarer values, and one for gaps.

    A small category keeps a short digest of each rare value in `rare`, to tell it from an unknown
    one without naming it. A large category, such as diagnosis codes, has `rare` None: there a new
    value is routine, and joins the pool.
    """

    kind: Literal["category"] = "category"
    name: str
    levels: tuple[str, ...]
    rare: tuple[str, ...] | None
    gaps: bool

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not all_distinct(self.levels):
            raise ValueError("levels repeat")
        return self

    def encode(self, column: Column) -> tuple[FloatArray, Guards]:
        found, pool = column.levels(), len(self.levels)
        codes = found.positions_in(self.levels, absent=pool, empty=pool + 1)
        guards = {} if self.gaps else {f"{self.name!r} is missing": codes == pool + 1}
        if self.rare is not None and (codes == pool).any():
            pooled = np.unique(found.codes[codes == pool])
            seen = np.array([_digest(key) in self.rare for key in found.keys.gather(pooled)], bool)
            guards[f"{self.name!r} has an unknown value"] = np.isin(found.codes, pooled[~seen])
        return codes.astype(np.float32), guards


Feature = Annotated[Number | Category, Field(discriminator="kind")]


def fit_features(fitting: Cohort) -> list[Number | Category]:
    """How to encode and guard each feature, from the fitting rows alone."""
    features: list[Number | Category] = []
    for name, kind in fitting.features.items():
        column = fitting.columns[name]
        if kind == "category":
            features.append(_fit_category(name, fitting))
        elif not (gap := np.isnan(column.numbers)).all():
            low, high = widened(single(column.numbers[~gap]))
            words = bool(column.unreadable.any())
            features.append(
                Number(name=name, low=low, high=high, gaps=bool(gap.any()), words=words)
            )
    return features


def encode(
    features: Sequence[Number | Category], columns: Mapping[str, Column]
) -> tuple[list[FloatArray], Guards]:
    """One array of 32-bit floats a feature, and the guards that some row trips."""
    arrays: list[FloatArray] = []
    tripped: Guards = {}
    for feature in features:
        values, guards = feature.encode(columns[feature.name])
        arrays.append(values)
        tripped |= {reason: rows for reason, rows in guards.items() if rows.any()}
    return arrays, tripped


def categorical(features: Sequence[Number | Category]) -> list[int]:
    """Where the categories stand."""
    return [at for at, feature in enumerate(features) if isinstance(feature, Category)]


def widened(values: FloatArray) -> tuple[float, float]:
    """The range plus its span on each side, rounded outward so that it gives away no value.

    >>> widened(np.array([35.1, 36.8, 40.7]))
    (29.0, 47.0)
    """
    low, high = float(values.min()), float(values.max())
    span = (high - low) or abs(high) or 1.0
    digits = -math.floor(math.log10(span))
    step = 10.0**-digits
    low, high = math.floor((low - span) / step), math.ceil((high + span) / step)
    return round(low * step, digits), round(high * step, digits)


def _fit_category(name: str, fitting: Cohort) -> Category:
    found = fitting.columns[name].levels()
    patients = fitting.patients_by(found.codes, len(found.keys))
    named = np.zeros(len(patients), bool)
    named[np.argsort(-patients, kind="stable")[:_MOST_LEVELS]] = True
    named &= patients >= FEWEST_NAMED
    small = len(patients) <= SMALL_CATEGORY
    return Category(
        name=name,
        levels=tuple(found.labels.filter(named)),
        rare=tuple(sorted(map(_digest, found.keys.filter(~named)))) if small else None,
        gaps=bool((found.codes < 0).any()),
    )


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:6]
