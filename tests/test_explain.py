"""Explanations: every kind of model, the three methods, and the texts."""

import itertools
import sys

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import shap
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import signoff
from signoff.explanations import attributions
from signoff.explanations.dictionary import Entry
from signoff.explanations.features import Feature
from signoff.explanations.local import Neighbourhood
from signoff.explanations.models import Model
from signoff.stats.recalibration import expit
from signoff.studies.demo import simulated_cohort

TABLE = simulated_cohort(1500)
NUMBERS = ["age", "heart_rate", "systolic_bp"]
MIXED = [*NUMBERS, "lactate", "ward", "immunosuppressed"]
FRAME = TABLE.to_pandas().astype({"ward": "category", "immunosuppressed": "category"})
DICTIONARY = {
    "heart_rate": {"label": "heart rate", "unit": "/min", "low": 60, "high": 100},
    "immunosuppressed": {"sensitive": True},
}
QUICK = {"rows": "1-25", "samples": 300}


def fitted(model, names, outcome=FRAME["died"]):
    return model.fit(FRAME[names], outcome), names


def pipeline():
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((OneHotEncoder(), MIXED[4:]), remainder=numbers)
    return make_pipeline(columns, LogisticRegression())


MODELS = {
    "lightgbm": lambda: fitted(
        lightgbm.LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1), MIXED
    ),
    "xgboost": lambda: fitted(
        xgboost.XGBClassifier(n_estimators=20, enable_categorical=True, n_jobs=1), MIXED
    ),
    "forest": lambda: fitted(RandomForestClassifier(20, random_state=0), NUMBERS),
    "boosting": lambda: fitted(GradientBoostingClassifier(n_estimators=20), NUMBERS),
    "categories": lambda: fitted(HistGradientBoostingClassifier(max_iter=20), MIXED),
    "linear": lambda: fitted(LogisticRegression(), NUMBERS),
    "pipeline": lambda: fitted(pipeline(), MIXED),
}
METHODS = {"lightgbm": "tree", "xgboost": "tree", "linear": "linear"}
METHODS |= {"forest": "tree, by shap", "boosting": "tree, by shap"}


def risk(rows):
    """Immunosuppression and a fast heart raise it, and nothing else counts."""
    return expit(
        0.08 * (np.asarray(rows["heart_rate"]) - 100)
        + 2.0 * np.asarray(rows["immunosuppressed"] == "yes")
    )


@pytest.fixture(scope="module")
def explained():
    return signoff.explain(
        TABLE, model=risk, ignore=["died", "risk"], dictionary=DICTIONARY, **QUICK
    )


@pytest.mark.parametrize("name", MODELS)
def test_attributions_add_up_and_counterfactuals_flip_every_kind_of_model(name):
    model, names = MODELS[name]()
    result = signoff.explain(FRAME, model=model, **QUICK)
    assert result.results.method == METHODS.get(name, "sampled")
    chance = model.predict_proba(FRAME[names].head(25))[:, 1]
    total = result.attributions.drop(columns="(row)").sum(axis=1)
    total = expit(total) if result.results.scale == "log-odds" else total
    assert total.tolist() == pytest.approx(chance, abs=2e-5)

    moved = FRAME[names].head(25).copy()
    for row, column, _, after in result.counterfactuals.itertuples(index=False):
        number = column not in MIXED[4:]
        moved.loc[row - 1, column] = float(after) if number else after
        assert column != "age"
        assert not number or FRAME[column].min() <= float(after) <= FRAME[column].max()
    flipped = (model.predict_proba(moved)[:, 1] >= 0.5) != (chance >= 0.5)
    assert set(np.flatnonzero(flipped) + 1) == set(result.counterfactuals["row"])
    assert flipped.sum() >= 10


def test_attributions_are_those_of_shap():
    model, names = MODELS["lightgbm"]()
    ours = signoff.explain(FRAME, model=model, **QUICK).attributions[names]
    assert ours.to_numpy() == pytest.approx(
        shap.TreeExplainer(model).shap_values(FRAME[names].head(25))
    )


def test_sampled_attributions_are_the_shapley_values_where_features_interact_in_pairs():
    reference = np.random.default_rng(0).normal(size=(100, 4))

    def log_odds(x):
        return x[:, 0] * x[:, 1] + x[:, 2] ** 2 / 3 - x[:, 0]

    model = Model(None, np.asarray, lambda x: expit(log_odds(x)))
    rows = reference[:20]
    ours = attributions.attribute(model, rows, model(rows), reference, 0).values
    exact = np.zeros(rows.shape)
    for order in itertools.permutations(range(4)):
        mixed = np.tile(reference, (20, 1, 1))
        for at in order:
            before = log_odds(mixed.reshape(-1, 4))
            mixed[..., at] = rows[:, at, None]
            exact[:, at] += (log_odds(mixed.reshape(-1, 4)) - before).reshape(20, -1).mean(1) / 24
    assert ours == pytest.approx(exact, abs=1e-6)
    assert not ours[:, 3].any()


