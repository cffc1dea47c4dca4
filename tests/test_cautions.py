"""What an audit adds to a gate: the paper's scores, a declaration rate, and cautions."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import signoff
from signoff.studies.demo import simulated_cohort


@pytest.fixture(scope="module")
def new():
    return simulated_cohort(50_000, seed=1)


def automatic_rows(gate, table):
    return gate.decide(table).filter(pl.col("decision") != "review")


@pytest.mark.parametrize("confidence", ["ipc", "apc", "mpc", "distance"])
def test_the_papers_scores_are_certified_stored_and_hold(
    certify, cohort, new, confidence, tmp_path
):
    gate = certify(cohort, confidence=confidence, max_missed=1, trees=20).gate
    gate.save(tmp_path / "gate.json")
    assert_frame_equal(signoff.load_gate(tmp_path).decide(new), gate.decide(new), check_exact=True)
    kept = automatic_rows(gate, new)
    assert kept.height > 10_000
    assert (kept["prediction"] != kept["died"]).mean() < 0.1
    if confidence != "distance":
        strange = gate.decide(new.head(20).with_columns(immunosuppressed=pl.lit("maybe")))
        assert set(strange["decision"]) == {"review"}


def test_a_rate_is_met_on_new_rows_and_its_bounds_are_clopper_pearson(certify, cohort, new):
    result = certify(cohort, max_error=None, rate=0.8, confidence="model")
    certificate, [test] = result.gate.certificate, result.gate.certificate.tests
    assert automatic_rows(result.gate, new).height / new.height == pytest.approx(0.8, abs=0.03)
    for stated, hits, size in (
        (certificate.max_error, test.errors, test.automatic),
        (certificate.max_missed, test.missed, test.events),
    ):
        assert 0 <= stated - stats.beta.ppf(0.975, hits + 1, size - hits) < 0.001


def test_budgets_given_with_a_rate_stay_the_budgets(certify, cohort):
    result = certify(cohort, rate=0.7, max_error=0.2, max_missed=1)
    certificate = result.gate.certificate
    assert (certificate.max_error, certificate.max_missed) == (0.2, 1)
    assert f"bounds there are {100 * certificate.tests[0].error_bound:g}% error" in str(result)


def test_a_rate_that_breaks_a_given_budget_is_not_certified(certify, cohort):
    result = certify(cohort, rate=0.95, max_error=0.05)
    assert not result.certified
    assert "A lower --rate" in str(result)


def test_a_weak_profile_gets_a_caution_and_stays_automatic(certify, cohort, new):
    options = {"confidence": "model", "max_missed": 1}
    warned, plain = (certify(cohort, caution=each, **options).gate for each in (True, False))
    assert warned.certificate == plain.certificate
    assert plain.columns == ("risk",)
    assert automatic_rows(warned, new)["patient_id"].equals(
        automatic_rows(plain, new)["patient_id"]
    )
    blind = automatic_rows(warned, new).filter(immunosuppressed="yes")
    assert blind["decision", "profile"].unique().rows() == [("caution", "immunosuppressed is yes")]


def test_a_profile_over_the_budget_gets_a_caution_though_the_model_is_calibrated(certify):
    rng = np.random.default_rng(0)
    old = rng.random(20_000) < 0.3
    risk = np.where(old, rng.uniform(0.15, 0.2, 20_000), rng.uniform(0.01, 0.05, 20_000))
    table = pl.DataFrame({"old": old, "risk": risk, "died": rng.random(20_000) < risk})
    [caution] = certify(table, max_missed=1).gate.rule.cautions
    assert (caution.kind, caution.profile.columns) == ("over budget", ("old",))


def test_cautions_are_rare_where_every_profile_is_within_the_budget(certify):
    warned = 0
    for run in range(40):
        rng = np.random.default_rng(run)
        table = pl.DataFrame(rng.normal(size=(2000, 5))).with_columns(
            risk=rng.uniform(0.07, 0.09, 2000), died=rng.random(2000) < 0.08
        )
        warned += bool(certify(table, max_missed=1, confidence="model").gate.rule.cautions)
    assert warned <= 2
