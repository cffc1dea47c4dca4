"""Many scores a stay, rolled up to one row a stay. Nothing after the moment reaches that row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError, counted
from signoff.tables.intake import Per, Stays
from signoff.tables.keys import agreed
from signoff.tables.scanning import Block, Scores
from signoff.tables.source import Progress, Source
from signoff.tables.times import DAY, HOUR, OFFSETS, Times, duration, one_clock

NO_SCORE = "no score"

_FARTHEST = 3653 * DAY  # from a stay's first score to its event
_MANY = 10  # events at one negative offset, with none before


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
    first: FloatArray  # when each stay's first score came
    moment: FloatArray  # NaN for whole stays
    daily: bool  # the scores have no time of day
    length: FloatArray  # from its first score to its last: only for checks, as it is the future
    leads: Leads


def roll_up(
    source: Source, scores: Scores, stays: Stays, event: Times, progress: Progress
) -> Rolled:
    """Choose each stay's row. `event` is the time of its event, if it had one."""
    one_clock([(stays.time, scores.clock), (stays.event_time, event.clock)])
    count, onset = len(scores.stays), event.values
    daily = scores.clock != OFFSETS and not any((b.time % DAY > 0).any() for b in scores.blocks)
    if daily:  # a score of the event's day may have come after it
        onset = onset // DAY * DAY
    first, last, untimed = np.full(count, np.nan), np.full(count, np.nan), np.zeros(count, bool)
    for block in scores.blocks:
        scored = ~np.isnan(block.risk)
        np.fmin.at(first, block.stay, np.where(scored, block.time, np.nan))
        if stays.at is not None:
            np.fmax.at(last, block.stay, block.time)
        untimed[block.stay[scored & np.isnan(block.time)]] = True
    moment = first + (np.nan if stays.at is None else duration(stays.at))
    until = np.fmin(np.fmin(moment, onset - 1), np.inf)
    since = None
    if stays.at is None and stays.window is not None:
        since = np.fmax(onset - duration(stays.window), -np.inf)

    nameless, outside = scores.stays.texts.is_null().to_numpy(), {}
    if nameless.any():
        lost = counted(int(np.count_nonzero(nameless[scores.stays.codes])), "row")
        outside[f"not a stay, but {lost} with no identifier"] = nameless
    outside |= {reason: np.zeros(count, bool) for reason in scores.blocks[0].excluded}
    counting, leads, has_event = [], [], ~np.isnan(onset)
    for block in scores.blocks:
        in_time = block.time <= until.take(block.stay)
        for reason, marked in block.excluded.items():
            outside[reason][block.stay[marked & in_time]] = True
        if since is not None:
            in_time &= block.time >= since.take(block.stay)
        counting.append(in_time & ~np.isnan(block.risk))
        before = np.flatnonzero(counting[-1] & has_event.take(block.stay))
        stay = block.stay[before]
        leads.append((stay, (onset[stay] - block.time[before]) / HOUR, block.risk[before]))

    rows = _chosen(scores, counting, stays.per)
    codes, shown = scores.stays.codes, np.zeros(count, bool)
    shown[codes[rows]] = True
    outside |= {"a score has no time": untimed, NO_SCORE: np.isnan(first)}
    if stays.at is None:
        span = "" if stays.window is None else f" in the {stays.window}"
        outside[f"{NO_SCORE}{span} before the event"] = ~shown
    else:
        outside[f"the event came by the moment, {stays.at} after the first score"] = onset <= moment
    if not shown.all():  # a stay with no score to show still gets a row
        spare = np.flatnonzero(~shown[codes])
        rows = np.sort(np.append(rows, spare[np.unique(codes[spare], return_index=True)[1]]))
    frame = agreed(_rows_of(source, rows, len(scores), progress), codes[rows])
    all_leads = Leads(*map(np.concatenate, zip(*leads, strict=True)))
    source = Source.of(frame, all_text=source.all_text)
    return Rolled(source, outside, first, moment, daily, last - first, all_leads)


def check_event_times(rolled: Rolled, stays: Stays, event: Times) -> None:
    """Refuse times that would put events on the wrong side of the moment, and so drop them."""
    name, onset = stays.event_time, event.values
    known = onset[~np.isnan(onset)]
    odd = int(np.count_nonzero(np.abs(onset - rolled.first) > _FARTHEST))
    if event.clock == OFFSETS and len(known) and known.min() < 0:
        odd += (shared := int(np.count_nonzero(known == known.min()))) * (shared >= _MANY)
    if odd:
        raise InputError(
            f"Column {name!r} seems to hold a placeholder, such as 1900-01-01 or -999, for "
            f"{counted(odd, 'event')}. Name it with --missing, or give the true times."
        )
    dated = event.clock != OFFSETS and 2 * np.count_nonzero(known % DAY == 0) > len(known)
    same_day = (onset % DAY == 0) & (onset < rolled.moment) & (rolled.moment < onset + DAY)
    if dated and not rolled.daily and (unclear := int(np.count_nonzero(same_day))):
        raise InputError(
            f"Column {name!r} has no time of day, and {counted(unclear, 'event')} fell on the day "
            "of the stay's moment, so which came first is unknown. Give the times."
        )


def _chosen(scores: Scores, counting: Sequence[BoolArray], per: Per) -> IntArray:
    """Of two scores at one time the worse counts, and of two equal scores the earlier."""

    def merit(block: Block, counts: BoolArray) -> FloatArray:
        values = block.risk if per == "max" else block.time if per == "last" else -block.time
        return np.where(counts, values, np.nan)

    best = np.full(len(scores.stays), -np.inf)
    for block, counts in zip(scores.blocks, counting, strict=True):
        np.fmax.at(best, block.stay, merit(block, counts))
    tied = []
    for block, counts in zip(scores.blocks, counting, strict=True):
        at = np.flatnonzero(merit(block, counts) == best.take(block.stay))
        tied.append((block.start + at, -block.time[at] if per == "max" else block.risk[at]))
    rows, second = map(np.concatenate, zip(*tied, strict=True))
    stay = scores.stays.codes[rows]
    return np.asarray(rows[second == _greatest(second, stay, len(best))[stay]])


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
