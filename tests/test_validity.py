"""Short seeded simulations of the guarantee, and planted faults that they must catch."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.advice import follow_advice
from benchmarks.panels import false_certificates
from benchmarks.worlds import DELTA, WORLDS, false_and_certified, world_named
from signoff.gate import candidates, trial
from signoff.gate.options import Options
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort
from signoff.tables.intake import Intake
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles


def too_many(false, runs, allowed=DELTA):
    return false > stats.binom.isf(0.002, runs, allowed)


@pytest.mark.parametrize("world", WORLDS)
def test_false_certificates_are_rare_in_every_world(world):
    false, _ = false_and_certified(world, "model", "fallback", 200)
    assert not too_many(false, 200, DELTA * (1.25 if world.startswith("repeated") else 1))


@pytest.mark.parametrize(
    ("confidence", "method"),
    [(name, "fallback") for name in ("auto", "calibrated", "learned", "sureness")]
    + [("model", "bonferroni")],
)
def test_false_certificates_are_rare_with_every_confidence(confidence, method):
    false, certified = false_and_certified("rare events", confidence, method, 100)
    assert not too_many(false, 100)
    assert certified > 50 or method == "bonferroni"


def test_the_simulation_catches_testing_every_cutoff_at_full_delta(monkeypatch):
    monkeypatch.setattr(trial, "fallback", lambda error, _, shares: 1.0 * (error <= shares.sum()))
    assert too_many(false_and_certified("flat", "model", "fallback", 100)[0], 100)


def test_the_simulation_catches_repeated_patients_taken_as_independent():
    assert too_many(
        false_and_certified("repeated", "model", "fallback", 100, patient="none")[0], 100
    )


def test_a_panels_part_keeps_the_guarantee_and_dropping_only_its_cases_does_not():
    assert not too_many(100 * false_certificates(False, 100), 100)
    assert too_many(100 * false_certificates(True, 100), 100)


def test_the_simulation_catches_scores_from_after_the_moment():
    stays = world_named("stays").roles["intake"].stays
    late = Intake(stays=stays.model_copy(update={"at": "7h"}))
    assert too_many(false_and_certified("stays", "model", "fallback", 20, intake=late)[0], 20)


def test_the_simulation_catches_groups_that_do_not_share_delta(monkeypatch):
    honest = trial._test
    monkeypatch.setattr(trial, "_test", lambda counted, options, _: honest(counted, options, DELTA))
    assert too_many(false_and_certified("within", "model", "fallback", 300)[0], 300)


@pytest.mark.parametrize("confidence", ["model", "calibrated", "learned", "heart_rate"])
@pytest.mark.parametrize("threshold", [0.5, "youden"])
def test_nothing_fitted_or_planned_depends_on_the_test_rows(cohort, confidence, threshold):
    own = confidence if confidence == "heart_rate" else None
    roles = Roles(outcome="died", probability="risk", within="sex", own_confidence=own)
    rows = load_cohort(cohort, roles, seed=0).cohort
    options = Options(
        max_error=0.1,
        max_missed=0.1,
        delta=0.05,
        threshold=threshold,
        confidence=confidence,
        method="fallback",
        answers="both",
        seed=0,
    )
    [before] = candidates.make_candidates(rows, roles, options)

    tested = np.arange(len(rows)) >= len(before.aside)
    columns = {
        name: Column(
            np.where(tested, column.numbers / 2, column.numbers), column.codes, column.words
        )
        for name, column in rows.columns.items()
    }
    altered = Cohort(columns, "risk", rows.features, rows.event ^ tested, None)
    [after] = candidates.make_candidates(altered, roles, options)

    assert after.rule == before.rule
    for one, other in zip(before.forecasts, after.forecasts, strict=True):
        assert np.array_equal(one.cutoffs, other.cutoffs)
        assert np.array_equal(one.cells, other.cells)


def test_one_seed_does_not_set_aside_the_same_sorted_positions_of_every_table():
    """With tied scores, fixed positions would give the rows set aside a fixed excess of events."""
    world, roles = world_named("heavy ties"), Roles(outcome="event", probability="risk")
    excess = []
    for run in range(150):
        table = world.sample(np.random.default_rng(run))["risk", "event"]
        event = load_cohort(table, roles, seed=0).cohort.event
        excess.append(event[:450].sum() - 0.3 * event.sum())
    spread = np.sqrt(1500 * 0.09 * 0.3 * 0.7)
    assert abs(np.mean(excess)) < 3 * spread / np.sqrt(150)
    assert np.std(excess) == pytest.approx(spread, rel=0.2)


def test_a_table_of_the_advised_size_usually_certifies():
    rng = np.random.default_rng(0)
    table = world_named("both bind").sample(rng)["risk", "event"]
    found = follow_advice(table, 0.12, None, 200, 40)
    assert len(found) > 15
    assert found[:, 1].mean() > 0.6
