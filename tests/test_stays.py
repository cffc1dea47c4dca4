"""Many scores a stay: the roll-up, the moment, and times as hospitals write them."""

import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import signoff
from benchmarks.exports import OPTIONS, simulated_export
from signoff.tables.arrivals import NOT_YET
from signoff.tables.gathering import gather
from signoff.tables.given import roles_from
from signoff.tables.source import Source, no_progress
from signoff.tables.times import read_times

SCORES, OUTCOMES = simulated_export(1500, scores=24)
SCORES = SCORES.with_columns(lab=np.random.default_rng(0).normal(size=len(SCORES)).round(2))
HOUR = datetime.timedelta(hours=1)
SINCE_FIRST = pl.col("scored") - pl.col("scored").min().over("stay")


def certified(scores=SCORES, outcomes=OUTCOMES, **options):
    usual = {"at": "2h", "max_error": 0.15, "max_missed": 0.5}
    return signoff.certify(scores, outcomes=outcomes, **OPTIONS | usual | options)


@pytest.fixture(scope="module")
def result():
    return certified()


def by_hand(rows, onset, per, at, window):
    """One stay's score and outcome, or None if it is outside the population."""
    rows = [(time, score) for time, score in rows if score is not None]
    event = onset is not None
    if rows and at is not None:
        moment = min(rows)[0] + at
        rows = [row for row in rows if row[0] <= moment and not (event and onset <= moment)]
        event = event and (window is None or onset <= moment + window)
    elif event:
        rows = [row for row in rows if onset - (99 if window is None else window) <= row[0] < onset]
    order = {"max": lambda r: r[1], "first": lambda r: (-r[0], r[1]), "last": lambda r: r}[per]
    return (max(rows, key=order)[1], event) if rows else None


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.integers(-3, 9), st.none() | st.integers(0, 4)), min_size=1
    ).filter(lambda rows: any(row[2] is not None for row in rows)),
    st.lists(st.none() | st.integers(-3, 12), min_size=4, max_size=4),
    st.sampled_from(["first", "last", "max"]),
    st.none() | st.integers(0, 5),
    st.none() | st.integers(0, 5),
    st.sampled_from([1, -1]),
)
def test_the_roll_up_is_what_a_loop_over_stays_gives(rows, onsets, per, at, window, sign):
    schema = dict.fromkeys(["stay", "t", "s", "onset"], pl.Int64)
    table = pl.DataFrame([(*row, onsets[row[0]]) for row in rows], schema, orient="row")
    at_text, window_text = (None if each is None else f"{6 * each}min" for each in (at, window))
    export = {"encounter": "stay", "time": "t", "event_time": "onset", "time_unit": "hours"}
    export |= {"per": per, "at": at_text, "window": window_text, "lower_is_worse": sign < 0}
    roles = roles_from(export | {"events_only": True}, score="s")
    table = table.with_columns(pl.col("t", "onset") * 0.1, pl.col("s") * sign)
    found = gather(Source.of(table), None, roles, (None, None), no_progress)
    outside = np.any(list(found.rolled.outside.values()), axis=0)
    for place, stay in enumerate(table["stay"].unique(maintain_order=True)):
        own = [row[1:] for row in rows if row[0] == stay]
        ours = (sign * found.columns["s"].numbers[place], found.outcomes.status[place] == 2)
        assert (None if outside[place] else ours) == by_hand(own, onsets[stay], per, at, window)


@pytest.mark.parametrize("per", ["first", "last", "max"])
@pytest.mark.parametrize("change", ["raised", "blanked", "removed"])
def test_nothing_after_the_moment_or_the_event_reaches_the_gate(per, change):
    table = SCORES.join(OUTCOMES, "stay", maintain_order="left")
    later = (SINCE_FIRST > 2 * HOUR) | (pl.col("scored") >= pl.col("onset")).fill_null(False)
    new = {"raised": 5000 * pl.col("sepsis"), "blanked": None}.get(change)
    altered = table.with_columns(
        pl.when(later).then(new).otherwise(name).alias(name) for name in ("points", "lab")
    )
    altered = (table.filter(~later) if change == "removed" else altered).drop("sepsis", "onset")
    before, after = (certified(each, per=per).gate for each in (SCORES, altered))
    assert before.certified
    assert after.to_json() == before.to_json()
    one, other = (before.decide(each, outcomes=OUTCOMES) for each in (SCORES, altered))
    assert one.equals(other)


def test_the_certificate_names_its_unit_and_its_moment(result):
    assert (result.gate.certificate.unit, result.gate.certificate.moment) == ("stay", "2h")
    for text in (str(result), result.to_html()):
        assert "a stay, decided 2h after its first score, by its highest score" in text
        assert "1,000 stays" in text


