"""Applying a gate: guards, what passes through, and every output format."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import signoff
from signoff.tables import writing

ADDED = ["decision", "prediction", "confidence", "profile", "reason"]


@pytest.fixture(scope="module")
def gate(learned):
    return learned.gate


@pytest.fixture(scope="module")
def safe(gate, cohort):
    """One row that the gate accepts."""
    return gate.decide(cohort).filter(decision="accept").head(1).drop(ADDED)


def test_a_frame_comes_back_as_its_own_kind_with_five_more_columns(gate, cohort, as_frame):
    frame = as_frame(cohort)
    decided = gate.decide(frame)
    assert type(decided) is type(frame)
    assert list(decided.columns) == [*cohort.columns, *ADDED]
    assert decided[cohort.columns].equals(frame)
    assert list(decided["prediction"]) == list(cohort["risk"] >= 0.5)
    assert list(decided["decision"]) == list(gate.decide(cohort)["decision"])


def test_a_pandas_index_and_odd_columns_are_kept(gate, cohort):
    frame = cohort.head(3).to_pandas().set_axis(["z", "z", "a"])
    frame[7] = [{"a": 1}, 2, None]
    frame.loc["a", "risk"] = np.nan
    decided = gate.decide(frame)
    pd.testing.assert_frame_equal(decided.drop(columns=ADDED), frame)
    assert decided["prediction"].isna().tolist() == [False, False, True]


@given(st.lists(st.integers(0, 3999), max_size=12))
def test_no_row_depends_on_another(gate, cohort, rows):
    assert_frame_equal(gate.decide(cohort[rows]), gate.decide(cohort)[rows], check_exact=True)


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        ("risk", None, "no valid probability"),
        ("risk", float("nan"), "no valid probability"),
        ("risk", -0.01, "no valid probability"),
        ("risk", 1.5, "no valid probability"),
        ("risk", "error", "no valid probability"),
        ("age", 400, "'age' is far outside the range seen"),
        ("age", float("inf"), "'age' is not a number"),
        ("age", "old", "'age' is not a number"),
        ("age", None, "'age' is missing"),
        ("immunosuppressed", "maybe", "'immunosuppressed' has an unknown value"),
        ("immunosuppressed", "", "'immunosuppressed' is missing"),
        ("immunosuppressed", " NO ", None),
        ("lactate", None, None),
    ],
)
def test_in_doubt_a_person_decides(gate, safe, column, value, reason):
    decided = gate.decide(safe.with_columns(pl.lit(value).alias(column)))
    assert decided["reason"].item() == reason
    assert decided["decision"].item() == ("review" if reason else "accept")


def test_a_rare_value_that_was_seen_is_not_unknown(certify, cohort):
    rare = pl.when(pl.int_range(pl.len()) < 28).then(pl.lit("unsure")).otherwise("immunosuppressed")
    table = cohort.with_columns(immunosuppressed=rare)
    gate = certify(table, confidence="learned").gate
    assert "immunosuppressed" in gate.columns
    assert "unsure" not in gate.to_json()
    assert not gate.decide(table)["reason"].str.contains("unknown").any()


def test_every_missing_column_is_named(gate, cohort, tmp_path):
    with pytest.raises(signoff.InputError, match="no column 'risk' and 'age'"):
        gate.decide_file(cohort.drop("age", "risk"), tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_percentages_without_a_sign_are_refused_and_nothing_is_left(gate, cohort, tmp_path):
    with pytest.raises(signoff.InputError, match="percentages"):
        gate.decide_file(cohort.with_columns(pl.col("risk") * 100), tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_input_columns_with_our_names_are_kept(certify, cohort, as_frame):
    table = cohort.select(Prediction="risk", died="died", reason="ward", input_reason="sex")
    decided = certify(table, probability="prediction").gate.decide(as_frame(table))
    assert list(decided.columns) == [
        "input_Prediction",
        "died",
        "input_input_reason",
        "input_reason",
        *ADDED,
    ]
    assert list(decided["input_input_reason"]) == list(cohort["ward"])


READERS = {
    "csv": lambda path: pl.read_csv(path, infer_schema=False),
    "csv.gz": lambda path: pl.read_csv(path, infer_schema=False),
    "tsv": lambda path: pl.read_csv(path, infer_schema=False, separator="\t"),
    "parquet": pl.read_parquet,
    "xlsx": lambda path: pl.from_pandas(pd.read_excel(path, dtype=str, keep_default_na=False)),
}


@pytest.mark.parametrize("suffix", READERS)
def test_identifiers_and_text_pass_through_unchanged(gate, cohort, tmp_path, suffix):
    texts = ["00123", "1e5", "12345678901234567890", "NA", "=1+1", 'a,"b"\nc', "+44", " é "]
    table = cohort.head(len(texts)).with_columns(patient_id=pl.Series(texts))
    table.write_csv(tmp_path / "in.csv")
    tally = gate.decide_file(tmp_path / "in.csv", tmp_path / f"out.{suffix}")
    written, expected = READERS[suffix](tmp_path / f"out.{suffix}"), gate.decide(table)
    assert written["patient_id"].to_list() == texts
    assert written["decision"].to_list() == expected["decision"].to_list()
    assert tally.decisions["accept"] == expected.filter(decision="accept").height
    assert_frame_equal(gate.decide(tmp_path / "in.csv"), expected, check_dtypes=False)


def test_a_workbook_has_numbers_and_dates_but_no_formula(gate, safe, tmp_path):
    table = safe.with_columns(
        pl.lit("=HYPERLINK(1)").alias("=A1"), day=datetime.date(2020, 2, 3), long=2**60, many=[1, 2]
    )
    gate.decide_file(table, tmp_path / "out.xlsx")
    names, cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()
    row = {name.value: cell.value for name, cell in zip(names, cells, strict=True)}
    assert all(cell.data_type != "f" for cell in (*names, *cells))
    assert (row["risk"], row["long"]) == (safe["risk"].item(), str(2**60))
    assert row["day"] == datetime.datetime(2020, 2, 3)


def test_too_many_rows_for_a_workbook(gate, cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_EXCEL_ROWS", 100)
    with pytest.raises(signoff.InputError, match="Write CSV or Parquet"):
        gate.decide_file(cohort, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet"])
@pytest.mark.parametrize("source", ["csv", "parquet"])
def test_a_file_of_many_batches_gives_the_same_decisions(gate, cohort, tmp_path, source, suffix):
    getattr(pl.concat([cohort] * 100), f"write_{source}")(tmp_path / "in")
    steps = []
    gate.decide_file(
        tmp_path / "in", tmp_path / f"out.{suffix}", progress=lambda _, done: steps.append(done)
    )
    written = READERS[suffix](tmp_path / f"out.{suffix}")
    expected = pl.concat([gate.decide(cohort)["patient_id", "decision"]] * 100)
    assert_frame_equal(written["patient_id", "decision"], expected)
    assert len(steps) > 2
    assert (steps, steps[-1]) == (sorted(steps), 1)


@pytest.mark.parametrize("suffix", READERS)
def test_no_rows_give_a_header(gate, cohort, tmp_path, suffix):
    cohort.clear().write_csv(tmp_path / "in.csv")
    assert gate.decide_file(tmp_path / "in.csv", tmp_path / f"out.{suffix}").rows == 0
    assert READERS[suffix](tmp_path / f"out.{suffix}").columns == [*cohort.columns, *ADDED]


def test_a_blank_in_a_file_of_one_column_is_a_row(certify, cohort, tmp_path):
    (tmp_path / "in.csv").write_text("risk\n0.001\n\n0.001\n")
    decided = certify(cohort["risk", "died"]).gate.decide(tmp_path / "in.csv")
    assert decided["decision"].to_list() == ["accept", "review", "accept"]


def test_no_file_is_lost(gate, cohort, tmp_path):
    table, out = tmp_path / "in.csv", tmp_path / "out.csv"
    table.write_text(cohort.write_csv() + "one,short,row\n")
    out.write_text("earlier")
    for target, overwrite, message in (
        (table, True, "the table itself"),
        (out, False, "already exists"),
        (out, True, "Row 4,002"),
        (tmp_path / "out.json", False, "Cannot tell the format"),
    ):
        with pytest.raises(signoff.InputError, match=message):
            gate.decide_file(table, target, overwrite=overwrite)
    assert sorted(tmp_path.iterdir()) == [table, out]
    assert out.read_text() == "earlier"
