"""New rows as a gate takes them: one a stay if it rolls scores up, with any columns it borrows."""

import datetime
from collections.abc import Sequence

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError, counted
from signoff.tables.cells import parse_column
from signoff.tables.gathering import event_times, keys_needed, lookup_in, stay_lookup
from signoff.tables.intake import Intake, Stays
from signoff.tables.joining import Lookup
from signoff.tables.keys import Keys
from signoff.tables.names import find_columns, name_key
from signoff.tables.outcomes import has_label
from signoff.tables.roles import Roles, borrowed, spelled_links
from signoff.tables.scanning import scan
from signoff.tables.source import Batches, Progress, Source
from signoff.tables.stays import roll_up
from signoff.tables.times import DAY, OFFSETS, ZONED, Times, duration, read_times

NOT_YET = "the stay's moment has not come yet"


def arrivals(
    source: Source,
    other: Source | None,
    roles: Roles,
    needed: Sequence[str],
    as_of: str | None,
    progress: Progress,
) -> tuple[Source, dict[str, BoolArray], list[str]]:
    """The rows to decide, with the `needed` columns; why some stays cannot be; and notes."""
    on = () if other is None else spelled_links(roles.on, source.names, other.names)
    offered = borrowed(roles, source.names, other.names if other else ())
    lent = [name for name in find_columns(needed, [*source.names, *offered]) if name in offered]
    lookup = None if other is None else lookup_in(other, on)
    stays = roles.intake.stays
    if stays is None:
        return _joined(source, lookup, [link.ours for link in on], lent, roles.intake), {}, []

    # Outcomes are seldom known yet. Where they are, they only show whose event has come already.
    known = {name_key(name): name for name in (other or source).names}
    told_of = {name: known[name_key(name)] for name in roles.of_outcome if name_key(name) in known}
    facts = list(told_of.values()) if lookup is None else keys_needed(on, stays.encounter)
    scores = scan(source, roles.output, roles.intake, facts, progress)
    told, place = stay_lookup(scores, lookup, on, stays.encounter)
    event = Times(np.full(len(place), np.nan), None)
    notes = [f"No column {stays.event_time!r}, so every stay is taken to have had no event yet."]
    if other is not None and not lent:
        find_columns([stays.event_time], other.names, "The outcomes file")
    if stays.event_time in told_of:
        left = told.unmatched(place)
        notes = [f"Not in the outcomes file: {counted(left.table, 'stay')}."] if other else []
        rows = np.ones(len(told.frame), bool)
        if roles.outcome in told_of and roles.positive is not None:
            labels = parse_column(told.frame[told_of[roles.outcome]])
            other_label = has_label(labels, roles.negative) if roles.negative else ~labels.empty
            rows = has_label(labels, roles.positive) | ~other_label
        event = event_times(told, place, roles.intake, told_of[stays.event_time], rows)
    rolled = roll_up(source, scores, stays, event, progress)
    outside = rolled.outside | {NOT_YET: _not_yet(rolled.moment, scores.clock, stays, as_of)}
    return _with_columns(rolled.source, told, place, lent, roles.intake), outside, notes


def _joined(
    source: Source, lookup: Lookup | None, keys: list[str], lent: list[str], intake: Intake
) -> Source:
    if lookup is None or not lent:
        return source
    theirs = lookup.by_key(lent, intake)

    def batches() -> Batches:
        for frame, done in source.batches():
            yield frame.hstack(theirs[lookup.find(Keys.of(frame[keys]))]), done

    return Source([*source.names, *lent], batches, source.all_text)


def _with_columns(
    source: Source, told: Lookup, place: IntArray, lent: list[str], intake: Intake
) -> Source:
    if not lent:
        return source
    frame = pl.concat(frame for frame, _ in source.batches())
    return Source.of(frame.hstack(told.by_key(lent, intake)[place]), all_text=source.all_text)


def _not_yet(moment: FloatArray, clock: str | None, stays: Stays, as_of: str | None) -> BoolArray:
    """Scores from part of the time up to the moment would look calmer than those certified."""
    if as_of is not None:
        try:
            given = read_times(stays.time, pl.Series([as_of]), stays.date_order, stays.time_unit)
        except InputError:
            given = Times(np.zeros(1), "unreadable")
        if given.clock == "unreadable" or clock not in (None, given.clock):
            raise InputError(
                f"--as-of is {as_of!r}. Write it as the {clock or 'times'} of {stays.time!r} are, "
                "with any date as 2024-01-31."
            )
        return np.asarray(moment > given.values[0])
    if clock == OFFSETS:
        return np.zeros(len(moment), bool)
    now = datetime.datetime.now(datetime.UTC if clock == ZONED else None)
    left = moment - 1000 * now.replace(tzinfo=datetime.UTC).timestamp()
    # A stay that begins in the future has dates that were shifted, to hide whose it is.
    return (left > 0) & (left <= duration(stays.at or "0h") + DAY)
