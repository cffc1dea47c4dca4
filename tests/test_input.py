"""Files as people save them give the same gate as a clean one, or a message with the cause."""

import gzip
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import signoff
from signoff.tables.cells import parse_column
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles


@pytest.fixture(scope="module")
def table(cohort):
    return cohort.head(1200).with_columns(
        pl.col("ward").replace({"medical": "médecine"}),
        ph=(7.2 + pl.col("heart_rate") / 700).round(3),
    )


@pytest.fixture(scope="module")
def essence(certify):
    """All of a gate that does not merely repeat how the table spells a name or a label."""

    def of(table, **options):
        result = certify(table, confidence="learned", max_error=0.2, **options)
        assert result.certified
        return (
            result.gate.rule.model_dump_json().lower(),
            result.gate.certificate,
            result.results.table.data_hash,
        )

    return of


@pytest.fixture(scope="module")
def clean(essence, table):
    return essence(table)


def relabel(no, yes):
    return lambda t: t.with_columns(pl.col("died").replace_strict({0: no, 1: yes})).write_csv()


def percentages(table):
    return table.with_columns(pl.col("risk").map_elements(lambda p: f"{100 * p:.2f} %", pl.String))


SAVED = {
    "semicolons": lambda t: t.write_csv(separator=";"),
    "tabs": lambda t: t.write_csv(separator="\t"),
    "pipes": lambda t: t.write_csv(separator="|"),
    "decimal comma": lambda t: t.write_csv(separator=";", decimal_comma=True),
    "quoted decimal comma": lambda t: t.write_csv(decimal_comma=True),
    "all quoted": lambda t: t.write_csv(quote_style="always"),
    "crlf": lambda t: t.write_csv(line_terminator="\r\n"),
    "cr": lambda t: t.write_csv(line_terminator="\r"),
    "bom": lambda t: t.write_csv().encode("utf-8-sig"),
    "utf-16": lambda t: t.write_csv(separator="\t").encode("utf-16"),
    "cp1252": lambda t: t.write_csv().encode("cp1252"),
    "gzip": lambda t: gzip.compress(t.write_csv().encode()),
    "titles": lambda t: 'risk\n"Export, by\nward"\n\nMade on;3 May\n' + t.write_csv(),
    "padded title": lambda t: "Export" + "," * 11 + "\n" + "," * 11 + "\n" + t.write_csv(),
    "sep line": lambda t: "sep=;\n" + t.write_csv(separator=";"),
    "empty rows": lambda t: (
        t.write_csv().replace("\nSIM001", "\n\n  \n,,\n" + "," * 11 + "\nSIM001") + "\n\n"
    ),
    "upper case": lambda t: t.write_csv().upper(),
    "spaces": lambda t: re.sub(r",(?=\d)", ", ", t.write_csv()),
    "trailing separator": lambda t: t.write_csv().replace("\n", ",\n"),
    "index column": lambda t: t.to_pandas().to_csv(),
    "NA": lambda t: t.write_csv(null_value="NA"),
    "NULL": lambda t: t.write_csv(null_value="NULL"),
    "percent": lambda t: percentages(t).write_csv(),
    "bounded age": lambda t: t.write_csv().replace(",simulated,100,", ",simulated,> 100,"),
    "-1/1": relabel(-1, 1),
    "0.0/1.0": relabel(0.0, 1.0),
    "true/false": relabel("FALSE", "True"),
    "yes/no": relabel("No", "yes"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_as_people_save_it(table, essence, clean, tmp_path, way):
    saved = SAVED[way](table)
    (tmp_path / "table.csv").write_bytes(saved.encode() if isinstance(saved, str) else saved)
    assert essence(tmp_path / "table.csv") == clean


def test_every_format_gives_the_same_gate(table, essence, clean, tmp_path):
    table.write_parquet(tmp_path / "t.parquet")
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "Read me")
        table.write_excel(book, "Data", position="B4")
        book.get_worksheet_by_name("Data").write("B2", "Predictions")
    frame = table.to_pandas()
    for form in (
        tmp_path / "t.parquet",
        str(tmp_path / "t.xlsx"),
        table.lazy(),
        table.with_columns(pl.col("ward").cast(pl.Categorical), pl.col("died").cast(bool)),
        frame,
        frame.convert_dtypes(),
        frame.astype(object),
        frame.astype({"ward": "category"}),
    ):
        assert essence(form) == clean


def test_two_sheets_that_could_be_the_table_need_a_choice(table, essence, clean, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        table.head(9).write_excel(book, "2025")
        table.write_excel(book, "2026")
    with pytest.raises(signoff.InputError, match=r"'2025' and '2026'.*--sheet"):
        essence(tmp_path / "t.xlsx")
    assert essence(tmp_path / "t.xlsx", sheet="2026") == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"risk,died\n", "no rows"),
        (b"risk,died", "no rows"),
        (b"risk,died\n\n,\n", "no rows"),
        (b"risk,died,risk\n0.1,0,0.2\n", "Duplicate column names: 'risk'"),
        (b"risk,died,RISK\n0.1,0,0.2\n", "Duplicate column names: 'risk' and 'RISK'"),
        (b"0.1,0\n0.2,1\n", "no column"),
        (b"risk,died\n0.1,0\n0.2,0\n", "one class"),
        (b"risk,died\n0.1,\n0.2,NA\n", "no outcome"),
        (b"risk,died\n10,0\n20,1\n", "from 10 to 20.*percentages"),
        (b"risk,died\n-1,0\n0.2,1\n", "1 row outside 0 to 1"),
        (b"risk,died\n,0\n,1\n", "not probabilities"),
        (b"risk,died\n0.1,0\n0,2,1\n", "Row 3 .* 3 cells where the header has 2"),
        (b'risk,died,note\n0.1,0,"open\n0.2,1,b\n0.3,1,c\n', "never closed"),
        (b"risk,died\n0.1,1\n0.2,2\n", "'1' and '2'. Name the event with --positive"),
        (b"risk,died\n0.1,alive\n0.2,dead\n", "--positive"),
        (b"risk,died\n0.1,0\n0.2,1\n0.3,-1\n0.4,1\n", "--positive.*--negative"),
        (b"risk,died\n" + b"0.1,0\n0.2,1\n" * 9 + b",9\n", "'9' is in the last row alone"),
        (b"PAR1 cut short", "Cannot read"),
        (b"PK\x03\x04 cut short", "as a workbook"),
        (gzip.compress(b"risk,died\n" + b"0.1,0\n0.2,1\n" * 99, mtime=0)[:-12], "Cannot read"),
        (b"risk,died,x\n" + b"0.1,0,a\n" * 200_000 + b"0.2,1,\xe9\n", "--encoding"),
        (b"risk,died" + b",x" * 10_000 + b"\n", "limit is 10,000"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_bad_files_name_the_cause(certify, tmp_path, content, message):
    (tmp_path / "table").write_bytes(content)
    with pytest.raises(signoff.InputError, match=message):
        certify(tmp_path / "table")


@given(
    st.lists(
        st.sampled_from(
            [b"risk", b"died", b",", b";", b"\n", b"\r", b'"', b"0", b"1", b".5", b"\xff", b"\0"]
        ),
        max_size=25,
    )
)
def test_any_bytes_give_a_result_or_a_message(certify, tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    for start in (b"", b"risk,died\n0.1,0\n0.9,1\n"):
        path.write_bytes(start + b"".join(pieces))
        try:
            assert not certify(path).certified
        except signoff.InputError as error:
            assert str(error).endswith((".", "?"))


def test_what_is_not_a_table(certify, tmp_path):
    repeated = pd.DataFrame([[0.1, 0, 1]], columns=["risk", "died", "died"])
    for table, message in (
        (tmp_path / "no.csv", "no file"),
        (np.zeros(3), "ndarray"),
        (repeated, "Duplicate"),
    ):
        with pytest.raises(signoff.InputError, match=message):
            certify(table)


def events(labels, **named):
    table = pl.DataFrame({"y": labels, "p": np.linspace(0, 1, len(labels))})
    loaded = load_cohort(table, Roles(outcome="y", probability="p", **named), seed=0)
    return loaded.cohort.event[
        np.argsort(loaded.cohort.probability)
    ].tolist(), loaded.inventory.rows_left_out


def test_a_third_label_is_never_taken_for_no():
    labels = ["Y", "N", "U", None, "y"]
    with pytest.raises(signoff.InputError, match=r"'N', 'U' and 'Y'.*--negative"):
        events(labels, positive="Y")
    left_out = {"no outcome": 1, "outcome is neither 'Y' nor 'N'": 1}
    assert events(labels, positive="y", negative="N") == ([True, False, True], left_out)


def test_named_labels_win():
    assert events([0, 1], positive="0.0")[0] == [True, False]
    assert events([True, False], positive="1")[0] == [True, False]
    assert events(["none", "sepsis"], positive="sepsis", negative="None")[0] == [False, True]
    with pytest.raises(signoff.InputError, match="but not 'dead'"):
        events(["alive", "died"], positive="dead")
    with pytest.raises(signoff.InputError, match="must differ"):
        events(["a", "b"], positive="a", negative="A")


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("1,234", 1234, 1.234),
        ("1.234", 1.234, 1234),
        ("0,123", 0.123, 0.123),
        ("0.123", 0.123, 0.123),
        ("1,234.5", 1234.5, 1234.5),
        ("1.234,5", 1234.5, 1234.5),
        ("1\xa0234,5", 1234.5, 1234.5),
        ("\N{MINUS SIGN}2", -2, -2),
        ("1,5E-3", 0.0015, 0.0015),
        ("<0.01", 0.01, 0.01),
        ("> 89", 89, 89),
        ("7,5%", 0.075, 0.075),
        ("1,2,3", np.nan, np.nan),
    ],
)
def test_numbers_under_each_decimal_mark(text, point, comma):
    found = [parse_column(pl.Series([text]), mark).numbers[0] for mark in ".,"]
    np.testing.assert_equal(found, [point, comma])


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_reads_back_exactly_as_text(number):
    for cells in ([number], [repr(number)], [repr(number), "word"]):
        assert parse_column(pl.Series(cells)).numbers[0] == number


def test_long_identifiers_stay_distinct():
    for cells in ([2**60, 2**60 + 1], [str(2**60), str(2**60 + 1)]):
        assert parse_column(pl.Series(cells)).levels().codes.tolist() == [0, 1]


def test_a_stray_cell_in_the_far_corner_is_named(learned, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "risk")
        sheet.write("XFD1048576", "x")
    with pytest.raises(signoff.InputError, match="row 1,048,576 and column 16,384"):
        learned.gate.decide(tmp_path / "far.xlsx")


def test_nul_bytes_in_a_header_are_named(learned, tmp_path):
    (tmp_path / "nul.csv").write_bytes(b"5\0\0\0\0\0\0\0,risk\r01,0.2\r\n")
    with pytest.raises(signoff.InputError, match="NUL"):
        learned.gate.decide(tmp_path / "nul.csv")
