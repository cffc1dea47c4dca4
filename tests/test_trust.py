"""Grounding, E and S with real embeddings, the trust rule and its analyses."""

import shutil

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score

import signoff
from benchmarks import explanations as physionet
from signoff.explanations import lexicon
from signoff.explanations.analyses import Trusted, behaviour
from signoff.explanations.comparisons import beyond_confidence, compare
from signoff.explanations.semantic import MINILM, embed, load_embedder

PATIENT = {"age": 71, "temp": 36.8, "lactate": 4.21, "hr_min": 70, "hr_max": 120, "sodium": None}
PATIENT |= {"ward": "cardiac", "fio2": 0.4}
SHARES = {"age": 0.3, "temp": -0.1, "lactate": 0.9, "hr_max": 0.2, "ward": -0.2}
DICTIONARY = {"lactate": {"unit": "mmol/L", "high": 2}, "temp": {"label": "temperature"}}
TRUE = [
    "Lactate 4.2 mmol/L and age 71 raise the risk.",
    "Elevated lactate (4.21) is a risk factor, while temperature is protective.",
    "A 71-year-old with tachycardia and no fever.",
    "Temperature 98.2 °F, lactate > 4, FiO2 40%.",
    "Lactate was high at 4.2 (normal 0.5-2).",
    "Risk factors: lactate, age. Protective factors include temperature.",
    "The risk is 62%. Sodium was not recorded; ward: cardiac.",
    "If lactate were 1.5 mmol/L, the risk would be lower. Heart rate reached 120 bpm.",
    "Temperature does not raise the risk, and lactate is not normal.",
    "Lactate (increases risk), temperature (decreases risk).",
    "No fever or hypothermia, and no evidence of bradycardia. Fever is absent.",
    "Age 65-74, with lactate at 2 times the limit. Monitor for fever. Temp (-0.10), age 71.",
    "Age 71, with a 62% mortality risk.",
    "Negative for fever. Fever: no. Age 65+. Risk 62% (baseline risk 12%).",
    "Lactate is 37.9 mg/dL, and age is 71.",
]
FALSE = {
    "Temperature 98.2 °C.": "unit",
    "It reached 98.2°C overnight.": "unit",
    "Temperature of 36.8 °F.": "unit",
    "Lactate 4.2 mg/dL.": "unit",
    "Fever (36.8 °C) raises concern.": "level",
    "The patient is febrile.": "level",
    "Normal lactate.": "level",
    "No tachycardia; lactate is low.": "level",
    "Lactate is within normal limits.": "level",
    "Age raises the risk, and lactate decreases it.": "direction",
    "**Lactate** levels of about 9.9": "number",
    "Predicted risk = 91%.": "number",
    "Protective factors:\n- temperature\n- lactate": "direction",
    "High sodium.": "level",
    "Lactate is protective.": "direction",
    "Age and temperature increase the risk.": "direction",
    "Lower risk due to lactate.": "direction",
    "Lactate of 4.3.": "number",
    "Lactate below 2.": "number",
    "Sodium 140.": "number",
    "A 17-year-old.": "number",
    "Ward is surgical.": "number",
    "There is a 26% risk.": "number",
    "Missing: lactate and sodium.": "missing",
}


def scored(texts, **options):
    other = PATIENT | {"ward": "surgical", "sodium": 140}
    table = pl.DataFrame([*[PATIENT] * len(texts), other]).with_columns(
        why=pl.Series([*texts, None]), p=0.62
    )
    usual = {"attributions": pl.DataFrame([SHARES] * len(table)), "dictionary": DICTIONARY}
    return signoff.trust(table, text="why", probability="p", **usual | options)


@pytest.mark.parametrize("text", TRUE)
def test_a_true_text_is_checked_and_not_flagged(text):
    row = scored([text]).table.row(0, named=True)
    assert row["faults"] is None
    assert row["claims"] >= (not text.startswith("If"))


@pytest.mark.parametrize(("text", "kind"), FALSE.items())
def test_a_false_text_is_flagged_for_the_right_reason(text, kind):
    assert list(scored([text]).results.faults) == [kind]


@given(
    st.lists(st.sampled_from([*" ".join([*TRUE, *FALSE]).split(), "1e999", "-", "\n", "İ", "٣"]))
)
def test_any_words_give_scores_from_0_to_1(words):
    row = scored([" ".join(["So", *words])]).table.row(0, named=True)
    assert all(0 <= row[name] <= 1 for name in row if name[0] in "ES")


