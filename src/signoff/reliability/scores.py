"""The confidence scores, as stored in a gate and as fitted.

Every score is called with a row's probability, its prediction and the parsed columns, and gives
the confidence with the guards that rows trip. No row's score depends on another row.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from signoff.base.arrays import BoolArray, FloatArray
from signoff.base.records import FEWEST_NAMED, Record, Share
from signoff.reliability.boosting import boost
from signoff.reliability.encoder import Feature, Guards, categorical, encode, fit_features
from signoff.reliability.med3pa import PaperScore
from signoff.reliability.trees import Tree, TreeSum, check_features, renumbered
from signoff.stats.metrics import calibration_bins
from signoff.stats.recalibration import expit, logit, recalibrate
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort

MOST_FITTING = 50_000  # patients

Columns = Mapping[str, Column]
Coefficient = Annotated[float, Field(ge=-1e6, le=1e6)]


def confidence_from(chance: FloatArray, prediction: BoolArray) -> FloatArray:
    """The chance that the prediction is right, given the chance of the event.

    Rounded, so that 1 - 0.07 meets a cutoff of 0.93.
    """
    return np.where(prediction, chance, 1 - chance).round(12)


class ModelScore(Record):
    """The model's own probability of the answer it gave."""

    kind: Literal["model"] = "model"

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def __call__(
        self, probability: FloatArray, prediction: BoolArray, columns: Columns
    ) -> tuple[FloatArray, Guards]:
        return confidence_from(probability, prediction), {}


class DistanceScore(Record):
    """How far the probability is from the threshold, as a share of the room on that side."""

    kind: Literal["distance"] = "distance"
    threshold: Share

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def __call__(
        self, probability: FloatArray, prediction: BoolArray, columns: Columns
    ) -> tuple[FloatArray, Guards]:
        room = np.where(prediction, 1 - self.threshold, self.threshold)
        return (np.abs(probability - self.threshold) / np.maximum(room, 1e-300)).round(12), {}


class CalibratedScore(Record):
    """The same after isotonic calibration: straight lines from each probability to its chance."""

    kind: Literal["calibrated"] = "calibrated"
    probability: tuple[Share, ...] = Field(min_length=1)
    chance: tuple[Share, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.chance) != len(self.probability) or (np.diff(self.probability) <= 0).any():
            raise ValueError(
                "the calibration needs one chance for each of its rising probabilities"
            )
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def chances(self, probability: FloatArray) -> FloatArray:
        return np.interp(probability, self.probability, self.chance)

    def __call__(
        self, probability: FloatArray, prediction: BoolArray, columns: Columns
    ) -> tuple[FloatArray, Guards]:
        return confidence_from(self.chances(probability), prediction), {}


class LearnedScore(Record):
    """The recalibrated log-odds, plus trees on the features that it overlooks."""

    kind: Literal["learned"] = "learned"
    intercept: Coefficient
    slope: Coefficient
    features: tuple[Feature, ...]  # only those that some tree uses
    trees: tuple[Tree, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_features(self.trees, len(self.features))
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def _sum(self) -> TreeSum:
        return TreeSum(self.trees)

    def __call__(
        self, probability: FloatArray, prediction: BoolArray, columns: Columns
    ) -> tuple[FloatArray, Guards]:
        arrays, guards = encode(self.features, columns)
        log_odds = self.intercept + self.slope * logit(probability)
        chance = expit(log_odds + self._sum(arrays, len(probability)))
        return confidence_from(chance, prediction), guards


class ColumnScore(Record):
    """A column of the user's own, higher where the prediction is more likely to be right."""

    kind: Literal["column"] = "column"
    name: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    def __call__(
        self, probability: FloatArray, prediction: BoolArray, columns: Columns
    ) -> tuple[FloatArray, Guards]:
        values = columns[self.name].numbers
        return values, {f"no valid confidence in {self.name!r}": np.isnan(values)}


AnyScore = ModelScore | DistanceScore | CalibratedScore | LearnedScore | PaperScore | ColumnScore
Score = Annotated[AnyScore, Field(discriminator="kind")]


@dataclass(frozen=True)
class Fitted:
    """A score, and its chance of an event in each fitting row, held out where that matters."""

    score: AnyScore
    chance: FloatArray  # NaN where there is none


def fit_calibrated(fitting: Cohort) -> Fitted:
    """Isotonic regression, joined through the centre of each step.

    Plain steps would tie hundreds of rows, and a gate never splits a tie. Rows are pooled in bins
    first, so that no step is one patient's.
    """
    from scipy.optimize import isotonic_regression

    rows = fitting.scored()
    probability, event = rows.probability, rows.event
    points = {0.0: 0.0, 1.0: 1.0}
    if rows.patients >= FEWEST_NAMED:
        which = calibration_bins(probability, rows.patient, 1000)
        size = np.bincount(which)
        fit = isotonic_regression(np.bincount(which, event) / size, weights=size)
        starts = fit.blocks[:-1]
        centres = np.add.reduceat(np.bincount(which, probability), starts) / fit.weights
        points |= dict(zip(centres.round(9).tolist(), fit.x[starts].round(9).tolist(), strict=True))
    knots = sorted(points)
    score = CalibratedScore(probability=tuple(knots), chance=tuple(points[knot] for knot in knots))
    return Fitted(score, score.chances(fitting.probability))


def fit_learned(fitting: Cohort, seed: int) -> Fitted:
    """Recalibrate the log-odds, then boost from that offset with early stopping."""
    rows = fitting.scored()
    intercept, slope = recalibrate(rows.probability, rows.event).coefficients.round(6).tolist()
    log_odds = intercept + slope * logit(rows.probability)
    features = fit_features(rows)
    trees: list[Tree] = []
    if features and rows.patients >= 2 * FEWEST_NAMED:
        arrays, _ = encode(features, rows.columns)
        trees, log_odds = boost(
            arrays, categorical(features), rows.event, log_odds, rows.patient_numbers, seed
        )
    used, trees = renumbered(trees)
    score = LearnedScore(
        intercept=intercept,
        slope=slope,
        features=tuple(features[at] for at in used),
        trees=tuple(trees),
    )
    chance = np.full(len(fitting), np.nan)
    chance[~np.isnan(fitting.probability)] = expit(log_odds)
    return Fitted(score, chance)
