"""Agreement statistics, against published tables and other libraries."""

import os
from pathlib import Path

import krippendorff
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from signoff.stats import agreement as stats

seeds = st.integers(0, 10**6)


def published(name):
    return pl.read_csv(Path(os.environ["SIGNOFF_DATA"], "raters", f"{name}.csv"))


def points(seed, items=25, raters=4, missing=0.0):
    rng = np.random.default_rng(seed)
    found = 3 + rng.normal(size=(items, 1)) + rng.normal(0, 0.4, raters)
    found = (found + rng.normal(0, 0.7, (items, raters))).round().clip(1, 5)
    return np.where(rng.random(found.shape) < missing, np.nan, found)


@pytest.mark.usefixtures("real_data")
def test_the_four_published_tables():
    judges = published("shrout_fleiss_1979").to_numpy().astype(float)
    names = published("fleiss_1971_diagnoses").to_numpy().astype(str)
    diagnoses = np.unique(names, return_inverse=True)[1].reshape(names.shape).astype(float)
    gaps = published("krippendorff_missing_cells").drop("Units").to_numpy().astype(float)
    long = published("dawid_skene_1979_anaesthetists")
    wide = long.pivot("rater", index="item", values="rating", aggregate_function="first")
    fitness = wide.drop("item").to_numpy().astype(float)
    found = {
        0.289764: stats.icc(judges),
        0.430245: stats.fleiss_kappa(diagnoses),
        0.743421: stats.krippendorff_alpha(gaps, "nominal"),
        0.815388: stats.krippendorff_alpha(gaps, "ordinal"),
        0.849107: stats.krippendorff_alpha(gaps, "interval"),
        0.801209: stats.icc(fitness),
        0.582435: stats.fleiss_kappa(fitness),
    }
    assert [round(float(each), 6) for each in found.values()] == list(found)
    ours = stats.krippendorff_alpha(fitness, "ordinal")
    assert ours == pytest.approx(krippendorff.alpha(fitness.T, level_of_measurement="ordinal"))
    # Where no rating is missing, R's irr counts each of the 225 once for each other rater.
    assert round(1 - (1 - ours) * (899 / 900) / (224 / 225), 6) == 0.811262


@given(seeds, st.sampled_from(["nominal", "ordinal", "interval"]))
def test_alpha_with_gaps_is_the_librarys(seed, level):
    ratings = points(seed, missing=0.3)
    theirs = krippendorff.alpha(ratings.T, level_of_measurement=level)
    assert stats.krippendorff_alpha(ratings, level) == pytest.approx(theirs)


@given(seeds)
def test_kappas_are_the_librarys(seed):
    ratings = points(seed)
    theirs = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(ratings)[0])
    assert stats.fleiss_kappa(ratings) == pytest.approx(theirs)
    ratings[:5, 0] = np.nan
    for weights in (None, "quadratic"):
        theirs = cohen_kappa_score(*ratings[5:, :2].T, labels=range(1, 6), weights=weights)
        assert stats.cohen_kappas(ratings, weighted=bool(weights))[0] == pytest.approx(theirs)


def test_a_resampled_icc_is_pingouins_on_the_same_rows():
    import pandas as pd
    import pingouin

    ratings, drawn = points(1), np.random.default_rng(0).integers(25, size=25)
    item, rater = np.indices(ratings.shape).reshape(2, -1)
    table = pd.DataFrame({"item": item, "rater": rater, "rating": ratings[drawn].ravel()})
    theirs = pingouin.intraclass_corr(table, "item", "rater", "rating")["ICC"].iloc[1]
    assert stats.icc(ratings, np.bincount(drawn, minlength=25) * 1.0) == pytest.approx(theirs)


def test_the_icc_with_gaps_finds_the_true_one():
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        ratings = rng.normal(size=(200, 1)) + rng.normal(0, 0.5, 20) + rng.normal(size=(200, 20))
        found.append(stats.icc(np.where(rng.random((200, 20)) < 0.7, np.nan, ratings)))
    assert np.mean(found) == pytest.approx(1 / 2.25, abs=0.015)


def test_the_iccs_interval_covers_that_of_the_same_experts():
    rng, leaning = np.random.default_rng(0), np.array([-0.5, 0, 0.2, 0.3, 0])

    def panel(items):
        return rng.normal(size=(items, 1)) + leaning + rng.normal(0, 0.7, (items, 5))

    true = stats.icc(panel(200_000))
    ends = [
        np.quantile(stats.bootstrap_icc(panel(50), 500, rng), [0.025, 0.975]) for _ in range(400)
    ]
    assert np.mean([low <= true <= high for low, high in ends]) > 0.9


def test_unanimous_raters_have_no_kappa():
    ratings = np.ones((5, 3))
    assert stats.observed_agreement(ratings) == stats.within_one(ratings) == 1
    assert np.isnan([stats.fleiss_kappa(ratings), stats.icc(ratings)]).all()


def test_within_one_point_is_of_all_raters_at_once():
    assert stats.within_one(np.array([[1, 2, 3], [4, 5, np.nan], [3, np.nan, np.nan]])) == 0.5