def test_a_texts_scores_are_its_own_and_the_weighted_sum_of_their_parts():
    together, alone = scored(TRUE).table, scored(TRUE[2:3]).table
    assert together["E"][2] == alone["E"][0]
    assert together["S"][2] == pytest.approx(alone["S"][0], abs=1e-4)
    parts = together.head(-1).select("^E_.*$").to_numpy() @ [0.25, 0.2, 0.2, 0.15, 0.1, 0.1]
    assert together["E"].head(-1).to_list() == pytest.approx(parts)
    parts = together.head(-1).select("^S_.*$").to_numpy() @ [0.3, 0.25, 0.2, 0.15, 0.1]
    assert together["S"].head(-1).to_list() == pytest.approx(parts)
    assert together["T"][-1] is None


def test_a_specific_true_text_beats_a_false_one_and_chatter():
    good = "Risk is up because lactate is 4.2 mmol/L (high), and it would fall if that did."
    false = good.replace("4.2", "9.9")
    found = scored([good, false, "The weather was lovely, and we all went for a long walk."]).table
    assert found["E"][0] > found["E"][1:].max() + 0.3
    assert found["S"][0] > 3 * found["S"][2]


def test_a_table_of_texts_alone_is_scored():
    result = signoff.trust(pl.DataFrame({"why": ["Lactate is high because of shock."]}), text="why")
    assert result.table["S"].item() > 0.3
    assert "Nothing in 1 text could be checked" in result.to_html()


def test_boilerplate_in_the_same_sentence_and_repeats_in_a_short_text_gain_nothing():
    text = "The main findings here today are a lactate of 4.2 mmol/L and an age of 71"
    padded = f"{text}, which may therefore be wrong because models can err"
    E = scored([text, padded, "Lactate 4.2.", "Lactate 4.2" + " lactate" * 12]).table["E"]
    assert max(E[1] - E[0], E[3] - E[2]) <= 0.02


def test_the_embeddings_are_those_published_for_the_model():
    texts = ["That is a happy person", "That is a happy dog", "Today is a sunny day"]
    vectors = embed(load_embedder(MINILM), texts)
    assert vectors[1:] @ vectors[0] == pytest.approx([0.695, 0.257], abs=1e-3)


def test_the_embedder_and_the_word_lists_can_come_from_files(tmp_path):
    shutil.copytree(load_embedder(MINILM).model._model_dir, tmp_path / "model")
    usual = scored(TRUE[:1]).table
    assert scored(TRUE[:1], embedder=tmp_path / "model").table.equals(usual)
    shutil.copytree(lexicon.Path(lexicon.__file__).with_name("data"), tmp_path / "data")
    words, statements = tmp_path / "data/lexicon.toml", tmp_path / "data/guidelines.toml"
    words.write_text(words.read_text().replace('"fever"', '"Fieber"'))
    statements.write_text(
        f'{statements.read_text()}\n[[guidelines]]\nsource = "Ours"\ntext = "Fieber."'
    )
    result = scored(["Fieber."], lexicon=words, guidelines=statements)
    assert (result.results.faults, result.table["S_guidelines"][0]) == ({"level": 1}, 1)
    for options, message in (({"lexicon": statements}, "words"), ({"embedder": tmp_path}, "onnx")):
        with pytest.raises(signoff.InputError, match=message):
            scored(TRUE[:1], **options)


def test_a_model_gives_directions_and_fidelity_for_a_vendors_texts(cohort):
    table = cohort.head(60).with_columns(why=pl.lit("Age raises the risk."))
    found = signoff.trust(
        table, text="why", model=lambda rows: rows["age"] / 120, features=["age", "sex"]
    ).table
    assert found.filter(pl.col("age") < 55)["faults"].unique().to_list() == ["age lowers the risk"]
    old = found.filter(pl.col("age") > 75)
    assert old["faults"].is_null().all()
    assert old["E_fidelity"].min() > 0.6


def test_the_rule_gives_the_papers_figures():
    rule = signoff.TrustRule()
    cutoffs = rule.min_confidence([0.252, 0.350, 0.400], [0.657, 0.649, 0.649])
    assert cutoffs.round(3).tolist() == [0.807, 0.737, 0.700]
    assert (rule.score(0.85, 0.4, 0.665), rule.threshold(0.4)) == pytest.approx(
        (0.712, 0.62), abs=5e-4
    )
    assert rule.max_kappa(0.25, 0.65) == pytest.approx(0.35, abs=0.005)
    assert rule.accepts(0.75, 0.9, 0.66) is True
    with pytest.raises(signoff.InputError, match=r"add up to 1\.3"):
        signoff.TrustRule(alpha=0.9)


@given(st.integers(1, 20), st.floats(0, 1), st.floats(0, 0.999), st.floats(0, 1))
def test_the_rule_is_a_cutoff_on_confidence(weight, kappa, E, S):
    rule = signoff.TrustRule(weight / 20, (20 - weight) / 40, (20 - weight) / 40, 0.5, kappa)
    C = np.append(np.linspace(0, 1, 101), np.clip(rule.min_confidence(E, S), 0, 1))
    assert (rule.accepts(C, E, S) == (rule.min_confidence(E, S) - 1e-10 <= C)).all()
    assert rule.accepts(1, E, S) == (kappa <= rule.max_kappa(E, S) + 1e-9)


