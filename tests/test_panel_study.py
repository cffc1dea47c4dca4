"""Making a study, running it by workbook, and certifying under its result."""

import shutil
import sqlite3
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import signoff
from signoff.gate import certification
from signoff.panel import sampling, schedule
from signoff.panel.policy import example_policy
from signoff.studies.panels import icu_patients, simulate_experts, simulated_answers

THREE = {"Ann": "medicine", "Bo": "nursing", "Cy": "ethics"}
COLUMNS = {"outcome": "died", "probability": "risk"}


@pytest.fixture(scope="module")
def world():
    return icu_patients(3000)


@pytest.fixture
def new(world, tmp_path):
    def make(table=world.table, **options):
        usual = {**COLUMNS, "text": "explanation", "experts": THREE, "simulated": True}
        return signoff.new_panel(
            table, out=tmp_path / "s.sqlite", overwrite=True, **usual | options
        )

    return make


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "policy.toml").write_text(example_policy().replace("max_gap", "# max_gap"))
    return tmp_path / "policy.toml"


@pytest.fixture
def rated(new, world):
    def run(*table, **options):
        panel = new(*table, **{"stratify": "risk"} | options)
        simulate_experts(panel.study, world, np.random.default_rng(0))
        return panel

    return run


def steps_of(panel):
    with panel.study.transaction() as study:
        return study.steps()


def drawn(panel):
    return [case for case in panel.study.cases.values() if not case.reference]


@given(st.integers(1, 40), st.integers(1, 4), st.integers(0, 5), st.integers(0, 999))
def test_each_case_and_method_gets_three_experts(cases, methods, spare, seed):
    dealt = schedule.balanced(cases, 3 * methods + spare, methods, np.random.default_rng(seed))
    for method in range(methods):
        assert (dealt == method).sum(axis=1).min() >= 3
        assert np.abs((dealt == method).sum(axis=0) - cases / methods).max() < 1


def test_the_schedule(new, world):
    experts = {f"e{at}": "medicine" for at in range(7)}
    table = world.table.with_columns(other=pl.col("explanation") + " Or so.")
    panel = new(table, text="explanation,other", experts=experts, cases=20, retest=3)
    rows = [case.row for case in panel.study.cases.values()]
    assert len(rows) == len(set(rows))  # calibration cases are apart
    orders = set()
    for expert in experts:
        own = [
            s for s in steps_of(panel) if (s.expert, s.phase, s.kind) == (expert, "main", "after")
        ]
        assert len({(s.case, s.method) for s in own}) == len({s.case for s in own}) == 20
        assert Counter(Counter(s.case for s in own).values()) == {1: 17, 2: 3}
        orders.add(tuple(s.case for s in own))
    assert len(orders) == 7


def test_row_order_and_format_do_not_change_the_cases(new, world, tmp_path):
    facts = [case.facts for case in drawn(new())]
    world.table.reverse().write_csv(tmp_path / "t.csv", separator=";", decimal_comma=True)
    assert [case.facts for case in drawn(new(tmp_path / "t.csv"))] == facts
    assert [case.facts for case in drawn(new(seed=1))] != facts


def test_a_stratified_sample_weighted_back_describes_the_population():
    rng, found = np.random.default_rng(0), []
    rare = np.arange(1000) < 50
    value = rare + rng.normal(0, 0.2, 1000)
    for _ in range(300):
        pool = rng.permutation(1000)[:300]
        rows, weights = sampling.draw(pool, [*map(str, rare[pool])], 20)
        found.append((np.average(value[rows], weights=weights), rare[rows].mean()))
    assert np.mean(found, axis=0) == pytest.approx([value.mean(), 0.5], abs=0.015)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"experts": "Ann=medicine,Bo=nursing"}, "That takes 3"),
        ({"experts": "Ann,Bo,Cy"}, "needs a name and a discipline"),
        ({"outcome": None}, "must not see what happened"),
        ({"features": "age,died"}, "'died' is the outcome"),
        ({"text": "died"}, "Take it out of --text"),
        ({"text": None}, "Give the explanations"),
        ({"cases": 4000}, "The table has 3,000"),
        ({"cutoff": "clear=3"}, "names 'clear'"),
    ],
)
def test_a_bad_plan_is_named(new, options, message):
    with pytest.raises(signoff.InputError, match=message):
        new(**options)


