"""Each row or stay with its outcome, whether that is in the table or in another file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import NO_ROWS, InputError, counted
from signoff.tables.cells import Column, join_columns, parse_column
from signoff.tables.intake import Intake, without
from signoff.tables.joining import Link, Lookup, Unmatched
from signoff.tables.keys import Keys
from signoff.tables.names import name_key
from signoff.tables.outcomes import (
    EMPTY,
    EVENT,
    NO,
    Labels,
    Outcomes,
    has_label,
    missing_words,
    read_events,
    read_outcomes,
)
from signoff.tables.reading import marked_batches
from signoff.tables.roles import Roles, borrowed
from signoff.tables.scanning import Scores, scan, times_in
from signoff.tables.source import Progress, Source, detached, no_progress
from signoff.tables.stays import Rolled, check_event_times, roll_up
from signoff.tables.times import Times, duration


@dataclass(frozen=True)
class Gathered:
    """Parsed columns and outcomes, for each row or each stay."""

    columns: dict[str, Column]
    outcomes: Outcomes
    place: IntArray | None = None  # of each row's key in the outcomes file, or -1
    unmatched: Unmatched | None = None
    borrowed: Sequence[str] = ()  # the columns that came from there
    rolled: Rolled | None = None
    scores: int | None = None  # the rows that were rolled up


def gather(
    source: Source, other: Source | None, roles: Roles, usual: Labels, progress: Progress
) -> Gathered:
    """Read the table, and the outcomes file `other` if there is one."""
    stays, lookup = roles.intake.stays, None if other is None else lookup_in(other, roles.on)
    if stays is not None:
        facts = roles.of_outcome if lookup is None else keys_needed(roles.on, stays.encounter)
        scores = scan(source, roles.output, roles.intake, facts, progress)
        _check_rows(len(scores))
        told, place = stay_lookup(scores, lookup, roles.on, stays.encounter)
        outcomes, event = _outcomes_at(told, place, roles, usual)
        rolled = roll_up(source, scores, stays, event, progress)
        check_event_times(rolled, stays, event)
        if np.isnan(rolled.first).all():
            raise InputError(
                f"Column {roles.output!r} holds no number in any row with a time. Check --score "
                "and --time."
            )
        outcomes = _in_window(outcomes, event, rolled.moment, stays.window)
        columns, _ = _read_columns(rolled.source, roles, (), no_progress)
        found = Gathered(columns, outcomes, rolled=rolled, scores=len(scores))
    else:
        raw = roles.of_outcome if lookup is None else [link.ours for link in roles.on]
        columns, cells = _read_columns(source, roles, raw, progress)
        _check_rows(len(cells))
        if lookup is None:
            outcomes = _read_labels(cells, roles, usual)
            return Gathered(columns, outcomes.completed() if roles.events_only else outcomes)
        place = lookup.find(Keys.of(cells))
        found = Gathered(columns, _outcomes_at(lookup, place, roles, usual)[0])
    if lookup is None:
        return found

    keys = [link.theirs for link in roles.on]
    named = {*roles.single().values(), *roles.by}
    lent = [
        n
        for n in borrowed(roles, source.names, lookup.frame.columns)
        if n not in keys or n in named
    ]
    if lent := [name for name in lent if name not in roles.of_outcome]:
        more, _ = _read_columns(
            Source.of(lookup.by_key(lent, roles.intake)), roles, (), no_progress
        )
        columns |= {name: column.take(place) for name, column in more.items()}
    return replace(found, place=place, unmatched=lookup.unmatched(place), borrowed=lent)


def lookup_in(other: Source, on: Sequence[Link]) -> Lookup:
    frame = pl.concat(frame for frame, _ in other.batches())
    return Lookup.of(frame, [link.theirs for link in on])


def keys_needed(on: Sequence[Link], encounter: str) -> list[str]:
    """The key columns to read with the scores: none if the stay itself is the key."""
    names = [link.ours for link in on]
    return [] if [name_key(name) for name in names] == [name_key(encounter)] else names


def stay_lookup(
    scores: Scores, lookup: Lookup | None, on: Sequence[Link], encounter: str
) -> tuple[Lookup, IntArray]:
    """The table that tells of the stays, and each stay's place in it."""
    each_stay = np.arange(len(scores.stays))
    if lookup is None:
        return Lookup(scores.facts, Keys(scores.fact_stay, scores.stays.texts)), each_stay
    if not keys_needed(on, encounter):
        return lookup, lookup.find(Keys(each_stay, scores.stays.texts))
    place = np.full(len(each_stay), -1)
    found = lookup.find(Keys.of(scores.facts))
    np.maximum.at(place, scores.fact_stay, found)
    known = scores.stays.texts.is_not_null().to_numpy()[scores.fact_stay]
    if (odd := known & (found >= 0) & (found != place[scores.fact_stay])).any():
        stay = scores.stays.texts[int(scores.fact_stay[odd][0])]
        raise InputError(f"The rows of stay {stay!r} have different keys. Check --on.")
    return lookup, place


