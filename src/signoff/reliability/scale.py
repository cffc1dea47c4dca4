"""The model's threshold and, for a score that is no probability, the probability fitted to it."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from signoff.base.arrays import BoolArray, FloatArray
from signoff.base.errors import InputError
from signoff.base.records import FEWEST_NAMED, Record
from signoff.reliability.encoder import widened
from signoff.reliability.splits import round_edges
from signoff.stats.metrics import roc
from signoff.stats.recalibration import expit
from signoff.stats.rising import rising_curve, rising_log_odds
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort, single
from signoff.tables.roles import Roles

Bounded = Annotated[float, Field(ge=-1e40, le=1e40)]

_KNOTS = np.array([0.005, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 0.98, 0.995])


class Scale(Record):
    """From a score to a probability, which is at least `cut` exactly where the answer is yes."""

    lower_is_worse: bool
    threshold: Bounded  # this and the guard's bounds are in the score's units
    low: Bounded
    high: Bounded
    knots: tuple[Bounded, ...] = Field(min_length=2)  # of the score, turned so higher is worse
    log_odds: tuple[Bounded, ...]
    cut: Annotated[float, Field(gt=0, le=1)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        rise = [(np.diff(each) > 0).all() for each in (self.knots, self.log_odds)]
        if len(self.knots) != len(self.log_odds) or not all(rise):
            raise ValueError("a scale needs rising log-odds at rising knots")
        return self

    def __call__(self, column: Column) -> FloatArray:
        sign = -1 if self.lower_is_worse else 1
        risk = sign * column.numbers
        chance = expit(rising_curve(risk, np.array(self.knots), np.array(self.log_odds)))
        below = np.minimum(chance, np.nextafter(self.cut, 0))
        return np.where(risk >= sign * self.threshold, np.maximum(chance, self.cut), below)

    def automatic_from(self, cutoff: float) -> tuple[float | None, float | None]:
        """Where "no", and "yes", reach a `model` confidence of `cutoff`; None if out of range."""
        scores = np.linspace(self.low, self.high, 100_001)[:: -1 if self.lower_is_worse else 1]
        chance = self(Column(scores))
        no = scores[(chance < self.cut) & (1 - chance >= cutoff)][-1:]
        yes = scores[(chance >= self.cut) & (chance >= cutoff)][:1]
        ends = [float(f"{end[0]:.3g}") if len(end) else None for end in (no, yes)]
        return ends[0], ends[1]

    def strange(self, column: Column) -> BoolArray:
        """The scores that are far outside the range seen, as an unnamed sentinel is."""
        return (column.numbers < self.low) | (column.numbers > self.high)


@dataclass(frozen=True)
class Answering:
    """The answer is yes from the probability `cut` up."""

    cut: float
    scale: Scale | None

    @property
    def threshold(self) -> float:
        """In the units of the model's column."""
        return self.cut if self.scale is None else self.scale.threshold

    def of(self, cohort: Cohort) -> Cohort:
        """The cohort with its probabilities."""
        return cohort if self.scale is None else replace(cohort, reading=self.scale)


def fit_answering(fitting: Cohort, roles: Roles, threshold: float | Literal["youden"]) -> Answering:
    """Use the threshold that was given, or Youden's; and fit a scale if the model gives a score."""
    if threshold != "youden" and roles.score is None:
        return Answering(threshold, None)
    rows, sign = fitting.scored(), -1 if roles.intake.lower_is_worse else 1
    risk = rows.probability
    if threshold == "youden":
        if not (curve := roc(risk, rows.event)).defined:
            raise InputError(
                f"The {len(fitting):,} fitting rows hold one class only, so --threshold youden "
                "has nothing to balance. Give the threshold as a number."
            )
        threshold = sign * curve.youden()
    if roles.score is None:
        return Answering(threshold, None)
    if rows.patients < FEWEST_NAMED:
        raise InputError(
            f"The probability of a --score is fitted on part of the patients, and needs "
            f"{FEWEST_NAMED}. That part has {rows.patients} with a score."
        )
    edge = min(FEWEST_NAMED / rows.patients, 0.3)  # so that no knot is one patient's extreme
    knots = round_edges(rows.once().probability, _KNOTS.clip(edge, 1 - edge))
    knots = knots if len(knots) > 1 else np.append(knots, knots[0] + max(abs(knots[0]), 1))
    log_odds = rising_log_odds(risk, rows.event, knots).round(6)
    at_threshold = rising_curve(np.array([sign * threshold]), knots, log_odds)
    low, high = widened(single(sign * risk))
    scale = Scale(
        lower_is_worse=sign < 0,
        threshold=threshold,
        low=low if (sign * risk).min() < 0 else max(low, 0),
        high=high,
        knots=tuple(knots.tolist()),
        log_odds=tuple(log_odds.tolist()),
        cut=expit(at_threshold)[0],
    )
    return Answering(scale.cut, scale)


def check_score(cohort: Cohort, roles: Roles, threshold: float | Literal["youden"]) -> None:
    """Refuse a threshold in other units, and a score that plainly runs the other way."""
    rows, sign = cohort.scored(), -1 if roles.intake.lower_is_worse else 1
    scores = sign * rows.probability
    if threshold != "youden" and _in_other_units(threshold, scores):
        raise InputError(
            f"--threshold is {threshold:g}, and column {roles.score!r} runs from "
            f"{scores.min():g} to {scores.max():g}. Give the threshold in the score's units."
        )
    rows = rows.once()
    if (curve := roc(rows.probability, rows.event)).defined:
        spread = np.sqrt(len(rows) / 12 / curve.events[-1] / curve.others[-1])  # Mann and Whitney
        if curve.area() < 0.5 - max(3.5 * spread, 0.03):
            seen, mend = ("lower", "add") if sign > 0 else ("higher", "leave out")
            raise InputError(
                f"Patients with the event have {seen} values of {roles.score!r} (AUC "
                f"{curve.area():.2f}). If {seen} is worse, {mend} --lower-is-worse. If not, check "
                "--positive and --missing."
            )


def _in_other_units(threshold: float, scores: FloatArray) -> bool:
    """Far outside the range, or a probability where the scores are many points."""
    low, high = scores.min(), scores.max()
    fraction = 0 < threshold < 1 and high > 20 and not ((scores > 0) & (scores < 1)).any()
    return bool(fraction or abs(threshold - (low + high) / 2) > high - low)