def test_a_column_that_gives_away_the_outcome_or_the_answer_is_refused(new, world):
    risk = pl.col("risk")
    for column, what in (
        (pl.col("died") * 2, "outcome"),
        (risk >= 0.5, "AI's answer"),
        ((100 * risk).round(), "AI's answer"),
    ):
        with pytest.raises(signoff.InputError, match=f"'flag' would give the {what} away"):
            new(world.table.with_columns(flag=column))


def test_the_cutoffs_are_those_of_the_day_it_was_made(rated):
    lax, strict = (rated(cases=10, cutoff=c).ratings() for c in (2, {"coherent": 5}))
    assert lax["coherent"].equals(strict["coherent"])
    assert strict.filter(acceptable="yes")["coherent"].min() == 5
    assert lax.filter(acceptable="yes")["coherent"].min() < 4
    with pytest.raises(signoff.InputError, match="fixed when it was made"):
        signoff.score_panel(rated(cases=4), cutoff=3)


def test_a_study_and_its_plain_table_score_the_same(rated, command, tmp_path):
    ours = signoff.score_panel(rated(cases=20)).results
    assert command("panel", "ratings", "s.sqlite", "--out", "r.xlsx").returncode == 0
    theirs = signoff.score_panel(tmp_path / "r.xlsx").results
    assert theirs.figures["ee"].low == pytest.approx(ours.figures["ee"].low, abs=0.005)
    assert (theirs.ee, theirs.retest) == (pytest.approx(ours.ee), ours.retest)
    assert ours.retest["answer"].pairs == 15


def test_adjudication_keeps_the_first_round(new, world):
    panel, rng = new(experts=THREE | {"Di": "law"}, stratify="risk"), np.random.default_rng(0)
    with pytest.raises(signoff.InputError, match="waits for 'Ann'"):
        panel.adjudicate()
    simulate_experts(panel.study, world, rng)
    first, ties = panel.ratings(), panel.status().ties
    assert ties > 0
    while panel.adjudicate():
        simulate_experts(panel.study, world, rng)
    assert panel.status().ties == 0
    assert panel.ratings().filter(round=1).equals(first)
    assert signoff.score_panel(panel).results.ties.votes_changed >= ties


def test_calibration_again_has_new_cases_and_counts_for_nothing(rated, world):
    panel = rated(cases=4, calibration=2)
    before = panel.ratings()
    assert panel.recalibrate() == 3
    simulate_experts(panel.study, world, np.random.default_rng(1))
    rounds = {(s.round, s.case) for s in steps_of(panel) if s.phase == "calibration" and s.case}
    assert len(rounds) == len({case for _, case in rounds}) == 4
    assert panel.ratings().equals(before)


def fill(path, panel, world):
    book, steps = openpyxl.load_workbook(path), {step.key: step for step in steps_of(panel)}
    for sheet in book.worksheets[:-1]:
        header, *rows = sheet.iter_rows(min_row=3)
        for row in rows:
            sent = simulated_answers(
                panel.study, steps[row[0].value], world, np.random.default_rng(0)
            )
            for name, cell in zip(header, row, strict=True):
                if name.value.endswith("]") and "SBP" not in name.value:
                    cell.value = sent[name.value.rsplit("[")[-1][:-1]]
    book.save(path)


def test_a_whole_study_by_workbook_stays_blind_and_holds_no_formula(new, world, tmp_path):
    table = world.table.with_columns(
        pl.col("systolic_bp").alias("SBP [mmHg]"),
        explanation='=HYPERLINK("WHY' + pl.col("patient_id") + '")',
        died=pl.col("died").replace_strict({0: "SECRET-lived", 1: "SECRET-died"}),
    )
    panel, stages = (
        new(table, positive="SECRET-died", question="Dies?", cases=6, retest=1, calibration=2),
        0,
    )
    while paths := panel.export_workbooks(tmp_path / f"stage{stages}"):
        for expert, path in paths.items():
            with zipfile.ZipFile(path) as file:
                raw = "".join(file.read(name).decode() for name in file.namelist())
            assert "SECRET" not in raw
            assert "<f>" not in raw
            done = {(s.case, s.kind) for s in steps_of(panel) if s.expert == expert and s.response}
            for case in drawn(panel):
                assert (case.name, "before") in done or f"WHYSIM{case.row:05}" not in raw
                assert (case.name, "answer") in done or f"risk {case.ai_probability:.1%}" not in raw
            fill(path, panel, world)
        assert panel.import_workbooks(tmp_path / f"stage{stages}")[1] == 0
        assert panel.import_workbooks(paths.values()) == (0, 0)
        stages += 1
    assert stages == 9
    assert signoff.score_panel(panel).results.ratings == 18


