"""Reading one sheet of an Excel workbook."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import fastexcel
import polars as pl

from signoff.base.errors import InputError, listed
from signoff.tables.names import checked_names, header_index
from signoff.tables.source import HEADER_WITHIN, Source, without_blank_rows

logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column


_MOST_CELLS = 100_000_000
_PLACE = re.compile(rb""" r=["']([A-Za-z]*)(\d+)""")


def open_workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> Source:
    """Read the named sheet, or else the one sheet that holds the wanted columns."""
    with book_at(path) as book:
        return _open(book, wanted, sheet)


@contextmanager
def book_at(path: Path) -> Iterator[fastexcel.ExcelReader]:
    """Whatever goes wrong in reading it becomes one message."""
    try:
        if zipfile.is_zipfile(contents := io.BytesIO(path.read_bytes())):
            _check_extent(path, zipfile.ZipFile(contents))
        yield fastexcel.read_excel(contents.getvalue())
    except InputError:
        raise
    except BaseException as error:  # a panic of the reader is no Exception, and cannot be imported
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {path} as a workbook: {cause}. Save it again as xlsx, with no password."
        ) from None


def _check_extent(path: Path, parts: zipfile.ZipFile) -> None:
    """The reader makes room for every cell up to the last, and ends the process if it cannot."""
    for name in (each for each in parts.namelist() if "/worksheets/" in each):
        rows = columns = 0
        with parts.open(name) as sheet:
            while block := sheet.read(1 << 22) + sheet.readline(200):
                places = _PLACE.findall(block)
                rows = max(rows, 0, *(int(each[:20]) for each in {row for _, row in places}))
                columns = max(columns, 0, *map(_number, {letters for letters, _ in places}))
                if rows * columns > _MOST_CELLS:
                    raise InputError(
                        f"A sheet of {path} reaches row {rows:,} and column {columns:,}, and the "
                        f"limit is {_MOST_CELLS:,} cells. Delete any stray cell far from the "
                        "table, or save it as CSV."
                    )


def _number(letters: bytes) -> int:
    """Of a column.

    >>> _number(b"A"), _number(b"XFD")
    (1, 16384)
    """
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters.upper()[:-9:-1]))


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
        raise InputError("The workbook is empty. Export it again.")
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
