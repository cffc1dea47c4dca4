"""What judges has no say in what is judged: alter the test rows, and see that nothing moves.

A simulation shows only a leak that is large. These tests show one of any size.
"""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from signoff.gate import trial
from signoff.gate.certification import certify_cohort, select
from signoff.gate.options import Options
from signoff.reliability import auditing, confirmation
from signoff.reliability.findings import AuditOptions
from signoff.reliability.med3pa import PaperOptions
from signoff.studies import evaluations, med3pa, models, scenarios, trust_tables
from signoff.studies.demo import simulated_cohort
from signoff.studies.sites import Named, read_sites
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles
from signoff.tables.source import no_progress

DELTA = 0.05
PAPER = PaperOptions(trees=4, depth=2)
POINTS = {"probability": None, "score": "risk"}
TABLE = simulated_cohort(2400).drop("patient_id")
# Simulated. Patients have from one to many rows, and `who` tells them apart as a feature too.
WHO = np.random.default_rng(0).integers(1200, size=len(TABLE))
REPEATED = TABLE.with_columns(patient_id=WHO, who=WHO + 0.5)


def load(table=TABLE, **roles):
    return load_cohort(table, Roles(**{"outcome": "died", "probability": "risk"} | roles), seed=0)


def options_with(**given):
    usual = {"max_error": 0.3, "max_missed": 1, "threshold": 0.5, "confidence": "model"}
    fixed = {"delta": DELTA, "method": "fallback", "answers": "both", "seed": 0, "paper": PAPER}
    return Options(**usual | fixed | given)


def audit(loaded, threshold):
    unset = dict.fromkeys(("confidence", "rate", "metric", "reach", "estimator"))
    options = AuditOptions(
        delta=DELTA, threshold=threshold, lost_below=0, paper=PAPER, seed=0, **unset
    )
    return auditing.audit_cohort(loaded, options, None, None, no_progress)


def altered(cohort, last):
    """With other outcomes and numbers in the `last` rows. Enough are right for a gate to pass."""
    rows = np.arange(len(cohort)) >= len(cohort) - last
    columns = {
        name: replace(column, numbers=np.where(rows, 0.8, 1) * column.numbers)
        for name, column in cohort.columns.items()
    }
    event = np.where(rows, np.roll(cohort.event, 1) & (np.arange(len(rows)) % 2 == 0), cohort.event)
    return replace(cohort, columns=columns, event=event)


@pytest.fixture
def calls(monkeypatch):
    """The arguments of each call of a function, which still does its work."""

    def record(module, name):
        seen, function = [], getattr(module, name)

        def recording(*args, **kwargs):
            seen.append(args)
            return function(*args, **kwargs)

        monkeypatch.setattr(module, name, recording)
        return seen

    return record


@pytest.mark.parametrize(
    ("given", "roles", "held"),
    [
        *(
            ({"confidence": name}, {}, 0)
            for name in ("model", "auto", "calibrated", "ipc", "apc", "mpc")
        ),
        ({"confidence": "distance", "threshold": "youden", "max_error": 0.5}, {}, 0),
        ({"threshold": "youden", "method": "bonferroni"}, {}, 0),
        ({"rate": 0.8}, {}, 0),
        ({}, POINTS, 0),
        ({}, {"within": "sex"}, 0),
        ({"confidence": "learned"}, {"patient": "patient_id"}, 0),
        ({"confidence": "mpc"}, {}, 1200),
    ],
    ids=str,
)
def test_the_rule_cutoffs_and_shares_ignore_the_test_rows(calls, given, roles, held):
    loaded = load(REPEATED if "patient" in roles else TABLE, **roles)
    options, tests = options_with(**given), calls(trial, "fallback")

    def planned(cohort):
        tests.clear()
        trials = select(cohort, loaded.roles, options, held).trials
        assert tests or options.rate or options.method == "bonferroni"
        return min(len(each.candidate.test) for each in trials), (
            [each.candidate.rule.model_dump() for each in trials],
            [group.cutoffs.tolist() for each in trials for group in each.groups],
            [shares.tolist() for *_, shares in tests],
        )

    tested, before = planned(loaded.cohort)
    assert tested <= len(loaded.cohort) - held
    assert planned(altered(loaded.cohort, tested))[1] == before


@pytest.mark.parametrize("within", [None, "ward"])
def test_all_scores_and_groups_together_spend_delta_once(calls, within):
    loaded, tests = load(within=within), calls(trial, "fallback")
    select(loaded.cohort, loaded.roles, options_with(confidence="auto"))
    assert len(tests) == (6 if within else 2)
    assert sum(shares.sum() for *_, shares in tests) == pytest.approx(DELTA)


def test_all_bounds_at_a_rate_together_spend_delta_once():
    loaded = load(within="sex")
    found = select(loaded.cohort, loaded.roles, options_with(confidence="auto", rate=0.8))
    spent = [
        stats.binom.cdf(hits, size, bound)
        for tests in found.tests
        for test in tests
        for hits, size, bound in (
            (test.errors, test.automatic, test.error_bound),
            (test.missed, test.events, test.missed_bound),
        )
    ]
    assert len(spent) == 8
    assert 0.8 * DELTA < sum(spent) <= DELTA


