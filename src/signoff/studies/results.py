"""What a study gives: findings, tables and plots as plain data, and its prediction tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import polars as pl
from pydantic import Field

from signoff.base.records import RESULTS_FORMAT, Record
from signoff.explanations.analyses import Behaviour
from signoff.explanations.comparisons import Comparisons
from signoff.stats.estimates import defined

Cell = str | int | float | None


class Finding(Record):
    """One of a paper's findings. The criterion is fixed in the code, for any data."""

    claim: str
    paper: str
    ours: str
    criterion: str
    reproduced: bool | None  # None if these data cannot test it


def finding(claim: str, paper: str, ours: str, criterion: str, holds: object) -> Finding:
    met = None if holds is None else bool(holds)
    return Finding(claim=claim, paper=paper, ours=ours, criterion=criterion, reproduced=met)


class Table(Record):
    """A heading that ends in '%' is of a column of per cents."""

    caption: str
    note: str = ""
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]

    @classmethod
    def of(cls, caption: str, rows: Iterable[Mapping[str, Any]], note: str = "") -> Table:
        """From rows that have shares where a heading ends in '%'."""
        rows = list(rows)
        columns = tuple(dict.fromkeys(name for row in rows for name in row))

        def cell(name: str, value: Any) -> Cell:
            value = value.item() if hasattr(value, "item") else value
            if value is None or isinstance(value, str) or (type(value) is int and name[-1] != "%"):
                return value
            return defined(round(value * (100 if name[-1] == "%" else 1), 6))

        cells = tuple(tuple(cell(name, row.get(name)) for name in columns) for row in rows)
        return cls(caption=caption, note=note, columns=columns, rows=cells)

    def frame(self) -> pl.DataFrame:
        columns = {name: [row[at] for row in self.rows] for at, name in enumerate(self.columns)}
        return pl.DataFrame(columns, strict=False)


class Plot(Record):
    title: str
    x: str
    y: str
    mark: Literal["line", "specks"]
    series: dict[str, tuple[tuple[float, float], ...]]

    @classmethod
    def of(
        cls, title: str, x: str, y: str, mark: Any, series: Mapping[str, Iterable[Sequence[Any]]]
    ) -> Plot:
        points = {
            name: tuple((round(float(a), 4), round(float(b), 4)) for a, b in each if b is not None)
            for name, each in series.items()
        }
        return cls(title=title, x=x, y=y, mark=mark, series=points)


class StudyResults(Record):
    format: int = RESULTS_FORMAT
    created: datetime
    versions: dict[str, str]
    study: Literal["trust-gate", "med3pa"]
    title: str | None = None
    notes: tuple[str, ...]  # how it was run, and what was left out
    findings: tuple[Finding, ...]
    tables: dict[str, Table]  # by the name of the CSV file
    plots: dict[str, tuple[Plot, ...]] = Field(default_factory=dict)
    behaviour: Behaviour | None = None  # these two of the primary model, for Yu's figures
    comparisons: Comparisons | None = None


@dataclass(frozen=True)
class Studied:
    results: StudyResults
    predictions: dict[str, pl.DataFrame]