def event_times(told: Lookup, place: IntArray, intake: Intake, name: str, rows: BoolArray) -> Times:
    """For each place, the first time in column `name` among the `rows` with its key."""
    assert intake.stays is not None
    times = times_in(name, told.frame[name], intake.stays, intake.sentinels(name))
    first = np.full(len(told.keys) + 1, np.nan)
    np.fmin.at(first, told.keys.codes[rows], times.values[rows])
    return Times(first[place], times.clock)


def _outcomes_at(
    told: Lookup, place: IntArray, roles: Roles, usual: Labels
) -> tuple[Outcomes, Times]:
    """The outcome at each place and, where there are stays, the time of its event."""
    if roles.on and not (place >= 0).any() and (len(told.keys) or not roles.events_only):
        such_as = "".join(f", such as {key!r}" for key in told.keys.texts.drop_nulls().head(1))
        raise InputError(
            f"No value of {roles.on[0].ours!r} is among the outcomes file's "
            f"{counted(len(told.keys), 'key')}{such_as}. Check --on, and that both files write "
            "the key alike, with no thousands separator or exponent."
        )
    read = _read_labels(told.frame, roles, usual)
    keyed = told.keys.texts.is_not_null().to_numpy()[told.keys.codes]
    if roles.events_only and (lost := np.count_nonzero(~keyed & (read.status == EVENT))):
        raise InputError(
            f"The key is blank for {counted(int(lost), 'event')}, whose patients would be taken to "
            "have had none. Give every event its key."
        )
    codes, status = told.keys.codes[keyed], read.status[keyed]
    by_key = np.full(len(told.keys) + 1, EMPTY, np.int8)
    np.maximum.at(by_key, codes, status)
    if len(odd := np.unique(codes[(status != EMPTY) & (status != by_key[codes])])) and (
        not roles.timed_outcome
    ):
        raise InputError(
            f"Column {roles.outcome!r} gives different outcomes for the same key, in "
            f"{counted(len(odd), 'case')}, such as {told.keys.texts[int(odd[0])]!r}. Each key or "
            "stay can have only one."
        )
    outcomes = replace(read, status=by_key[place])
    if roles.events_only:
        outcomes = outcomes.completed()
    elif (place < 0).any() and not (status == NO).any():
        raise InputError("The outcomes file lists only events. If that is so, say --events-only.")
    if (stays := roles.intake.stays) is None:
        return outcomes, Times(np.zeros(0), None)
    event = event_times(told, place, roles.intake, stays.event_time, keyed & (read.status == EVENT))
    # To leave these out would be to drop rows by their outcome.
    if untimed := int(np.count_nonzero((outcomes.status == EVENT) & np.isnan(event.values))):
        raise InputError(
            f"Column {stays.event_time!r} has no time for the event of {counted(untimed, 'stay')}, "
            "so later scores cannot be kept out. Give every event its time. If a blank time means "
            "no event, give that column as --outcome too."
        )
    return outcomes, event


def _read_labels(frame: pl.DataFrame, roles: Roles, usual: Labels) -> Outcomes:
    if roles.timed_outcome and (stays := roles.intake.stays):
        name = stays.event_time
        times = times_in(name, frame[name], stays, roles.intake.sentinels(name))
        return Outcomes(None, None, np.where(np.isnan(times.values), NO, EVENT).astype(np.int8))
    if roles.outcome is None:  # each row of the outcomes file is an event
        return Outcomes(None, None, np.full(len(frame), EVENT, np.int8))
    labels = [each for each in (roles.positive, roles.negative, *usual) if each is not None]
    sentinels = [
        value
        for value in roles.intake.sentinels(roles.outcome)
        if not any(has_label(parse_column(pl.Series([value])), label)[0] for label in labels)
    ]
    column = without(parse_column(frame[roles.outcome], missing=missing_words(*labels)), sentinels)
    read = read_events if roles.events_only else read_outcomes
    return read(roles.outcome, column, roles.positive, roles.negative, usual)


def _in_window(
    outcomes: Outcomes, event: Times, moment: FloatArray, window: str | None
) -> Outcomes:
    """An event that comes later than the window after the moment does not count."""
    late = event.values > moment + (np.inf if window is None else duration(window))
    return replace(outcomes, status=np.where(late, NO, outcomes.status))


def _read_columns(
    source: Source, roles: Roles, raw: Sequence[str], progress: Progress
) -> tuple[dict[str, Column], pl.DataFrame]:
    """All columns parsed, but for those of the outcome; and the `raw` ones as they are."""
    outcome = {name_key(name) for name in roles.of_outcome}
    names = sorted((n for n in source.names if name_key(n) not in outcome), key=name_key)
    parts: dict[str, list[Column]] = {name: [] for name in names}
    cells = []
    for frame, marks, done in marked_batches(source):
        progress("Reading", done)
        cells.append(pl.DataFrame([detached(frame[name]) for name in dict.fromkeys(raw)]))
        for name in names:
            column = parse_column(frame[name], marks.get(name, "."))
            parts[name].append(roles.intake.blanked(name, column))
    return {name: join_columns(parts.pop(name)) for name in names}, pl.concat(cells)


def _check_rows(count: int) -> None:
    if count == 0:
        raise InputError(NO_ROWS)
