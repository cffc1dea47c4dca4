"""Metrics by declaration rate, and how well a score spots errors, against other libraries."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from statsmodels.stats.multitest import multipletests

from signoff.stats import declaration
from signoff.stats.declaration import METRICS, Declared, bands_by_rate, declare, metrics_by_rate
from signoff.stats.procedures import holm
from signoff.stats.spotting import areas, areas_with_intervals


def drawn(rng, rows, digits=9):
    probability = rng.beta(1, 2, rows).round(digits)
    event, confidence = rng.random(rows) < probability, np.abs(probability - 0.4).round(digits)
    return Declared(declare(confidence)[1], probability, probability >= 0.5, event), confidence


def by_sklearn(probability, answer, event):
    both, answers = 0 < event.sum() < len(event), 0 < answer.sum() < len(answer)
    nan = {"zero_division": np.nan}
    return {
        "accuracy": metrics.accuracy_score(event, answer),
        "balanced_accuracy": metrics.balanced_accuracy_score(event, answer) if both else np.nan,
        "auc": metrics.roc_auc_score(event, probability) if both else np.nan,
        "auprc": metrics.average_precision_score(event, probability) if event.any() else np.nan,
        "sensitivity": metrics.recall_score(event, answer, **nan),
        "specificity": metrics.recall_score(~event, ~answer, **nan),
        "ppv": metrics.precision_score(event, answer, **nan),
        "npv": metrics.precision_score(~event, ~answer, **nan),
        "f1": metrics.f1_score(event, answer, **nan),
        "mcc": metrics.matthews_corrcoef(event, answer) if both and answers else np.nan,
        "brier": metrics.mean_squared_error(1.0 * event, probability),
    }


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 400), st.sampled_from([0, 1, 9]))
def test_every_metric_is_that_of_scikit_learn_on_the_rows_kept(seed, size, digits):
    rows, confidence = drawn(np.random.default_rng(seed), size, digits)
    ours = metrics_by_rate(rows)
    for percent in (1, 7, 50, 93, 100):
        kept = confidence >= np.sort(confidence)[::-1][-(-percent * size // 100) - 1]
        theirs = by_sklearn(rows.probability[kept], rows.prediction[kept], rows.event[kept])
        assert rows.kept()[percent - 1] == kept.sum()
        assert dict(zip(METRICS, ours[:, percent - 1], strict=True)) == pytest.approx(
            theirs, abs=1e-12, nan_ok=True
        )


def test_rates_taken_a_few_at_a_time_give_the_same(monkeypatch):
    rows, _ = drawn(np.random.default_rng(0), 2000)
    whole = metrics_by_rate(rows)
    monkeypatch.setattr(declaration, "_MOST_CELLS", 5000)
    assert metrics_by_rate(rows) == pytest.approx(whole, nan_ok=True)


@pytest.mark.parametrize("copies", [1, 4])
def test_bands_cover_the_true_metrics(copies):
    rng = np.random.default_rng(0)
    truth = metrics_by_rate(drawn(rng, 400_000)[0])[:, [69, 99]]
    covered = []
    for run in range(60):
        patient = np.repeat(np.arange(500), copies)
        rows = drawn(rng, 500)[0].take(patient)
        low, high = bands_by_rate(rows, metrics_by_rate(rows), patient, run)
        covered.append((low[:, [69, 99]] <= truth) & (truth <= high[:, [69, 99]]))
    assert 0.92 < np.mean(covered) < 0.985
    assert np.mean(covered, axis=0).min() > 0.83


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=6))
def test_the_area_under_the_risk_curve_is_its_mean_over_every_order_of_ties(rows):
    place, wrong = map(np.array, zip(*rows, strict=True))
    orders = map(list, itertools.permutations(range(len(rows))))
    risks = [
        (wrong[o].cumsum() / np.arange(1, len(o) + 1)).mean()
        for o in orders
        if (np.diff(place[o]) >= 0).all()
    ]
    auc = metrics.roc_auc_score(wrong, place) if 0 < wrong.sum() < len(wrong) else np.nan
    assert areas(place, wrong) == pytest.approx([auc, np.mean(risks)], nan_ok=True)


def test_the_brier_band_covers_where_few_errors_are_kept():
    rng = np.random.default_rng(0)

    def sample(rows):
        risk = rng.beta(1, 6, rows)
        return Declared(declare(-risk)[1], risk, risk >= 0.5, rng.random(rows) < risk)

    truth = metrics_by_rate(sample(500_000))[-1, 4]
    rows = [sample(1000) for _ in range(40)]
    bands = [bands_by_rate(each, metrics_by_rate(each), None, 0) for each in rows]
    assert sum(low[-1, 4] <= truth <= high[-1, 4] for low, high in bands) >= 35


def test_a_handful_of_errors_gives_no_interval():
    exact, low, high = areas_with_intervals([np.arange(500.0)], np.arange(500) < 19, None, 0)
    assert exact[0, 0] == 1
    assert np.isnan([low, high]).all()


def test_intervals_cover_the_true_areas():
    rng = np.random.default_rng(0)

    def sample(rows):
        score = rng.random(rows)
        return score, rng.random(rows) < 0.4 - 0.35 * score

    score, wrong = sample(400_000)
    truth = areas(np.argsort(np.argsort(-score)), wrong)
    covered = []
    for run in range(100):
        score, wrong = sample(600)
        _, low, high = areas_with_intervals([score], wrong, None, run)
        covered.append((low[0] <= truth) & (truth <= high[0]))
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.06)


@given(st.lists(st.floats(0, 0.06), min_size=1, max_size=8))
def test_holm_with_equal_weights_is_that_of_statsmodels(p_values):
    ours = holm(np.array(p_values), np.ones(len(p_values)), 0.0501)
    assert ours.tolist() == multipletests(p_values, 0.0501, "holm")[0].tolist()


def test_holm_hands_on_the_weight_of_what_it_confirms():
    weights = np.array([8.0, 1.0, 1.0])
    assert holm(np.array([0.039, 0.02, 0.9]), weights, 0.05).tolist() == [True, True, False]
    assert not holm(np.array([0.041, 0.02, 0.9]), weights, 0.05).any()
