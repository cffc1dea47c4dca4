"""From a checked cohort to a gate and its results."""

import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version

from signoff.gate.advice import advise
from signoff.gate.breakdown import break_down
from signoff.gate.candidates import make_candidates, named_groups
from signoff.gate.certificate import Certificate, Provenance, Test
from signoff.gate.evidence import model_quality, residuals, risk_coverage, workload
from signoff.gate.gate import Gate
from signoff.gate.options import Options
from signoff.gate.results import Attempt, Results
from signoff.gate.rule import Rule
from signoff.gate.trial import Trial, count_trial
from signoff.reliability.scores import LearnedScore
from signoff.tables.cohort import Cohort
from signoff.tables.loading import Loaded, Roles

_PACKAGES = ("signoff", "lightgbm", "numpy", "polars", "scipy")


@dataclass(frozen=True)
class Selection:
    """Each trial with its tests, its rule and its automatic share, and which is widest."""

    trials: list[Trial]
    tests: list[tuple[Test, ...]]
    rules: list[Rule]
    shares: list[float]
    chosen: int


def select(cohort: Cohort, roles: Roles, options: Options) -> Selection:
    """Test each candidate and keep the widest gate. Of two that are equal, the simpler is first."""
    trials = [count_trial(candidate) for candidate in make_candidates(cohort, roles, options)]
    tests = [tuple(trial.run(options)) for trial in trials]
    rules = [trial.rule(each) for trial, each in zip(trials, tests, strict=True)]
    unseen = min((trial.candidate.test for trial in trials), key=len)  # by every candidate
    shares = [
        sum(test.automatic for test in each) / len(unseen)
        if len(trial.candidate.test) == len(unseen)
        else float(rule.decide(unseen.columns).automatic.mean())
        for trial, each, rule in zip(trials, tests, rules, strict=True)
    ]
    chosen = max(range(len(rules)), key=lambda at: (bool(rules[at].cutoffs), shares[at]))
    return Selection(trials, tests, rules, shares, chosen)


def certify_cohort(loaded: Loaded, options: Options, title: str | None) -> tuple[Gate, Results]:
    """The gate, certified or not, and what it did on its test rows."""
    cohort, roles = loaded.cohort, loaded.roles
    selection = select(cohort, roles, options)
    rule = selection.rules[selection.chosen]
    test = selection.trials[selection.chosen].candidate.test
    gate = Gate(
        rule=rule,
        certificate=Certificate(
            certified=bool(rule.cutoffs),
            max_error=options.max_error,
            max_missed=options.max_missed,
            delta=options.delta,
            method=options.method,
            approximate=cohort.patient is not None,
            test_rows=len(test),
            test_patients=test.patients,
            tests=selection.tests[selection.chosen],
        ),
        provenance=Provenance(
            versions={"python": platform.python_version(), **{p: version(p) for p in _PACKAGES}},
            roles=roles,
            options=options,
            data_hash=loaded.inventory.data_hash,
        ),
    )

    assessed = rule.assess(test.columns)
    verdicts = rule.cut(assessed, test.columns)
    work = workload(test, verdicts)
    return gate, Results(
        created=datetime.now(UTC).replace(microsecond=0),
        title=title,
        gate=gate.checksum,
        certificate=gate.certificate,
        advice=None if gate.certified else advise(selection.trials, options, len(cohort)),
        confidence=rule.score.kind,
        threshold=rule.threshold,
        columns_needed=rule.columns,
        columns_guarded=rule.score.columns if isinstance(rule.score, LearnedScore) else (),
        features=tuple(cohort.features),
        rare_groups=len(named_groups(cohort, roles.within, rare=True)),
        workload=work,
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
