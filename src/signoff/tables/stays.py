"""Many scores a stay, rolled up to one row a stay. Nothing after the moment reaches that row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError, counted
from signoff.tables.cells import parse_column
from signoff.tables.intake import Intake, Stays, without
from signoff.tables.keys import Keys, agreed
from signoff.tables.names import find_columns, name_key
from signoff.tables.reading import parsed_batches
from signoff.tables.source import Progress, Source
from signoff.tables.times import DAY, HOUR, OFFSETS, Times, duration, read_times

NO_SCORE = "no score"


@dataclass(frozen=True)
class Scores:
    """Every row of an export, in a few numbers."""

    stays: Keys
    times: Times
    risk: FloatArray  # the score, turned so that higher is worse
    excluded: dict[str, BoolArray]
    facts: pl.DataFrame  # the distinct rows of the columns that describe a whole stay
    fact_stay: IntArray


@dataclass(frozen=True)
class Leads:
    """The scores that count in stays with an event, and how long before it each came."""

    stay: IntArray
    hours: FloatArray
    risk: FloatArray

    def of_first_alert(self, lowest: float, stays: IntArray) -> FloatArray:
        """For each of `stays` that has a score from `lowest` up, the lead of the first."""
        alerts = (self.risk >= lowest) & np.isin(self.stay, stays)
        leads = _greatest(self.hours[alerts], self.stay[alerts], int(stays.max(initial=0)) + 1)
        return leads[leads > -np.inf]


@dataclass(frozen=True)
class Rolled:
    """One row a stay, in order of first sight: the row that gave its score."""

    source: Source
    outside: dict[str, BoolArray]  # why a stay cannot be decided
    moment: FloatArray  # NaN for whole stays
    leads: Leads


def scan(
    source: Source, column: str, intake: Intake, facts: Sequence[str], progress: Progress
) -> Scores:
    """Read each row's stay, time and score, and the `facts` that its stay's rows share."""
    stays = intake.stays
    assert stays is not None
    encounter, time = find_columns([stays.encounter, stays.time], source.names)
    present = {name_key(name) for name in source.names}
    parsed = [column, *(each.column for each in intake.exclude if name_key(each.column) in present)]
    cells: dict[str, list[pl.Series]] = {name: [] for name in (encounter, time, *facts)}
    scores, excluded = [], []
    for frame, columns, done in parsed_batches(source, parsed, intake.blanked):
        progress("Reading scores", done)
        for name, parts in cells.items():
            parts.append(frame[name])
        scores.append(columns[column].numbers)
        excluded.append(intake.excluded(columns))
    risk = np.concatenate(scores)
    risk *= -1 if intake.lower_is_worse else 1
    del scores
    whole = {name: pl.concat(cells.pop(name), rechunk=False) for name in list(cells)}
    keys = Keys.of(whole[encounter].to_frame())
    told = pl.DataFrame({" stay": keys.codes, **{name: whole[name] for name in facts}})
    told = told.unique(maintain_order=True) if facts else told.clear()
    times = whole.pop(time)
    whole.clear()
    return Scores(
        keys,
        # -1 may well be a real offset, so only a sentinel that names this column counts here.
        times_in(time, times, stays, intake.sentinels(time, general=False)),
        risk,
        {reason: np.concatenate([each[reason] for each in excluded]) for reason in excluded[0]},
        told.drop(" stay"),
        told[" stay"].to_numpy(),
    )


def times_in(name: str, cells: pl.Series, stays: Stays, sentinels: Sequence[str]) -> Times:
    """A column's times. A sentinel may be a word, a number, or a date such as 1900-01-01."""
    given = pl.Series(sentinels, dtype=pl.String)
    if len(given) and not cells.dtype.is_temporal():
        cells = cells.set(pl.Series(without(parse_column(cells), list(sentinels)).empty), None)
    times = read_times(name, cells, stays.date_order, stays.time_unit)
    days = given.str.to_date("%Y-%m-%d", strict=False).drop_nulls().dt.epoch("d").to_numpy()
    if not len(days) or times.clock == OFFSETS:
        return times
    return Times(np.where(np.isin(times.values // DAY, days), np.nan, times.values), times.clock)


def roll_up(
    source: Source, scores: Scores, stays: Stays, event: Times, progress: Progress
) -> Rolled:
    """Choose each stay's row. `event` is the time of its event, if it had one."""
    if event.clock and scores.times.clock and event.clock != scores.times.clock:
        raise InputError(
            f"Column {stays.time!r} holds {scores.times.clock}, and {stays.event_time!r} holds "
            f"{event.clock}. Write both on one clock, in one time zone."
        )
    stay, time, risk = scores.stays.codes, scores.times.values, scores.risk
    count = len(scores.stays)

    def having(rows: BoolArray | IntArray) -> BoolArray:
        found = np.zeros(count, bool)
        found[stay[rows]] = True
        return found

    scored = ~np.isnan(risk)
    first = np.full(count, np.nan)
    np.fmin.at(first, stay, time if scored.all() else np.where(scored, time, np.nan))
    moment = first + (np.nan if stays.at is None else duration(stays.at))
    in_time = time <= np.fmin(np.fmin(moment, event.values - 1), np.inf)[stay]
    if stays.at is None and stays.window is not None:
        in_time &= time >= np.fmax(event.values - duration(stays.window), -np.inf)[stay]
    counts = in_time & scored

    outside = {"no stay identifier": scores.stays.texts.is_null().to_numpy()}
    outside |= {reason: having(rows & in_time) for reason, rows in scores.excluded.items()}
    outside["a score has no time"] = having(scored & np.isnan(time))
    outside[NO_SCORE] = np.isnan(first)
    if stays.at is None:
        span = "" if stays.window is None else f" in the {stays.window}"
        outside[f"{NO_SCORE}{span} before the event"] = ~having(counts)
    else:
        outside[f"the event came by the moment, {stays.at} after the first score"] = (
            event.values <= moment
        )

    before = np.flatnonzero(counts & ~np.isnan(event.values)[stay])
    leads = Leads(stay[before], (event.values[stay[before]] - time[before]) / HOUR, risk[before])
    rows = _chosen(np.flatnonzero(counts), scores, stays)
    if not (known := having(rows)).all():  # a stay with no score to show still gets a row
        spare = np.flatnonzero(~known[stay])
        rows = np.union1d(rows, spare[np.unique(stay[spare], return_index=True)[1]])
    frame = agreed(_rows_of(source, rows, len(stay), progress), stay[rows])
    return Rolled(Source.of(frame, all_text=source.all_text), outside, moment, leads)


def check_order_is_known(rolled: Rolled, stays: Stays, event: Times) -> None:
    """Refuse events that have only a date, if some fall on the day of their stay's moment."""
    times = event.values[~np.isnan(event.values)]
    if event.clock == OFFSETS or (times % DAY).any() or not np.nansum(rolled.moment % DAY):
        return
    if unclear := int(np.count_nonzero(event.values == rolled.moment // DAY * DAY)):
        raise InputError(
            f"Column {stays.event_time!r} has no time of day, and {counted(unclear, 'event')} fell "
            "on the day of the stay's moment, so which came first is unknown. Give the times."
        )


def _chosen(rows: IntArray, scores: Scores, stays: Stays) -> IntArray:
    """Of two scores at one time the worse counts, and of two equal scores the earlier."""
    worst, earliest = (scores.risk, 1), (scores.times.values, -1)
    order = {
        "max": (worst, earliest),
        "first": (earliest, worst),
        "last": ((scores.times.values, 1), worst),
    }
    for values, sign in order[stays.per]:
        stay, own = scores.stays.codes[rows], values[rows]
        own *= sign
        rows = rows[own == _greatest(own, stay, len(scores.stays))[stay]]
    return rows


def _greatest(values: FloatArray, stay: IntArray, count: int) -> FloatArray:
    greatest = np.full(count, -np.inf)
    np.maximum.at(greatest, stay, values)
    return greatest


def _rows_of(source: Source, rows: IntArray, total: int, progress: Progress) -> pl.DataFrame:
    """Read the table again for those rising rows, so that it is never in memory whole."""
    parts, start = [], 0
    for frame, done in source.batches():
        progress("Rolling up", done)
        low, high = np.searchsorted(rows, [start, start + frame.height])
        parts.append(frame[rows[low:high] - start])
        start += frame.height
    if start != total:
        raise InputError("The table changed while it was being read. Run this again.")
    return pl.concat(parts)
