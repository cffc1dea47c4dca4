"""An audit: fit every score on half the patients, and judge everything on the other half."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError
from signoff.base.records import now, versions
from signoff.reliability.alerts import Alerting, alerts_of, auc_of, decision_curve
from signoff.reliability.claims import FAR_MORE, implied_errors, rate_claim, weak_claim
from signoff.reliability.confirmation import Sought, confirm
from signoff.reliability.curves import curves_of, suggest_rate, tree_profiles
from signoff.reliability.estimator import fit_estimator
from signoff.reliability.findings import (
    AuditOptions,
    Comparison,
    ConfirmedProfile,
    Errors,
    Findings,
    ScoreName,
    Spotting,
)
from signoff.reliability.med3pa import Mix, Predictor, fit_deep_forest, fit_tree, mixed, target_of
from signoff.reliability.profile_tree import Node
from signoff.reliability.profiles import Profile
from signoff.reliability.scale import Answering, fit_answering
from signoff.reliability.scores import (
    MOST_FITTING,
    AnyScore,
    DistanceScore,
    ModelScore,
    fit_learned,
)
from signoff.reliability.splits import Splits
from signoff.stats.declaration import STEPS, Declared, declare
from signoff.stats.estimates import Figure, estimate
from signoff.stats.spotting import areas_with_intervals
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort, probabilities
from signoff.tables.groups import groups_of, rows_unshown
from signoff.tables.loading import Inventory, Loaded
from signoff.tables.source import Progress
from signoff.tables.stays import NO_SCORE

SCORE_NAMES: tuple[ScoreName, ...] = get_args(ScoreName)

_FEWEST_PATIENTS = 100
_USUAL_RATE = 0.9


@dataclass(frozen=True)
class Scorer:
    """Every fitted score of an audit."""

    probability: str
    features: tuple[str, ...]
    answering: Answering
    others: Mapping[ScoreName, AnyScore]
    ipc: Predictor
    tree: Node
    mix: Mix

    def __call__(self, columns: Mapping[str, Column]) -> dict[ScoreName, FloatArray]:
        """Each row's confidence by each score. Those that need a probability are NaN without."""
        probability = (self.answering.scale or probabilities)(columns[self.probability])
        prediction, rows = probability >= self.answering.cut, len(probability)
        scores = {
            name: score(probability, prediction, columns)[0] for name, score in self.others.items()
        }
        ipc, apc = self.ipc(columns, rows), self.tree.predict(columns, rows)
        return scores | {"ipc": ipc, "apc": apc, "mpc": mixed(self.mix, ipc, apc)}