def test_a_bad_or_changed_workbook_locks_nothing(new, world, tmp_path):
    panel = new(world.table.rename({"systolic_bp": "SBP [mmHg]"}), cases=4, calibration=2)
    paths = panel.export_workbooks(tmp_path)
    assert panel.import_workbooks(paths["Cy"]) == (1, 2)
    for path in paths.values():
        fill(path, panel, world)

    def change(text):
        book = openpyxl.load_workbook(paths["Bo"])
        sheet = book["Your own answer"]
        sheet.cell(4, sheet.max_column).value = text
        book.save(paths["Bo"])

    before = steps_of(panel)
    change("maybe")
    with pytest.raises(signoff.InputError, match="row 4: 'maybe' is not one of"):
        panel.import_workbooks(paths.values())
    assert steps_of(panel) == before
    change(" YES")
    assert panel.import_workbooks(paths.values()) == (8, 0)
    change("no")
    with pytest.raises(signoff.InputError, match="locked with other answers"):
        panel.import_workbooks(paths["Bo"])


def test_the_gate_records_the_policy_and_keeps_the_stricter_budget(rated, world, policy, tmp_path):
    panel = rated()
    result = signoff.certify(world.table, **COLUMNS, panel=panel, policy=policy)
    result.save(tmp_path / "out")
    gate = signoff.load_gate(tmp_path / "out/gate.json")
    ruling = gate.provenance.panel
    assert ruling.ee == signoff.score_panel(panel).results.figures["ee"]
    assert gate.certificate.max_error == ruling.band.max_error
    assert "The policy is an example" in result.to_html()
    assert "panel was simulated" in str(result)
    for asked, kept in ((0.5, ruling.band.max_error), (0.02, 0.02)):
        other = signoff.certify(
            world.table, **COLUMNS, panel=panel, policy=policy, max_error=asked, max_missed=1
        )
        assert (other.gate.certificate.max_error, other.gate.certificate.max_missed) == (
            kept,
            ruling.band.missed,
        )


@pytest.mark.parametrize("known_by", ["identifier", "contents"])
def test_nobody_set_aside_is_tested(rated, world, policy, monkeypatch, known_by):
    table = world.table.with_columns(risk=pl.col("risk") + pl.int_range(pl.len()) * 1e-8)
    table = table.drop("patient_id") if known_by == "contents" else table
    panel, tested, count = rated(table, aside=0.5), [], certification.count_trial
    monkeypatch.setattr(certification, "count_trial", lambda c: tested.append(c.test) or count(c))
    result = signoff.certify(table.reverse(), **COLUMNS, panel=panel, policy=policy)
    assert result.gate.provenance.panel.patients_aside == 1500
    assert [len(each) for each in tested] == [1500, 1500]
    seen = [case.ai_probability for case in panel.study.cases.values()]
    assert not any(np.isin(seen, each.columns["risk"].numbers).any() for each in tested)


def test_another_table_needs_identifiers_to_find_them(rated, world, policy):
    later = world.table[1000:]
    found = signoff.certify(later, **COLUMNS, panel=rated(), policy=policy).gate.provenance.panel
    assert 350 < found.patients_aside < 450
    panel = rated(world.table.drop("patient_id"))
    with pytest.raises(signoff.InputError, match="cannot be found"):
        signoff.certify(later, **COLUMNS, panel=panel, policy=policy)