def test_decide_gives_one_row_a_stay_whatever_else_is_in_the_table(result, as_frame, tmp_path):
    result.save(tmp_path)
    gate = signoff.load_gate(tmp_path)
    decided = gate.decide(as_frame(SCORES))
    early = SCORES.filter(SINCE_FIRST <= 2 * HOUR).group_by("stay", maintain_order=True)
    assert list(decided["points"]) == early.max()["points"].to_list()
    assert list(decided["stay"]) == OUTCOMES["stay"].to_list()
    for at in (0, 700):
        alone = gate.decide(SCORES.filter(stay=OUTCOMES["stay"][at]))
        assert alone["confidence"].item() == decided["confidence"][at]


def test_a_stay_that_cannot_be_decided_goes_to_review_with_the_reason(result):
    now = datetime.datetime.now()
    old, shifted = now - 50 * HOUR, now + 10**6 * HOUR
    rows = [
        ("calm", old, 15, None),
        ("shifted", shifted, 15, None),
        ("new", now - HOUR, 15, None),
        ("unscored", old, None, None),
        ("untimed", old, 15, None),
        ("untimed", None, 90, None),
        ("septic", old, 15, old + 2 * HOUR),
        (None, old, 15, None),
    ]
    table = pl.DataFrame(rows, ["stay", "scored", "points", "onset"], orient="row")
    assert result.gate.decide(table)["reason"].to_list() == [
        None,
        None,
        NOT_YET,
        "no score",
        "a score has no time",
        "the event came by the moment, 2h after the first score",
        "not a stay, but 1 row with no identifier",
    ]
    assert result.gate.decide(table, as_of=old + HOUR)["reason"][0] == NOT_YET


def test_a_stay_is_excluded_by_any_row_up_to_the_moment():
    unit = pl.when(pl.col("stay") % 9 == 0, SINCE_FIRST == HOUR).then(pl.lit("hospice"))
    unit = unit.when(SINCE_FIRST == 3 * HOUR).then(pl.lit("hospice")).otherwise(pl.lit("ward"))
    table = SCORES.with_columns(unit=unit)
    decided = certified(table, exclude="unit=hospice").gate.decide(table)
    excluded = decided.filter(reason="excluded: unit = hospice")["stay"]
    assert excluded.to_list() == [stay for stay in OUTCOMES["stay"] if stay % 9 == 0]


def test_row_order_duplicates_and_where_the_outcomes_are_change_nothing(result):
    shuffled = pl.concat([SCORES, SCORES.head(500)]).sample(fraction=1, shuffle=True, seed=0)
    assert certified(shuffled).gate == result.gate
    together = SCORES.join(OUTCOMES, "stay")
    events = OUTCOMES.filter(sepsis=1).drop("sepsis")
    again = pl.concat([events.with_columns(pl.col("onset") + 9 * HOUR), events])
    visits = SCORES.with_columns(visit=-pl.col("stay"))
    for other in (
        certified(together, None),
        certified(together.drop("sepsis"), None, outcome=None, events_only=True),
        certified(outcomes=again, outcome=None, events_only=True),
        certified(visits, OUTCOMES.with_columns(-pl.col("stay")), on="visit=stay"),
        certified(
            outcomes=OUTCOMES.with_columns(
                pl.col("onset").fill_null(datetime.datetime(1900, 1, 1))
            ).drop("sepsis"),
            outcome="onset",
            missing="1900-01-01",
        ),
    ):
        assert other.gate.certificate == result.gate.certificate


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S%.3f+02:00",
        "%Y-%m-%d %H:%M EST",
        "%Y%m%d%H%M",
        "%d/%m/%Y %H:%M",
        "%-m/%-d/%y %-I:%M %p",
        "%d.%m.%Y, %H:%M:%S",
        "%d%b%Y:%H:%M:%S",
        "%b %-d %Y  %-I:%M%p",
    ],
)
def test_times_in_any_spelling_give_the_same_gate(result, spelling, tmp_path):
    for name, table in (("scores", SCORES), ("outcomes", OUTCOMES)):
        texts = table.with_columns(
            pl.col(pl.Datetime).dt.replace_time_zone("UTC").dt.strftime(spelling)
        )
        texts.write_csv(tmp_path / name, separator=";")
    assert certified(tmp_path / "scores", tmp_path / "outcomes").gate == result.gate


@given(st.lists(st.datetimes(datetime.datetime(1950, 1, 1), datetime.datetime(2200, 1, 1))))
def test_times_with_any_offset_are_the_instants_that_python_reads(times):
    zones = [datetime.timezone(HOUR * hours) for hours in (-9.5, 0, 5.75)]
    times = [time.replace(microsecond=0, tzinfo=zones[at % 3]) for at, time in enumerate(times)]
    read = read_times("t", pl.Series([time.isoformat() for time in times], dtype=str), None, None)
    assert read.values.tolist() == [1000 * time.timestamp() for time in times]


