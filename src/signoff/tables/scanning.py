"""A first pass over an export with many scores a stay, which keeps 20 bytes of each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.tables.cells import parse_column
from signoff.tables.intake import Intake, Stays, without
from signoff.tables.keys import Keys
from signoff.tables.names import find_columns, name_key
from signoff.tables.reading import parsed_batches
from signoff.tables.source import Progress, Source, detached
from signoff.tables.times import DAY, OFFSETS, Times, one_clock, plain_times, read_times

_BLOCK_ROWS = 25_000


@dataclass(frozen=True)
class Block:
    """Some rows. They stay in blocks, since work on one long array is slower and needs copies."""

    start: int
    stay: IntArray
    time: FloatArray
    risk: FloatArray  # the score, turned so that higher is worse
    excluded: dict[str, BoolArray]


@dataclass(frozen=True)
class Scores:
    """Every row of an export."""

    stays: Keys
    clock: str | None
    blocks: list[Block]
    facts: pl.DataFrame  # the distinct rows of the columns that describe a whole stay
    fact_stay: IntArray

    def __len__(self) -> int:
        return len(self.stays.codes)


def scan(
    source: Source, column: str, intake: Intake, facts: Sequence[str], progress: Progress
) -> Scores:
    """Read each row's stay, time and score, and the `facts` that its stay's rows share."""
    stays = intake.stays
    assert stays is not None
    encounter, time = find_columns([stays.encounter, stays.time], source.names)
    present = {name_key(name) for name in source.names}
    parsed = [column, *(each.column for each in intake.exclude if name_key(each.column) in present)]
    # -1 may well be a real offset, so only a sentinel that names the column counts there.
    sentinels = intake.sentinels(time, general=False)
    kept, coded = dict.fromkeys([encounter, *facts]), pl.Categorical(pl.Categories.random())
    frames, times, risks, excluded = [], [], [], []
    for frame, columns, done in parsed_batches(source, parsed, intake.blanked):
        progress("Reading scores", done)
        frames.append(pl.DataFrame([_compact(frame[name], coded) for name in kept]))
        plain = None if sentinels else plain_times(time, frame[time], stays.time_unit)
        times.append(plain or frame[time])
        risks.append(-columns[column].numbers if intake.lower_is_worse else columns[column].numbers)
        excluded.append(intake.excluded(columns))

    whole = pl.concat(frames, rechunk=False)
    keys = Keys.of(whole[[encounter]], intake.sentinels(encounter))
    told = pl.DataFrame({" stay": keys.codes, **{name: whole[name] for name in facts}})
    told = told.unique(maintain_order=True) if facts else told.clear()
    read = list(_settled(time, times, stays, sentinels))
    starts = np.cumsum([0, *map(len, risks)]).tolist()
    blocks = [
        Block(
            start + at,
            keys.codes[start : start + len(risk)][rows],
            each.values[rows],
            risk[rows],
            {reason: marked[rows] for reason, marked in marks.items()},
        )
        for start, each, risk, marks in zip(starts, read, risks, excluded, strict=False)
        for at in range(0, max(len(risk), 1), _BLOCK_ROWS)
        for rows in [slice(at, at + _BLOCK_ROWS)]
    ]
    clock = one_clock((time, each.clock) for each in read)
    told = told.with_columns(pl.col(coded).cast(pl.String))
    return Scores(keys, clock, blocks, told.drop(" stay"), told[" stay"].to_numpy())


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


def _compact(cells: pl.Series, coded: pl.Categorical) -> pl.Series:
    return cells.cast(coded) if cells.dtype == pl.String else detached(cells)


def _settled(
    name: str, parts: Sequence[Times | pl.Series], stays: Stays, sentinels: Sequence[str]
) -> Iterator[Times]:
    """Read the parts that are still cells together, as one row may show how to read all."""
    cells = [part for part in parts if isinstance(part, pl.Series)] or [pl.Series(dtype=pl.String)]
    rest, start = times_in(name, pl.concat(cells, rechunk=False), stays, sentinels), 0
    for part in parts:
        if isinstance(part, Times):
            yield part
        else:
            yield Times(rest.values[start : start + len(part)], rest.clock)
            start += len(part)
