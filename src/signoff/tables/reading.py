"""Opening any table: a path, a polars frame or a pandas frame."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from signoff.base.errors import InputError
from signoff.tables.cells import Column, DecimalMark, decimal_marks, parse_column
from signoff.tables.delimited import open_delimited
from signoff.tables.names import checked_names, find_columns
from signoff.tables.partitions import parts_of, source_of
from signoff.tables.source import Batches, Source, one_ahead

# pandas is optional, so its frames have no name to annotate with.
Table = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Any


def is_pandas(table: object) -> bool:
    """Whether this is a pandas frame, without importing pandas."""
    return isinstance(table, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def open_table(
    table: Table, wanted: Sequence[str], *, encoding: str | None = None, sheet: str | None = None
) -> Source:
    """Open a table. The `wanted` column names show which row is the header, and which sheet.

    A file's first bytes tell its format; its name does not matter. A folder holds Parquet.
    """
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    elif is_pandas(table):
        table = _from_pandas(table)
    if isinstance(table, pl.DataFrame):
        return Source.of(table)
    if table is None:
        raise InputError("Give the table: as an argument, or as `table` in the settings.")
    if not isinstance(table, str | os.PathLike):
        raise InputError(
            f"The table is a {type(table).__name__}. Give a path, a polars frame or a pandas frame."
        )

    path = Path(table).expanduser()
    if not path.is_file() and not path.is_dir():
        raise InputError(f"There is no file {path}. Give a CSV, Parquet or xlsx file.")
    with reading(path):
        magic = b"PAR1"
        if not path.is_dir():
            with path.open("rb") as file:
                magic = file.read(4)
        if magic == b"PAR1":
            source = source_of(parts_of(path))
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from signoff.tables.workbook import open_workbook

            source = open_workbook(path, wanted, sheet)
        else:
            source = open_delimited(path, wanted, encoding, gzip=magic.startswith(b"\x1f\x8b"))

    def batches() -> Batches:
        with reading(path):
            yield from one_ahead(source.batches())

    return replace(source, batches=batches)


def marked_batches(source: Source) -> Iterator[tuple[pl.DataFrame, dict[str, DecimalMark], float]]:
    """The batches, each with the decimal marks that the table's first rows show."""
    marks = source.marks
    for frame, done in source.batches():
        if marks is None and frame.height:
            marks = decimal_marks(frame.head(max(20_000 // frame.width, 50)))
        yield frame, marks or {}, done


def parsed_batches(
    source: Source, wanted: Sequence[str], blanked: Callable[[str, Column], Column]
) -> Iterator[tuple[pl.DataFrame, dict[str, Column], float]]:
    """The batches, each with the wanted columns parsed, under the names that they were asked by."""
    spelled = dict(zip(wanted, find_columns(wanted, source.names), strict=True))
    for frame, marks, done in marked_batches(source):
        columns = {
            name: blanked(name, parse_column(frame[own], marks.get(own, ".")))
            for name, own in spelled.items()
        }
        yield frame, columns, done


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().rstrip(".")
        raise InputError(f"Cannot read {path}: {cause}. Is it whole, and yours to read?") from None


def _from_pandas(frame: Any) -> pl.DataFrame:
    columns = []
    for at, name in enumerate(checked_names(list(frame.columns))):
        cells = frame.iloc[:, at]
        if cells.dtype.kind not in "biufMm":  # objects and categories may mix types
            cells = cells.astype("string")
        columns.append(pl.Series(name, pa.array(cells, from_pandas=True)))
    return pl.DataFrame(columns)