def test_offsets_need_their_unit(result):
    minutes = pl.col(pl.Datetime).dt.epoch("s") // 60
    scores, outcomes = SCORES.with_columns(minutes), OUTCOMES.with_columns(minutes)
    with pytest.raises(signoff.InputError, match="--time-unit"):
        certified(scores, outcomes)
    hours = outcomes.select("stay", "sepsis", onset_hours=pl.col("onset") / 60)
    with pytest.raises(signoff.InputError, match="another unit"):
        certified(scores, hours, event_time="onset_hours", time_unit="minutes")
    gate = certified(scores, outcomes, time_unit="minutes").gate
    assert gate.certificate == result.gate.certificate
    assert gate.decide(scores)["decision"].equals(result.gate.decide(SCORES)["decision"])


ONSET, EVERY_OTHER = pl.col("onset"), pl.int_range(pl.len()) % 2 == 0


@pytest.mark.parametrize(
    ("onset", "options", "message"),
    [
        (ONSET.dt.replace_time_zone("UTC"), {}, "one time zone"),
        (
            ONSET.cast(str) + pl.when(EVERY_OTHER).then(pl.lit("Z")).otherwise(pl.lit("")),
            {},
            "mixes",
        ),
        (
            ONSET.cast(str) + pl.when(EVERY_OTHER).then(pl.lit(" EST")).otherwise(pl.lit(" EDT")),
            {},
            "mixes",
        ),
        (ONSET.dt.strftime("03/%m/%Y %H:%M"), {}, "--date-order dmy"),
        (ONSET.dt.strftime("%H:%M"), {}, "not a date"),
        (ONSET.dt.date(), {}, "no time of day"),
        (pl.when(EVERY_OTHER).then(ONSET), {}, "Give every event its time"),
        (pl.when(EVERY_OTHER).then(ONSET), {"outcome": None, "events_only": True}, "its time"),
        (
            pl.when(EVERY_OTHER).then(ONSET).otherwise(datetime.datetime(1900, 1, 1)),
            {},
            "placeholder",
        ),
        (
            pl.when(pl.col("stay") % 9 == 0).then(ONSET).otherwise(ONSET.dt.date()),
            {},
            "time of day",
        ),
        (ONSET, {"at": None}, "--at 24h"),
        (ONSET, {"at": "24"}, "length of time with its unit"),
        (ONSET, {"per": "mean"}, "'first', 'last' or 'max'"),
        (ONSET, {"event_time": None}, "Add --event-time"),
    ],
)
def test_what_would_be_a_guess_is_refused(onset, options, message):
    with pytest.raises(signoff.InputError, match=message):
        certified(outcomes=OUTCOMES.with_columns(onset=onset), **options)


def test_a_length_of_stay_on_every_row_is_refused():
    with pytest.raises(signoff.InputError, match="'los' follows the length"):
        certified(SCORES.with_columns(los=pl.len().over("stay") / 4 + 1))


def test_a_daily_score_of_the_events_own_day_does_not_count():
    days = [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)]
    table = pl.DataFrame({"stay": 1, "day": days, "s": [3, 9], "onset": "2024-01-02 15:00"})
    export = {"encounter": "stay", "time": "day", "event_time": "onset"}
    roles = roles_from(export, score="s", outcome="onset")
    assert (
        gather(Source.of(table), None, roles, (None, None), no_progress).columns["s"].numbers == 3
    )


def test_decide_says_when_it_cannot_know_of_events(result, tmp_path):
    [note] = result.gate.decide_file(SCORES, tmp_path / "out.csv").notes
    assert "no event yet" in note
    for options in (
        {"event_time": "onsett"},
        {"outcomes": OUTCOMES.drop("onset")},
        {"missing": "point=0"},
    ):
        with pytest.raises(signoff.InputError, match="no column"):
            result.gate.decide(SCORES, **options)


def test_validate_reads_new_stays_as_the_gate_did(result):
    scores, outcomes = simulated_export(3000, scores=24, seed=1)
    found = signoff.validate(result.gate, scores, outcomes=outcomes, date="scored").results
    decided = result.gate.decide(scores, outcomes=outcomes).join(outcomes, "stay")
    kept = decided.filter(pl.col("decision") != "review")
    error = found.parts[0].checks["max_error"].rate
    assert (error.count, error.total) == ((kept["prediction"] != kept["sepsis"]).sum(), len(kept))
    assert found.parts[1].value == "2023-01"


@pytest.mark.parametrize("window", [None, 1])
def test_whole_stays_count_scores_before_the_event_with_the_lead_of_the_first_alert(window):
    options = OPTIONS | {"window": window and f"{window}h", "trees": 5}
    table = signoff.audit(SCORES, outcomes=OUTCOMES, **options).results.alerting.table
    lead = (pl.col("onset") - pl.col("scored")).dt.total_minutes() / 60
    before = SCORES.join(OUTCOMES, "stay").filter(lead.is_between(0, window or 99, "right"))
    for each in table:
        alerts = before.filter(pl.col("points") >= each.threshold).group_by("stay").agg(lead.max())
        assert (each.sensitivity.count, each.sensitivity.total) == (
            len(alerts),
            OUTCOMES["sepsis"].sum(),
        )
        assert each.lead.median == pytest.approx(alerts["onset"].median(), abs=0.0501)
