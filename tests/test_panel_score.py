"""Ethical Explainability from a plain table, and what a policy makes of it."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import signoff
from benchmarks import panels
from signoff.panel import index

INDEX = ("har_outcome", "har_rationale", "har", "eri", "ee")
POLICY = """name = "Ours"
min_cases = 20
min_experts = 3
[[band]]
ee_from = 0.7
max_error = 0.1
[[band]]
ee_from = 0.4
max_error = 0.05
"""


def ratings(cases=40, experts=5, seed=0, noise=0.03):
    rng, rows = np.random.default_rng(seed), []
    for case in range(cases):
        truth, good = rng.random() < 0.4, rng.random() < 0.7
        ai = truth ^ (rng.random() < 0.15)
        for expert in range(experts):
            pre = rng.uniform(0.35, 0.65)
            post = abs(ai - rng.uniform(0.02, 0.25))
            rows.append(
                {
                    "case": f"c{case}",
                    "expert": f"e{expert}",
                    "ai_answer": "sick" if ai else "well",
                    "answer": "sick" if truth ^ (rng.random() < noise) else "well",
                    "acceptable": int(good ^ (rng.random() < noise)),
                    "pre_sick": pre,
                    "pre_well": 1 - pre,
                    "post_sick": post,
                    "post_well": 1 - post,
                    "outcome": "sick" if truth else "well",
                    "ward": "ab"[case % 2],
                    "E": case % 7 / 10 + good / 3,
                    "overall_utility": int(np.clip(2 + 2 * good + rng.integers(-1, 2), 1, 5)),
                    "safety": int(rng.random() < 0.7 - 0.5 * good),
                }
            )
    return pl.DataFrame(rows)


def plainly(table):
    """The index by the definitions, one case at a time. It needs an odd number of experts."""
    found = []
    for _, case in table.group_by("case"):
        before, after = (
            stats.entropy(case.select(f"^{when}_.*$").to_numpy(), axis=1).mean()
            for when in ("pre", "post")
        )
        agrees = case["answer"].mode()[0] == case["ai_answer"][0]
        found.append((agrees, case["acceptable"].mean() > 0.5, 1 - after / before))
    outcome, rationale, eri = np.mean(found, axis=0)
    har = 0.7 * outcome + 0.3 * rationale
    return [outcome, rationale, har, eri, 0.6 * har + 0.4 * eri]


def score(table, **options):
    return signoff.score_panel(table, **options).results


def figures(table, **options):
    return [*score(table, **options).model_dump(include=set(INDEX)).values()]


@pytest.fixture
def rule(tmp_path):
    def run(table, more="", **options):
        (tmp_path / "policy.toml").write_text(more + "\n" + POLICY)
        return score(table, policy=tmp_path / "policy.toml", **options).ruling

    return run


def test_the_papers_two_boxes(command, tmp_path):
    options = ("no action", "telehealth", "same-day clinic", "immediate ER")
    table = {"case": 1, "expert": range(8), "ai_answer": "Immediate ER"}
    table |= {"answer": [options[3]] * 6 + [options[2]] * 2, "acceptable": [1] + [0] * 7}
    for option, post in zip(options, (5, 10, 20, 65), strict=True):
        table |= {f"pre_{option}": 0.25, f"post_{option}": post}
    pl.DataFrame(table).write_csv(tmp_path / "box.csv")
    found = json.loads(command("panel", "score", "box.csv", "--json", "--out", "o").stdout)
    assert [round(found[name], 6) for name in INDEX] == [1, 0, 0.7, 0.291679, 0.536672]
    assert found["tier"] == "moderate"
    again = json.loads(command("panel", "score", "--config", "o/settings.toml", "--json").stdout)
    assert again["ee"] == found["ee"]


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([1, 3, 5]))
def test_the_index_is_as_defined_whatever_the_order_and_scale(seed, experts):
    table = ratings(12, experts, seed, noise=0.3)
    other = table.sample(fraction=1, shuffle=True, seed=seed).with_columns(
        pl.col("^post_.*$") * 100, pl.col("answer").str.to_uppercase(), pl.col("acceptable") > 0
    )
    assert figures(other) == pytest.approx(plainly(table))
    assert score(other).figures["ee"].low == pytest.approx(score(table).figures["ee"].low)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 4), st.floats(0, 0.9))
def test_any_gaps_give_a_report(seed, cases, experts, missing):
    table, rng = ratings(cases, experts, seed, noise=0.4), np.random.default_rng(seed)
    for names in ("answer", "acceptable", "^pre_.*$", "outcome", "overall_utility", "safety", "E"):
        kept = pl.Series(rng.random(len(table)) >= missing)
        table = table.with_columns(pl.when(kept).then(pl.col(names)).name.keep())
    result = signoff.score_panel(table, by="ward")
    assert "Ethical Explainability" in result.to_html()
    assert "nan" not in str(result)
    for each in result.results.figures.values():
        assert each.low is None or each.low <= each.value + 1e-9 <= each.high + 2e-9


def test_an_explanation_that_confuses_has_a_negative_eri_and_sure_experts_none():
    table = ratings(4, 3).rename({"pre_sick": "post_sick", "post_sick": "pre_sick"})
    table = table.rename({"pre_well": "post_well", "post_well": "pre_well"})
    assert score(table).eri < -0.2
    assert score(table.with_columns(pre_sick=1, pre_well=0)).eri == 0


def test_a_weight_of_two_is_a_case_taken_twice():
    table = ratings(10)
    twice = pl.concat([table, table.filter(ward="a").with_columns(pl.col("case") + "again")])
    weighted = table.with_columns(weight=1 + (pl.col("ward") == "a"))
    assert figures(weighted) == pytest.approx(figures(twice))


def test_a_tie_is_open_until_a_later_round_settles_it(rule):
    table = ratings(experts=4, noise=0)
    split = (pl.col("case") == "c0") & (pl.col("expert") < "e2")
    tie = table.with_columns(
        acceptable=pl.when(split).then(1 - pl.col("acceptable")).otherwise("acceptable")
    )
    found = score(tie)
    assert (found.ties.acceptable, found.items[0].ee, found.items[0].tied) == (1, None, True)
    assert found.ties.ee_range[1] - found.ties.ee_range[0] == pytest.approx(0.6 * 0.3 / 40)
    assert rule(tie).reasons == ("Adjudication has yet to settle 1 tie.",)
    settled = pl.concat([tie.with_columns(round=1), table.filter(split).with_columns(round=2)])
    assert figures(settled) == pytest.approx(figures(table))
    assert score(settled).acceptable.kappa == found.acceptable.kappa < 1
    assert rule(settled).band is not None


def test_a_persuasive_wrong_ai_has_a_high_eri_and_leads_away_from_the_truth():
    table = ratings(noise=0)
    truth = score(table).truth
    _, right, wrong = (each.figures for each in truth.subsets)
    assert wrong["eri"].value > 0.3
    assert wrong["gain"].high < 0 < right["gain"].low
    assert truth.followed == truth.differed == (table["ai_answer"] != table["outcome"]).sum()


def test_correlations_and_safety_flags_are_scipys():
    table = ratings()
    found, cases = (
        score(table),
        table.group_by("case").agg(pl.col("E", "overall_utility", "safety").mean()),
    )
    [ours] = [each for each in found.correlations if each.rating == "overall_utility"]
    assert ours.pearson.value == pytest.approx(
        stats.pearsonr(cases["E"], cases["overall_utility"])[0]
    )
    sides = (
        cases.filter((pl.col("safety") > 0.5) == side)["overall_utility"] for side in (True, False)
    )
    assert found.safety.p_value == pytest.approx(stats.mannwhitneyu(*sides).pvalue)
    assert found.scales["overall_utility"].sd == pytest.approx(table["overall_utility"].std())


def test_groups_are_scored_like_tables_of_their_own():
    table = ratings()
    split = score(table, by="ward").splits["ward"]
    each = [plainly(table.filter(ward=name))[-1] for name in "ab"]
    assert [group.figures["ee"].value for group in split.groups] == pytest.approx(each)
    assert split.gaps["ee"].size.value == pytest.approx(abs(each[0] - each[1]))


def test_weights_from_costs_and_from_comparisons():
    table = ratings(4, 3)
    assert score(table, costs="3000,1000").weights.har_weight == 0.75
    assert score(table, compare=["har/eri=8", "eri/har=1/2"]).weights.har_weight == pytest.approx(
        0.8
    )
    found = score(table, compare="outcome/rationale=2,outcome/eri=4,rationale/eri=2")
    assert found.ee == pytest.approx(
        np.dot([4, 2, 1], [found.har_outcome, found.har_rationale, found.eri]) / 7
    )
    assert found.sensitivity["0.5"]["0.4"] == pytest.approx(
        0.2 * (found.har_outcome + found.har_rationale) + 0.6 * found.eri
    )
    with pytest.raises(signoff.InputError, match="contradict"):
        score(table, compare="outcome/rationale=5,rationale/eri=5,eri/outcome=5")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop("acceptable"), "acceptable"),
        (lambda t: t.drop("post_well"), "'pre_well' and no 'post_well'"),
        (lambda t: pl.concat([t, t[:1]]), "two rows for case 'c0' and expert 'e0'"),
        (lambda t: t.with_columns(answer=pl.lit("unsure")), "holds 'unsure'"),
        (lambda t: t.with_columns(acceptable=4), "give --cutoff"),
        (lambda t: t.with_columns(pre_sick=-1), "from 0 to 100"),
        (lambda t: t.with_columns(pre_sick=0, pre_well=0), "all 0"),
        (lambda t: t.with_columns(ai_answer=pl.Series(["sick", "well"] * 6)), "changes between"),
        (lambda t: t[:0], "no rows"),
    ],
)
def test_a_bad_table_is_named(change, message):
    with pytest.raises(signoff.InputError, match=message):
        score(change(ratings(4, 3)))


def test_the_lower_end_chooses_the_band(rule):
    few, many = (rule(ratings(cases, noise=0), "har_weight = 1") for cases in (24, 400))
    assert few.ee.low < 0.7 < few.ee.value
    assert (few.band.max_error, many.band.max_error) == (0.05, 0.1)
    unmoved = ratings().with_columns(post_sick="pre_sick", post_well="pre_well")
    assert "the lowest band starts at 0.4" in rule(unmoved, "har_weight = 0.3").reasons[0]


@pytest.mark.parametrize(
    ("table", "more", "reason"),
    [
        (ratings(noise=0.25), "", "kappa on own answers"),
        (ratings(19), "", "Too few cases: 19"),
        (ratings(experts=2, noise=0), "", "Too few experts: 2"),
        (
            ratings()
            .with_columns(pl.col("expert") + pl.col("ward"))
            .filter(pl.col("expert") < "e2"),
            "",
            "Too few cases: 0",
        ),
        (ratings(), "max_gap = 0.001", "groups of 'ward'"),
        (ratings().with_columns(ward=1), "max_gap = 0.5", "none can be measured"),
    ],
)
def test_no_autonomy_comes_with_its_reason(rule, table, more, reason):
    ruling = rule(table, more, by="ward")
    assert ruling.band is None
    assert reason in " ".join(ruling.reasons)


def test_an_expert_who_hardly_rated_is_not_counted(rule):
    table = ratings(experts=7, noise=0).filter((pl.col("expert") < "e3") | (pl.col("case") == "c0"))
    assert rule(table).experts == 3


def test_full_agreement_passes_with_no_kappa(rule):
    ruling = rule(ratings(noise=0).with_columns(acceptable=1))
    assert ruling.kappa_acceptable is None
    assert ruling.band is not None


def test_the_weakest_method_decides_unless_one_is_named(rule):
    good = ratings(noise=0).with_columns(method=pl.lit("good"))
    poor = good.with_columns(
        pl.col("expert") + "x", method=pl.lit("poor"), post_sick=0.5, post_well=0.5, acceptable=0
    )
    both = pl.concat([good, poor], how="vertical_relaxed")
    assert (rule(both).method, rule(both).band) == ("poor", None)
    assert rule(both, 'method = "Good"').band is not None
    assert score(both).method_gaps[0].size.low > 0


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("max_gaps = 0.1", "'max_gaps' is not a key"),
        ("min_kappa = 0.4", "'min_kappa' should be greater than or equal to 0.6"),
        ("format = 2", "Upgrade"),
        ('method = "lime"', "The panel rated 'explanation'"),
        ("name = ours", "not TOML"),
    ],
)
def test_a_bad_policy_is_named(rule, more, message):
    with pytest.raises(signoff.InputError, match=message):
        rule(ratings(4, 3), more)


@pytest.mark.parametrize(
    ("world", "experts"), [("kappa near 0.4", 5), ("experts are swayed unevenly", 10)]
)
def test_the_interval_covers(world, experts):
    kappa, width, covered, _ = panels.coverage(world, experts, 200)
    assert kappa > 0.38
    assert covered >= 0.93
    assert width < 0.35


def test_the_simulation_catches_an_interval_that_resamples_cases_alone(monkeypatch):
    monkeypatch.setattr(index, "expert_counts", lambda experts, *_: [np.ones((2, experts))])
    assert panels.coverage("experts are swayed unevenly", 5, 200)[2] < 0.9


def test_the_report_keeps_text_as_text(show):
    evil = "<img src=x onerror=document.title=1>"
    table = ratings().with_columns(pl.col("case", "ward") + evil, method=pl.lit(evil))
    page = show(signoff.score_panel(table, by="ward", title=evil))
    assert page.title() == evil
    assert page.locator("img").count() == 0
    for heading in ("Justice and fairness", "toward the truth", "Safety flags", "against E0"):
        assert page.get_by_role("heading", name=heading).is_visible()