def test_attributions_that_do_not_add_up_are_not_used(monkeypatch):
    honest = attributions._linear
    monkeypatch.setattr(attributions, "_linear", lambda *given: honest(*given) * 1.01)
    assert signoff.explain(FRAME, model=MODELS["linear"]()[0], **QUICK).results.method == "sampled"


def test_attributions_are_centred():
    """Uncentred, a large value such as sodium's would raise everyone's risk."""
    found = signoff.explain(FRAME, model=MODELS["linear"]()[0], samples=100).attributions
    assert found[NUMBERS].mean().tolist() == pytest.approx([0, 0, 0], abs=1e-9)


def test_a_surrogate_is_the_weighted_ridge_regression_of_lime():
    reference = np.random.default_rng(0).normal(size=(500, 3))
    model = Model(None, np.asarray, lambda x: expit(x[:, 0] - x[:, 1] * x[:, 2]))
    features = [Feature(Entry(column=c, label=c), None, None, False, False) for c in "abc"]
    near, row = Neighbourhood(model, features, reference, 400, 0), reference[:1]
    same = np.vstack([near._bins == near.bins(row), np.ones(3, bool)])
    weight = np.sqrt(np.exp(-(~same).sum(axis=1) / (0.75**2 * 3)))
    given = same, np.append(near._chance, model(row))
    theirs, ours = Ridge(1).fit(*given, weight), near.fit(row, model(row))
    assert ours.weights[0] == pytest.approx(theirs.coef_, abs=1e-5)
    assert ours.r_squared[0] == pytest.approx(theirs.score(*given, weight), abs=1e-4)


def test_the_text_gives_values_units_levels_and_directions(explained):
    for text, row in zip(explained.table["explanation"], TABLE.to_dicts(), strict=False):
        rate = row["heart_rate"]
        level = "high" if rate > 100 else "low" if rate < 60 else "normal"
        if abs(rate - 86) > 6:
            way = "raised" if rate > 86 else "lowered"
            assert f"{way} by heart rate of {rate} /min ({level})" in text
        assert ("Not recorded: lactate." in text) == (row["lactate"] is None)
        assert ("withheld" in text) >= (row["immunosuppressed"] == "yes")
        assert "systolic" not in text


def test_with_no_range_nothing_is_high_or_low():
    texts = signoff.explain(FRAME, model=MODELS["linear"]()[0], **QUICK).table["explanation"]
    assert not texts.str.contains("high|low[^e]|normal").any()


def test_identifiers_and_sensitive_columns_never_appear(explained):
    def leaning_on_the_identifier(rows):
        return 0.2 + 0.6 * (rows["patient_id"].str.slice(-1) == "1").to_numpy()

    other = signoff.explain(
        TABLE, model=leaning_on_the_identifier, features=["patient_id", "age"], **QUICK
    )
    for result in (explained, other):
        for name, text in zip(result.FILES, result.texts(), strict=True):
            assert "SIM0" not in text
            assert name == "settings.toml" or not {"immunosuppressed", "patient_id"} & {
                *text.replace(",", " ").replace('"', " ").split()
            }


def test_faithful_rankings_beat_a_random_one(explained):
    shap_, lime, _, random = explained.results.faithfulness
    assert (
        min(shap_.comprehensiveness.value, lime.comprehensiveness.value)
        > random.comprehensiveness.high
    )
    assert shap_.sufficiency.value < random.sufficiency.low
    assert shap_.deletion[0] == pytest.approx(random.insertion[-1])
    assert shap_.stability.value > 0.9 > 0.5 > random.stability.value


def test_a_patients_text_depends_on_the_reference_and_on_no_other_row(explained, tmp_path):
    TABLE.slice(3, 2).write_csv(tmp_path / "new.csv", separator=";")
    options = {"model": risk, "ignore": ["died", "risk"], "dictionary": DICTIONARY, "samples": 300}
    alone = signoff.explain(tmp_path / "new.csv", reference=TABLE.reverse(), **options)
    assert alone.table.drop("row").equals(explained.table.drop("row").slice(3, 2))


def test_labels_as_classes_are_never_guessed():
    labels = FRAME["died"].map({1: "died", 0: "survived"})
    model, names = fitted(LogisticRegression(), NUMBERS, labels)
    with pytest.raises(signoff.InputError, match="--positive"):
        signoff.explain(FRAME, model=model, **QUICK)
    result = signoff.explain(FRAME, model=model, positive="died", **QUICK)
    assert result.table["probability"].tolist() == pytest.approx(
        model.predict_proba(FRAME[names])[:25, 0]
    )
    assert result.results.method == "linear"


