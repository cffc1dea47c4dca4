"""Any ordered score, sentinels, the population, and the figures of an alert."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import signoff
from signoff.reliability.scale import fit_answering
from signoff.studies.demo import simulated_cohort
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles

POINTS = {"probability": None, "score": "points", "threshold": 25}


def with_points(table):
    return table.with_columns(points=(100 * pl.col("risk")).round().cast(int)).drop("risk")


@pytest.fixture(scope="module")
def points(cohort):
    return with_points(cohort)


@pytest.fixture(scope="module")
def gate(certify, points):
    return certify(points["points", "died"], **POINTS, missing=-1, max_error=0.15).gate


@pytest.mark.parametrize("confidence", ["auto", "calibrated", "distance", "mpc"])
def test_a_gate_on_points_answers_by_the_threshold_and_holds(certify, points, confidence, tmp_path):
    options = {"confidence": confidence, "max_missed": 0.3, "trees": 20}
    certify(points, **POINTS, **options).save(tmp_path)
    new = with_points(simulated_cohort(30_000, seed=1))
    decided = signoff.load_gate(tmp_path).decide(new)
    assert decided["prediction"].to_list() == (new["points"] >= 25).to_list()
    kept = decided.filter(pl.col("decision") != "review")
    assert kept.height > 5000
    assert (kept["prediction"] != kept["died"]).mean() < 0.1
    assert signoff.validate(tmp_path, new).verdict == "holds"


@pytest.mark.parametrize("threshold", [25, "youden"])
def test_lower_is_worse_mirrors_higher_is_worse(certify, points, threshold):
    table = points["points", "died"]
    mirrored = table.with_columns(-pl.col("points"))
    up = certify(table, **POINTS | {"threshold": threshold}, max_error=0.2)
    threshold = -25 if threshold == 25 else threshold
    down = certify(
        mirrored, **POINTS | {"threshold": threshold}, lower_is_worse=True, max_error=0.2
    )
    assert down.results.threshold == -up.results.threshold
    assert down.gate.decide(mirrored).drop("points").equals(up.gate.decide(table).drop("points"))


@given(st.integers(0, 10**6), st.sampled_from([1e-6, 1, 1e9]), st.sampled_from([1, 2, 5, 10**6]))
def test_the_probability_rises_with_any_score_and_keeps_its_answer(seed, unit, levels):
    rng = np.random.default_rng(seed)
    score = (rng.integers(levels, size=200) - levels // 3) * unit
    table = pl.DataFrame({"s": score * 1.0, "y": np.arange(200) < rng.integers(1, 199)})
    roles = Roles(outcome="y", score="s")
    rows = load_cohort(table, roles, seed=0).cohort
    answering = fit_answering(rows, roles, float(score[0]))
    raw, chance = rows.probability, answering.of(rows).probability
    assert ((chance >= answering.cut) == (raw >= score[0])).all()
    assert (
        np.sign(np.subtract.outer(raw, raw)) == np.sign(np.subtract.outer(chance, chance))
    ).all()


@pytest.mark.parametrize("shape", ["percent", "points", "hinge"])
def test_the_fitted_probability_is_near_the_true_one(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    truth = 1 / (1 + np.exp(3 - 2 * np.maximum(x, 0) if shape == "hinge" else 2 - 1.3 * x))
    table = pl.DataFrame({"s": 100 * truth if shape == "percent" else 50 + 10 * x})
    roles = Roles(outcome="y", score="s")
    table = table.with_columns(y=rng.random(6000) < truth, t=truth)
    rows = load_cohort(table, roles, seed=0).cohort
    gap = fit_answering(rows, roles, 50).of(rows).probability - rows.columns["t"].numbers
    assert np.abs(gap).mean() < 0.012


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probability": "points"}, "give the column as --score"),
        (POINTS | {"threshold": None}, "--score needs --threshold"),
        (POINTS | {"threshold": 250}, "runs from 0 to .*score's units"),
        (POINTS | {"threshold": 0.5}, "score's units"),
        (POINTS | {"lower_is_worse": True}, "leave out --lower-is-worse"),
        (POINTS | {"score": "systolic_bp", "threshold": 90}, "add --lower-is-worse"),
        (POINTS | {"score": "ward"}, "not numbers"),
        (POINTS | {"probability": "points"}, "either --probability or --score"),
        (POINTS | {"missing": "pionts=-1"}, "Did you mean 'points'"),
        (POINTS | {"exclude": "ward"}, "COLUMN=VALUE"),
        (POINTS | {"exclude": "ward=cardaic"}, "Did you mean 'cardiac'"),
        (POINTS | {"exclude": "died=1"}, "cannot be in --exclude"),
        (POINTS | {"exclude": "patient_id=SIM00001"}, "identifier"),
        (POINTS | {"exclude": "source=simulated"}, "none can be used"),
    ],
)
def test_mistakes_are_named(certify, points, options, message):
    with pytest.raises(signoff.InputError, match=message):
        certify(points, **options)


def test_an_unknown_keyword_is_a_type_error(certify, cohort):
    with pytest.raises(TypeError, match="max_eror"):
        certify(cohort, max_eror=0.1)


def test_sentinels_give_the_gate_that_blanks_give(certify, points):
    gone = pl.int_range(pl.len()) % 20 == 0
    blank = points.with_columns(
        pl.when(~gone.shift(at, fill_value=False)).then(name)
        for at, name in enumerate(["points", "died", "age", "ward"])
    )
    marked = blank.with_columns(
        pl.col("points", "died").fill_null(-1),
        pl.col("age").fill_null(999),
        pl.col("ward").fill_null("UNK"),
    )
    told = certify(marked, **POINTS, missing=["-1.0", "age=999", "unk"]).gate
    assert told.rule.score == certify(blank, **POINTS).gate.rule.score
    assert told.decide(marked)["decision"].equals(told.decide(blank)["decision"])
    assert "add --missing -1" in str(certify(marked, **POINTS, negative=0, positive=1))


def test_a_sentinel_that_is_also_the_label_for_no(certify, points):
    table = points.with_columns(died=2 * pl.col("died") - 1)
    with pytest.raises(signoff.InputError, match="--negative"):
        certify(table, **POINTS, missing=-1)
    assert not certify(table, **POINTS, missing=-1, negative=-1).results.table.rows_left_out


def test_no_score_or_a_strange_one_goes_to_review(gate):
    decided = gate.decide(pl.DataFrame({"points": [1, -1, None, -9, 999]}))
    strange = "'points' is far outside the range seen"
    assert decided["reason"].to_list() == [None, "no score", "no score", strange, strange]
    assert gate.decide(pl.DataFrame({"points": [2]}), missing=2)["reason"].item() == "no score"


def test_the_gate_is_stated_in_the_scores_own_units(certify, points):
    result = certify(points["points", "died"], **POINTS, max_error=0.15)
    no, _ = result.results.automatic_from
    decided = result.gate.decide(pl.DataFrame({"points": [no - 0.1, no + 0.1]}))
    assert decided["decision"].to_list() == ["accept", "review"]
    assert f'"no" at about {no:g} or less' in str(result)


def test_scores_on_another_scale_are_refused(gate, points):
    with pytest.raises(signoff.InputError, match="same units"):
        gate.decide(points.with_columns(pl.col("points") / 100))
    with pytest.raises(signoff.InputError, match="same units"):
        signoff.validate(gate, points.with_columns(pl.col("points") / 100))


def test_a_32_bit_number_at_the_threshold_is_a_yes(certify, cohort):
    gate = certify(cohort["risk", "died"], threshold=0.58).gate
    assert gate.decide(pl.DataFrame({"risk": [0.58]}, {"risk": pl.Float32}))["prediction"].item()


def test_an_exclusion_that_drops_events_is_refused(certify, cohort):
    table = cohort.with_columns(moved=(pl.col("died") == 1) & (pl.col("age") > 70))
    with pytest.raises(signoff.InputError, match="Nearly all rows"):
        certify(table, exclude="moved=true")


def test_excluded_patients_are_outside_the_certificate_and_go_to_review(certify, cohort):
    options = {"ignore": "ward", "confidence": "model", "caution": False, "max_missed": 1}
    result = certify(cohort, exclude={"Ward": ["CARDIAC", "neonatal"]}, **options)
    inside = cohort.filter(pl.col("ward") != "cardiac")
    assert result.results.patients == inside.height
    assert "0 rows (excluded: ward = neonatal)" in str(result)
    new = pl.DataFrame({"risk": 0.001, "ward": ["medical", "cardiac", "Neonatal", None]})
    assert result.gate.decide(new)["reason"].to_list() == [
        None,
        "excluded: ward = CARDIAC",
        "excluded: ward = neonatal",
        "'ward' is missing",
    ]
    assert signoff.validate(result.gate, cohort).results.parts[0].automatic.total == inside.height


def test_a_large_category_with_no_event_is_pointed_out(certify, audit, cohort):
    table = cohort.with_columns(died=pl.when(ward="cardiac", sex="F").then(0).otherwise("died"))
    table = table.with_columns(
        ward=pl.when(ward="cardiac", sex="F").then(pl.lit("day case")).otherwise("ward")
    )
    for result in (certify(table), audit(table, trees=5)):
        assert "--exclude 'ward=day case'" in str(result)
        assert "ward=day case" in result.to_html()
    assert not certify(cohort).results.table.eventless


def test_the_alert_table_is_that_of_scikit_learn_on_every_row(audit, points):
    found = audit(points, **POINTS, trees=5).results.alerting
    assert [each.threshold for each in found.table if each.own] == [25]
    assert len(found.table) > 5
    assert found.auc == pytest.approx(metrics.roc_auc_score(points["died"], points["points"]))
    for each in found.table:
        alert = (points["points"] >= each.threshold).cast(int)
        assert each.alerts.share == pytest.approx(alert.mean())
        assert each.sensitivity.share == pytest.approx(metrics.recall_score(points["died"], alert))
        ppv = metrics.precision_score(points["died"], alert)
        assert (each.ppv.share, each.needed_to_evaluate.value) == pytest.approx((ppv, 1 / ppv))
    assert found.curve.rows == 2000  # its probability was fitted on the others


def test_net_benefit_from_sensitivity_specificity_and_prevalence(audited, cohort):
    curve, died = audited.results.alerting.curve, cohort["died"]
    for at in (0, 9, 49, 79):
        threshold = curve.thresholds[at]
        for ours, lowest in ((curve.model, threshold), (curve.alert, 0.5), (curve.everyone, 0)):
            alert = (cohort["risk"] >= lowest).cast(int)
            specificity, sensitivity = metrics.recall_score(died, alert, average=None)
            harm = (1 - specificity) * (1 - died.mean()) * threshold / (1 - threshold)
            assert ours[at] == pytest.approx(sensitivity * died.mean() - harm)