@pytest.mark.parametrize("held", [0, *range(700, 706)])
def test_no_patient_is_both_set_aside_and_tested(held):
    loaded = load(REPEATED, patient="patient_id")
    options = options_with(confidence="calibrated", rate=0.8)
    [only] = select(loaded.cohort, loaded.roles, options, held).trials
    aside, test = only.candidate.aside, only.candidate.test
    assert not set(WHO[aside.place]) & set(WHO[test.place])
    assert test.patients == len(set(WHO[test.place]))


@pytest.mark.parametrize(("threshold", "roles"), [("youden", {}), (0.3, POINTS)])
def test_an_audits_scores_and_threshold_ignore_the_rows_that_judge_them(threshold, roles):
    loaded = load(**roles)
    before, findings = audit(loaded, threshold)
    after, _ = audit(replace(loaded, cohort=altered(loaded.cohort, findings.test_rows)), threshold)
    assert after.answering == before.answering
    np.testing.assert_equal(after(loaded.cohort.columns), before(loaded.cohort.columns))


@pytest.mark.parametrize("halves", [(0,), (1,), (0, 1)])
def test_a_profile_that_is_weak_in_one_half_only_is_not_confirmed(halves):
    row = np.arange(2000)
    loaded = load(pl.DataFrame({"flag": row % 4 == 0, "risk": 0.1, "died": row % 10 == 0}))
    flagged = loaded.cohort.columns["flag"].numbers == 1
    event = (row % 10 == 0) & ~flagged | flagged & np.isin(row // 1000, halves) & (row % 2 == 0)
    loaded = replace(loaded, cohort=replace(loaded.cohort, event=event))
    gate, _ = certify_cohort(loaded, options_with(), None)
    assert gate.certified
    for found in (audit(loaded, 0.5)[1].profiles, gate.rule.cautions):
        assert any(each.kind == "weak" for each in found) == (len(halves) == 2)


@pytest.mark.parametrize(("threshold", "roles"), [("youden", {}), (0.3, POINTS)])
def test_no_profile_is_tested_on_rows_that_fitted_the_answers(calls, threshold, roles):
    loaded, tests = load(**roles), calls(confirmation, "_one_way")
    audit(loaded, threshold)
    certify_cohort(loaded, options_with(threshold=threshold, max_error=0.5), None)
    assert [held_out.start for _, _, _, held_out, *_ in tests] == [1200, 1200]


@pytest.fixture(scope="module")
def sites():
    """Two, which have most of their patients in common."""
    named = Named(["died"], None, None, None, None, ["who", "age", "heart_rate"], ())
    return read_sites([REPEATED[:1200], REPEATED[1200:]], None, named, (), None, 0)


def people(site):
    return set(site.matrix[:, 0])


@pytest.fixture(scope="module")
def runs(sites):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scenarios, "KINDS", {"logistic": "LR"})
        patch.setattr(scenarios, "quality", lambda *_: (np.array([0.3]), np.array([0.6])))
        return list(scenarios.runs_of(sites, 1, None, 0, [], no_progress))


def test_no_scenario_judges_a_patient_that_it_trained_on(runs):
    assert [run.internal for run in runs] == [True, False, True, False]
    assert not any(people(run.train) & people(run.test) for run in runs)


def test_a_fold_of_a_studys_model_holds_whole_patients(calls, sites):
    fits = calls(models, "_fit")
    models.fit_model("logistic", sites[0], "died", 0)
    *folds, _ = (train for _, train, *_ in fits)
    assert len(folds) == 5
    for train in folds:
        assert np.isin(sites[0].matrix[:, 0], [*people(train)]).sum() == len(train)


def test_table_6_is_planned_without_the_rows_that_certify_or_judge(calls, runs):
    run, plans = runs[0], calls(trust_tables.Halves, "planned")
    test = replace(run.test, events={"died": np.roll(run.test.events["died"], 1)})
    for each in (run, replace(run, test=test, probability=run.probability / 2)):
        list(trust_tables.certificates(each, 2, 0))
    before, after = plans[0][1], plans[-1][1]
    np.testing.assert_equal(vars(after), vars(before))


def test_each_split_for_spotting_errors_holds_whole_patients(calls, sites):
    table = sites[0].predictions("died", np.linspace(0.01, 0.6, len(sites[0])))
    found = evaluations.Evaluation.of("", table, "died", 0.5, 0)
    fits = calls(evaluations, "fit_scorer")
    found.spotting(np.random.default_rng(0))
    [(fitting, *_)] = fits
    assert np.isin(table["who"], fitting.columns["who"].numbers).sum() == len(fitting)


def test_the_model_and_threshold_of_med3pa_ignore_the_sets_that_judge_them(monkeypatch, sites):
    class Reached(Exception):
        pass

    def first_audit(name, table, outcome, threshold, seed):
        raise Reached(table["risk"].to_list(), threshold)

    def fitted(sites):
        with pytest.raises(Reached) as reached:
            med3pa.med3pa(sites, None, med3pa.Plan("", None, "", 1, 1, 0), no_progress)
        return reached.value.args

    monkeypatch.setattr(med3pa, "simulated_example", lambda _: None)
    monkeypatch.setattr(med3pa.Evaluation, "of", first_audit)
    trained = sites[0].split(0.5)[0].patient
    others = [
        replace(each, events={"died": np.where(np.isin(each.patient, trained), died, 1 - died)})
        for each in sites
        for died in [each.events["died"]]
    ]
    assert fitted(others) == fitted(sites)
