"""Applying a rule to a table, a batch at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from signoff.base.errors import InputError
from signoff.base.files import check_free
from signoff.gate.decided import DECISIONS, Decided
from signoff.gate.rule import Rule
from signoff.tables.arrivals import arrivals
from signoff.tables.names import renames_for
from signoff.tables.reading import Table, is_pandas, parsed_batches
from signoff.tables.roles import Roles
from signoff.tables.source import Progress, Source, no_progress, one_ahead
from signoff.tables.writing import with_numbers, writer_for

Added = Iterator[tuple[pl.DataFrame, pl.DataFrame]]  # batches of rows, with their new columns


@dataclass
class Tally:
    """How many rows got each decision and each reason, and which input columns were renamed."""

    decisions: dict[str, int] = field(default_factory=lambda: dict.fromkeys(DECISIONS, 0))
    reasons: dict[str, Counter[str]] = field(
        default_factory=lambda: {name: Counter() for name in DECISIONS}
    )
    renamed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on what was known of the stays' events
    odd: int = 0  # rows whose score seems to be in other units

    @property
    def rows(self) -> int:
        return sum(self.decisions.values())

    def merge(self, other: Tally) -> None:
        self.renamed, self.odd = other.renamed, self.odd + other.odd
        for name in DECISIONS:
            self.decisions[name] += other.decisions[name]
            self.reasons[name] += other.reasons[name]

    def add(self, decided: pl.DataFrame) -> None:
        for decision, reason, count in (
            decided.group_by("decision", "reason").len().sort("reason").rows()
        ):
            self.decisions[decision] += count
            if reason is not None:
                self.reasons[decision][reason] += count


@dataclass(frozen=True)
class Job:
    """A rule, and the open tables to apply it to."""

    rule: Rule
    roles: Roles
    needed: Sequence[str]
    given: tuple[Table, Table]  # the table and the outcomes file, as they came
    source: Source
    other: Source | None
    as_of: str | None
    whole: bool = True  # a part of a table is not refused for its units
    tally: Tally = field(default_factory=Tally)


def decided_batches(
    job: Job, progress: Progress = no_progress
) -> Iterator[tuple[pl.DataFrame, Decided]]:
    """The rows, or one a stay, with what the rule says. The last step may refuse them all."""
    rule = job.rule
    source, outside, job.tally.notes = arrivals(
        job.source, job.other, job.roles, job.needed, job.as_of, progress
    )
    job.tally.odd = start = 0
    for frame, columns, done in parsed_batches(source, rule.columns, job.roles.intake.blanked):
        rows = slice(start, start := start + frame.height)
        job.tally.odd += rule.in_other_units(columns)
        yield frame, Decided.of(rule, columns, {why: each[rows] for why, each in outside.items()})
        progress("Deciding", done)
    if job.whole:
        rule.check_units(job.tally.odd, start)


def added_to(job: Job, progress: Progress = no_progress) -> Added:
    return ((frame, decided.frame()) for frame, decided in decided_batches(job, progress))


def joined(batches: Added, tally: Tally) -> Iterator[pl.DataFrame]:
    for frame, added in batches:
        tally.renamed = renames_for(frame.columns, added.columns)
        tally.add(added)
        yield frame.rename(tally.renamed).hstack(added)


def decide_table(job: Job, batches: Added) -> Any:
    """The table with the decisions added, as the kind of frame that went in."""
    parts = list(batches)
    decided, width = pl.concat(joined(iter(parts), job.tally)), parts[0][0].width
    rest, added = decided[:, :width], decided[:, width:]
    if not is_pandas(job.given[0]):
        return with_numbers(rest).hstack(added) if job.source.all_text else decided
    pandas: Any = job.given[0]
    pandas = pandas.rename(columns=job.tally.renamed)
    if job.roles.intake.stays is not None:
        pandas = rest.to_pandas()
    columns = {name: decided[name].to_pandas().array for name in decided.columns[pandas.shape[1] :]}
    return pandas.assign(**columns | {"prediction": columns["prediction"].astype("Int8")})


def decide_file(job: Job, batches: Added, out: Path, overwrite: bool) -> Tally:
    """Write the table with the decisions added. Unless it has stays, memory does not grow."""
    write = writer_for(out, all_text=job.source.all_text)
    paths = [Path(each).expanduser() for each in job.given if isinstance(each, str | os.PathLike)]
    if out.exists() and any(map(out.samefile, paths)):
        raise InputError(f"--out is the table itself, {out}. Write the decisions to another file.")
    check_free(out, overwrite=overwrite)
    write(one_ahead(joined(batches, job.tally)))
    return job.tally
