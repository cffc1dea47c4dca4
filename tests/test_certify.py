"""`signoff.certify`: its options, its results and its refusals."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import signoff
from signoff.studies.demo import simulated_cohort

CONFIDENCES = ["auto", "model", "calibrated", "learned", "sureness"]


@pytest.fixture(scope="module")
def table(cohort):
    return cohort.with_columns(sureness=-100 * pl.col("risk"))


@pytest.fixture(scope="module")
def later():
    return simulated_cohort(40_000, seed=1).with_columns(sureness=-100 * pl.col("risk"))


def rates(gate, rows):
    decided = gate.decide(rows)
    automatic = decided.filter(pl.col("decision") != "review")
    missed = automatic.filter(prediction=0, died=1).height / rows["died"].sum()
    return (
        automatic.height / rows.height,
        (automatic["prediction"] != automatic["died"]).mean(),
        missed,
    )


def timeless(result):
    return json.loads(result.to_json()) | {"created": None}


@pytest.mark.parametrize("confidence", CONFIDENCES)
class TestEveryConfidence:
    def test_keeps_its_budgets_on_new_patients(self, certify, table, later, confidence):
        result = certify(table, confidence=confidence, max_error=0.15)
        share, error, missed = rates(result.gate, later)
        assert share == pytest.approx(result.automatic_share, abs=0.03)
        assert share > 0.15
        assert max(error, missed) <= 0.15

    def test_row_and_column_order_change_nothing(self, certify, table, confidence):
        table = table.with_columns(pl.col("risk").round(2), visitor=pl.int_range(pl.len()) // 2)
        shuffled = table.sample(fraction=1, shuffle=True, seed=1).select(table.columns[::-1])
        one, other = (
            certify(t, confidence=confidence, patient="visitor") for t in (table, shuffled)
        )
        assert one.gate.to_json() == other.gate.to_json()
        assert timeless(one) == timeless(other)

    def test_report_counts_are_those_that_were_tested(self, certify, table, confidence):
        results = certify(table, confidence=confidence, within="sex", max_error=0.2).results
        tests, work = results.certificate.tests, results.workload
        assert work.automatic.count == sum(test.automatic for test in tests) > 0
        assert work.error.count == sum(test.errors for test in tests)
        assert work.missed.count == sum(test.missed for test in tests)
        assert work.automatic.count + sum(work.reasons.values()) == results.certificate.test_rows

    def test_no_file_holds_an_identifier_or_a_rare_value(self, certify, table, confidence):
        rare = pl.int_range(pl.len()) < 29
        table = table.with_columns(
            ward=pl.when(rare).then(pl.lit("Zanzibar")).otherwise("ward"),
            heart_rate=pl.when(rare).then(217.4321).otherwise("heart_rate"),
        )
        result = certify(table, confidence=confidence, within="ward", max_error=0.2)
        for text in (result.gate.to_json(), result.to_json(), result.to_html()):
            assert not any(secret in text.lower() for secret in ("sim0", "zanzibar", "217.43"))
        assert result.rare_groups == ("Zanzibar",)
        assert "Zanzibar" in str(result)


def test_auto_learns_a_blind_spot_that_the_model_cannot_see(certify, later):
    table = simulated_cohort()
    auto, model = certify(table), certify(table, confidence="model")
    assert auto.results.confidence == "learned"
    assert auto.automatic_share > 1.3 * model.automatic_share
    blind = later.filter(immunosuppressed="yes")
    assert rates(auto.gate, blind)[0] < 0.05 < 0.3 < rates(model.gate, blind)[0]
    assert sum(attempt.delta for attempt in auto.results.attempts) == pytest.approx(0.05)


def test_a_probability_and_an_outcome_are_enough(certify, cohort, as_frame):
    result = certify(as_frame(cohort["risk", "died"]))
    assert result.certified
    assert result.gate.columns == ("risk",)


@pytest.mark.parametrize("budget", [0.08, 0.1, 0.12])
def test_bonferroni_is_the_method_of_the_paper(certify, cohort, budget):
    risk, died = cohort["risk"].to_numpy(), cohort["died"].to_numpy()
    confidence, wrong = np.maximum(risk, 1 - risk).round(9), (risk >= 0.5) != died
    passing = [
        cutoff
        for cutoff in np.linspace(0.5, 1, 26).round(2)
        if stats.binom.cdf(wrong[confidence >= cutoff].sum(), (confidence >= cutoff).sum(), budget)
        <= 0.05 / 26
    ]
    gate = certify(cohort, method="bonferroni", max_error=budget, max_missed=1).gate
    assert gate.certificate.tests[0].cutoff == min(passing)


def test_model_figures_match_scikit_learn(certify, cohort):
    model = certify(cohort, method="bonferroni", threshold=0.2).results.model  # tests every row
    died, risk = cohort["died"].to_numpy(), cohort["risk"].to_numpy()
    assert model.auc == pytest.approx(metrics.roc_auc_score(died, risk))
    assert model.brier == pytest.approx(metrics.brier_score_loss(died, risk))
    assert model.sensitivity.share == pytest.approx(metrics.recall_score(died, risk >= 0.2))
    assert model.specificity.share == pytest.approx(metrics.recall_score(1 - died, risk < 0.2))
    assert model.ppv.share == pytest.approx(metrics.precision_score(died, risk >= 0.2))
    assert model.npv.share == pytest.approx(metrics.precision_score(1 - died, risk < 0.2))
    tenths = np.array_split(np.argsort(risk), 10)
    expected = np.mean([abs(risk[rows].mean() - died[rows].mean()) for rows in tenths])
    assert model.calibration_error == pytest.approx(expected, abs=1e-3)


def test_group_figures_match_the_decisions(certify, cohort):
    result = certify(cohort, method="bonferroni", max_error=0.2)
    decided = result.gate.decide(cohort)
    groups = {(group.column, group.value): group for group in result.results.groups}
    for key, rows in (
        (("sex", "F"), decided.filter(sex="F")),
        (("age", "60 to 69"), decided.filter(pl.col("age").is_between(60, 69))),
    ):
        assert groups[key].automatic.total == rows.height
        assert groups[key].missed.total == rows["died"].sum()
        missed = rows.filter(pl.col("decision") != "review", prediction=0, died=1)
        assert groups[key].missed.count == missed.height


def test_max_missed_defaults_to_max_error_and_the_binding_budget_is_named(certify, cohort):
    both, lifted = (
        certify(cohort, confidence="model"),
        certify(cohort, confidence="model", max_missed=1),
    )
    assert both.gate.certificate.max_missed == 0.1
    assert both.gate.certificate.tests[0].binds == "max_missed"
    assert lifted.gate.certificate.tests[0].binds == "max_error"
    assert lifted.automatic_share > both.automatic_share
    assert certify(cohort, max_error=0.5, max_missed=1).gate.certificate.tests[0].binds is None


@pytest.mark.parametrize(("answers", "allowed"), [("no", {0}), ("yes", {1}), ("both", {0, 1})])
def test_only_the_allowed_answers_are_automatic(certify, cohort, answers, allowed):
    gate = certify(cohort, answers=answers, max_error=0.55, confidence="model").gate
    assert set(gate.decide(cohort).filter(decision="accept")["prediction"]) == allowed


def test_youden_is_fitted_on_rows_that_are_not_tested(certify, cohort):
    results = certify(cohort, threshold="youden", confidence="model").results
    assert 0.05 < results.threshold < 0.3
    assert results.certificate.test_rows == 2800


def test_within_keeps_the_budget_in_a_group_that_the_whole_would_hide(certify, later):
    table = simulated_cohort()
    options = {"confidence": "model", "max_missed": 1}
    blind = later.filter(immunosuppressed="yes")
    assert rates(certify(table, **options).gate, blind)[1] > 0.2
    result = certify(table, within="immunosuppressed", **options)
    assert {t.group: t.status for t in result.gate.certificate.tests} == {
        "no": "certified",
        "yes": "not certified",
    }
    assert rates(result.gate, blind)[0] == 0


def test_small_new_and_missing_groups_go_to_review(certify, cohort):
    site = pl.when(pl.int_range(pl.len()) < 40).then(pl.lit("annex")).otherwise("sex")
    result = certify(
        cohort.with_columns(site=site),
        within="site",
        confidence="model",
        max_error=0.05,
        max_missed=1,
    )
    assert "Too small to certify, so always reviewed: 'annex'" in str(result)
    result = certify(
        cohort.select("risk", "died", site=site), within="site", confidence="model", max_missed=1
    )
    decided = result.gate.decide(pl.DataFrame({"risk": 0.001, "site": ["f", "annex", "new", None]}))
    assert decided["decision"].to_list() == ["accept", "review", "review", "review"]


def test_repeated_patients_stay_on_one_side_and_add_no_evidence(certify, cohort):
    once = cohort.select("patient_id", "risk", "died")
    single, tripled = (certify(t, patient="patient_id") for t in (once, pl.concat([once] * 3)))
    assert not single.gate.certificate.approximate
    assert tripled.gate.certificate.approximate
    assert tripled.gate.certificate.test_rows == 3 * tripled.gate.certificate.test_patients
    assert tripled.automatic_share == pytest.approx(single.automatic_share, abs=0.02)


def test_rows_without_an_outcome_or_a_probability_are_counted(certify, cohort):
    row = pl.int_range(pl.len())
    table = cohort.with_columns(
        died=pl.when(row >= 50).then("died"), risk=pl.when(row < 3900).then("risk")
    )
    results = certify(table, method="bonferroni", max_error=0.2).results
    assert results.table.rows_left_out == {"no outcome": 50}
    assert results.workload.reasons["no valid probability"] == 100


def test_words_among_numbers_are_counted(certify, cohort):
    lactate = pl.when(pl.int_range(pl.len()) < 12).then(pl.lit("pending")).otherwise("lactate")
    result = certify(cohort.with_columns(lactate=lactate), confidence="model")
    assert result.results.table.unreadable == {"lactate": 12}
    assert "Not a number, so taken as missing: 12 cells of 'lactate'" in str(result)


def test_failing_is_a_result_whose_advised_budget_does_certify(certify, cohort):
    result = certify(cohort, max_error=0.003)
    assert not result.certified
    assert set(result.gate.decide(cohort)["decision"]) == {"review"}
    assert "planning figures" in str(result)
    advice = result.results.advice
    assert certify(cohort, max_error=advice.max_error, max_missed=advice.max_missed).certified


def test_advice_tells_a_poor_model_from_a_small_table(certify):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0, 0.03, 3000)
    poor = certify(pl.DataFrame({"risk": risk, "died": rng.random(3000) < 0.4})).results.advice
    assert (poor.cause, poor.rows_needed) == ("error", None)
    small = certify(
        pl.DataFrame({"risk": [0.01] * 95 + [0.6] * 5, "died": [0] * 95 + [1] * 5})
    ).results.advice
    assert small.cause == "too few events"
    assert small.rows_needed > 100 * 29 / 5


def test_advice_eases_only_the_budget_that_failed(certify):
    risk = np.random.default_rng(0).beta(0.3, 20, 600)
    table = pl.DataFrame({"risk": risk, "died": np.random.default_rng(1).random(600) < risk})
    advice = certify(table, max_error=0.05).results.advice
    assert advice.max_error == 0.05 < advice.max_missed
    assert certify(table, max_error=0.05, max_missed=advice.max_missed).certified


def test_a_small_unlucky_sample_does_not_blame_the_model(certify):
    table = pl.DataFrame({"risk": 0.05, "died": np.arange(60) < 8})
    assert certify(table, max_missed=1).results.advice.cause == "unclear"


@pytest.mark.parametrize("scale", [1e-13, 1e-8, 1e18])
def test_the_scale_of_a_confidence_column_and_row_order_do_not_matter(certify, cohort, scale):
    table = cohort.select(
        pl.col("risk").round(1), "died", c=1 / 7 * (scale == 1e-8) - pl.col("risk") * scale
    )
    one, other = (certify(t, confidence="c") for t in (table, table.reverse()))
    assert one.gate == other.gate
    assert one.automatic_share > 0.2


def test_another_seed_is_another_split(certify, cohort):
    assert certify(cohort, seed=1).gate.rule != certify(cohort).gate.rule


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([2, 3, 7, 40, 450]),
    digits=st.integers(0, 3),
    gaps=st.sampled_from([0, 0.5, 0.95]),
    options=st.fixed_dictionaries(
        {
            "confidence": st.sampled_from(CONFIDENCES),
            "method": st.sampled_from(["fallback", "bonferroni"]),
            "answers": st.sampled_from(["both", "no", "yes"]),
            "threshold": st.sampled_from([0, 0.5, 1, "youden"]),
            "within": st.sampled_from([None, "site"]),
            "patient": st.sampled_from(["none", "who"]),
            "max_error": st.sampled_from([0.001, 0.3, 0.99]),
        }
    ),
)
def test_any_small_table_gives_a_whole_result_or_a_message(
    certify, seed, size, digits, gaps, options
):
    rng = np.random.default_rng(seed)

    def gappy(values):
        return np.where(rng.random(size) < gaps, np.nan, values)

    risk = rng.random(size).round(digits)
    table = pl.DataFrame(
        {
            "risk": gappy(risk),
            "died": rng.random(size) < risk * rng.choice([0.02, 1]),
            "sureness": gappy(rng.random(size)),
            "age": gappy(rng.integers(100, size=size)),
            "site": gappy(rng.integers(2, size=size)),
            "who": rng.integers(rng.choice([1, 3, 10 * size]), size=size),
        }
    )
    try:
        result = certify(table, **options)
    except signoff.InputError:
        return
    assert ("NOT CERTIFIED" in str(result)) != result.certified
    assert "nan" not in result.to_html().replace("provenance", "").lower().split()
    assert result.gate.decide(table).height == size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": 10}, "--max-error is 10.*0.1 for 10%"),
        ({"max_error": float("nan")}, "--max-error"),
        ({"max_missed": 0}, "--max-missed"),
        ({"delta": 0.95}, "--delta"),
        ({"threshold": "best"}, "--threshold.*youden"),
        ({"method": "holm"}, "--method"),
        ({"answers": "maybe"}, "--answers"),
        ({"seed": -1}, "--seed"),
        ({"outcome": "dead"}, "no column 'dead'"),
        ({"probability": "riks"}, "Did you mean 'risk'"),
        ({"confidence": "lerned"}, "--confidence.*'learned'"),
        ({"confidence": "ward"}, "does not hold numbers"),
        ({"confidence": "age", "method": "bonferroni"}, "outside 0 to 1"),
        ({"probability": "age"}, "outside 0 to 1"),
        ({"probability": "ward"}, "not probabilities"),
        ({"probability": "died"}, "both --outcome and --probability"),
        ({"features": ["age", "died"]}, "'died' is given as --outcome"),
        ({"features": "age", "ignore": "age"}, "--ignore"),
        ({"outcome": "source"}, "one class"),
    ],
)
def test_bad_options_name_the_cause(certify, cohort, options, message):
    with pytest.raises(signoff.InputError, match=message):
        certify(cohort, **options)


def test_learned_says_how_many_patients_it_needs(certify, cohort):
    with pytest.raises(signoff.InputError, match="at least 400 patients"):
        certify(cohort.head(399), confidence="learned")


def test_an_earlier_gate_is_replaced_only_on_request(certify, cohort, learned, tmp_path):
    learned.save(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    other = certify(cohort, max_error=0.2)
    with pytest.raises(signoff.InputError, match="already exists"):
        other.save(tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    other.save(tmp_path, overwrite=True)
    assert signoff.load_gate(tmp_path) == other.gate
