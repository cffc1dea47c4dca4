"""New rows as a gate takes them: one a stay if it rolls scores up, with any columns it borrows."""

import datetime
from collections.abc import Sequence

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError
from signoff.tables.cells import parse_column
from signoff.tables.gathering import event_times, keys_needed, lookup_in, stay_lookup
from signoff.tables.intake import Stays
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
) -> tuple[Source, dict[str, BoolArray]]:
    """The rows to decide, with the `needed` columns, and why some stays cannot be decided."""
    on = () if other is None else spelled_links(roles.on, source.names, other.names)
    offered = borrowed(roles, source.names, other.names if other else ())
    lent = [name for name in find_columns(needed, [*source.names, *offered]) if name in offered]
    lookup = None if other is None else lookup_in(other, on)
    stays = roles.intake.stays
    if stays is None:
        return _joined(source, lookup, [link.ours for link in on], lent), {}

    # Outcomes are seldom known yet. Where they are, they only show whose event has come already.
    known = {name_key(name): name for name in (other or source).names}
    told_of = {name: known[name_key(name)] for name in roles.of_outcome if name_key(name) in known}
    facts = list(told_of.values()) if lookup is None else keys_needed(on, stays.encounter)
    scores = scan(source, roles.output, roles.intake, facts, progress)
    told, place = stay_lookup(scores, lookup, on, stays.encounter)
    event = Times(np.full(len(place), np.nan), None)
    if stays.event_time in told_of:
        rows = np.ones(len(told.frame), bool)
        if roles.outcome in told_of and roles.positive is not None:
            labels = parse_column(told.frame[told_of[roles.outcome]])
            other_label = has_label(labels, roles.negative) if roles.negative else ~labels.empty
            rows = has_label(labels, roles.positive) | ~other_label
        event = event_times(told, place, roles.intake, told_of[stays.event_time], rows)
    rolled = roll_up(source, scores, stays, event, progress)
    outside = rolled.outside | {NOT_YET: _not_yet(rolled.moment, scores.clock, stays, as_of)}
    return _with_columns(rolled.source, told, place, lent), outside


def _joined(source: Source, lookup: Lookup | None, keys: list[str], lent: list[str]) -> Source:
    if lookup is None or not lent:
        return source
    theirs = lookup.by_key(lent)

    def batches() -> Batches:
        for frame, done in source.batches():
            yield frame.hstack(theirs[lookup.find(Keys.of(frame[keys]))]), done

    return Source([*source.names, *lent], batches, source.all_text)


def _with_columns(source: Source, told: Lookup, place: IntArray, lent: list[str]) -> Source:
    if not lent:
        return source
    frame = pl.concat(frame for frame, _ in source.batches())
    return Source.of(frame.hstack(told.by_key(lent)[place]), all_text=source.all_text)


def _not_yet(moment: FloatArray, clock: str | None, stays: Stays, as_of: str | None) -> BoolArray:
    """Scores from part of the time up to the moment would look calmer than those certified."""
    if as_of is not None:
        given = read_times(stays.time, pl.Series([as_of]), stays.date_order, stays.time_unit)
        if clock not in (None, given.clock):
            raise InputError(f"Column {stays.time!r} holds {clock}. Write --as-of the same way.")
        return np.asarray(moment > given.values[0])
    if clock == OFFSETS:
        return np.zeros(len(moment), bool)
    now = datetime.datetime.now(datetime.UTC if clock == ZONED else None)
    left = moment - 1000 * now.replace(tzinfo=datetime.UTC).timestamp()
    # A stay that begins in the future has dates that were shifted, to hide whose it is.
    return (left > 0) & (left <= duration(stays.at or "0h") + DAY)
