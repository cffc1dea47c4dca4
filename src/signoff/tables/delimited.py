"""Reading CSV and its relatives, plain or gzipped, a batch at a time."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer
import polars as pl
import pyarrow as pa
import pyarrow.csv

from signoff.base.errors import InputError, counted
from signoff.tables.names import checked_names, header_index
from signoff.tables.source import HEADER_WITHIN, Batches, Source, batch_rows, without_blank_rows

_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 21  # also the longest row
_BATCH_BYTES = 1 << 25


def open_delimited(path: Path, wanted: Sequence[str], encoding: str | None, gzip: bool) -> Source:
    """Find the encoding, the separator and the header from the file's first megabyte."""
    compression = "gzip" if gzip else None
    with pa.input_stream(str(path), compression) as stream:
        head = stream.read(_SAMPLE_BYTES)
    if len(head) == _SAMPLE_BYTES:
        # Whole lines, and whole characters in UTF-16.
        end = max(head.rfind(b"\n"), head.rfind(b"\r"), 0)
        head = head[: end + end % 2] or head
    if encoding is None:
        match = charset_normalizer.from_bytes(
            head, cp_isolation=["utf_8", "utf_16", "cp1252"]
        ).best()
        if match is None:
            raise InputError(_undecodable(path))
        encoding = match.encoding
    try:
        text = head.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try utf-8 or cp1252.") from None
    except UnicodeError:
        raise InputError(_undecodable(path)) from None
    if not text.strip():
        raise InputError(f"{path} is empty. Export it again.")

    _, separator, header, lines = max(_layout(text, each, wanted) for each in _SEPARATORS)
    names = checked_names(header)
    options = pyarrow.csv.ReadOptions(
        column_names=names,
        skip_rows=lines,
        encoding=encoding,
        block_size=max(_BLOCK_BYTES, len(names) << 13),
        use_threads=False,
    )
    has_rows = len(io.StringIO(text, newline="").readlines()) > lines or len(head) > 1 << 19
    if not has_rows:
        return Source.of(_no_rows(names), all_text=True)
    return Source(names, lambda: _batches(path, compression, separator, options), all_text=True)


def _layout(
    text: str, separator: str, wanted: Sequence[str]
) -> tuple[tuple[int, ...], str, list[str], int]:
    """How well `separator` explains the text, then the header it gives and its last line."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    try:
        numbered = [(row, reader.line_num) for row in islice(reader, HEADER_WITHIN)]
    except csv.Error:
        return (-1,), separator, [""], 0
    index, held = header_index([row for row, _ in numbered], wanted)
    header, lines = numbered[index]
    alike = Counter(len(row) for row, _ in numbered[index:])[len(header)]
    return (held, len(header) > 1, alike, len(header), separator == ","), separator, header, lines


def _batches(
    path: Path, compression: str | None, separator: str, options: pyarrow.csv.ReadOptions
) -> Batches:
    names = options.column_names
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f' \t"{separator}'):
            ragged.append(row)
            return "error"
        return "skip"

    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=len(names) > 1,
        invalid_row_handler=on_ragged,
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    size = path.stat().st_size
    frame = _no_rows(names)
    try:
        with pa.OSFile(str(path)) as raw:
            stream = pa.CompressedInputStream(raw, compression) if compression else raw
            yield frame, 0.0
            blocks = pyarrow.csv.open_csv(stream, options, parsing, converting)
            while gathered := list(_enough(blocks, batch_rows(len(names)))):
                frame = without_blank_rows(pl.DataFrame(pa.concat_batches(gathered)))
                yield frame, raw.tell() / size
    except (pa.ArrowInvalid, UnicodeError) as error:
        if ragged:
            row = ragged[0]
            raise InputError(
                f"Row {row.number:,} of {path} has {counted(row.actual_columns, 'cell')} where the "
                f"header has {row.expected_columns}: {row.text[:60]!r}. Mend it, or remove it if "
                f"it is a note. A value that holds {separator!r} must be in quotes."
            ) from None
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise InputError(_undecodable(path)) from None
        if "straddl" in str(error):
            raise InputError(
                f"A row of {path} is over 2 MB. Shorten it, or close its quote."
            ) from None
        raise
    # A quote left open in the last column takes in every row after it, and the parser agrees.
    last = (frame[-1, -1] if frame.height else None) or ""
    if last.endswith(("\n", "\r")) and last.count(separator) >= len(names) - 1:
        raise InputError(f"A quote in {path} is never closed. It opens at {last[:40]!r}.")


def _enough(blocks: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    """The next blocks, up to about so many rows. Blocks are small, as many are read ahead."""
    room = _BATCH_BYTES
    for block in blocks:
        yield block
        rows, room = rows - block.num_rows, room - block.nbytes
        if min(rows, room) <= 0:
            return


def _no_rows(names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys(names, pl.String))


def _undecodable(path: Path) -> str:
    return (
        f"{path} holds bytes that are not text in the expected encoding. If it is a CSV file, "
        "name its encoding with --encoding (cp1252, for example)."
    )
