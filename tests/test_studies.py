import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import signoff
from signoff.stats.counts import Scored
from signoff.stats.planning import forecast
from signoff.stats.procedures import YU_CUTOFFS, Budgets
from signoff.stats.recalibration import recalibrate
from signoff.studies.med3pa_sets import Plan, sets_of
from signoff.studies.models import KINDS, fit_model
from signoff.studies.sites import Named, read_sites
from signoff.studies.splits import Halves


def patients(rows, seed, first=0):
    """Simulated. One patient in five has a second row, in the other year."""
    rng = np.random.default_rng(seed)
    age, lactate = rng.integers(20, 90, rows), rng.lognormal(0.5, 0.6, rows).round(1)
    chance = 1 / (1 + np.exp(6.5 - 0.04 * age - 1.2 * lactate))
    return pl.DataFrame(
        {
            "patient_id": [f"MRN{first + at % (rows * 5 // 6):06}" for at in range(rows)],
            "period": np.where(np.arange(rows) < rows * 0.6, 2020, 2021),
            "age": age,
            "lactate": pl.Series(
                np.where(rng.random(rows) < 0.1, np.nan, lactate), nan_to_null=True
            ),
            "ward": rng.choice(["<b>east</b>", "west"], rows),
            "died": (rng.random(rows) < chance).astype(int),
        }
    )


HOME = patients(900, 0)
AWAY = patients(720, 1, first=700).with_columns(hospital=pl.int_range(720) % 2)  # 50 are at both


@pytest.fixture(scope="module")
def yu():
    options = {"ignore": "period", "labs": "lactate", "explained": 3, "splits": 50}
    return signoff.study_trust_gate([HOME[:500], AWAY[:90]], **options)


@pytest.fixture(scope="module")
def lefebvre():
    return signoff.study_med3pa([HOME, AWAY], splits=2)


def test_table_2_follows_from_the_prediction_tables(yu):
    table = yu.tables["table2"]
    assert table["Model"].to_list() == ["LR", "LR", "GB", "GB", "MLP", "MLP"]
    assert any("No model of died was trained at table 2" in note for note in yu.results.notes)
    for row, rows in zip(table.to_dicts(), yu.predictions.values(), strict=True):
        risk, died = rows["risk"].to_numpy(), rows["died"].to_numpy()
        passed = np.maximum(risk, 1 - risk) >= row["c_min"]
        assert row["AUC"] == pytest.approx(roc_auc_score(died, risk), abs=1e-6)
        assert row["AUC"] > 0.7
        assert 50 < row["Pass %"] < 100
        assert row["Pass %"] == pytest.approx(100 * passed.mean(), abs=1e-4)
        assert row["Error, deployed %"] == pytest.approx(
            100 * ((risk >= 0.5) != died)[passed].mean()
        )


def test_no_patient_of_the_training_rows_is_judged(lefebvre):
    sets = {name: set(rows["patient_id"]) for name, rows in lefebvre.predictions.items()}
    assert [*sets] == [
        "Simulated",
        "Internal",
        "Temporal",
        "table 2, hospital 0",
        "table 2, hospital 1",
    ]
    early = set(HOME.filter(period=2020)["patient_id"])
    trained = early - sets["Internal"]
    assert f"trained on {len(trained)} patients" in lefebvre.results.notes[0]
    assert sets["Internal"] < early
    assert not sets["Temporal"] & early
    also = HOME[:600].with_columns(hospital=0)
    for name, rows in signoff.study_med3pa([HOME, also], splits=1).predictions.items():
        assert name == "Simulated" or not set(rows["patient_id"]) & trained


@pytest.mark.parametrize("kind", KINDS)
def test_a_prediction_depends_on_no_other_judged_row_and_none_on_its_own_outcome(kind):
    named = Named(["died"], None, None, None, None, None, ["period"])
    [site] = read_sites([HOME], None, named, (), None, 0)
    train, test = site.split(0.7)
    noise = replace(
        train, events={"died": np.random.default_rng(0).permutation(train.events["died"])}
    )
    fitted = fit_model(kind, noise, "died", 0, neighbours=kind == "boosting")
    assert fitted.predict(test.matrix)[:9] == pytest.approx(
        fitted.predict(test.matrix[:9]), abs=1e-5
    )
    assert roc_auc_score(noise.events["died"], fitted.held_out) < 0.6


@pytest.mark.parametrize("which", ["yu", "lefebvre"])
def test_what_is_saved(which, request, show, tmp_path):
    study = request.getfixturevalue(which)
    page = show(study)
    assert page.locator("svg").count() >= 3
    assert page.locator("b", has_text="east").count() == 0
    for name, table in study.tables.items():
        assert pl.read_csv(tmp_path / f"{name}.csv").shape == table.shape
    assert not any("MRN" in path.read_text() for path in tmp_path.glob("*.*"))
    assert len(json.loads((tmp_path / "results.json").read_text())["findings"]) >= 10
    saved = sorted((tmp_path / "predictions").iterdir())[-1]
    roles = {"outcome": "died", "probability": "risk", "patient": "patient_id"}
    if which == "yu":
        assert signoff.certify(saved, max_error=0.45, max_missed=1, **roles).certified
    else:
        assert "lactate" in signoff.audit(saved, **roles).to_html()


