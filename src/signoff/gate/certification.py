"""From a checked cohort to a gate and its results."""

from dataclasses import dataclass

from signoff.base.records import now, versions
from signoff.gate.advice import Advice, advise
from signoff.gate.breakdown import break_down
from signoff.gate.candidates import make_candidates, named_groups
from signoff.gate.cautions import describe_cautions, find_cautions
from signoff.gate.certificate import Certificate, Provenance, Test
from signoff.gate.evidence import model_quality, residuals, risk_coverage, workload
from signoff.gate.gate import Gate
from signoff.gate.options import Options
from signoff.gate.rate import bounds_of, certified_budgets, tests_at_rate
from signoff.gate.reference import confidence_reference, references_of
from signoff.gate.results import Attempt, Results
from signoff.gate.rule import Rule
from signoff.gate.ruling import Ruling
from signoff.gate.trial import Trial, count_trial
from signoff.reliability.med3pa import PaperScore
from signoff.reliability.scores import LearnedScore
from signoff.stats.procedures import Budgets
from signoff.tables.cohort import Cohort
from signoff.tables.loading import Loaded
from signoff.tables.roles import Roles


@dataclass(frozen=True)
class Selection:
    """Each trial with its tests, its rule and its automatic share, and which is widest."""

    trials: list[Trial]
    tests: list[tuple[Test, ...]]
    rules: list[Rule]
    shares: list[float]
    chosen: int
    budgets: Budgets  # those asked for or, at a declaration rate, the bounds that were found


def select(
    cohort: Cohort, roles: Roles, options: Options, held: int = 0, *, allowed: bool = True
) -> Selection:
    """Test each candidate and keep the widest gate. Of two that are equal, the simpler is first.

    At a declaration rate all are as wide, so the one with the lower bound on the error is kept.
    """
    trials = [count_trial(candidate) for candidate in make_candidates(cohort, roles, options, held)]
    tests = [tests_at_rate(t, options) if options.rate else tuple(t.run(options)) for t in trials]
    if not allowed:
        tests = [tuple(each.ending("not certified") for each in t.groups) for t in trials]
    rules = [trial.rule(each) for trial, each in zip(trials, tests, strict=True)]
    unseen = min((trial.candidate.test for trial in trials), key=len)  # by every candidate
    shares = [
        sum(test.automatic for test in each) / len(unseen)
        if len(trial.candidate.test) == len(unseen)
        else float(rule.decide(unseen.columns).automatic.mean())
        for trial, each, rule in zip(trials, tests, rules, strict=True)
    ]
    chosen = max(
        range(len(rules)),
        key=lambda at: (bool(rules[at].cutoffs), -bounds_of(tests[at]).error, shares[at]),
    )
    return Selection(
        trials, tests, rules, shares, chosen, certified_budgets(tests[chosen], options)
    )


def certify_cohort(
    loaded: Loaded, options: Options, title: str | None, ruling: Ruling | None = None
) -> tuple[Gate, Results]:
    """The gate, certified or not, and what it did on its test rows."""
    cohort, roles = loaded.cohort, loaded.roles
    allowed = ruling is None or ruling.band is not None
    selection = select(cohort, roles, options, loaded.held, allowed=allowed)
    rule, budgets = selection.rules[selection.chosen], selection.budgets
    candidate, cohort = selection.trials[selection.chosen].candidate, rule.answering.of(cohort)
    stays = roles.intake.stays
    test, tested = candidate.test, slice(len(candidate.aside), None)
    everyone = rule.assess(cohort.columns)
    decided = rule.cut(everyone, cohort.columns)
    advice = None
    if not allowed:
        advice = Advice(cause="panel", max_error=None, max_missed=None, rows_needed=None)
    elif not rule.cutoffs and options.rate:
        near = bounds_of(selection.tests[selection.chosen])
        advice = Advice(
            cause="rate", max_error=near.error, max_missed=near.missed, rows_needed=None
        )
    elif not rule.cutoffs:
        advice = advise(selection.trials, options, len(cohort))
    elif options.caution:
        fitted = candidate.aside.patients
        cautions = find_cautions(cohort, rule, decided, fitted, budgets.error, options)
        rule = rule.model_copy(update={"cautions": cautions})
    gate = Gate(
        rule=rule,
        certificate=Certificate(
            certified=bool(rule.cutoffs),
            max_error=budgets.error,
            max_missed=budgets.missed,
            delta=options.delta,
            method=options.method,
            unit="row" if stays is None else "stay",
            moment=stays.at if stays else None,
            approximate=cohort.patient is not None,
            test_rows=len(test),
            test_patients=test.patients,
            tests=selection.tests[selection.chosen],
        ),
        provenance=Provenance(
            versions=versions(),
            roles=roles,
            options=options,
            data_hash=loaded.inventory.data_hash,
            panel=ruling and ruling.model_copy(update={"patients_aside": loaded.held}),
        ),
        reference=references_of(cohort),
        confidence=confidence_reference(test, everyone.confidence[tested]),
    )

    assessed, verdicts = everyone.take(tested), decided.take(tested)
    work = workload(test, verdicts)
    return gate, Results(
        created=now(),
        title=title,
        gate=gate.checksum,
        certificate=gate.certificate,
        advice=advice,
        confidence=rule.score.kind,
        threshold=rule.answering.threshold,
        automatic_from=_automatic_from(rule),
        columns_needed=gate.columns,
        columns_guarded=rule.score.columns
        if isinstance(rule.score, LearnedScore | PaperScore)
        else (),
        features=tuple(cohort.features),
        rare_groups=len(named_groups(cohort, roles.within, rare=True)),
        workload=work,
        cautions=describe_cautions(rule, test, verdicts),
        groups=break_down(test, verdicts, roles.within) if gate.certified else (),
        curve=risk_coverage(test, assessed, options.delta),
        residuals=residuals(work),
        model=model_quality(test, verdicts),
        attempts=tuple(
            Attempt(
                confidence=trial.candidate.rule.score.kind,
                delta=trial.candidate.delta,
                fitted=trial.candidate.fitted,
                rows_aside=len(trial.candidate.aside),
                test_rows=len(trial.candidate.test),
                automatic=selection.shares[at],
                chosen=at == selection.chosen,
            )
            for at, trial in enumerate(selection.trials)
        ),
        patients=cohort.patients,
        table=loaded.inventory,
        provenance=gate.provenance,
    )


def _automatic_from(rule: Rule) -> tuple[float | None, float | None]:
    if rule.scale is None or rule.score.kind != "model" or rule.within or not rule.cutoffs:
        return None, None
    no, yes = rule.scale.automatic_from(rule.cutoffs[0].confidence)
    return None if rule.answers == "yes" else no, None if rule.answers == "no" else yes
