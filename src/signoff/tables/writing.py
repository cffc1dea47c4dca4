"""Writing rows to CSV, Parquet or xlsx, a batch at a time and whole or not at all."""

import datetime
import decimal
import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl
import pyarrow as pa

from signoff.base.errors import InputError
from signoff.base.files import whole_file
from signoff.tables.cells import as_text

Writer = Callable[[Path, Iterable[pl.DataFrame]], None]

_EXCEL_ROWS = 1_048_575
_EXCEL_CHARACTERS = 32_767
# Text that a number gives back unchanged in meaning: no leading zero, sign or exponent to lose.
_PLAIN_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?$"


def writer_for(
    path: Path, *, all_text: bool, sheet: str = "decisions"
) -> Callable[[Iterable[pl.DataFrame]], None]:
    """A function that writes batches to `path`, in the format that its name gives."""
    writers: dict[str, Writer] = {
        ".csv": lambda draft, frames: _write_delimited(draft, frames, ",", None),
        ".csv.gz": lambda draft, frames: _write_delimited(draft, frames, ",", "gzip"),
        ".tsv": lambda draft, frames: _write_delimited(draft, frames, "\t", None),
        ".parquet": _write_parquet,
        ".xlsx": lambda draft, frames: _write_workbook(draft, frames, all_text, sheet),
    }
    writer = next((each for end, each in writers.items() if path.name.lower().endswith(end)), None)
    if writer is None:
        raise InputError(f"Cannot tell the format of {path}. End it with {', '.join(writers)}.")

    def write(frames: Iterable[pl.DataFrame]) -> None:
        with whole_file(path) as draft:
            writer(draft, frames)

    return write


def with_numbers(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn columns of text into numbers where that loses nothing: '00123' stays text."""
    columns = []
    for cells in frame.iter_columns():
        text = cells.dtype == pl.String and cells.null_count() < len(cells)
        if text and cells.str.contains(_PLAIN_NUMBER).all():
            cells = cells.cast(pl.Float64 if cells.str.contains(r"\.").any() else pl.Int64)
        columns.append(cells)
    return pl.DataFrame(columns)


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Cells that a sheet has no type for, as text."""
    return frame.with_columns(
        as_text(cells)
        for cells in frame.iter_columns()
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration, pl.Object)
    )


def _write_delimited(
    path: Path, frames: Iterable[pl.DataFrame], separator: str, compression: str | None
) -> None:
    with path.open("wb") as file:
        for index, frame in enumerate(frames):
            flat(frame).write_csv(
                file,
                include_header=index == 0,
                separator=separator,
                compression="gzip" if compression else "uncompressed",
                check_extension=False,
            )


def _write_parquet(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    import pyarrow.parquet

    tables = (frame.to_arrow() for frame in frames)
    first = next(tables)
    # A dictionary is wasted work on measurements, which seldom repeat.
    coded = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pyarrow.parquet.ParquetWriter(path, first.schema, use_dictionary=coded) as writer:
        if first.num_rows:
            writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_workbook(path: Path, frames: Iterable[pl.DataFrame], all_text: bool, title: str) -> None:
    import tempfile

    import xlsxwriter

    plain_number, held = re.compile(_PLAIN_NUMBER), []
    for frame in frames:  # counting is quick, and writing slow
        held.append(frame)
        if sum(map(len, held)) > _EXCEL_ROWS:
            raise InputError(f"xlsx holds {_EXCEL_ROWS:,} rows. Write CSV or Parquet.")
    # Rows wait in a scratch folder beside the result, not in one that others share.
    with (
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch,
        path.open("wb") as file,
    ):
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch})
        book.use_zip64()
        sheet = book.add_worksheet(title)
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

        def put(row: int, column: int, cell: object) -> None:
            if isinstance(cell, str) and all_text and row and plain_number.fullmatch(cell):
                cell = float(cell)
            if cell is None or (isinstance(cell, float) and math.isnan(cell)):
                return
            if isinstance(cell, bool):
                sheet.write_boolean(row, column, cell)
            elif isinstance(cell, int | float | decimal.Decimal) and -1e15 < cell < 1e15:
                sheet.write_number(row, column, cell)
            elif isinstance(cell, datetime.date) and cell.year > 1900 and not _zoned(cell):
                sheet.write_datetime(
                    row, column, cell, day if type(cell) is datetime.date else moment
                )
            elif len(text := str(cell)) <= _EXCEL_CHARACTERS:
                sheet.write_string(row, column, text)  # never a formula or a link
            else:
                raise InputError(f"Row {row:,} has text too long for xlsx. Write CSV or Parquet.")

        written = 0
        try:
            for index, frame in enumerate(held):
                for column, name in enumerate(frame.columns if index == 0 else ()):
                    put(0, column, name)
                for cells in flat(frame).iter_rows():
                    written += 1
                    for column, cell in enumerate(cells):
                        put(written, column, cell)
            sheet.freeze_panes(1, 0)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _zoned(moment: datetime.date) -> bool:
    return getattr(moment, "tzinfo", None) is not None