def test_the_simulated_outliers_are_found(lefebvre):
    assert lefebvre.results.findings[0].reproduced


def test_row_order_changes_nothing(lefebvre):
    again = signoff.study_med3pa([HOME.reverse(), AWAY.reverse()], splits=2)
    assert again.results.tables == lefebvre.results.tables


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (HOME[:60], "Put a larger one first"),
        (HOME.drop("died"), "no column 'died'"),
        (HOME.with_columns(autopsy=pl.col("died")), "autopsy"),
    ],
)
def test_what_cannot_be_studied_is_refused(table, message):
    with pytest.raises(signoff.InputError, match=message):
        signoff.study_med3pa(table)


def scored(rows, rng, error):
    confidence = rng.uniform(0.5, 1, rows)
    prediction = rng.random(rows) < 0.5
    return Scored(confidence, prediction, prediction ^ (rng.random(rows) < error(confidence)))


def test_all_splits_at_once_are_a_loop_over_them():
    rng = np.random.default_rng(0)
    rows = scored(1001, rng, lambda confidence: 0.8 * (1 - confidence))
    halves, wrong = Halves(rows, 40, rng), rows.prediction != rows.event
    judged = halves.yu(0.15)
    for first, coverage, error in zip(halves.first, judged.coverage, judged.error, strict=True):
        cutoffs = [
            cutoff
            for cutoff in YU_CUTOFFS
            for own in [first & (rows.confidence >= cutoff)]
            if stats.binom.cdf(wrong[own].sum(), own.sum(), 0.15) <= 0.05 / len(YU_CUTOFFS)
        ]
        other = ~first & (rows.confidence >= min(cutoffs, default=2))
        assert coverage == other.sum() / 501
        assert np.isnan(error) if not cutoffs else error == wrong[other].mean()
    assert np.mean(judged.coverage > 0) > 0.5
    assert np.mean(judged.overall > 0.15) <= 0.05


def test_our_certificate_of_table_6_is_seldom_false_though_its_plan_is_hopeful():
    rng = np.random.default_rng(0)
    planning = scored(1000, rng, lambda confidence: 0.3 * (1 - confidence))
    chance = np.where(planning.prediction, planning.confidence, 1 - planning.confidence)
    ahead = forecast(
        planning.confidence, planning.prediction, recalibrate(chance, planning.event), rng
    )

    def certified(error, runs):
        tables = (scored(1000, rng, lambda _: error) for _ in range(runs))
        found = (Halves(each, 5, rng).planned(ahead, Budgets(0.1, 1), rng) for each in tables)
        return np.mean([each.coverage > 0 for each in found])

    assert certified(0.1001, 150) <= 0.065
    assert certified(0.04, 5) > 0.9


@pytest.mark.parametrize("spelling", ["{}", "2020-{:02}", "15/{}/2020", "15.{:02}.20"])
def test_periods_go_in_order_of_time_and_spellings_are_one_category(spelling):
    month = pl.int_range(900, eager=True) // 75 + 1
    table = HOME.with_columns(
        period=pl.Series([spelling.format(each) for each in month]),
        ward=pl.when(pl.col("age") > 50).then(pl.col("ward").str.to_uppercase()).otherwise("ward"),
    )
    named = Named(["died"], None, None, None, None, None, [], ["period"])
    sites = read_sites([table], None, named, (), None, 0)
    assert len(sites[0].features[-1].levels) == 2
    for later, first in ((None, 7), (spelling.format(8), 8)):
        _, [_, temporal] = sets_of(sites, "died", Plan("period", later, "", 1, 1, 0), [])
        assert set(temporal.texts["period"]) == {spelling.format(each) for each in range(first, 11)}


def test_one_patient_is_one_in_every_table_however_spelled():
    home = HOME[:700].rename({"patient_id": "mrn"})
    tables = [home, home.with_columns(pl.col("mrn").str.to_lowercase(), database=pl.lit("b"))]
    named = Named(["died"], None, None, "mrn", None, None, [])
    one, other = read_sites(tables, None, named, (), None, 0)
    assert len(other.without(one)) == 0
    with pytest.raises(signoff.InputError, match="share values of 'mrn'"):
        read_sites(tables, None, replace(named, patient=None), (), None, 0)


def test_a_patients_first_row_is_a_random_one():
    table = pl.DataFrame({"patient_id": np.arange(3000) // 3, "died": np.arange(3000) % 3 == 0})
    table = table.with_columns(age=pl.col("patient_id") % 50)
    [site] = read_sites([table], None, Named(None, None, None, None, None, None, []), (), None, 0)
    assert site.events["died"][site.firsts].mean() == pytest.approx(1 / 3, abs=0.05)
