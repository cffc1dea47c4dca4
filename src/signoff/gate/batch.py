"""Applying a rule to a table, a batch at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from signoff.base.errors import InputError
from signoff.base.files import check_free
from signoff.gate.rule import Rule, Verdicts
from signoff.tables.cells import parse_column
from signoff.tables.names import find_columns, name_key
from signoff.tables.reading import Table, is_pandas, marked_batches, open_table
from signoff.tables.source import Progress, Source, no_progress, one_ahead
from signoff.tables.writing import with_numbers, writer_for

ADDED = ("decision", "prediction", "confidence", "profile", "reason")


@dataclass
class Tally:
    """How many rows got each decision and each reason, and which input columns were renamed."""

    rows: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    renamed: dict[str, str] = field(default_factory=dict)

    @property
    def decisions(self) -> dict[str, int]:
        review = self.reasons.total()
        return {"accept": self.rows - review, "caution": 0, "review": review}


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
    spelled = dict(zip(rule.columns, find_columns(rule.columns, source.names), strict=True))
    tally.renamed = _renames(source.names)
    percentages = 0
    for frame, marks, done in marked_batches(source):
        columns = {
            name: parse_column(frame[own], marks.get(own, ".")) for name, own in spelled.items()
        }
        verdicts = rule.decide(columns)
        tally.rows += frame.height
        tally.reasons.update(verdicts.reason_counts())
        percentages += int(np.count_nonzero(columns[rule.probability].numbers > 1))
        yield frame.rename(tally.renamed).hstack(_as_columns(verdicts))
        progress("Deciding", done)
    # On a scale of 0 to 100, a risk of 0.9% would pass for a confident "yes".
    if percentages >= max(10, tally.rows / 2):
        raise InputError(
            f"Column {spelled[rule.probability]!r} is above 1 in {percentages:,} of {tally.rows:,} "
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


def _as_columns(verdicts: Verdicts) -> list[pl.Series]:
    prediction = pl.Series(verdicts.prediction.view(np.int8))
    columns = [
        pl.Series(["review", "accept"]).gather(verdicts.automatic.astype(np.uint32)),
        prediction.scatter(np.flatnonzero(~verdicts.valid), None),
        pl.Series(verdicts.confidence, nan_to_null=True),
        pl.repeat(None, len(prediction), dtype=pl.String, eager=True),
        pl.Series([None, *verdicts.reasons], dtype=pl.String).gather(verdicts.reason + 1),
    ]
    return [column.alias(name) for name, column in zip(ADDED, columns, strict=True)]
