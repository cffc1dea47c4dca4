"""The monitor: its promise, its speed, and its reading of a log and of a table."""

import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import signoff
from benchmarks import monitoring
from signoff.live import store, summaries, watching
from signoff.live.feedback import add_feedback
from signoff.stats import sequential
from signoff.studies.demo import simulated_cohort

LATER = simulated_cohort(4000, seed=3)
DAY = 86_400_000


def worse(table, share=0.15):
    dies = pl.Series(np.random.default_rng(0).random(len(table)) < share)
    return table.with_columns(died=pl.when(dies).then(1).otherwise("died"))


def run(log, gate, table):
    log.add_outcomes(decided := log.decide(gate, table))
    return decided


@pytest.fixture
def log(tmp_path):
    with signoff.open_log(tmp_path / "log.db") as opened:
        yield opened


@pytest.fixture
def days_pass(monkeypatch):
    def wait(days, now=store.milliseconds_now):
        for module in (store, watching):
            monkeypatch.setattr(module, "milliseconds_now", lambda: now() + days * DAY)

    return wait


@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from([0, 0.1, 1])), min_size=1),
    st.floats(0.01, 0.9),
)
def test_the_evidence_is_the_plain_recursion(steps, budget):
    risen, plain = np.minimum(sequential.MULTIPLES * budget, (1 + budget) / 2), np.zeros(4)
    for step, start in steps:
        plain = (plain + start / 4) * [(1 - risen) / (1 - budget), risen / budget, 1][step]
    found = sequential.evidence(
        sequential.NO_EVIDENCE, *map(np.array, zip(*steps, strict=True)), budget
    )
    assert np.exp(found[-1]) == pytest.approx(plain)


@pytest.mark.parametrize(
    "world",
    ["one budget", "both budgets", "40% of survivors are lost", "reviewed outcomes are lost"],
)
def test_false_alarms_at_the_budget_are_within_the_promise(world):
    assert 400 * monitoring.false_alarms(world, 400, horizon=3000) <= stats.binom.isf(
        0.01, 400, 0.05
    )


def test_the_simulation_catches_overdue_outcomes_being_dropped(monkeypatch):
    steps = summaries._steps

    def dropping(name, facts, rows):
        return (np.where(facts.outcome[rows] < 0, 2, each) for each in steps(name, facts, rows))

    monkeypatch.setattr(summaries, "_steps", dropping)
    assert monitoring.false_alarms("40% of survivors are lost", 40, horizon=3000) > 0.5


def test_a_long_good_run_does_not_slow_the_alarm():
    short, long = (monitoring.delay(good, 0.2, 60) for good in (500, 50_000))
    assert short < 330
    assert long == pytest.approx(short, rel=0.15)


def test_an_alarm_suspends_the_gate_until_it_is_resumed(db, learned):
    with signoff.open_log(db) as log:
        run(log, learned.gate, LATER)
        found = signoff.monitor(db=log).results
        assert (found.mode, found.alarm, any(s.beyond_chance for s in found.shifts)) == (
            "live",
            False,
            False,
        )
        run(log, learned.gate, worse(LATER))
        assert log.status().suspension.who == "the monitor"
        assert set(log.decide(learned.gate, LATER[:50])["decision"]) == {"review"}
        log.resume(why="The feed was mended.")
        run(log, learned.gate, LATER)
        assert (signoff.monitor(db=log).alarm, log.status().mode) == (False, "live")
        run(log, learned.gate, worse(LATER))
        assert log.status().mode == "suspended"


def test_a_pause_wipes_no_evidence_and_a_warning_setting_suspends_nothing(log, learned):
    log.set_monitor(on_alarm="warn")
    run(log, learned.gate, worse(LATER[:100]))
    before = signoff.monitor(db=log).results.tests
    log.suspend(why="Maintenance.")
    log.resume(why="Done.")
    assert signoff.monitor(db=log).results.tests == before
    run(log, learned.gate, worse(LATER))
    assert (log.status().alarm, log.status().mode) == (True, "live")


def test_an_alarm_stays_with_its_gate(log, learned, certify, cohort):
    run(log, learned.gate, worse(LATER))
    log.deploy(certify(cohort, confidence="model").gate, why="A new certificate.")
    assert log.status().mode == "suspended"
    log.resume(why="It has taken over.")
    assert (signoff.monitor(db=log).alarm, log.status().mode) == (False, "live")
    log.deploy(learned.gate, why="Back again.")
    assert log.status().mode == "suspended"


def test_a_gate_that_failed_while_replaced_comes_back_suspended(log, learned, certify, cohort):
    decided = log.decide(learned.gate, worse(LATER))
    log.deploy(certify(cohort, confidence="model").gate, why="A new certificate.")
    add_feedback(log.store, "outcome", "a test", decided.select("id", "died").rows())
    assert log.status().mode == "live"
    log.deploy(learned.gate, why="Back again.")
    assert log.status().mode == "suspended"


def test_a_decision_counts_only_after_its_follow_up(log, learned, days_pass):
    log.set_monitor(follow_up="30d")
    run(log, learned.gate, worse(LATER))
    days_pass(29)
    assert signoff.monitor(db=log).results.overall.counts["counted"] == 0
    days_pass(31)
    assert set(log.decide(learned.gate, LATER[:50])["decision"]) == {"review"}


def test_overdue_outcomes_warn_and_count_when_they_come(log, learned):
    decided = log.decide(learned.gate, worse(LATER))
    found = signoff.monitor(db=log)
    assert ({test.status for test in found.results.tests}, found.alarm) == ({"warning"}, False)
    assert "Overdue: 4,000 of 4,000" in str(found)
    log.add_outcomes(decided)
    assert log.status().alarm


