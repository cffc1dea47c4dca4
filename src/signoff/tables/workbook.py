"""Reading one sheet of an Excel workbook."""

import logging
from collections.abc import Sequence
from pathlib import Path

import fastexcel
import polars as pl

from signoff.base.errors import InputError, listed
from signoff.tables.names import checked_names, header_index
from signoff.tables.source import HEADER_WITHIN, Source, without_blank_rows

logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column


def open_workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> Source:
    """Read the named sheet, or else the one sheet that holds the wanted columns."""
    try:
        return _open(fastexcel.read_excel(path.read_bytes()), wanted, sheet)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"Cannot read {path} as a workbook: {str(error).splitlines()[0]}. "
            "Save it again as xlsx or CSV, with no password."
        ) from None


def _open(book: fastexcel.ExcelReader, wanted: Sequence[str], sheet: str | None) -> Source:
    if sheet is not None and sheet not in book.sheet_names:
        raise InputError(f"The workbook has no sheet {sheet!r}. It has {listed(book.sheet_names)}.")
    tops = {
        name: book.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=HEADER_WITHIN, dtypes="string"
        )
        .to_polars()
        .rows()
        for name in (book.sheet_names if sheet is None else [sheet])
    }
    headers = {name: header_index(rows, wanted) for name, rows in tops.items() if rows}
    if not headers:
        raise InputError("The workbook is empty.")
    most = max(held for _, held in headers.values())
    best = [name for name, (_, held) in headers.items() if held == most]
    if most and len(best) > 1:
        raise InputError(f"Sheets {listed(best)} could each be the table. Name one with --sheet.")

    index, _ = headers[best[0]]
    header = tops[best[0]][index]
    frame = book.load_sheet(best[0], header_row=index, schema_sample_rows=None).to_polars()
    kept = [at for at, cells in enumerate(frame) if header[at] or cells.null_count() < frame.height]
    names = checked_names([header[at] for at in kept])
    frame = pl.DataFrame(
        [_whole(frame[:, at]).alias(name) for at, name in zip(kept, names, strict=True)]
    )
    return Source.of(without_blank_rows(frame))


def _whole(cells: pl.Series) -> pl.Series:
    """Excel has only floats: give identifiers and counts back as whole numbers."""
    if cells.dtype == pl.Float64 and ((cells == cells.round()) & (cells.abs() < 2**53)).all():
        return cells.cast(pl.Int64)
    return cells