def test_a_stand_in_is_judged_on_held_out_rows_and_refused_when_poor():
    result = signoff.explain(TABLE, probability="risk", ignore="died", **QUICK)
    assert result.results.stand_in.rows == 300
    assert result.results.stand_in.r_squared > 0.9
    assert result.table["probability"].equals(TABLE["risk"].head(25), check_names=False)
    assert result.table["explanation"].str.contains("stand-in").all()
    with pytest.raises(signoff.InputError, match="do not reproduce the model"):
        signoff.explain(TABLE, probability="risk", features=["age", "sex"], **QUICK)


def test_a_stand_in_is_not_given_what_was_worked_out_from_the_probability():
    table = TABLE.with_columns(alert=pl.col("risk") > 0.3, percent=(100 * pl.col("risk")).round())
    with pytest.raises(signoff.InputError, match="it seems: 'alert' and 'percent'\\."):
        signoff.explain(table, probability="risk", outcome="died", **QUICK)


def test_a_csv_keeps_stages_codes_and_none_as_they_are(tmp_path):
    values = {"stage": ["1", "2", "3", "4", "4a"], "code": ["010", "020"], "drug": ["None", "A"]}
    table = pl.DataFrame({name: (each * 50)[:50] for name, each in values.items()})
    table.write_csv(tmp_path / "table.csv")

    def model(rows):
        return np.sum(
            [0.3 * np.asarray(rows[k] == v[-1 if k == "stage" else 0]) for k, v in values.items()],
            0,
        )

    found = signoff.explain(tmp_path / "table.csv", model=model, **QUICK).table["probability"]
    assert found.to_list() == pytest.approx(model(table)[:25])


def test_the_patients_identifier_is_hidden_and_age_stays_fixed():
    table = TABLE.with_columns(fin=5550100 + pl.int_range(1500) % 20)
    options = {"features": ["fin", "age", "lactate"], "patient": "fin", "fixed": "lactate"}
    result = signoff.explain(
        table, model=lambda x: x["fin"] % 2 / 3 + x["age"] / 200, **options, **QUICK
    )
    assert "555" not in "".join(result.table["explanation"])
    assert result.counterfactuals.is_empty()


def test_the_order_of_unnamed_columns_is_never_guessed():
    model = LogisticRegression().fit(FRAME[NUMBERS].to_numpy(), FRAME["died"])
    with pytest.raises(signoff.InputError, match="in its order"):
        signoff.explain(FRAME[NUMBERS[::-1]], model=model, **QUICK)


def test_a_classifier_that_stopped_early_keeps_its_best_trees_in_a_file(tmp_path):
    model = xgboost.XGBClassifier(n_estimators=50, early_stopping_rounds=9, n_jobs=1)
    rows, died = FRAME[NUMBERS], FRAME["died"]
    model.fit(rows[:700], died[:700], eval_set=[(rows[700:], died[700:])], verbose=False)
    model.save_model(tmp_path / "model.json")
    found = signoff.explain(FRAME, model=tmp_path / "model.json", **QUICK).table["probability"]
    assert found.tolist() == pytest.approx(model.predict_proba(rows)[:25, 1])


