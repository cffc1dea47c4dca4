"""A frozen gate on new rows: verdicts, groups, periods and shifts."""

import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import signoff
from benchmarks import sites
from signoff.gate import validation
from signoff.studies.demo import simulated_cohort


@pytest.fixture(scope="module")
def gate(certify, cohort):
    return certify(cohort, confidence="model", max_missed=0.5).gate


@pytest.fixture(scope="module")
def new():
    days = [datetime.date(2023, 1, 1) + datetime.timedelta(at % 365) for at in range(20_000)]
    return simulated_cohort(20_000, seed=1).with_columns(admitted=pl.Series(days))


def figures(result):
    return result.results.model_dump(include={"parts", "retests", "shifts", "verdict"})


def test_the_counts_are_those_of_decide(gate, new):
    result = signoff.validate(gate, new, by="ward")
    decided = gate.decide(new).filter(ward="cardiac")
    automatic = decided.filter(pl.col("decision") != "review")
    [part] = (each for each in result.results.parts if each.value == "cardiac")
    error, missed = (part.checks[name].rate for name in ("max_error", "max_missed"))
    assert error.count == (automatic["prediction"] != automatic["died"]).sum()
    assert missed.count == automatic.filter(prediction=0, died=1).height
    assert (error.total, missed.total) == (automatic.height, decided["died"].sum())
    assert result.verdict == "holds"


def test_a_group_can_be_violated_while_the_whole_holds(gate, new):
    result = signoff.validate(gate, new, by="immunosuppressed")
    verdicts = {each.value: each.checks["max_error"].verdict for each in result.results.parts}
    assert verdicts == {"all": "holds", "no": "holds", "yes": "violated"}
    assert result.violated
    assert result.results.retests[0].confirmed


def test_few_rows_are_not_enough_and_the_number_asked_for_usually_is():
    settled = []
    for run in range(40):
        rng = np.random.default_rng(run)
        table = pl.DataFrame({"risk": 0.01, "event": rng.random(100_000) < 0.06})
        check = signoff.validate(sites.gate(), table.head(100)).results.parts[0].checks["max_error"]
        if check.rows_needed:
            assert check.verdict == "not enough evidence"
            more = signoff.validate(sites.gate(), table.head(100 + check.rows_needed))
            settled.append(more.results.parts[0].checks["max_error"].verdict == "holds")
    assert len(settled) > 20
    assert np.mean(settled) > 0.6


def test_many_sites_at_the_budget_give_few_alarms_and_a_bad_one_is_found():
    assert sum(sites.one_run(0.1, run)[0] for run in range(40)) <= stats.binom.isf(0.01, 40, 0.05)
    assert sum(sites.one_run(0.2, run)[1] for run in range(15)) >= 11


def test_the_simulation_catches_sites_that_do_not_share_delta(monkeypatch):
    monkeypatch.setattr(validation, "holm", lambda p_values, _, delta: p_values <= delta)
    assert all(sites.one_run(0.1, run)[0] for run in range(3))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y-%m-%dT08:30:00Z",
        "%Y%m%d",
        "%d/%m/%Y",
        "%m/%d/%Y 8:30 PM",
        "%-d.%-m.%y",
        "%d-%b-%Y",
        "%d%b%Y:08:30:00",
        "%A, %B %-d, %Y",
    ],
)
def test_dates_in_any_spelling_give_the_same_periods(gate, new, spelling):
    spelled = new.head(4000).with_columns(pl.col("admitted").dt.strftime(spelling))
    typed, written = (
        signoff.validate(gate, table, date="admitted", period="quarter")
        for table in (new.head(4000), spelled)
    )
    assert [part.value for part in typed.results.parts[1:]] == [f"2023 Q{n}" for n in (1, 2, 3, 4)]
    assert figures(written) == figures(typed)


