"""The mistakes that would give a false certificate, and columns that must not be features."""

import datetime

import numpy as np
import polars as pl
import pytest

import signoff
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles

ROWS = 4000


def load(table, **roles):
    return load_cohort(table, Roles(outcome="died", probability="risk", **roles), seed=0)


def days(numbers, form):
    return [
        (datetime.date(2015, 1, 1) + datetime.timedelta(int(n))).strftime(form) for n in numbers
    ]


REPEATING = {
    "patient_id": lambda who: who % 7,
    "MRN": lambda who: who,
    "uniquepid": lambda who: [f"002-{n}" for n in who],
    "ref": lambda who: [f"P{n:05}" for n in who],
    "hashed": lambda who: [f"{n * 0x9E3779B97F4A7C15 % 2**64:016x}" for n in who.tolist()],
    "sparse": lambda who: who * 48271 % 99999989,
    "counter": lambda who: 100_000 + who,
    "from_zero": lambda who: np.unique(who, return_inverse=True)[1],
}


@pytest.mark.parametrize("name", REPEATING)
def test_repeated_patients_are_refused_until_named(cohort, name):
    who = np.random.default_rng(0).integers(2500, size=ROWS)
    table = cohort.select("risk", "died", pl.Series(name, REPEATING[name](who)))
    for roles in ({}, {"ignore": (name,)}, {"features": ()}):
        with pytest.raises(signoff.InputError, match=f"repeat.*'{name}'.*--patient none"):
            load(table, **roles)
    assert load(table, patient="none").cohort.patient is None
    assert load(table, patient=name).cohort.patients == table[name].n_unique()


def test_an_unnamed_identifier_is_known_by_the_sex_that_its_rows_share(cohort):
    rng = np.random.default_rng(0)
    who = rng.integers(5, 1000, ROWS)  # as a platelet count might be
    table = cohort.select("risk", "died", x=pl.Series(who), sex=pl.Series(who % 2))
    with pytest.raises(signoff.InputError, match="'x'"):
        load(table)
    assert load(table.with_columns(pl.col("sex").shuffle(0))).cohort.patient is None


@pytest.mark.parametrize("name", ["encounter_nbr", "csn", "visit_no", "patient_ref", "hadm", "x"])
def test_few_patients_with_many_rows_each_are_caught(cohort, name):
    who = np.arange(ROWS) // 160
    table = cohort.select(
        "risk", pl.Series(name, [f"K{n}" for n in who]), died=pl.Series(who % 5 == 0)
    )
    with pytest.raises(signoff.InputError, match=f"repeat.*'{name}'"):
        load(table, ignore=(name,))
    assert (name in load(table, patient="none").cohort.features) == (name == "x")


@pytest.mark.parametrize("rows", [300, 1000, ROWS])
def test_sites_codes_dates_and_measurements_are_not_patients(cohort, rows):
    rng = np.random.default_rng(rows)
    others = {
        "hospital_id": rng.integers(500, size=rows),
        "centre": [f"H{n:05}" for n in rng.integers(500, size=rows)],
        "dx": [f"I{n // 10:02}.{n % 10}" for n in rng.zipf(1.2, rows) % 900],
        "urine": rng.gamma(2, 900, rows).round(),
        "platelets": rng.integers(50, 500, rows),
        "birth_weight": rng.normal(3300, 500, rows).round(-1),
        "cost": rng.lognormal(10, 1, rows).round(),
        "patient_age": rng.integers(18, 90, rows),
        "visit_number": rng.geometric(0.5, rows),
        "admitted": days(rng.integers(2000, size=rows), "%Y%m%d"),
        "left": days(rng.integers(2000, size=rows), "%d/%m/%Y"),
    }
    assert load(cohort.head(rows).hstack(pl.DataFrame(others))).cohort.patients == rows