def test_a_panel_is_for_the_model_and_the_patients_that_it_saw(rated, world, policy):
    panel, table = rated(), world.table

    def certify(table, **options):
        return signoff.certify(table, **COLUMNS | options, panel=panel, policy=policy)

    for message, other, options in (
        ("with other identifiers", table[1:].with_columns(pl.col("patient_id") + "x"), {}),
        ("other probabilities", table.with_columns(pl.col("risk") ** 0.8), {}),
        (
            "other probabilities",
            table.with_columns(v2=pl.col("risk") ** 0.8),
            {"probability": "v2"},
        ),
        ("--threshold 0.5", table, {"threshold": 0.2}),
        ("predictions of 'died'", table.rename({"died": "long"}), {"outcome": "long"}),
    ):
        with pytest.raises(signoff.InputError, match=message):
            certify(other, **options)
    rounded = certify(table.with_columns(pl.col("risk").round(2)))
    assert rounded.gate.provenance.panel.patients_aside == 600
    fresh = icu_patients(3000, seed=1).table.with_columns(pl.col("patient_id") + "b")
    assert "None of the panel's patients" in str(certify(fresh))


@pytest.mark.parametrize("options", ["yes,no", "no,yes", "Dead,Alive", "Alive,Dead"])
def test_the_order_of_two_options_does_not_matter(new, world, options):
    table = world.table.with_columns(pl.col("died").replace_strict({0: "Alive", 1: "Dead"}))
    panel = new(table, options=options, positive="Dead", stratify="risk")
    for case in drawn(panel):
        assert (case.ai_answer in ("yes", "Dead")) == (table["risk"][case.row - 1] >= 0.5)
        assert (case.outcome in ("yes", "Dead")) == (table["died"][case.row - 1] == "Dead")
    assert panel.study.design.question in ("Will 'died' be Dead?", "Which is right?")


def test_a_coded_group_keeps_its_codes(new, world):
    panel = new(world.table.with_columns(race=pl.int_range(pl.len()) % 7))
    assert sorted(panel.study.design.groups["race"]) == [*"0123456"]


def test_no_autonomy_gives_a_gate_that_reviews_everyone(rated, world, policy, command, tmp_path):
    rated(cases=10)
    world.table.write_csv(tmp_path / "t.csv")
    words = (
        "--outcome",
        "died",
        "--probability",
        "risk",
        "--panel",
        "s.sqlite",
        "--policy",
        policy,
    )
    done = command("certify", "t.csv", *words, "--out", "o")
    assert done.returncode == 3
    assert "Too few cases: 10" in done.stdout
    assert "Too few cases: 10" in (tmp_path / "o/report.html").read_text()
    decided = signoff.load_gate(tmp_path / "o/gate.json").decide(world.table)
    assert set(decided["decision"]) == {"review"}


def test_experts_answers_are_never_overwritten(new, world, tmp_path):
    panel = new(simulated=False, cases=4)
    panel.import_workbooks(panel.export_workbooks(tmp_path).values())
    with pytest.raises(signoff.InputError, match="holds experts' answers"):
        new()
    assert Path(panel).stat().st_mode & 0o077 == 0


def test_a_study_of_format_1_opens_whole_and_a_later_one_is_refused(policy, tmp_path):
    formats = Path(__file__).parent / "formats"
    path = shutil.copy(formats / "study-1.sqlite", tmp_path)
    expected = pl.read_csv(formats / "study-1-ratings.csv", infer_schema=False)
    assert signoff.open_panel(path).ratings().write_csv() == expected.write_csv()
    gate = signoff.certify(formats / "study-1-cases.csv", **COLUMNS, panel=path, policy=policy).gate
    assert gate.provenance.panel.patients_aside == 60
    with sqlite3.connect(path) as file:
        file.execute("PRAGMA user_version = 2")
    with pytest.raises(signoff.InputError, match="Upgrade signoff"):
        signoff.open_panel(path)


def test_the_demo_says_that_it_is_simulated(command, tmp_path):
    assert command("panel", "demo", "--out", "d").returncode == 0
    for name in ("icu", "icu-gate", "devices"):
        assert "simulated" in (tmp_path / "d" / name / "report.html").read_text()
    assert signoff.load_gate(tmp_path / "d/icu-gate/gate.json").certified
    assert "already exists" in command("panel", "demo", "--out", "d").stderr
