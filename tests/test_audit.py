"""The audit: its scores, its tree, its confirmed profiles and its groups."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import signoff
from benchmarks.profiles import noise, one_run
from signoff.reliability import confirmation
from signoff.reliability.claims import Claim
from signoff.reliability.profile_tree import grow
from signoff.reliability.splits import Splits
from signoff.studies.demo import simulated_cohort
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles

SCORES = ["learned", "model", "distance", "ipc", "apc", "mpc"]
QUICK = {"trees": 5, "depth": 2}


def held_out(table):
    rows = load_cohort(table, Roles(outcome="died", probability="risk"), seed=0).cohort
    return rows.split(len(rows) // 2)[1]


def test_the_blind_spot_is_weak_and_high_risk_is_only_hard(audited, cohort):
    assert str(audited.weak_profiles[0]) == "immunosuppressed is yes"
    members = audited.members(audited.weak_profiles[0], cohort)
    assert members.tolist() == (cohort["immunosuppressed"] == "yes").to_list()
    assert audited.hard_profiles
    assert all(each.error.share <= 1.5 * each.implied for each in audited.hard_profiles)


def test_each_auc_is_that_of_scikit_learn_on_the_held_out_rows(audited, cohort):
    rows = held_out(cohort)
    scores, right = audited.scorer(rows.columns), (rows.probability >= 0.5) == rows.event
    for each in audited.results.spotting:
        assert each.auc.value == pytest.approx(roc_auc_score(right, scores[each.score]))
        assert each.auc.low < each.auc.value < each.auc.high


def test_confidence_on_other_rows(audited, as_frame):
    other = simulated_cohort(50, seed=1).with_columns(risk=pl.Series([None, 0.2, 0.8] + [0.1] * 47))
    scores = audited.confidence(as_frame(other.drop("died")))
    assert type(scores) is type(as_frame(other))
    scores = pl.DataFrame(scores)
    assert scores.columns == SCORES
    assert scores["model"].head(3).to_list() == [None, 0.8, 0.8]
    assert scores["distance"].head(3).to_list() == [None, 0.6, 0.6]
    assert scores["mpc"].equals(scores.select(mpc=pl.min_horizontal("ipc", "apc"))["mpc"])


def test_the_mpc_can_be_the_mean(audit, cohort):
    scores = audit(cohort, mpc="mean", **QUICK).confidence(cohort)
    assert scores["mpc"].to_numpy() == pytest.approx((scores["ipc"] + scores["apc"]) / 2)


def test_the_tree_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    matrix = rng.integers(0, 8, (2000, 3)) * 1.0
    values = (matrix[:, 0] * matrix[:, 1] + 3 * matrix[:, 2] + rng.random(2000)) / 80
    table = pl.DataFrame(matrix, ["a", "b", "c"]).with_columns(risk=values, died=values > 0.4)
    rows = load_cohort(table, Roles(outcome="died", probability="risk"), seed=0).cohort
    ours = grow(Splits(rows), rows.probability, np.ones(2000, bool), 3)
    matrix = np.column_stack([rows.columns[name].numbers for name in "abc"])
    theirs = DecisionTreeRegressor(max_depth=3, min_samples_leaf=30).fit(matrix, rows.probability)
    assert ours.predict(rows.columns, 2000) == pytest.approx(theirs.predict(matrix), abs=1e-8)


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_each_patient_meets_the_rule_of_exactly_one_leaf(seed):
    rng = np.random.default_rng(seed)
    table = simulated_cohort(1500, seed).with_columns(
        pl.when(pl.Series(rng.random(1500) < 0.85)).then(name) for name in ("ward", "age")
    )
    rows = load_cohort(table, Roles(outcome="died", probability="risk"), seed=0).cohort
    tree = grow(Splits(rows), rng.random(1500), np.ones(1500, bool), 6)
    leaves = [(n, p.holds(rows.columns)) for n, p, _ in tree.walk(rows.with_gaps()) if not n.split]
    assert (sum(members for _, members in leaves) == 1).all()
    for leaf, members in leaves:
        assert members.sum() >= 30
        assert (tree.predict(rows.columns, 1500)[members] == leaf.confidence).all()


def test_the_depth_is_shallow_on_noise_and_deeper_where_that_helps(audit, audited):
    tables = (noise(np.random.default_rng(run))[0] for run in range(3))
    assert [audit(each, outcome="event", trees=20).results.depth for each in tables] == [1, 1, 1]
    assert audited.results.depth > 1


@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_flag_is_found_whichever_way_it_is_coded(audit, rare):
    rng = np.random.default_rng(0)
    group = rng.random(8000) < 0.02
    died = rng.random(8000) < np.where(group, 0.6, 0.1)
    table = pl.DataFrame({"flag": np.where(group, rare, 1 - rare), "risk": 0.1, "died": died})
    found = audit(table, **QUICK)
    assert found.members(found.weak_profiles[0], table).tolist() == group.tolist()


def test_no_step_of_a_brier_curve_gives_a_patients_probability(audited):
    for node in audited.results.tree:
        sums = 100 * np.array(node.kept) * np.nan_to_num(np.array(node.metrics["brier"], float))
        assert sums == pytest.approx(sums.round())


def test_a_profile_is_lost_when_none_or_too_few_of_its_rows_are_kept(audit, audited, cohort):
    for found, fewest in ((audited, 1), (audit(cohort, lost_below=0.05, **QUICK), 100)):
        assert any(node.lost_at for node in found.results.tree)
        for node in found.results.tree:
            assert sum(kept < fewest for kept in node.kept) == round(100 * (node.lost_at or 0))


def test_the_suggested_rate_is_the_highest_that_reaches_the_value(audit, cohort):
    results = audit(cohort, metric="NPV", reach=0.93, **QUICK).results
    npv, at = results.curves.metrics["npv"].value, round(100 * results.suggestion.rate) - 1
    assert npv[at] >= 0.93 > max(npv[at + 1 :])
    assert results.suggestion.changes["npv"].relative == pytest.approx(npv[at] / npv[-1] - 1)
    assert audit(cohort, metric="mcc", reach=1, **QUICK).results.suggestion.rate is None
    best = audit(cohort, metric="brier", **QUICK).results
    assert best.suggestion.changes["brier"].at_rate == min(best.curves.metrics["brier"].value[1:])


def test_groups_are_counted_on_the_held_out_rows(audited, cohort):
    rows = held_out(cohort)
    women = rows.columns["sex"].levels().codes == 0
    [group] = (each for each in audited.results.groups if each.value == "F")
    event, risk = rows.event[women], rows.probability[women]
    assert group.error.count == ((risk >= 0.5) != event).sum()
    assert (group.missed.count, group.missed.total) == ((risk[event] < 0.5).sum(), event.sum())
    assert group.observed_to_expected.value == pytest.approx(event.sum() / risk.sum())
    reviewed = sum(each.review.count for each in audited.results.groups if each.column == "sex")
    assert reviewed == 2000 - audited.results.curves.kept[89]


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestRegressor(20, min_samples_leaf=20),
        make_pipeline(StandardScaler(), LogisticRegression()),
        LinearSVC(),
    ],
)
def test_any_estimator_can_be_the_ipc(audit, cohort, estimator):
    first, second = (audit(cohort, ipc=estimator, depth=2).results for _ in range(2))
    assert first.spotting[SCORES.index("ipc")].auc.value > 0.7
    assert first.spotting == second.spotting
    assert not hasattr(estimator, "n_features_in_")  # a copy was fitted


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ipc": "forest"}, "scikit-learn regressor or classifier"),
        ({"ipc": LogisticRegression(), "ipc_target": "sigmoid"}, "Use a regressor"),
        ({"reach": 0.9}, "Name the metric"),
        ({"metric": "recal"}, "'sensitivity'"),
        ({"depth": 9}, "from 1 to 6"),
        ({"by": "died"}, "cannot make groups"),
    ],
)
def test_bad_options(audit, cohort, options, message):
    with pytest.raises(signoff.InputError, match=message):
        audit(cohort, **options)


def test_row_order_changes_nothing(audit, audited, cohort):
    again = audit(cohort.sample(fraction=1, shuffle=True, seed=1), by=["sex", "ward"]).results
    assert again.model_dump(exclude={"created"}) == audited.results.model_dump(exclude={"created"})


def test_no_identifier_or_small_group_is_named(audit, cohort):
    rare = pl.when(pl.int_range(pl.len()) < 29).then(pl.lit("isolation")).otherwise("ward")
    table = cohort.with_columns(ward=rare).with_columns(
        died=pl.when(ward="isolation").then(1).otherwise("died")
    )
    found = audit(table, by="ward", depth=6, trees=10)
    assert not any(word in text for word in ("isolation", "SIM0") for text in found.texts())
    assert "held-out rows in groups of ward with under 30" in str(found)


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.integers(100, 260),
    st.sampled_from([0.02, 0.5, 0.98]),
    st.sampled_from([[0.0], [1.0], [0.0, 1.0], [0.3, None], [0.1, 0.4, 0.5, 0.9]]),
    st.lists(st.sampled_from(["age", "sex", "lactate"]), unique=True),
)
def test_awkward_tables_give_a_report_or_a_message(audit, seed, rows, rate, risks, features):
    rng = np.random.default_rng(seed)
    table = simulated_cohort(rows, seed).select(
        *features,
        risk=pl.Series(risks).gather(rng.integers(len(risks), size=rows)),
        died=pl.Series(rng.random(rows) < rate),
    )
    try:
        found = audit(table, by=features, metric="auc", trees=3)
    except signoff.InputError as error:
        assert "one class" in str(error) or "at least 100 patients" in str(error)
        return
    assert json.loads(found.to_json())["curves"]["kept"][-1] == found.results.test_rows
    assert " nan" not in found.to_html() + str(found)


@given(st.integers(0, 10**6), st.integers(1, 60))
def test_the_p_value_of_unequal_risks_is_never_below_the_exact_one(seed, rows):
    rng = np.random.default_rng(seed)
    expected, hit, everyone = rng.random(rows) * 0.6, rng.random(rows) < 0.7, np.ones(rows, bool)
    ours = Claim("weak", everyone, hit, expected, 1.5, stands_out=False).p_value(everyone, None)
    assert ours >= stats.poisson_binom.sf(hit.sum() - 1, 1.5 * expected) - 1e-12


@pytest.mark.parametrize("scene", ["calibrated", "noise", "at the limit"])
def test_no_weak_profile_is_made_up(scene):
    some, _, gain = np.array([one_run(scene, run, **QUICK) for run in range(15)]).T
    assert some.sum() <= 2
    assert scene != "noise" or abs(gain.mean()) < 0.006


def test_the_simulation_catches_testing_on_the_rows_that_were_searched(monkeypatch):
    honest = confirmation._one_way
    monkeypatch.setattr(
        confirmation, "_one_way", lambda c, s, rows, _, *rest: honest(c, s, rows, rows, *rest)
    )
    assert sum(one_run("noise", run, **QUICK)[0] for run in range(8)) > 4


@pytest.mark.parametrize(
    "scene", ["the paper's cluster", "planted, one condition", "planted, two conditions"]
)
def test_planted_groups_are_recovered(scene):
    assert sum(one_run(scene, run, **QUICK)[1] for run in range(8)) >= 6


def test_among_many_features_the_forest_keeps_those_that_tell(audit):
    table = signoff.simulated_cohort(1600)
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(1600, 260)).round(2))
    found = [audit(each, trees=10, depth=2) for each in (table, table.hstack(noise))]
    rows = signoff.simulated_cohort(1600, seed=1).hstack(noise)
    assert np.corrcoef([each.confidence(rows)["ipc"] for each in found])[0, 1] > 0.8