def audit_cohort(
    loaded: Loaded, options: AuditOptions, estimator: Any, title: str | None, progress: Progress
) -> tuple[Scorer, Findings]:
    cohort = loaded.cohort.scored()
    if cohort.patients < _FEWEST_PATIENTS:
        raise InputError(
            f"An audit needs at least {_FEWEST_PATIENTS} patients with a probability and an "
            f"outcome. The table has {cohort.patients}."
        )
    progress("Fitting", 0.0)
    half, as_given = min(cohort.patients // 2, MOST_FITTING), cohort
    answering = fit_answering(cohort.split(half)[0], loaded.roles, options.threshold)
    cohort, cut = answering.of(cohort), answering.cut
    fitting, test = cohort.split(half)
    splits = Splits(fitting)
    scorer = fit_scorer(fitting, splits, answering, options, estimator)

    progress("Measuring", 0.6)
    scores, prediction = scorer(test.columns), test.probability >= cut
    name = options.confidence or ("mpc" if cohort.features else "model")
    rows = Declared(declare(scores[name])[1], test.probability, prediction, test.event)
    curves = curves_of(rows, test.patient, options.seed)
    suggestion = suggest_rate(curves, options.metric, options.reach) if options.metric else None
    rate = options.rate or (suggestion and suggestion.rate) or _USUAL_RATE
    step = math.ceil(rate * STEPS - 1e-9) - 1
    nodes = list(scorer.tree.walk(cohort.with_gaps()))
    judge = _Judge.of(test, cut)
    profiles, tested = _profiles(cohort, splits, answering, [p for _, p, _ in nodes], options)

    groups = {column: groups_of(test, column) for column in loaded.roles.by}
    # What nothing was fitted for can be judged on every row.
    youden, sign = options.threshold == "youden", -1 if loaded.roles.intake.lower_is_worse else 1
    alerted = as_given.split(half)[1] if youden else as_given
    alerting = Alerting(
        auc=auc_of(alerted),
        table=alerts_of(alerted, answering.threshold, sign, loaded.leads),
        curve=decision_curve(test if youden or answering.scale else cohort, cut),
    )
    return scorer, Findings(
        created=now(),
        title=title,
        threshold=answering.threshold,
        confidence=name,
        rate=curves.rates[step],
        depth=scorer.tree.depth,
        overall=judge.errors(np.arange(len(test))),
        profiles=profiles,
        profiles_tested=tested,
        alerting=alerting,
        spotting=_spotting(scores, prediction != test.event, test.patient, options.seed),
        curves=curves,
        suggestion=suggestion,
        tree=tree_profiles(nodes, test, rows, options.lost_below),
        groups=tuple(
            judge.comparison(column, value, members, rows.step <= step)
            for column in groups
            for value, members in groups[column].items()
        ),
        unshown=rows_unshown(groups, len(test)),
        fitting_rows=len(fitting),
        test_rows=len(test),
        repeated=cohort.patient is not None,
        features=tuple(cohort.features),
        table=_inventory(loaded, cohort),
        roles=loaded.roles,
        options=options,
        versions=versions(),
    )


def _inventory(loaded: Loaded, scored: Cohort) -> Inventory:
    """With the rows that have no probability among those left out."""
    table, why = loaded.inventory, NO_SCORE if loaded.roles.score else "no probability"
    if len(scored) == len(loaded.cohort):
        return table
    rows, events = Counter(table.rows_left_out), Counter(table.events_left_out)
    rows[why] += len(loaded.cohort) - len(scored)
    events[why] += int(loaded.cohort.event.sum() - scored.event.sum())
    return table.model_copy(update={"rows_left_out": dict(rows), "events_left_out": dict(events)})


def fit_scorer(
    fitting: Cohort, splits: Splits, answering: Answering, options: AuditOptions, estimator: Any
) -> Scorer:
    threshold, paper = answering.cut, options.paper
    target = target_of(paper.ipc_target, fitting.probability, fitting.event, threshold)
    ipc: Predictor
    if estimator is None:
        ipc = fit_deep_forest(fitting, target, paper.trees, options.seed)
    else:
        ipc = fit_estimator(estimator, fitting, target, options.seed)
    others: dict[ScoreName, AnyScore] = {
        "learned": fit_learned(fitting, options.seed).score,
        "model": ModelScore(),
        "distance": DistanceScore(threshold=threshold),
    }
    tree = fit_tree(fitting, splits, ipc, target, paper.depth, options.seed)
    return Scorer(
        fitting.probability_name, tuple(fitting.features), answering, others, ipc, tree, paper.mpc
    )


@dataclass(frozen=True)
class _Judge:
    """Describes any set of the held-out rows."""

    test: Cohort
    prediction: BoolArray
    implied: FloatArray

    @classmethod
    def of(cls, test: Cohort, threshold: float) -> _Judge:
        return cls(test, test.probability >= threshold, implied_errors(test.probability, threshold))

    def errors(self, rows: IntArray) -> Errors:
        event, patient = self.test.event, self.test.patient
        return Errors(
            error=estimate(self.prediction != event, rows, patient),
            implied=float(self.implied[rows].mean()) if len(rows) else None,
            missed=estimate(~self.prediction, rows[event[rows]], patient),
        )

    def comparison(self, column: str, value: str, rows: IntArray, kept: BoolArray) -> Comparison:
        event, patient = self.test.event, self.test.patient
        events, expected = estimate(event, rows, patient), float(self.test.probability[rows].mean())
        ratio, low, high = (
            each / expected if each is not None and expected else None
            for each in (events.share, events.low, events.high)
        )
        return Comparison(
            **dict(self.errors(rows)),
            column=column,
            value=value,
            event_rate=events,
            mean_probability=expected,
            observed_to_expected=Figure(value=ratio, low=low, high=high),
            review=estimate(~kept, rows, patient),
            error_when_kept=estimate(self.prediction != event, rows[kept[rows]], patient),
        )


def _profiles(
    cohort: Cohort,
    splits: Splits,
    answering: Answering,
    nodes: Sequence[Profile],
    options: AuditOptions,
) -> tuple[tuple[ConfirmedProfile, ...], int]:
    threshold = answering.cut
    weak, cut, judge = weak_claim(cohort, threshold), splits.rows, _Judge.of(cohort, threshold)
    wrong, event = weak.hit, cohort.event
    missed = (wrong & event)[:cut].sum() / max(int(event[:cut].sum()), 1)
    sought = [
        Sought(weak, 0.8, both_ways=options.threshold != "youden" and not answering.scale),
        Sought(rate_claim("hard", weak.among, wrong, wrong[:cut].mean(), FAR_MORE), 0.1),
        Sought(rate_claim("misses", event, wrong, missed), 0.1),
    ]
    confirmed, tested = confirm(cohort, splits, sought, options.delta, nodes)
    in_weak = np.any([each.members for each in confirmed if each.claim is weak], axis=0)
    profiles = []
    for each in confirmed:
        errors = judge.errors(each.tested)
        kind: Any = each.claim.name
        if kind == "hard" and (errors.error.share or 0) > FAR_MORE * (errors.implied or 0):
            if (each.members & in_weak).sum() > each.members.sum() / 2:
                continue  # a weak profile has said it already
            kind = "errs often"  # the model does not say so, but weak was not confirmed
        profiles.append(
            ConfirmedProfile(
                **dict(errors),
                kind=kind,
                rule=str(each.profile),
                profile=each.profile,
                share=each.members.mean(),
                p_value=each.p_value,
            )
        )
    return tuple(profiles), tested


def _spotting(
    scores: Mapping[ScoreName, FloatArray], wrong: BoolArray, patient: IntArray | None, seed: int
) -> tuple[Spotting, ...]:
    figures = np.stack(
        areas_with_intervals([scores[name] for name in SCORE_NAMES], wrong, patient, seed), -1
    )
    found = []
    for name, both in zip(SCORE_NAMES, figures.tolist(), strict=True):
        auc, aurc = (
            Figure(
                **{
                    key: None if math.isnan(x) else x
                    for key, x in zip(Figure.model_fields, each, strict=True)
                }
            )
            for each in both
        )
        step = declare(scores[name])[1]
        kept, errors = (np.bincount(step, weight, STEPS).cumsum() for weight in (None, wrong))
        reached, error = tuple((kept / len(step)).tolist()), tuple((errors / kept).tolist())
        found.append(Spotting(score=name, auc=auc, aurc=aurc, reached=reached, error=error))
    return tuple(found)
