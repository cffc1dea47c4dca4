"""Files that are said to hold no patient data are searched for values planted in a few patients."""

import datetime
import html
import os
import re
from pathlib import Path

import polars as pl
import pytest

import signoff

USUAL = {"outcome": "died", "probability": "risk", "patient": "patient_id"}
LOOSE = {"max_error": 0.45, "max_missed": 1, "trees": 10}
AT = pl.col("at")

# Numbers are matched whole and with all their digits, so no estimate passes for one.
CANARY = re.compile(
    r"canary\w*|\b1987-0\d|\b1987 Q\d|(?<![\d.])(?:77\.137|86,?421|0\.987613|9,?137)(?:\.0)?(?!\d)",
    re.IGNORECASE,
)


def planted(seed=0, few=29, repeats=10):
    """Simulated. The first `few` patients have many rows, mostly die, and share odd values."""
    odd = AT.lt(few)
    table = (
        signoff.simulated_cohort(1500, seed)
        .with_row_index("at")
        .with_columns(
            patient_id=pl.format("canary{}x{}", pl.lit(seed), AT),
            note=pl.format("seen by Dr Canary in bed {}", AT),
            ward=pl.when(odd)
            .then(pl.lit("canary_ward"))
            .when(AT == 40)
            .then(pl.lit("canary_alone"))
            .otherwise("ward"),
            site=pl.when(odd).then(pl.lit("canary_site")).otherwise(pl.format("s{}", AT % 2)),
            lactate=pl.when(odd).then(77.137).otherwise("lactate"),
            heart_rate=pl.when(AT.is_between(50, 69)).then(86421).otherwise("heart_rate"),
            risk=pl.when(AT == 42).then(0.987613).otherwise("risk"),
            died=pl.when(odd).then((AT % 4 > 0).cast(int)).otherwise("died"),
            admitted=pl.when(odd)
            .then(pl.date(1987, 6, 5))
            .otherwise(pl.date(2024, 1, 1) + pl.duration(days=AT % 360)),
        )
    )
    return pl.concat([table, *[table.filter(odd)] * repeats]).drop("at")


TABLE, LATER = planted(), planted(1)


@pytest.fixture
def leaks(tmp_path):
    """Save a result, and give the canaries in its files."""

    def search(result):
        result.save(tmp_path, overwrite=True)
        paths = [path for path in tmp_path.iterdir() if path.is_file()]
        assert {"results.json", "report.html", "settings.toml"} <= {path.name for path in paths}
        return {each for path in paths for each in CANARY.findall(html.unescape(path.read_text()))}

    return search


@pytest.fixture(scope="module")
def gate():
    result = signoff.certify(TABLE, **USUAL, **LOOSE, confidence="learned", within="site")
    assert result.certified
    return result.gate


def test_the_search_finds_a_group_of_30(leaks):
    found = signoff.validate(
        signoff.certify(TABLE, **USUAL, **LOOSE, confidence="model").gate,
        planted(few=30),
        by=["ward", "site"],
        date="admitted",
        period="month",
    )
    assert leaks(found) == {"canary_ward", "canary_site", "1987-06"}


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"confidence": each}
            for each in ("auto", "model", "calibrated", "learned", "distance", "ipc", "apc", "mpc")
        ),
        {"confidence": "systolic_bp"},
        {"within": "site"},
        {"within": "ward", "confidence": "mpc"},
        {"rate": 0.8},
        {"threshold": "youden"},
        {"max_error": 0.001},
        {"features": ["note", "admitted", "ward"], "confidence": "learned"},
    ],
    ids=str,
)
def test_certify(leaks, options):
    result = signoff.certify(TABLE, **USUAL | LOOSE | options)
    assert leaks(result) == set()


def test_a_guard_keeps_one_digit_of_an_extreme(gate):
    [guard] = [each for each in gate.rule.score.features if each.name == "heart_rate"]
    assert (guard.low, guard.high) == (-90_000, 180_000)


def test_a_rare_third_label_is_not_named(leaks):
    labels = pl.col("died").replace_strict({0: "alive", 1: "dead"})
    table = TABLE.with_columns(
        died=pl.when(pl.col("site") == "canary_site").then(pl.lit("canary_label")).otherwise(labels)
    )
    options = USUAL | {"positive": "dead", "negative": "alive"}
    result = signoff.certify(table, **options, **LOOSE, confidence="model")
    assert leaks(result) == set()
    assert leaks(signoff.validate(result.gate, table)) == set()
    assert leaks(signoff.audit(table, **options, trees=10)) == set()