def test_with_an_audit_only_its_sample_counts(log, learned):
    log.set_monitor(audit=0.25)
    decided = log.decide(learned.gate, LATER)
    log.add_outcomes(decided.with_columns(died=pl.when("audit").then("died").otherwise(1)))
    found = signoff.monitor(db=log).results
    assert 800 < found.overall.counts["counted"] == decided["audit"].sum() < 1200
    assert not found.alarm


@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_counting_bit_by_bit_is_counting_afresh(learned, tmp_path_factory, seed):
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("log") / "log.db"
    with pytest.MonkeyPatch.context() as patch, signoff.open_log(path) as log:
        patch.setattr(watching, "BLOCK", 128)
        ids, watcher = (
            log.decide(learned.gate, LATER[:100])["id"].to_list(),
            watching.Watcher(log.store),
        )
        for action in rng.integers(7, size=12):
            if action < 2:
                ids += log.decide(learned.gate, LATER.sample(100, seed=len(ids)))["id"].to_list()
            elif action < 5:
                log.add_outcomes({id: bool(rng.random() < 0.4) for id in rng.choice(ids, 80)})
            elif action == 5:
                log.resume(why="A test.")
            else:
                log.set_monitor(
                    follow_up=str(rng.choice(["0h", "1d"])), horizon=int(rng.choice([100, 1000]))
                )
            watcher.look()
        found = [watcher.look(), watching.Watcher(log.store).look()]
        log.store.select("DELETE FROM summaries")
        fresh = watching.Watcher(log.store).look().model_dump(exclude={"created"})
    assert all(each.model_dump(exclude={"created"}) == fresh for each in found)


def test_a_table_and_a_log_of_the_same_rows_agree(log, learned, tmp_path):
    table = pl.concat([LATER, worse(LATER)])
    log.shadow(why="A trial.")
    run(log, learned.gate, table)
    logged, plain = signoff.monitor(db=log).results, signoff.monitor(learned.gate, table).results
    assert [test.entry - 2 for test in logged.tests] == [test.entry for test in plain.tests]
    assert 4000 < plain.tests[0].entry < 5500
    assert [(g.value, g.rates) for g in logged.groups] == [(g.value, g.rates) for g in plain.groups]
    assert logged.shifts == plain.shifts
    decided = learned.gate.decide(table).filter(pl.col("decision") != "review")
    assert (
        plain.overall.rates["max_error"].share == (decided["prediction"] != decided["died"]).mean()
    )
    log.export(tmp_path / "e.csv")
    assert (
        signoff.monitor(
            learned.gate, tmp_path / "e.csv", outcome="outcome", date="time"
        ).results.overall.rates
        == plain.overall.rates
    )


def test_a_table_is_taken_in_the_order_of_its_dates(learned, command, gate_file, tmp_path):
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(at // 40) for at in range(8000)]
    table = pl.concat([LATER, worse(LATER)]).with_columns(day=pl.Series(days))
    table.sample(fraction=1, shuffle=True, seed=0).write_csv(tmp_path / "t.csv")
    options = {"date": "day", "follow_up": "30d"}
    early = signoff.monitor(learned.gate, tmp_path / "t.csv", as_of="2024-05-09", **options)
    assert (early.alarm, early.results.overall.counts["counted"]) == (False, 4000)
    done = command("monitor", gate_file, "t.csv", "--date", "day", "--out", "m")
    assert (done.returncode, "of 2024-04" in done.stdout) == (3, True)


def test_a_group_with_its_own_certificate_has_its_own_alarm(certify):
    gate = certify(simulated_cohort(), within="ward").gate
    table = simulated_cohort(20_000, seed=2).with_columns(
        died=pl.when(ward="cardiac")
        .then(worse(simulated_cohort(20_000, seed=2))["died"])
        .otherwise(0)
    )
    alarms = {
        (t.budget, t.group)
        for t in signoff.monitor(gate, table).results.tests
        if t.status == "alarm"
    }
    assert ("max_error", "cardiac") in alarms
    assert ("max_error", None) not in alarms


def test_drift_shows_before_any_outcome_and_seldom_by_chance(learned):
    def drifted(table):
        return {
            s.column
            for s in signoff.monitor(learned.gate, table.drop("died")).results.shifts
            if s.beyond_chance
        }

    assert "age" in drifted(LATER.with_columns(pl.col("age") + 10))
    assert {"risk", "(confidence)", "(automatic)"} <= drifted(
        LATER.with_columns(pl.col("risk") ** 0.7)
    )
    assert not any(
        drifted(simulated_cohort(rows, seed)) for rows in (40, 200, 1000) for seed in range(1, 15)
    )


def test_the_report_keeps_text_as_text(log, learned, show):
    run(log, learned.gate, LATER)
    log.suspend(why="<img src=x>", who="<b>Bo")
    page = show(signoff.monitor(db=log))
    assert "by <b>Bo: <img src=x>" in page.inner_text(".verdict")
    assert page.locator("svg.chart").count() == 3
    assert "SIM0" not in page.content()


def test_rows_of_one_date_that_are_sorted_by_outcome_raise_no_alarm(learned):
    table = simulated_cohort(40_000, seed=2).with_columns(day=pl.date(2024, 1, 1))
    found = [
        signoff.monitor(learned.gate, rows, date="day").results
        for rows in (table, table.sort("died"))
    ]
    assert not found[1].alarm
    assert found[0].tests == found[1].tests
