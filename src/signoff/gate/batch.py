"""Applying a rule to a table, a batch at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from signoff.base.arrays import IntArray
from signoff.base.errors import InputError
from signoff.base.files import check_free
from signoff.gate.rule import Rule
from signoff.reliability.scores import Columns
from signoff.tables.names import find_columns, name_key
from signoff.tables.reading import Table, is_pandas, open_table, parsed_batches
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


def decide_table(rule: Rule, table: Table, encoding: str | None, sheet: str | None) -> Any:
    """The table with the decisions added, as the kind of frame that went in."""
    source = open_table(table, rule.columns, encoding=encoding, sheet=sheet)
    tally = Tally()
    decided = pl.concat(_decided(rule, source, tally, no_progress))
    added = decided.select(ADDED)
    if is_pandas(table):
        pandas: Any = table
        columns = {name: added[name].to_pandas().array for name in ADDED}
        columns["prediction"] = columns["prediction"].astype("Int8")
        return pandas.rename(columns=tally.renamed).assign(**columns)
    return with_numbers(decided.drop(ADDED)).hstack(added) if source.all_text else decided


def decide_file(
    rule: Rule,
    table: Table,
    out: Path,
    overwrite: bool,
    encoding: str | None,
    sheet: str | None,
    progress: Progress,
) -> Tally:
    """Write the table with the decisions added. Memory does not grow with the rows."""
    source = open_table(table, rule.columns, encoding=encoding, sheet=sheet)
    write = writer_for(out, all_text=source.all_text)
    if (
        isinstance(table, str | os.PathLike)
        and out.exists()
        and out.samefile(Path(table).expanduser())
    ):
        raise InputError(f"--out is the table itself, {out}. Write the decisions to another file.")
    find_columns(rule.columns, source.names)
    check_free(out, overwrite=overwrite)
    tally = Tally()
    write(one_ahead(_decided(rule, source, tally, progress)))
    return tally


def _decided(
    rule: Rule, source: Source, tally: Tally, progress: Progress
) -> Iterator[pl.DataFrame]:
    tally.renamed = _renames(source.names)
    percentages = 0
    for frame, columns, done in parsed_batches(source, rule.columns):
        decided = _decisions(rule, columns)
        tally.add(decided)
        percentages += int(np.count_nonzero(columns[rule.probability].numbers > 1))
        yield frame.rename(tally.renamed).hstack(decided)
        progress("Deciding", done)
    # On a scale of 0 to 100, a risk of 0.9% would pass for a confident "yes".
    if percentages >= max(10, tally.rows / 2):
        raise InputError(
            f"Column {rule.probability!r} is above 1 in {percentages:,} of {tally.rows:,} "
            "rows. If these are percentages, divide them by 100 or write them with a % sign."
        )


def _renames(names: Sequence[str]) -> dict[str, str]:
    """New names for input columns that would collide with ours."""
    taken = {name_key(name) for name in names}
    renames = {}
    for name in names:
        if name_key(name) in ADDED:
            new = name
            while name_key(new) in taken:
                new = f"input_{new}"
            renames[name] = new
            taken.add(name_key(new))
    return renames


def _decisions(rule: Rule, columns: Columns) -> pl.DataFrame:
    verdicts, profile = rule.decide(columns), rule.profiles(columns)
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
