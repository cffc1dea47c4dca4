"""Applying a rule to a table, a batch at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, IntArray
from signoff.base.errors import InputError
from signoff.base.files import check_free
from signoff.gate.rule import Rule
from signoff.reliability.scores import Columns
from signoff.tables.arrivals import arrivals
from signoff.tables.names import renames_for
from signoff.tables.reading import Table, is_pandas, parsed_batches
from signoff.tables.roles import Roles
from signoff.tables.source import Progress, Source, no_progress, one_ahead
from signoff.tables.writing import with_numbers, writer_for

ADDED = ("decision", "prediction", "confidence", "profile", "reason")
_DECISIONS = ("accept", "caution", "review")


@dataclass
class Tally:
    """How many rows got each decision and each reason, and which input columns were renamed."""

    decisions: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_DECISIONS, 0))
    reasons: dict[str, Counter[str]] = field(
        default_factory=lambda: {name: Counter() for name in _DECISIONS}
    )
    renamed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on what was known of the stays' events

    @property
    def rows(self) -> int:
        return sum(self.decisions.values())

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


def decide_table(job: Job) -> Any:
    """The table with the decisions added, as the kind of frame that went in."""
    tally = Tally()
    decided = pl.concat(_decided(job, tally, no_progress))
    added, rest = decided.select(ADDED), decided.drop(ADDED)
    if not is_pandas(job.given[0]):
        return with_numbers(rest).hstack(added) if job.source.all_text else decided
    pandas: Any = job.given[0]
    pandas = pandas.rename(columns=tally.renamed)
    if job.roles.intake.stays is not None:
        pandas = rest.to_pandas()
    columns = {name: decided[name].to_pandas().array for name in decided.columns[pandas.shape[1] :]}
    return pandas.assign(**columns | {"prediction": columns["prediction"].astype("Int8")})


def decide_file(job: Job, out: Path, overwrite: bool, progress: Progress) -> Tally:
    """Write the table with the decisions added. Unless it has stays, memory does not grow."""
    write = writer_for(out, all_text=job.source.all_text)
    paths = [Path(each).expanduser() for each in job.given if isinstance(each, str | os.PathLike)]
    if out.exists() and any(map(out.samefile, paths)):
        raise InputError(f"--out is the table itself, {out}. Write the decisions to another file.")
    check_free(out, overwrite=overwrite)
    tally = Tally()
    write(one_ahead(_decided(job, tally, progress)))
    return tally


def _decided(job: Job, tally: Tally, progress: Progress) -> Iterator[pl.DataFrame]:
    rule = job.rule
    source, outside, tally.notes = arrivals(
        job.source, job.other, job.roles, job.needed, job.as_of, progress
    )
    tally.renamed = renames_for(source.names, ADDED)
    odd = 0
    for frame, columns, done in parsed_batches(source, rule.columns, job.roles.intake.blanked):
        rows = slice(tally.rows, tally.rows + frame.height)
        decided = _decisions(rule, columns, {why: each[rows] for why, each in outside.items()})
        tally.add(decided)
        odd += rule.in_other_units(columns)
        yield frame.rename(tally.renamed).hstack(decided)
        progress("Deciding", done)
    rule.check_units(odd, tally.rows)


def _decisions(rule: Rule, columns: Columns, outside: dict[str, BoolArray]) -> pl.DataFrame:
    verdicts, profile = rule.decide(columns), rule.profiles(columns)
    verdicts = verdicts.without(outside) if outside else verdicts
    warned = verdicts.automatic & (profile >= 0)
    reasons = [*verdicts.reasons, *(caution.reason for caution in rule.cautions)]

    def named(names: Sequence[str], codes: IntArray) -> pl.Series:
        return pl.Series([None, *names], dtype=pl.String).gather(codes + 1)

    added = (
        named(_DECISIONS, np.where(verdicts.automatic, warned, 2)),
        pl.Series(verdicts.prediction.view(np.int8)).scatter(np.flatnonzero(~verdicts.valid), None),
        pl.Series(verdicts.confidence, nan_to_null=True),
        named([str(caution.profile) for caution in rule.cautions], profile),
        named(reasons, np.where(warned, len(verdicts.reasons) + profile, verdicts.reason)),
    )
    return pl.DataFrame(dict(zip(ADDED, added, strict=True)))
