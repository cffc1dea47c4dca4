"""The monitor on a plain table: the gate decides its rows again, in the order of their dates."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import NO_ROWS, InputError, counted
from signoff.gate.batch import Job, decided_batches
from signoff.gate.gate import Gate
from signoff.live.findings import RECENT, Monitored, findings
from signoff.live.state import Watch
from signoff.live.store import milliseconds_now
from signoff.live.summaries import BLOCK, Facts, Layout, summarise
from signoff.stats.sequential import alarm_level
from signoff.tables.cells import join_columns, parse_column
from signoff.tables.gathering import gather
from signoff.tables.names import find_columns, name_key
from signoff.tables.outcomes import NoOutcomeError, event_of
from signoff.tables.reading import parsed_batches
from signoff.tables.roles import Roles, as_spelled
from signoff.tables.source import Progress, Source, detached
from signoff.tables.times import DAY, OFFSETS, DateOrder, duration, read_times, time_of


@dataclass(frozen=True)
class Timing:
    """The columns of when each row was decided and of whether it is audited, and the present."""

    date: str | None
    audited: str | None
    as_of: str | None
    date_order: DateOrder | None


def monitor_table(
    gate: Gate, job: Job, roles: Roles, timing: Timing, watch: Watch, progress: Progress
) -> Monitored:
    """`roles` name the outcome, with any labels that differ from the gate's."""
    layout, date = Layout(gate), timing.date
    if date is None and watch.follow_up is not None:
        raise InputError("--follow-up counts from each decision. Name that column with --date.")
    watch = watch if date else watch.model_copy(update={"follow_up": "0h"})
    raw, columns, parts = [], [], []
    for frame, decided in decided_batches(job, progress):
        described = [*layout.columns, *(each.column for each in gate.reference)]
        keys = {*map(name_key, frame.columns)}
        present = [name for name in described if name_key(name) in keys]
        source = Source.of(frame)
        columns += [each for _, each, _ in parsed_batches(source, present, roles.intake.blanked)]
        told = find_columns(filter(None, [date, timing.audited]), frame.columns)
        raw.append(
            pl.DataFrame([detached(frame[name]).alias(str(at)) for at, name in enumerate(told)])
        )
        verdicts = decided.verdicts
        prediction = np.where(verdicts.valid, verdicts.prediction, -1)
        parts.append(
            (verdicts.automatic, decided.profile, prediction, verdicts.confidence, decided.covered)
        )
    automatic, profile, prediction, confidence, audit = map(
        np.concatenate, zip(*parts, strict=True)
    )
    if not (rows := len(audit)):
        raise InputError(NO_ROWS)
    cells, time, due = pl.concat(raw), np.full(rows, np.nan), rows
    if timing.audited:
        audit = audit & _marked(timing.audited, cells[:, -1])
    if date:
        time, now = _times(date, cells[:, 0], timing)
        due = int(np.count_nonzero(time <= now - duration(watch.follow_up_of(gate))))
    outcome = _outcomes(gate, job, roles, rows, progress)
    order = _in_order(time, outcome, audit, automatic, confidence) if date else np.arange(rows)
    facts = Facts(
        seq=order.argsort() + 1,
        time=time // DAY * DAY,  # the report shows some, and an exact time is one patient's
        automatic=automatic,
        unreviewed=automatic,
        profile=profile,
        prediction=prediction,
        confidence=confidence,
        audit=audit,
        outcome=outcome,
        review=np.full(rows, -1),
        columns={name: join_columns([each[name] for each in columns]) for name in columns[0]},
    )
    summaries, ends = [], layout.no_evidence
    alarm = alarm_level(watch.horizon, watch.false_alarm)
    for start in range(0, rows, BLOCK):
        progress("Counting", start / rows)
        summaries.append(
            summarise(layout, facts.take(order[start : start + BLOCK]), due, 0, ends, alarm)
        )
        ends = summaries[-1].ends
    return findings(layout, gate.checksum, summaries, summaries, facts.take(order[-RECENT:]), watch)


def _in_order(time: FloatArray, *contents: np.ndarray) -> IntArray:
    """By time, and at random within one: a file may be sorted by outcome. Later rows move none."""
    rows = pl.DataFrame([pl.Series(str(at), each) for at, each in enumerate(contents)])
    rows = rows.with_columns(time=time).with_row_index().sort("time", *rows.columns)
    lot = pl.struct("time", pl.int_range(pl.len()).over("time").alias("at"), pl.len().over("time"))
    return rows.sort("time", lot.hash())["index"].to_numpy().astype(int)


def _times(name: str, cells: pl.Series, timing: Timing) -> tuple[FloatArray, float]:
    """When each row was decided, and when the table was made."""
    times = read_times(name, cells, timing.date_order, None)
    if times.clock == OFFSETS:
        raise InputError(f"Column {name!r} must hold dates.")
    if blank := int(np.isnan(times.values).sum()):
        raise InputError(f"Column {name!r} is blank in {counted(blank, 'row')}. Fill it in.")
    if timing.as_of is not None:
        return times.values, time_of("--as-of", timing.as_of)
    # Dates that lie ahead were shifted, to hide whose they are, or are in an earlier time zone.
    return times.values, max(milliseconds_now(), float(times.values.max()))


def _marked(name: str, cells: pl.Series) -> BoolArray:
    levels = parse_column(cells).levels()
    try:
        marks = [bool(event_of(label, None, None)) for label in levels.labels]
    except InputError as error:
        raise InputError(f"In column {name!r}: {error}") from None
    return np.array([*marks, False])[levels.codes]


def _outcomes(gate: Gate, job: Job, roles: Roles, rows: int, progress: Progress) -> IntArray:
    """-1 where there is none. A table may have none yet, and no column for them."""
    stored, names = gate.provenance.roles, {*map(name_key, job.source.names)}
    absent = job.other is None and not names.intersection(map(name_key, roles.of_outcome))
    if absent and roles.outcome == stored.outcome:
        return np.full(rows, -1)
    bare = {
        "patient": None,
        "within": None,
        "own_confidence": None,
        "features": None,
        "ignore": (),
        "by": (),
    }
    roles = as_spelled(
        roles.model_copy(update=bare), job.source.names, job.other.names if job.other else None
    )
    try:
        found = gather(job.source, job.other, roles, (stored.positive, stored.negative), progress)
    except NoOutcomeError:
        return np.full(rows, -1)
    return np.nan_to_num(found.outcomes.events, nan=-1).astype(int)