def test_a_stand_in_gives_no_reasons_where_it_is_wrong():
    table = TABLE.with_columns(TABLE["risk"].scatter(0, 0.99))
    result = signoff.explain(table, probability="risk", ignore="died", **QUICK)
    assert result.table["explanation"][0].endswith("no reason can be given.")
    assert 1 not in result.attributions["(row)"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": None}, "Give the --model"),
        ({"model": 3}, "predict_proba"),
        ({"model": "no_such_module:model"}, "Cannot import"),
        ({"model": lambda rows: rows["age"]}, "not probabilities"),
        ({"model": lambda rows: rows["weight"]}, "failed on the table's rows"),
        ({"model": lambda rows: np.full((len(rows), 3), 0.3)}, "two classes"),
        ({"model": lambda rows: np.random.default_rng().random(len(rows))}, "randomness"),
        ({"probability": "risk"}, "does not give the table's probabilities"),
        ({"rows": "0-3"}, "from 1 to 1,500"),
        ({"fixed": "agee"}, "Did you mean 'age'"),
        ({"reference": TABLE.head(5)}, "at least 30"),
        ({"dictionary": {"imunosuppressed": {"sensitive": True}}}, "Did you mean"),
        ({"dictionary": {"age": {"sensitiv": True}}}, "Call it 'sensitive'"),
        ({"dictionary": {"age": {"low": 9, "high": 1}}}, "rising"),
        ({"dictionary": {"heart_rate": {"unit": "°C"}}}, "its median is"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(signoff.InputError, match=message):
        signoff.explain(TABLE, **{"model": risk, **QUICK} | options)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    MODELS["lightgbm"]()[0].booster_.save_model(folder / "model.txt")
    MODELS["xgboost"]()[0].save_model(folder / "model.json")
    MODELS["xgboost"]()[0].save_model(folder / "model.ubj")
    (folder / "windows.txt").write_text((folder / "model.txt").read_text(), newline="\r\n")
    TABLE.write_csv(folder / "table.csv")
    return folder


@pytest.mark.parametrize("name", ["model.txt", "windows.txt", "model.json", "model.ubj"])
def test_a_model_file_and_a_csv_give_what_the_object_and_its_frame_give(files, name):
    model, _ = MODELS["lightgbm" if name.endswith("txt") else "xgboost"]()
    ours = signoff.explain(files / "table.csv", model=files / name, **QUICK).table
    theirs = signoff.explain(FRAME, model=model, **QUICK).table
    pd.testing.assert_series_equal(ours.to_pandas()["explanation"], theirs["explanation"])


@pytest.mark.parametrize("name", ["model.txt", "model.json", "model.ubj"])
@pytest.mark.parametrize("damage", ["cut", "hole", "child"])
def test_a_damaged_model_file_gives_a_message(files, tmp_path, name, damage):
    raw = (files / name).read_bytes()
    if damage == "child":
        raw = raw.replace(b"left_child=", b"left_child=9", 1).replace(
            b"left_children", b"left_childen", 1
        )
    else:
        raw = raw[: len(raw) // 2] + (raw[len(raw) // 2 + 400 :] if damage == "hole" else b"")
    (tmp_path / name).write_bytes(raw)
    with pytest.raises(signoff.InputError, match="damaged"):
        signoff.explain(TABLE, model=tmp_path / name, **QUICK)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_numbers_that_were_categories_in_training_are_read_as_those(name, tmp_path):
    frame = FRAME[NUMBERS].assign(
        unit=(10 + FRAME["age"] % 3 + 3 * FRAME["died"]).astype("category")
    )
    model = MODELS[name]()[0].fit(frame, FRAME["died"])
    getattr(model, "booster_", model).save_model(tmp_path / "model.json")
    frame.to_csv(tmp_path / "table.csv", index=False)
    ours = signoff.explain(tmp_path / "table.csv", model=tmp_path / "model.json", **QUICK).table
    assert ours["probability"].to_list() == pytest.approx(model.predict_proba(frame)[:25, 1])


def test_from_a_module_to_a_certified_trust_score(command, tmp_path):
    simulated_cohort(700).write_csv(tmp_path / "table.csv")
    (tmp_path / "ours.py").write_text("def model(rows):\n    return (rows.age / 200) ** 2\n")
    (tmp_path / "words.csv").write_text("Column;Label;Unit\nage;âge;years\n", "cp1252")
    words = ("--model", "ours:model", "--features", "age,sex", "--dictionary", "words.csv")
    assert (
        "âge of" in command("explain", "table.csv", *words, "--samples", 100, "--out", "e").stdout
    )
    scored = command("trust", "table.csv", "--explanations", "e", "--outcome", "died", "--out", "t")
    assert "No fault was found in 700 texts" in scored.stdout
    roles = ("--outcome", "died", "--probability", "probability", "--confidence", "T")
    budgets = ("--max-error", 0.3, "--max-missed", 1)
    assert command("certify", "t/scores.csv", *roles, *budgets).returncode == 0


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(signoff.InputError, match=r'pip install ".\[explain\]"'):
        signoff.explain(TABLE, model=risk)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([0.0, 1e-3, 1.0, 50.0]), st.integers(1, 40))
def test_any_model_gives_texts_that_pass_the_grounding_check(seed, steepness, count):
    rng = np.random.default_rng(seed)
    scales = {"tiny": 1e-5, "k": 1, "high flow": 100, "lab_1": 1e7, "risk score": -3}
    table = pl.DataFrame({name: rng.normal(size=40) * scale for name, scale in scales.items()})
    table = table.with_columns(
        pl.when(pl.Series(rng.random(40) < 0.8)).then("k"),
        unit=rng.choice(["high dependency", "St. Mary's; east", "7", "not high"], 40),
        flag=rng.random(40) < 0.5,
    )
    slopes = rng.normal(size=7) * steepness

    def model(rows):
        terms = [rows[name].fill_null(0) / scale for name, scale in scales.items()]
        return expit(
            np.column_stack([*terms, rows["unit"].str.len_chars() / 9, rows["flag"]]) @ slopes
        )

    entries = {"k": {"unit": "10^9/L", "low": -1, "high": 0.5}}
    result = signoff.explain(table, model=model, rows=f"1-{count}", samples=100, dictionary=entries)
    assert signoff.trust(table, explanations=result).results.examples == ()
    assert " nan" not in result.to_html()
