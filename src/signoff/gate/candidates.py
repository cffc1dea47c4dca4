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
from signoff.reliability.med3pa import PaperScore, fit_paper_score
from signoff.reliability.scale import fit_answering
from signoff.reliability.scores import (
    MOST_FITTING,
    ColumnScore,
    DistanceScore,
    Fitted,
    LearnedScore,
    ModelScore,
    confidence_from,
    fit_calibrated,
    fit_learned,
)
from signoff.stats.planning import Forecast, cutoff_at_rate, forecast
from signoff.stats.procedures import YU_CUTOFFS
from signoff.stats.recalibration import recalibrate
from signoff.tables.cohort import Cohort
from signoff.tables.roles import Roles

FITTING_SHARE = 0.3
FEWEST_FITTING = 300  # patients; with fewer, the guards would send many rows to review
LEARNED_DELTA = 0.2  # the share of delta that `auto` gives to `learned`

_PAPER = ("ipc", "apc", "mpc")
_UNSEEN_SHARE = 0.1  # a forest's test is planned on further patients, whom it has not seen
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
    forecasts: list[Forecast]  # one a group; none where the cutoffs are `fixed`
    fixed: FloatArray  # Yu's grid, or the one cutoff of a declaration rate


def make_candidates(
    cohort: Cohort, roles: Roles, options: Options, held: int = 0
) -> list[Candidate]:
    """One candidate, or two for `auto` where there are features and rows enough to learn from.

    The first `held` patients may fit and plan, and are never tested.
    """
    patients, groups = cohort.patients, named_groups(cohort, roles.within)
    fitting = min(round(FITTING_SHARE * patients), MOST_FITTING)
    shares = {options.confidence: 1.0}
    if options.confidence == "auto":
        learn = cohort.features and fitting >= FEWEST_FITTING and options.method != "bonferroni"
        shares = {"model": 1 - LEARNED_DELTA, "learned": LEARNED_DELTA} if learn else {"model": 1.0}
    elif options.confidence in ("learned", *_PAPER):
        fitting = max(fitting, FEWEST_FITTING)
        _check_learnable(options.confidence, cohort, fitting)
    planning = 0
    if options.method != "bonferroni":
        # A user's own score comes with no probabilities, so its plan must learn from outcomes.
        rate = 1.5 if options.confidence in SCORES else 3
        planning = min(math.ceil(rate * math.sqrt(patients * max(len(groups), 1))), patients // 5)

    answering = fit_answering(cohort.split(fitting)[0], roles, options.threshold)
    cohort, threshold = answering.of(cohort), answering.cut
    candidates = []
    for name, share in shares.items():
        fits = (
            name in ("calibrated", "learned", *_PAPER)
            or options.threshold == "youden"
            or bool(options.rate or roles.score)
        )
        unseen = min(round(_UNSEEN_SHARE * patients), 5000) if name in _PAPER else 0
        aside, test = cohort.split(max((fitting if fits else planning) + unseen, held))
        fit = _fit(name, aside, fitting, threshold, roles, options)
        rule = Rule(
            probability=roles.output,
            scale=answering.scale,
            intake=roles.intake,
            threshold=threshold,
            answers=options.answers,
            score=fit.score,
            within=roles.within,
        )
        plan = _plan(rule, fit.chance, aside, groups, options)
        candidates.append(Candidate(rule, share * options.delta, fits, aside, test, groups, *plan))
    return candidates


def named_groups(cohort: Cohort, within: str | None, *, rare: bool = False) -> list[str | None]:
    """The groups with enough patients to be named in a file or, if `rare`, the others."""
    if within is None:
        return [] if rare else [None]
    levels = cohort.columns[within].levels()
    enough = cohort.patients_by(levels.codes, len(levels.keys)) >= FEWEST_NAMED
    return list(levels.labels.filter(enough != rare))


def _check_learnable(name: str, cohort: Cohort, fitting: int) -> None:
    if cohort.patients < fitting + 100:
        raise InputError(
            f"--confidence {name} needs at least {fitting + 100} patients, {fitting} of them "
            f"to fit on. The table has {cohort.patients:,}. Use --confidence model."
        )
    if name in _PAPER and not cohort.features:
        raise InputError(
            f"--confidence {name} learns from features alone, and the table has none. Add some, "
            "or use --confidence model."
        )


def _fit(
    name: str, aside: Cohort, fitting: int, threshold: float, roles: Roles, options: Options
) -> Fitted:
    match name:
        case "learned":
            return fit_learned(aside, options.seed)
        case "calibrated":
            return fit_calibrated(aside)
        case "ipc" | "apc" | "mpc":
            seen = aside.split(fitting)[0]
            score = fit_paper_score(name, seen, threshold, options.paper, options.seed)
            return Fitted(
                score, np.where(np.arange(len(aside)) < len(seen), np.nan, aside.probability)
            )
        case "distance":
            return Fitted(DistanceScore(threshold=threshold), aside.probability)
    own = roles.own_confidence
    return Fitted(ModelScore() if own is None else ColumnScore(name=own), aside.probability)


def _plan(
    rule: Rule, chance: FloatArray, aside: Cohort, groups: list[str | None], options: Options
) -> tuple[list[Forecast], FloatArray]:
    """Forecasts, or else fixed cutoffs, from the rows set aside that have a `chance`."""
    if options.method == "bonferroni":
        return [], YU_CUTOFFS
    verdicts, usable = rule.assess(aside.columns), ~np.isnan(chance)
    confidence = verdicts.eligible_confidence
    if isinstance(rule.score, LearnedScore):  # trees look too sure of the rows they were fitted on
        held_out = confidence_from(chance, verdicts.prediction)
        confidence = np.where(verdicts.automatic, held_out, -np.inf)
    if options.rate:
        return [], cutoff_at_rate(confidence[usable], options.rate)

    def ahead(among: BoolArray) -> Forecast:
        rows = np.flatnonzero(among)[:_MOST_PLANNING]
        prediction, hint = verdicts.prediction[rows], None
        if isinstance(rule.score, ColumnScore | PaperScore):
            rank = np.searchsorted(np.sort(confidence[rows]), confidence[rows]) / max(len(rows), 1)
            hint = (4 * rank - 2) * np.where(prediction, 1, -1)
        fit = recalibrate(chance[rows], aside.event[rows], hint)
        return forecast(confidence[rows], prediction, fit, np.random.default_rng(options.seed))

    everyone = ahead(usable)
    if rule.within is None:
        return [everyone], np.zeros(0)
    group = rule.groups(aside.columns, groups)
    members = (usable & (group == index) for index in range(len(groups)))
    return [
        ahead(rows) if rows.sum() >= _FEWEST_PLANNING else everyone for rows in members
    ], np.zeros(0)
