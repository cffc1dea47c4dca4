"""An open table, whatever it came from."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl

from signoff.tables.cells import DecimalMark

# A batch of rows, and the share of the table that has been read with it.
Batches = Iterator[tuple[pl.DataFrame, float]]
Progress = Callable[[str, float], None]

HEADER_WITHIN = 100  # rows; titles above a header are fewer
_BATCH_CELLS = 2_000_000


def no_progress(step: str, done: float) -> None:
    """The progress callback that shows nothing."""


@dataclass(frozen=True)
class Source:
    """A table's column names, and a way to read its rows: in at least one batch, as they were."""

    names: list[str]
    batches: Callable[[], Batches]
    all_text: bool = False  # the file has no types, so every column comes as text
    marks: dict[str, DecimalMark] | None = None  # by default, those that the first rows show

    @classmethod
    def of(cls, frame: pl.DataFrame, *, all_text: bool = False) -> Source:
        """A frame in memory."""
        return cls(frame.columns, lambda: _slices(frame), all_text)


def batch_rows(columns: int) -> int:
    """How many rows make a batch."""
    return min(max(_BATCH_CELLS // max(columns, 1), 2000), 200_000)


def one_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made in another thread while the one before is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def _slices(frame: pl.DataFrame) -> Batches:
    step = batch_rows(frame.width)
    for start in range(0, max(frame.height, 1), step):
        yield frame.slice(start, step), min((start + step) / max(frame.height, 1), 1.0)


def detached(cells: pl.Series) -> pl.Series:
    """A copy to keep. The cells themselves would keep their whole batch in memory."""
    return pl.concat([cells[:1], cells[1:]], rechunk=True)


def without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows with nothing in any cell: in a sheet they are spacing, not patients.

    With a single column they stay, since there a blank row is a missing value.
    """
    if frame.width == 1:
        return frame
    blank = pl.repeat(True, frame.height, eager=True)
    for cells in frame.iter_columns():
        if cells.dtype == pl.String:
            blank &= (cells.str.strip_chars() == "").fill_null(True)
        else:
            blank &= cells.is_null()
        if not blank.any():
            return frame
    return frame.filter(~blank)
