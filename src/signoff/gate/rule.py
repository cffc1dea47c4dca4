"""The one decision function. What is certified and what is applied are both this."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError
from signoff.base.records import Record, Share
from signoff.gate.options import Answers
from signoff.reliability.profiles import Profile
from signoff.reliability.scale import Answering, Scale
from signoff.reliability.scores import Columns, Score
from signoff.tables.cells import all_distinct
from signoff.tables.cohort import probabilities
from signoff.tables.intake import Intake
from signoff.tables.stays import NO_SCORE

NO_PROBABILITY = "no valid probability"
NOT_CERTIFIED = "the gate is not certified"
BELOW_CUTOFF = "confidence is below the cutoff"


@dataclass(frozen=True)
class Verdicts:
    """For each row: the model's answer, the confidence, and any reason to send it to review."""

    valid: BoolArray  # it has a probability, and so a prediction
    prediction: BoolArray
    confidence: FloatArray  # NaN where there is none
    reason: IntArray  # into `reasons`; -1 where there is none
    reasons: tuple[str, ...]

    @property
    def automatic(self) -> BoolArray:
        return self.reason < 0

    @property
    def eligible_confidence(self) -> FloatArray:
        """The confidence, and minus infinity for a row that already goes to review."""
        return np.where(self.automatic, self.confidence, -np.inf)

    def take(self, rows: slice) -> Verdicts:
        arrays = (self.valid[rows], self.prediction[rows], self.confidence[rows], self.reason[rows])
        return Verdicts(*arrays, self.reasons)

    def reviewing(self, more: dict[str, BoolArray]) -> Verdicts:
        """With more rows sent to review. A row keeps the first reason that it met."""
        reason = self.reason.copy()
        for index, rows in enumerate(more.values(), start=len(self.reasons)):
            np.putmask(reason, rows & (reason < 0), index)
        return Verdicts(
            self.valid, self.prediction, self.confidence, reason, (*self.reasons, *more)
        )

    def without(self, outside: dict[str, BoolArray]) -> Verdicts:
        """With no answer at all for some rows, whose reasons come before any other."""
        first = replace(self, reason=np.full(len(self.reason), -1, np.int32)).reviewing(outside)
        inside = first.automatic
        confidence = np.where(inside, self.confidence, np.nan)
        reason = np.where(inside, self.reason, first.reason)
        return Verdicts(self.valid & inside, self.prediction, confidence, reason, first.reasons)

    def reason_counts(self) -> dict[str, int]:
        """How many rows go to review for each reason that occurs, commonest first."""
        counts = np.bincount(self.reason + 1, minlength=len(self.reasons) + 1)[1:]
        order = np.argsort(-counts, kind="stable")
        return {self.reasons[at]: int(counts[at]) for at in order if counts[at]}


class Cutoff(Record):
    """The lowest confidence that is automatic in one group, or for everyone if `group` is None."""

    group: str | None
    confidence: float


class Caution(Record):
    """A profile whose automatic rows get a warning, and what was confirmed of it."""

    profile: Profile
    kind: Literal["weak", "over budget"]

    @property
    def reason(self) -> str:
        if self.kind == "weak":
            return "the model errs far more than it implies in this profile"
        return "automatic answers exceed the error budget in this profile"


