"""The statistics, against other libraries, published values and plain loops."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from statsmodels.stats.proportion import proportion_confint

from signoff.stats.binomial import Rate, fewest_rows, rows_for_power
from signoff.stats.counts import Scored, count_risks, rate_of
from signoff.stats.metrics import roc, short_between
from signoff.stats.planning import forecast, plan_shares
from signoff.stats.procedures import YU_CUTOFFS, Budgets, fallback
from signoff.stats.recalibration import expit, logit, recalibrate
from signoff.stats.review import random_review, residual_errors

seeds = st.integers(0, 2**32)


@given(st.integers(1, 10**6), st.floats(0, 1), st.floats(0.001, 0.999))
def test_p_value_and_bounds_are_the_binomial_ones(size, share, budget):
    hits = round(size * share)
    rate = Rate(np.array(hits), np.array(size))
    assert rate.p_value(budget) == pytest.approx(stats.binom.cdf(hits, size, budget), abs=1e-10)
    interval = proportion_confint(hits, size, method="beta")
    assert (rate.lower(0.025), rate.upper(0.025)) == pytest.approx(interval, abs=1e-9)


def test_no_rows_are_no_evidence():
    nothing = Rate(np.array(0), np.array(0))
    assert (nothing.p_value(0.5), nothing.lower(0.05), nothing.upper(0.05)) == (1, 0, 1)


@given(st.floats(0.001, 0.5), st.floats(0.0001, 0.2))
def test_fewest_rows_is_the_first_size_that_passes(budget, level):
    rows = fewest_rows(budget, level)
    assert (1 - budget) ** rows <= level * (1 + 1e-9) < (1 - budget) ** (rows - 1) * (1 + 2e-9)


@pytest.mark.parametrize(("rate", "budget"), [(0.08, 0.1), (0.02, 0.05), (0.005, 0.01), (0.1, 0.2)])
def test_rows_for_power_has_that_power(rate, budget):
    rows = int(rows_for_power(np.array(rate), budget, 0.05, 0.8))
    passing = stats.binom.ppf(0.05, rows, budget) - 1
    assert 0.75 < stats.binom.cdf(passing, rows, rate) < 0.88


@given(seeds, st.integers(0, 80))
def test_running_counts_equal_a_loop_over_cutoffs_and_patients(seed, size):
    rng = np.random.default_rng(seed)
    confidence = rng.choice([-np.inf, 0.5, 0.6, 0.7, 0.9], size)
    yes, event, patient = (
        rng.random(size) < 0.3,
        rng.random(size) < 0.4,
        rng.integers(15, size=size),
    )
    cutoffs = np.array([0.95, 0.9, 0.65, 0.6, 0.0])
    risks = count_risks(Scored(confidence, yes, event, patient), cutoffs)
    for at, cutoff in enumerate(cutoffs):
        automatic = confidence >= cutoff
        for rate, among, hit in (
            (risks.error, automatic, yes != event),
            (risks.missed, event, automatic & ~yes),
        ):
            h, n = (np.bincount(patient[rows], minlength=15) for rows in (among & hit, among))
            assert (rate.hits[at], rate.size[at]) == (h.sum(), n.sum())
            if c := rate.clusters:
                found = (c.patients[at], c.hh[at], c.hn[at], c.nn[at])
                assert found == ((n > 0).sum(), h @ h, h @ n, n @ n)


@pytest.mark.parametrize("hits", [0, 3, 12])
def test_copies_of_a_patient_add_no_evidence(hits):
    hit = np.arange(200) < hits
    alone, copied = rate_of(hit, None), rate_of(np.repeat(hit, 5), np.repeat(np.arange(200), 5))
    assert copied.p_value(0.1) == pytest.approx(alone.p_value(0.1))
    assert copied.upper(0.05) == pytest.approx(alone.upper(0.05))
    assert copied.lower(0.05) == pytest.approx(alone.lower(0.05))
    assert rate_of(hit, np.arange(200)).p_value(0.1) == pytest.approx(alone.p_value(0.1))


def test_design_effect_at_the_observed_rate_is_the_cluster_robust_one():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(900), rng.geometric(0.3, 900))
    hit = rng.random(len(patient)) < rng.beta(1, 6, 900)[patient]
    robust = sm.OLS(hit * 1.0, np.ones(len(hit))).fit(
        cov_type="cluster", cov_kwds={"groups": patient, "use_correction": False}
    )
    expected = hit.var() / len(hit) / robust.bse[0] ** 2
    assert expected < 0.8
    assert rate_of(hit, patient).worth(hit.mean()) == pytest.approx(expected)


@given(seeds)
def test_fallback_passes_no_bad_cutoff_unless_an_unlucky_event_of_the_proof_happens(seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(6, 0.5)) * 0.05
    error = rng.uniform(0, 0.04, (6, 500))
    missed = np.sort(rng.uniform(0, 0.08, (6, 500)), axis=0)
    first_missed = rng.integers(7)
    bad = np.flatnonzero(rng.random(first_missed) < 0.4)
    spent = np.append(0, shares.cumsum()[bad])
    unlucky = (error[bad] <= np.diff(spent)[:, None] + 1e-15).any(axis=0)
    if first_missed < 6:
        unlucky |= missed[first_missed] <= 0.05 - spent[-1] + 1e-15
    passed = fallback(error, missed, shares[:, None]) > 0
    assert not passed[[*bad, *range(first_missed, 6)]][:, ~unlucky].any()


def test_fallback_hands_a_level_on_and_lends_later_shares_to_missed_events():
    shares = np.array([0.02, 0, 0.03])
    assert fallback(np.array([0.02, 0.02, 0.05]), np.zeros(3), shares).tolist() == [
        0.02,
        0.02,
        0.05,
    ]
    assert fallback(np.array([0, 0, 1.0]), np.array([0, 0.05, 1]), shares).tolist() == [
        0.02,
        0.02,
        0,
    ]
    assert not fallback(np.array([1.0, 0, 0]), np.array([0, 0.04, 0.04]), shares).any()


@given(seeds, st.integers(0, 60), st.integers(1, 10**6), st.sampled_from([0.1, 1.0]))
def test_a_plan_spends_delta_exactly_on_falling_cutoffs(seed, planning, rows, max_missed):
    rng = np.random.default_rng(seed)
    risk = rng.random(planning).round(rng.integers(0, 4))
    fit = recalibrate(risk, rng.random(planning) < risk)
    ahead = forecast(np.maximum(risk, 1 - risk), risk >= 0.5, fit, rng)
    shares = plan_shares(ahead, rows, Budgets(0.1, max_missed), 0.05, rng)
    assert shares.min() >= 0
    assert shares.sum() == pytest.approx(0.05, abs=1e-15)
    assert (np.diff(ahead.cutoffs) < 0).all()


def test_yu_grid():
    assert YU_CUTOFFS.tolist() == [float(f"{1 - 0.02 * step:.2f}") for step in range(26)]


@given(seeds, st.integers(1, 4))
def test_auc_and_youden_match_scikit_learn(seed, digits):
    rng = np.random.default_rng(seed)
    score = rng.random(300).round(digits)
    event = rng.random(300) < score
    curve = roc(score, event)
    assert curve.area() == pytest.approx(roc_auc_score(event, score))
    false, true, _ = roc_curve(event, score)
    yes = score >= curve.youden()
    assert yes[event].mean() - yes[~event].mean() == pytest.approx((true - false).max())


@given(st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=8, unique=True))
def test_a_short_cutoff_stays_between_its_neighbours(values):
    for low, high in itertools.pairwise(sorted(values)):
        assert low < short_between(np.array([low]), np.array([high]))[0] <= high


def test_recalibration_is_logistic_regression_when_rows_are_many():
    rng = np.random.default_rng(0)
    risk = expit(rng.normal(-2, 1.5, 100_000))
    event = rng.random(len(risk)) < expit(0.8 + 0.6 * logit(risk))
    oracle = LogisticRegression(alpha=1e-9, tol=1e-8).fit(logit(risk)[:, None], event)
    expected = [oracle.intercept_[0], oracle.coef_[0, 0]]
    assert recalibrate(risk, event).coefficients == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("risk", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("events", [0, 1, 2500, 5000])
def test_recalibration_finds_the_rate_whatever_the_probabilities(risk, events):
    fit = recalibrate(np.full(5000, risk), np.arange(5000) < events)
    assert fit.chances()[0] == pytest.approx(events / 5000, abs=0.01)


def test_review_figures_match_table_1_of_yu():
    mean, low, high = random_review(1000, 222, 235)
    assert (low, high) == tuple(stats.hypergeom.ppf([0.025, 0.975], 1000, 222, 235))
    assert [residual_errors(222, 81, h) for h in (0.5, 0.8, 1)] == pytest.approx(
        [181.5, 157.2, 141]
    )
    # The paper's figures for random review come from 1,000 draws.
    ours = [residual_errors(222, found, 0.8) for found in (mean, high, low)]
    assert ours == pytest.approx([180.4, 172.4, 189.2], abs=0.9)