def simulated(seed, rows=2000, telling=0.0):
    """E follows C, and the model is miscalibrated, so a careless test would credit E."""
    rng = np.random.default_rng(seed)
    chance = rng.beta(1.5, 3, rows)
    C, noise = np.maximum(chance, 1 - chance), rng.uniform(-1, 1, rows)
    right = rng.random(rows) < 0.55 + 1.4 * (C - 0.5) ** 2 + telling * noise
    return Trusted(
        chance, C, 0.2 + (C - 0.5) ** 2 + 0.05 * noise, rng.uniform(0.6, 0.7, rows)
    ), right


def test_the_analyses_against_other_libraries():
    (rows, right), rule = simulated(0), signoff.TrustRule()
    seen, found = behaviour(rows, rule), compare(rows, right, None, 1000, rule)
    passed = 0.6 * rows.C + 0.44 * rows.E + 0.16 * rows.S >= 0.7
    assert seen.passed == seen.surface[4][4] == passed.mean()
    assert sum(seen.margin_counts) == 2000
    welch = stats.ttest_ind(rows.S[passed], rows.S[~passed], equal_var=False)
    assert seen.contrasts[2].p_value == pytest.approx(welch.pvalue)
    assert dict(seen.by_kappa)[np.floor(seen.last_kappa * 50) / 50] > 0
    assert dict(seen.by_kappa)[np.ceil(seen.last_kappa * 50) / 50] == 0

    assert found.deployments[1].residuals[1] == pytest.approx(
        (~right).sum() - 0.8 * (~right & ~passed).sum()
    )
    test, held = rows.take(slice(1000, None)), passed[1000:]
    by_c = np.sort(test.C)[-held.sum()] <= test.C
    assert found.forms[5].kappa == pytest.approx(cohen_kappa_score(held, by_c))
    terms = np.column_stack(
        [rows.C, rows.E, rows.S, rows.C * rows.E, rows.C * rows.S, rows.E * rows.S]
    )
    theirs = LogisticRegression(tol=1e-9).fit(terms[:1000], right[:1000]).coef_[0]
    assert list(found.interaction.values())[1:] == pytest.approx(theirs, abs=1e-3)

    assert found.search.tried == 231
    score, ok = 0.6 * test.C + 0.24 * test.E + 0.16 * test.S, right[1000:]
    bins = [np.floor(10 * score) == each for each in range(10)]
    ece = sum(abs(score[each].sum() - ok[each].sum()) for each in bins) / 1000
    loss = (
        0.4 * np.abs(score - ok).mean()
        + 0.3 * ece
        + 0.2 * held[~ok].mean()
        + 0.1 * (~held)[ok].mean()
    )
    assert found.search.given.loss == pytest.approx(loss)


def test_e_is_credited_only_when_it_tells_something():
    def tells(runs, copies=1, **options):
        patient = np.repeat(np.arange(2000), copies)
        tables = (simulated(run, **options) for run in range(runs))
        return sum(
            beyond_confidence(rows.take(patient), right[patient], patient, 1000 * copies).tells
            for rows, right in tables
        )

    assert tells(300) <= 7
    assert tells(100, copies=8) <= 3
    assert tells(40, telling=0.15) >= 30


def test_e_gets_no_credit_for_showing_which_answer_was_given():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.05, 0.95, 3000)
    right = (rng.random(3000) < chance**2) == (chance >= 0.5)
    E = np.where(chance >= 0.5, 0.3, 0.6)
    rows = Trusted(chance, np.maximum(chance, 1 - chance), E, E)
    assert not beyond_confidence(rows, right, None, 1500).tells


@pytest.mark.usefixtures("real_data")
class TestOnPhysionet:
    def test_every_counterfactual_flips_the_model(self):
        found, flipped = physionet.flips(60)
        assert found == flipped >= 57

    def test_no_true_text_is_flagged(self):
        for change in (lambda text, *_: text, physionet.reworded):
            assert physionet.flagged(60, change) == (0, 60)

    @pytest.mark.parametrize("fault", physionet.FAULTS)
    def test_planted_faults_are_caught(self, fault):
        caught, planted = physionet.flagged(60, physionet.FAULTS[fault])
        assert caught == planted > 10

    @pytest.mark.parametrize("game", physionet.GAMES)
    def test_e_cannot_be_gamed(self, game):
        assert physionet.gains(60, physionet.GAMES[game]).max() <= 0.02