def test_day_against_month_is_never_guessed(gate, new):
    early = new.filter(pl.col("admitted").dt.day() <= 12)
    table = early.with_columns(pl.col("admitted").dt.strftime("%m/%d/%Y"))
    with pytest.raises(signoff.InputError, match="--date-order dmy or --date-order mdy"):
        signoff.validate(gate, table, date="admitted")
    told = signoff.validate(gate, table, date="admitted", date_order="mdy")
    assert figures(told) == figures(signoff.validate(gate, early, by="admitted"))
    for texts, message in ((["13/01/2023", "01/13/2023"], "one way"), (["2023-02-30"], "not a")):
        table = new.head(100).with_columns(admitted=pl.Series((texts * 100)[:100]))
        with pytest.raises(signoff.InputError, match=message):
            signoff.validate(gate, table, date="admitted")


def test_the_feature_that_shifted_comes_first(gate, new):
    assert not any(each.beyond_chance for each in signoff.validate(gate, new).results.shifts)
    first, *rest = signoff.validate(gate, new.with_columns(pl.col("age") + 10)).results.shifts
    assert (first.column, first.beyond_chance) == ("age", True)
    assert not any(each.beyond_chance for each in rest)


def test_labels_letter_case_and_row_order_change_nothing(gate, new):
    other = new.reverse().with_columns(died=pl.col("died") == 1).rename(str.upper)
    assert figures(signoff.validate(gate, other)) == figures(signoff.validate(gate, new))


def test_a_small_site_is_counted_and_not_named(gate, new):
    rare = pl.when(pl.int_range(pl.len()) < 29).then(pl.lit("isolation")).otherwise("ward")
    result = signoff.validate(gate, new.with_columns(ward=rare), by="ward")
    assert result.results.unshown == {"ward": 29}
    assert not any(word in text for word in ("isolation", "SIM0") for text in result.texts())


def test_a_column_that_a_site_never_fills_goes_to_review_and_is_the_largest_shift(learned, new):
    results = signoff.validate(learned.gate, new.with_columns(age=None)).results
    assert results.workload.reasons == {"'age' is missing": 20_000}
    assert (results.shifts[0].column, results.shifts[0].now) == ("age", 1)


def test_the_gates_own_rows_are_no_new_evidence(gate, cohort, new):
    assert "no new evidence" in str(signoff.validate(gate, cohort.reverse(), by="sex"))
    assert "no new evidence" not in str(signoff.validate(gate, new))


def test_a_gate_of_repeated_patients_needs_their_identifier(certify, cohort, new):
    gate = certify(pl.concat([cohort] * 2), patient="patient_id", confidence="model").gate
    with pytest.raises(signoff.InputError, match="--patient none"):
        signoff.validate(gate, new.drop("patient_id"))
    assert not signoff.validate(gate, new.drop("patient_id"), patient="none").violated


def test_what_cannot_be_validated(certify, cohort, gate, new):
    with pytest.raises(signoff.InputError, match="not certified"):
        signoff.validate(certify(cohort, max_error=0.001).gate, new)
    with pytest.raises(signoff.InputError, match="no column 'died'"):
        signoff.validate(gate, new.drop("died"))
    with pytest.raises(signoff.InputError, match="Patients seem to repeat"):
        signoff.validate(gate, pl.concat([new.head(500)] * 2))


@settings(max_examples=30)
@given(st.integers(1, 80), st.sampled_from([0, 1, None]), st.sampled_from([0.0, 0.5, None]))
def test_awkward_tables_give_a_report(gate, new, rows, died, risk):
    fixed = {name: value for name, value in (("died", died), ("risk", risk)) if value is not None}
    result = signoff.validate(gate, new.head(rows).with_columns(**fixed), by="sex", date="admitted")
    assert result.results.parts[0].automatic.total == rows
    assert bool(result.results.shifts) == (rows >= 30)
    assert all(each.error is None for each in result.results.retests)
    assert " nan" not in result.to_html() + str(result)