class Rule(Record):
    """Everything that a decision depends on. With no cutoffs, every row goes to review."""

    probability: str  # the model's column
    scale: Scale | None = None  # if that is a score
    intake: Intake = Intake()
    threshold: Share  # on the probability
    answers: Answers
    score: Score
    within: str | None
    cutoffs: tuple[Cutoff, ...] = ()
    cautions: tuple[Caution, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        grouped = self.within is not None
        if any((cutoff.group is not None) != grouped for cutoff in self.cutoffs):
            raise ValueError("cutoffs have groups when `within` is set, and only then")
        if not all_distinct([cutoff.group or "" for cutoff in self.cutoffs]):
            raise ValueError("a group has two cutoffs")
        if self.scale is not None and self.scale.cut != self.threshold:
            raise ValueError("the threshold is not that of the scale")
        if self.intake.stays is not None and self.intake.stays.at is None:
            raise ValueError("a gate for stays needs a moment")
        return self

    @property
    def answering(self) -> Answering:
        return Answering(self.threshold, self.scale)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a row's decision needs."""
        within = () if self.within is None else (self.within,)
        warned = (name for caution in self.cautions for name in caution.profile.columns)
        excluding = (each.column for each in self.intake.exclude)
        needed = (self.probability, *within, *excluding, *self.score.columns, *warned)
        return tuple(dict.fromkeys(needed))

    def assess(self, columns: Columns) -> Verdicts:
        """All that comes before the cutoff: the prediction, the confidence and the guards."""
        name, output = self.probability, columns[self.probability]
        probability = (self.scale or probabilities)(output)
        valid, prediction = ~np.isnan(probability), probability >= self.threshold
        confidence, guards = self.score(probability, prediction, columns)
        reasons = self.intake.excluded(columns)
        reasons[NO_PROBABILITY if self.scale is None else NO_SCORE] = ~valid
        if self.scale is not None:
            reasons[f"{name!r} is far outside the range seen"] = self.scale.strange(output)
        for each in self.intake.exclude:
            if not each.gaps:
                reasons[f"{each.column!r} is missing"] = columns[each.column].empty
        reasons |= guards
        if self.answers != "both":
            barred = "no" if self.answers == "yes" else "yes"
            reasons[f"the answer {barred!r} always goes to review"] = prediction == (
                barred == "yes"
            )
        unjudged = np.full(len(valid), -1, np.int32)
        confidence = np.where(valid, confidence, np.nan)
        return Verdicts(valid, prediction, confidence, unjudged, ()).reviewing(reasons)

    def in_other_units(self, columns: Columns) -> int:
        """How many rows look like percentages for probabilities, or like fractions for points."""
        numbers = columns[self.probability].numbers
        if self.scale is None:
            return int(np.count_nonzero(numbers > 1))
        points = abs(np.median(self.scale.knots)) > 1
        return int(points and np.count_nonzero((numbers > 0) & (numbers < 1)))

    def check_units(self, odd: int, rows: int) -> None:
        """Refuse a table of many such rows: a risk of 0.9% would pass for a confident "yes"."""
        if odd >= max(10, rows / 2):
            raise InputError(
                f"Column {self.probability!r} is above 1 in {odd:,} of {rows:,} rows. If these are "
                "percentages, divide them by 100 or write them with a % sign."
                if self.scale is None
                else f"Column {self.probability!r} is between 0 and 1 in {odd:,} of {rows:,} rows, "
                "unlike the gate's own scores. Give them in the same units, with no % sign."
            )

    def groups(self, columns: Columns, labels: list[str | None]) -> IntArray:
        """For each row, where its group stands in `labels`, or -1."""
        if self.within is None:
            return np.zeros(len(columns[self.probability]), np.int32)
        levels = columns[self.within].levels()
        return levels.positions_in([label or "" for label in labels], absent=-1, empty=-1)

    def cut(self, assessed: Verdicts, columns: Columns) -> Verdicts:
        """Apply the cutoffs to what `assess` found."""
        if not self.cutoffs:
            return assessed.reviewing({NOT_CERTIFIED: assessed.valid})
        group = self.groups(columns, [cutoff.group for cutoff in self.cutoffs])
        lowest = np.array([cutoff.confidence for cutoff in self.cutoffs])[group]
        return assessed.reviewing(
            {
                f"not certified for this value of {self.within!r}": group < 0,
                BELOW_CUTOFF: ~(assessed.confidence >= lowest),
            }
        )

    def decide(self, columns: Columns) -> Verdicts:
        """The verdict on each row, which no other row affects."""
        return self.cut(self.assess(columns), columns)

    def profiles(self, columns: Columns) -> IntArray:
        """For each row the first of the cautions whose profile it is in, or -1."""
        first = np.full(len(columns[self.probability]), -1, np.int32)
        for index, caution in enumerate(self.cautions):
            np.putmask(first, caution.profile.holds(columns) & (first < 0), index)
        return first