def test_identifiers_dates_and_free_text_are_features_only_when_named(cohort):
    rng = np.random.default_rng(0)
    day = rng.integers(900, size=ROWS)
    others = pl.DataFrame(
        {
            "arrival": np.arange(ROWS) * 3,
            "epoch": 1.6e9 + rng.random(ROWS) * 1e7,
            "note": [f"seen in bay {n} today" for n in range(ROWS)],
            "dose": [f"{n / 4} mg" for n in day],
            "nothing": [None] * ROWS,
            **{
                form: days(day, form)
                for form in ("%Y-%m-%d", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y%m%d")
            },
        }
    ).with_columns(typed=pl.col("%Y-%m-%d").str.to_datetime())
    table = cohort.hstack(others)
    assert set(load(table).inventory.columns_left_out) == {*others.columns, "patient_id", "source"}
    assert load(table, features=("Arrival,ward",)).cohort.features == {
        "arrival": "number",
        "ward": "category",
    }


LEAKS = {
    "status": lambda died, risk, rng: np.where(
        died, "expired", rng.choice(["home", "rehab", "care"], ROWS)
    ),
    "code": lambda died, risk, rng: np.where(died, 11, rng.integers(20, size=ROWS) * 2),
    "date": lambda died, risk, rng: np.where(died, days(rng.integers(900, size=ROWS), "%F"), ""),
    "later date": lambda died, risk, rng: np.where(
        died | (rng.random(ROWS) < 0.25), "2020-01-01", ""
    ),
    "days survived": lambda died, risk, rng: np.where(
        died, rng.uniform(0, 30, ROWS), rng.uniform(30, 900, ROWS)
    ),
    "some deaths": lambda died, risk, rng: died & (rng.random(ROWS) < 0.4),
    "with slips": lambda died, risk, rng: died ^ (rng.random(ROWS) < 0.02),
    "correct": lambda died, risk, rng: died == (risk >= 0.5),
    "residual": lambda died, risk, rng: np.abs(died - risk),
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_column_that_gives_the_outcome_away_must_be_named(certify, cohort, kind):
    values = LEAKS[kind](
        cohort["died"].to_numpy() == 1, cohort["risk"].to_numpy(), np.random.default_rng(0)
    )
    table = cohort.with_columns(x=values)
    with pytest.raises(signoff.InputError, match="Column 'x' gives the outcome away"):
        certify(table)
    assert certify(table, ignore="x", confidence="model").results.table.columns_left_out["x"]
    assert certify(table, features=["x"], confidence="model").results.features == ("x",)


def test_a_confidence_column_made_from_the_outcome_is_refused_too(certify, cohort):
    table = cohort.with_columns(c=1 - (pl.col("died") - pl.col("risk")).abs())
    for options in ({}, {"features": ["age"]}, {"ignore": ["c"]}):
        with pytest.raises(signoff.InputError, match="'c' gives the outcome away"):
            certify(table, confidence="c", **options)
    assert certify(table, confidence="c", features=["c"]).certified


def test_a_blind_spot_that_holds_nearly_all_events_is_not_a_leak(certify):
    rng = np.random.default_rng(0)
    blind = rng.random(ROWS) < 0.2
    died = rng.random(ROWS) < np.where(blind, 0.5, 0.004)
    assert certify(pl.DataFrame({"risk": 0.05, "died": died, "blind": blind})).certified


@pytest.mark.parametrize("seed", range(5))
def test_strong_predictors_and_copies_of_the_probability_are_not_leaks(certify, seed):
    rng = np.random.default_rng(seed)
    known, overlooked = rng.normal(size=(2, ROWS))
    risk = 1 / (1 + np.exp(3 - 6 * known))
    table = pl.DataFrame(
        {"risk": risk, "died": rng.random(ROWS) < risk, "death_flag": risk > 0.5, "known": known}
    )
    assert certify(table, confidence="model").certified
    died = rng.random(ROWS) < 1 / (1 + np.exp(3 - 2.5 * overlooked))
    table = pl.DataFrame({"risk": 0.15, "died": died, "lab": overlooked, "high": overlooked > 1})
    assert certify(table).results.confidence == "learned"
