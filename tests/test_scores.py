"""Fitted scores against the libraries that they stand in for."""

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression

from signoff.reliability.boosting import trees_of
from signoff.reliability.encoder import widened
from signoff.reliability.med3pa import fit_deep_forest, fit_forest
from signoff.reliability.scores import fit_calibrated
from signoff.reliability.trees import TreeSum
from signoff.stats.metrics import calibration_bins
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([2, 8, 9, 10, 33, 64]))
def test_trees_give_what_lightgbm_gives_in_any_batch_size(seed, leaves):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(3000, 4)).round(1).astype(np.float32)
    matrix[:, 3] = rng.integers(6, size=3000)
    matrix[rng.random(3000) < 0.2, 0] = np.nan
    target = np.isnan(matrix[:, 0]) + matrix[:, 1] * matrix[:, 2] + (matrix[:, 3] == 2)
    options = {"num_leaves": leaves, "verbosity": -1, "max_cat_to_onehot": 99, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(matrix, target, categorical_feature=[3]), 12)
    matrix[rng.random(3000) < 0.1, 1] = np.nan  # a gap where training had none
    total = TreeSum(trees_of(booster))
    ours = total(list(matrix.T), 3000)
    assert ours == pytest.approx(booster.predict(matrix, num_threads=1), abs=1e-6)
    assert [total(list(matrix[at : at + 1].T), 1)[0] for at in range(20)] == ours[:20].tolist()
    assert total(list(np.tile(matrix.T, 15)), 45_000).tolist() == ours.tolist() * 15


@given(st.integers(0, 10**6), st.integers(30, 400), st.integers(1, 3))
def test_no_calibration_bin_has_under_30_patients(seed, patients, digits):
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), rng.geometric(0.5, patients))
    bins = calibration_bins(rng.beta(0.3, 3, len(patient)).round(digits), patient, 1000)
    assert min(len(set(patient[bins == each])) for each in range(bins.max() + 1)) >= 30


@pytest.mark.parametrize("trees", [1, 7])
def test_a_stored_forest_is_the_one_that_lightgbm_applies(cohort, trees):
    rows = load_cohort(cohort.head(600), Roles(outcome="died", probability="risk"), seed=0).cohort
    stored, deep = (fit(rows, rows.probability, trees, 0) for fit in (fit_forest, fit_deep_forest))
    assert stored(rows.columns, 600) == pytest.approx(deep(rows.columns, 600), abs=1e-6)
    assert np.corrcoef(stored(rows.columns, 600), rows.probability)[0, 1] > 0.6


def test_calibration_passes_through_the_isotonic_steps(cohort):
    rows = load_cohort(cohort, Roles(outcome="died", probability="risk"), seed=0).cohort
    bins = calibration_bins(rows.probability, None, 1000)
    steps = IsotonicRegression().fit_transform(bins * 1.0, rows.event).round(9)
    centres = [rows.probability[steps == step].mean() for step in np.unique(steps)]
    chances = fit_calibrated(rows).score.chances(np.array(centres))
    assert chances == pytest.approx(np.unique(steps), abs=1e-6)


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=1, max_size=5))
def test_guard_bounds_lie_a_span_outside_the_range(values):
    low, high = widened(np.array(values, np.float32))
    span = max(values) - min(values)
    assert low < min(values) - span * 0.999
    assert high > max(values) + span * 0.999