def test_stays_with_their_outcomes_in_another_file(leaks):
    start = datetime.datetime(2024, 1, 1)
    stays = TABLE.with_row_index("at").with_columns(
        stay=pl.format("canary_stay{}", AT),
        began=pl.col("admitted").cast(pl.Datetime),
        points=pl.when(AT == 42).then(9137).otherwise((100 * pl.col("risk")).round()),
    )
    scores = pl.concat(
        stays.select(
            "stay",
            "patient_id",
            "ward",
            "age",
            "points",
            scored=pl.col("began") + pl.duration(hours=hour),
        )
        for hour in (0, 1, 3)
    )
    onset = pl.when(pl.col("died") == 1).then(pl.col("began") + pl.duration(hours=9))
    unmatched = pl.DataFrame({"stay": ["canary_unmatched"], "died": [1], "onset": [start]})
    outcomes = pl.concat([stays.select("stay", "died", onset=onset), unmatched])
    options = {"outcome": "died", "patient": "patient_id", "score": "points", "threshold": 50}
    options |= {"encounter": "stay", "time": "scored", "event_time": "onset", "outcomes": outcomes}
    result = signoff.certify(scores, **options, **LOOSE, at="2h")
    assert leaks(result) == set()
    assert leaks(signoff.validate(result.gate, scores, outcomes=outcomes, by="ward")) == set()
    assert leaks(signoff.audit(scores, **options, by="ward", trees=10)) == set()


def test_audit(leaks):
    by = ["site", "ward", "age", "lactate", "heart_rate", "admitted", "note"]
    assert leaks(signoff.audit(TABLE, **USUAL, by=by, trees=10, depth=6)) == set()


@pytest.mark.parametrize("period", ["month", "quarter"])
def test_validate(leaks, gate, period):
    by = ["site", "ward", "lactate", "heart_rate", "note"]
    assert leaks(signoff.validate(gate, LATER, by=by, date="admitted", period=period)) == set()


def test_monitor(leaks, gate):
    assert leaks(signoff.monitor(gate, LATER)) == set()


def test_the_monitor_of_a_log(leaks, gate, tmp_path_factory):
    with signoff.open_log(tmp_path_factory.mktemp("log") / "log.db") as log:
        decided = log.decide(gate, LATER)
        log.add_outcomes(dict(decided.select("id", "died").rows()))
        assert leaks(signoff.monitor(db=log)) == set()


def test_a_study_of_patients_with_one_row_each(leaks):
    table = planted(repeats=0)[:1000].drop("note", "admitted")
    study = signoff.study_med3pa(table, splits=1)
    assert "descriptive" in study.tables
    assert leaks(study) == set()


def test_the_files_beside_a_cohort_hold_no_identifier(real_data, tmp_path):
    built = signoff.cohort("mimic-iv", Path(os.environ["SIGNOFF_DATA"], "mimic4-demo"), max_age=30)
    assert 0 < len(built.table) < 30
    _, *others = built.save(tmp_path / "cohort.parquet")
    text = "\n".join(path.read_text() for path in others)
    for name in ("patient_id", "stay_id"):
        assert not [each for each in built.table[name] if str(each) in text]


def test_a_study_names_no_small_ward_or_hospital(leaks):
    options = {"hospital": "site", "splits": 1, "features": ["age", "ward"]}
    assert leaks(signoff.study_med3pa([TABLE, LATER], **options)) == set()
    del options["hospital"]
    table = TABLE.with_columns(pl.col("site").replace("canary_site", "z_canary"))
    assert leaks(signoff.study_med3pa(table, site="site", **options)) == set()


def test_a_frequent_patients_extreme_score_is_no_knot():
    table = signoff.simulated_cohort(1500).with_columns(points=(100 * pl.col("risk")).round())
    for at in range(6):
        own = table[[at] * 100].with_columns(points=913.0)
        options = {"score": "points", "threshold": 50, "patient": "patient_id", "caution": False}
        rows = pl.concat([table.with_row_index().filter(pl.col("index") != at).drop("index"), own])
        gate = signoff.certify(
            rows["patient_id", "points", "died"], outcome="died", max_error=0.3, **options
        ).gate
        assert max(gate.rule.scale.knots) < 100


def test_a_visit_number_is_no_feature_though_rows_repeat():
    table = signoff.simulated_cohort(1500).with_columns(visit=73_500_000 + pl.int_range(1500))
    gate = signoff.certify(pl.concat([table, table[:300]]), **USUAL, max_error=0.1).gate
    assert "visit" not in gate.known_columns
