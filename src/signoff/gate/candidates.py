"""The rules that enter the test, each with its share of delta and the rows it has not seen.

Everything fitted or planned is made here, from the first patients of the shuffled cohort. The
other rows leave this module unread but for their number and their groups.
"""

import math
from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray
from signoff.base.errors import InputError
from signoff.base.records import FEWEST_NAMED
from signoff.gate.options import SCORES, Options
from signoff.gate.rule import Rule
from signoff.reliability.scores import (
    ColumnScore,
    Fitted,
    LearnedScore,
    ModelScore,
    confidence_from,
    fit_calibrated,
    fit_learned,
)
from signoff.stats.metrics import roc
from signoff.stats.planning import Forecast, forecast
from signoff.stats.recalibration import recalibrate
from signoff.tables.cohort import Cohort
from signoff.tables.loading import Roles

FITTING_SHARE = 0.3
FEWEST_FITTING = 300  # patients; with fewer, the guards would send many rows to review
MOST_FITTING = 50_000
LEARNED_DELTA = 0.2  # the share of delta that `auto` gives to `learned`

_MOST_PLANNING = 2000
_FEWEST_PLANNING = 15  # rows; a group with fewer is planned like the whole cohort


@dataclass(frozen=True)
class Candidate:
    """A rule with no cutoffs yet, and the plan for testing it."""

    rule: Rule
    delta: float
    fitted: bool  # the rows set aside fitted something, besides planning the test
    aside: Cohort
    test: Cohort
    groups: list[str | None]  # those with enough patients to name; [None] without `within`
    forecasts: list[Forecast]  # one a group; none for Bonferroni, which plans nothing


def make_candidates(cohort: Cohort, roles: Roles, options: Options) -> list[Candidate]:
    """One candidate, or two for `auto` where there are features and rows enough to learn from."""
    patients, groups = cohort.patients, named_groups(cohort, roles.within)
    fitting = min(round(FITTING_SHARE * patients), MOST_FITTING)
    shares = {options.confidence: 1.0}
    if options.confidence == "auto":
        learn = cohort.features and fitting >= FEWEST_FITTING and options.method != "bonferroni"
        shares = {"model": 1 - LEARNED_DELTA, "learned": LEARNED_DELTA} if learn else {"model": 1.0}
    elif options.confidence == "learned":
        fitting = max(fitting, FEWEST_FITTING)
        if patients < fitting + 100:
            raise InputError(
                f"--confidence learned needs at least {fitting + 100} patients, {fitting} of them "
                f"to fit on. The table has {patients:,}. Use --confidence model."
            )
    planning = 0
    if options.method != "bonferroni":
        # A user's own score comes with no probabilities, so its plan must learn from outcomes.
        rate = 1.5 if options.confidence in SCORES else 3
        planning = min(math.ceil(rate * math.sqrt(patients * max(len(groups), 1))), patients // 5)

    threshold = options.threshold
    if threshold == "youden":
        threshold = _youden(cohort.split(fitting)[0])
    candidates = []
    for name, share in shares.items():
        fits = name in ("calibrated", "learned") or options.threshold == "youden"
        aside, test = cohort.split(fitting if fits else planning)
        fit = _fit(name, aside, roles, options.seed)
        rule = Rule(
            probability=roles.probability,
            threshold=threshold,
            answers=options.answers,
            score=fit.score,
            within=roles.within,
        )
        plans = options.method != "bonferroni"
        forecasts = _forecasts(rule, fit.chance, aside, groups, options.seed) if plans else []
        candidates.append(
            Candidate(rule, share * options.delta, fits, aside, test, groups, forecasts)
        )
    return candidates


def named_groups(cohort: Cohort, within: str | None, *, rare: bool = False) -> list[str | None]:
    """The groups with enough patients to be named in a file or, if `rare`, the others."""
    if within is None:
        return [] if rare else [None]
    levels = cohort.columns[within].levels()
    enough = cohort.patients_by(levels.codes, len(levels.keys)) >= FEWEST_NAMED
    return list(levels.labels.filter(enough != rare))


def _youden(fitting: Cohort) -> float:
    valid = ~np.isnan(fitting.probability)
    curve = roc(fitting.probability[valid], fitting.event[valid])
    if not curve.defined:
        raise InputError(
            f"The {len(fitting):,} fitting rows hold one class only, so --threshold youden has "
            "nothing to balance. Give the threshold as a number."
        )
    return curve.youden()


def _fit(name: str, aside: Cohort, roles: Roles, seed: int) -> Fitted:
    if name == "learned":
        return fit_learned(aside, seed)
    if name == "calibrated":
        return fit_calibrated(aside)
    own = roles.own_confidence
    return Fitted(ModelScore() if own is None else ColumnScore(name=own), aside.probability)


def _forecasts(
    rule: Rule, chance: FloatArray, aside: Cohort, groups: list[str | None], seed: int
) -> list[Forecast]:
    verdicts = rule.assess(aside.columns)
    confidence = verdicts.eligible_confidence
    if isinstance(rule.score, LearnedScore):  # trees look too sure of the rows they were fitted on
        held_out = confidence_from(chance, verdicts.prediction)
        confidence = np.where(verdicts.automatic, held_out, -np.inf)

    def ahead(among: BoolArray) -> Forecast:
        rows = np.flatnonzero(among)[:_MOST_PLANNING]
        prediction, hint = verdicts.prediction[rows], None
        if isinstance(rule.score, ColumnScore):
            rank = np.searchsorted(np.sort(confidence[rows]), confidence[rows]) / max(len(rows), 1)
            hint = (4 * rank - 2) * np.where(prediction, 1, -1)
        fit = recalibrate(chance[rows], aside.event[rows], hint)
        return forecast(confidence[rows], prediction, fit, np.random.default_rng(seed))

    usable = ~np.isnan(chance)
    everyone = ahead(usable)
    if rule.within is None:
        return [everyone]
    group = rule.groups(aside.columns, groups)
    members = (usable & (group == index) for index in range(len(groups)))
    return [ahead(rows) if rows.sum() >= _FEWEST_PLANNING else everyone for rows in members]
