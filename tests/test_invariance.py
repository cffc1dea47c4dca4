"""One table, written in any of the ways that people write it, gives the same results."""

import gzip
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import signoff

LABELS = [("0", "1"), ("no", "yes"), ("FALSE", "TRUE"), ("N", "Y"), ("survived", "expired")]
CASES = ["lower", "upper", "title"]
FORMATS = ["csv", "semicolons", "csv.gz", "parquet", "xlsx", "pandas", "polars"]
DECIDED = ["decision", "prediction", "confidence", "profile", "reason"]

# These tell how and when the table was read, so they are meant to differ.
SPELLING = {"created", "positive", "negative"}


@dataclass(frozen=True)
class Writing:
    order: int | None = None  # the seed of a shuffle
    labels: tuple[str, str] = LABELS[0]
    case: str = "lower"
    format: str = "polars"

    @property
    def options(self):
        return {"positive": self.labels[1]} if self.labels == LABELS[-1] else {}

    def rows(self, count):
        rows = np.arange(count)
        return rows if self.order is None else np.random.default_rng(self.order).permutation(rows)

    def __call__(self, table, folder, flag="died"):
        table = table[self.rows(len(table))].rename(getattr(str, self.case))
        if self.labels != LABELS[0]:
            flag = pl.col(getattr(str, self.case)(flag))
            table = table.with_columns(flag.replace_strict(dict(enumerate(self.labels))))
        path = Path(tempfile.mkdtemp(dir=folder), f"table.{self.format}")
        match self.format:
            case "polars":
                return table
            case "pandas":
                return table.to_pandas()
            case "csv":
                table.write_csv(path)
            case "semicolons":
                table.write_csv(path, separator=";", decimal_comma=True)
            case "csv.gz":
                path.write_bytes(gzip.compress(table.write_csv().encode()))
            case "parquet":
                table.write_parquet(path)
            case "xlsx":
                table.write_excel(path)
        return path


def every_writing(*, shuffled=True, labels=LABELS):
    """Each format, spelling and letter case at least once, and then some at random."""

    def decorate(test):
        for at, format in enumerate(FORMATS):
            spelled = labels[at % len(labels)], CASES[at % len(CASES)]
            test = example(writing=Writing(at if shuffled else None, *spelled, format))(test)
        orders = st.integers(0, 2**32) if shuffled else st.none()
        writings = st.builds(Writing, orders, *map(st.sampled_from, (labels, CASES, FORMATS)))
        return settings(max_examples=3)(given(writing=writings)(test))

    return decorate


def patients(rows, seed):
    """Simulated, with gaps, tied risks, dates, and a second row for one patient in ten."""
    at = pl.int_range(rows)
    return signoff.simulated_cohort(rows, seed).with_columns(
        patient_id=pl.format("P{}", at % (rows * 9 // 10)),
        risk=pl.when(at % 97 > 0).then(pl.col("risk").round(3)),
        ward=pl.when(at % 13 > 0).then("ward"),
        admitted=pl.date(2024, 1, 1) + pl.duration(days=at * 200 // rows),
    )


def ratings(cases=24, experts=4):
    rng, rows = np.random.default_rng(0), cases * experts
    case, expert = np.divmod(np.arange(rows), experts)
    sick = rng.random(cases) < 0.4
    pre, post = rng.uniform(0.3, 0.7, rows).round(2), rng.uniform(0.02, 0.3, rows).round(2)
    return pl.DataFrame(
        {
            "case": [f"c{each}" for each in case],
            "expert": [f"e{each}" for each in expert],
            "ai_answer": np.where((sick ^ (rng.random(cases) < 0.2))[case], "sick", "well"),
            "answer": np.where(sick[case] ^ (rng.random(rows) < 0.15), "sick", "well"),
            "acceptable": (rng.random(rows) < 0.75).astype(int),
            "pre_sick": pre,
            "pre_well": (1 - pre).round(2),
            "post_sick": post,
            "post_well": (1 - post).round(2),
            "outcome": np.where(sick[case], "sick", "well"),
            "ward": np.where(case % 2, "east", "west"),
            "usefulness": rng.integers(1, 6, rows),
        }
    )


FIRST, LATER, RATINGS = patients(1200, 0), patients(600, 1), ratings()
COLUMNS = {"outcome": "died", "probability": "risk", "patient": "patient_id"}


def figures(text):
    """JSON with no regard to the letter case of names, which results spell as the table does."""

    def plain(pairs):
        return {key: value for key, value in pairs if key not in SPELLING}

    return json.loads(text.lower(), object_pairs_hook=plain)


def certified(table, **options):
    return signoff.certify(
        table, **COLUMNS, max_error=0.25, max_missed=0.6, confidence="learned", **options
    )


def audited(table, **options):
    return signoff.audit(table, **COLUMNS, by=["ward", "age"], trees=6, depth=2, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture(scope="module")
def usual():
    result = certified(FIRST)
    assert result.certified
    assert result.gate.rule.score.columns
    return result


@pytest.fixture(scope="module")
def usual_audit():
    return audited(LATER)


@every_writing()
def test_certify(usual, folder, writing):
    result = certified(writing(FIRST, folder), **writing.options)
    ours, theirs = (figures(each.to_json()) for each in (result, usual))
    assert ours | {"gate": None} == theirs | {"gate": None}
    ours, theirs = (figures(each.gate.to_json()) for each in (result, usual))
    assert ours | {"checksum": None} == theirs | {"checksum": None}


@every_writing()
def test_audit(usual_audit, folder, writing):
    found = audited(writing(LATER, folder), **writing.options)
    assert figures(found.to_json()) == figures(usual_audit.to_json())


@every_writing()
def test_validate(usual, folder, writing):
    options = {"by": "ward", "date": "admitted"}
    found = signoff.validate(usual.gate, writing(LATER, folder), **options, **writing.options)
    assert figures(found.to_json()) == figures(
        signoff.validate(usual.gate, LATER, **options).to_json()
    )


@every_writing()
def test_decide(usual, folder, writing):
    decided = usual.gate.decide(writing(LATER, folder))
    if writing.format == "pandas":
        decided = pl.from_pandas(decided[DECIDED])
    expected = usual.gate.decide(LATER)[writing.rows(len(LATER))]
    assert decided[DECIDED].rows() == expected[DECIDED].rows()


@every_writing(shuffled=False)
def test_monitor(usual, folder, writing):
    options = {"date": "admitted", "follow_up": "30d", "as_of": "2024-07-01"}
    found = signoff.monitor(usual.gate, writing(LATER, folder), **options, **writing.options)
    assert figures(found.to_json()) == figures(
        signoff.monitor(usual.gate, LATER, **options).to_json()
    )


@every_writing(labels=LABELS[:-1])
def test_score_panel(folder, writing):
    found = signoff.score_panel(writing(RATINGS, folder, "acceptable"), by="ward")
    assert figures(found.to_json()) == figures(signoff.score_panel(RATINGS, by="ward").to_json())
