"""The test itself: a candidate meets its test rows, and gets the laxest cutoff that passes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.errors import InputError
from signoff.gate.candidates import Candidate
from signoff.gate.certificate import Budget, Test
from signoff.gate.options import Options
from signoff.gate.rule import Cutoff, Rule
from signoff.reliability.scores import ColumnScore
from signoff.stats.binomial import fewest_rows
from signoff.stats.counts import Risks, Scored, count_risks
from signoff.stats.planning import Forecast, plan_shares
from signoff.stats.procedures import YU_CUTOFFS, Budgets, bonferroni, fallback


@dataclass(frozen=True)
class Counted:
    """One group's test rows, counted at each planned cutoff. No budget has a part in this."""

    group: str | None
    rows: int
    patients: int
    events: int
    cutoffs: FloatArray
    risks: Risks
    forecast: Forecast | None  # None where the cutoffs are fixed

    def passing(self, at: int, binds: Budget | None) -> Test:
        return Test(
            group=self.group,
            status="certified",
            rows=self.rows,
            events=self.events,
            cutoff=float(self.cutoffs[at]),
            automatic=int(self.risks.error.size[at]),
            errors=int(self.risks.error.hits[at]),
            missed=int(self.risks.missed.hits[at]),
            binds=binds,
        )

    def ending(self, status: Literal["too small", "not certified"]) -> Test:
        return Test(group=self.group, status=status, rows=self.rows, events=self.events)


@dataclass(frozen=True)
class Trial:
    """A candidate and its counts, ready to be tested against any budgets."""

    candidate: Candidate
    groups: list[Counted]

    def run(self, options: Options) -> Iterator[Test]:
        """Test each group that is large enough, at an equal share of the candidate's delta."""
        tested = self.large_enough(options.budgets)
        for index, counted in enumerate(self.groups):
            if index in tested:
                yield _test(counted, options, self.candidate.delta / len(tested))
            else:
                yield counted.ending("too small")

    def large_enough(self, budgets: Budgets) -> set[int]:
        """The largest groups, as many as could pass with no error. The rest take no delta."""
        order = sorted(range(len(self.groups)), key=lambda at: -self.groups[at].rows)
        tightest = min(budgets.error, budgets.missed)
        return {
            at
            for sharing, at in enumerate(order, start=1)
            if self.groups[at].rows >= fewest_rows(tightest, self.candidate.delta / sharing)
        }

    def rule(self, tests: tuple[Test, ...]) -> Rule:
        """The candidate's rule with the cutoffs that passed."""
        cutoffs = [
            Cutoff(group=t.group, confidence=t.cutoff) for t in tests if t.cutoff is not None
        ]
        return self.candidate.rule.model_copy(update={"cutoffs": tuple(cutoffs)})


def count_trial(candidate: Candidate) -> Trial:
    """Score the test rows, and count each group's errors and missed events at every cutoff."""
    rule, test = candidate.rule, candidate.test
    verdicts = rule.assess(test.columns)
    if candidate.fixed is YU_CUTOFFS and isinstance(rule.score, ColumnScore):
        _check_yu_scale(rule.score.name, verdicts.confidence)
    scored = Scored(verdicts.eligible_confidence, verdicts.prediction, test.event, test.patient)
    group = rule.groups(test.columns, candidate.groups)
    groups = []
    for index, label in enumerate(candidate.groups):
        rows = scored if label is None else scored.take(np.flatnonzero(group == index))
        ahead = candidate.forecasts[index] if candidate.forecasts else None
        cutoffs = candidate.fixed if ahead is None else ahead.cutoffs
        size, events = len(rows.event), int(np.count_nonzero(rows.event))
        patients = size if rows.patient is None else len(np.unique(rows.patient))
        groups.append(
            Counted(label, size, patients, events, cutoffs, count_risks(rows, cutoffs), ahead)
        )
    return Trial(candidate, groups)


def _test(counted: Counted, options: Options, delta: float) -> Test:
    error, missed = options.budgets.p_values(counted.risks)
    if np.maximum(error, missed).min() > delta:  # no plan could pass, so none is made
        return counted.ending("not certified")
    if counted.forecast is None:
        passed = bonferroni(error, missed, np.full(len(error), delta / len(error)))
    else:
        worth = math.isqrt(counted.rows * counted.patients)  # a guess, and only for the plan
        rng = np.random.default_rng(options.seed)
        passed = fallback(
            error, missed, plan_shares(counted.forecast, worth, options.budgets, delta, rng)
        )
    if not passed.any():
        return counted.ending("not certified")

    sizes = counted.risks.error.size
    last = int(np.flatnonzero(passed)[-1])
    binds: Budget | None = None
    if sizes[last] < sizes[-1]:
        wider = int(np.argmax(sizes > sizes[last]))
        binds = "max_missed" if missed[wider] > error[wider] else "max_error"
    return counted.passing(last, binds)


def _check_yu_scale(name: str, confidence: FloatArray) -> None:
    if ((confidence < 0) | (confidence > 1)).any():
        raise InputError(
            f"--method bonferroni tests cutoffs from 0.5 to 1, and column {name!r} runs outside "
            "0 to 1. Rescale it, or use the default method."
        )
