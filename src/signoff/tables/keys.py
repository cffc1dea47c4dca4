"""Identifiers that tie rows together, within a table or across two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import IntArray
from signoff.tables.cells import MISSING, as_text, distinct, keys_of, tidy

_BETWEEN = " / "


@dataclass(frozen=True)
class Keys:
    """Each row's place among the distinct `texts`, in order of first sight. A blank is null."""

    codes: IntArray
    texts: pl.Series

    @classmethod
    def of(cls, frame: pl.DataFrame, sentinels: Sequence[str] = ()) -> Keys:
        """From one column or several. Case, spaces and '.0' do not matter; leading zeros do.

        >>> Keys.of(pl.DataFrame({"stay": ["7", "007", "7.0 ", "NA"]})).codes
        array([0, 1, 0, 2], dtype=int32)
        """
        if frame.width > 1:
            parts = [cls.of(cells.to_frame()) for cells in frame]
            each = pl.DataFrame({str(at): p.texts[p.codes] for at, p in enumerate(parts)})
            frame = each.select(pl.concat_str(pl.all(), separator=_BETWEEN))
        which, spellings = distinct(frame.to_series())
        texts = as_text(spellings)
        if spellings.dtype.is_integer() and not sentinels:
            return cls(which, texts)
        texts = keys_of(tidy(texts)).str.replace(r"^(-?\d+)[.,]0+$", "$1")
        none = [*MISSING, *(value.lower().removesuffix(".0") for value in sentinels)]
        codes, texts = distinct(texts.set(texts.is_in(none), None))
        return cls(which if len(texts) == len(spellings) else codes[which], texts)

    def __len__(self) -> int:
        return len(self.texts)


def agreed(frame: pl.DataFrame, codes: IntArray) -> pl.DataFrame:
    """One row for each code from 0 up, all of which occur. Where rows disagree, a cell is empty."""
    counts = np.bincount(codes)
    some = np.empty(len(counts), np.intp)
    some[codes] = np.arange(len(codes))
    if len(counts) == len(codes) or not frame.width:
        return frame[some]
    shared = counts[codes] > 1

    def settle(name: str) -> pl.Expr:
        cells = meant = pl.col(name).drop_nulls()
        if frame.schema[name] == pl.String:  # 5 is 5.0
            meant = cells.cast(pl.Float64, strict=False).cast(pl.String).fill_null(cells)
        return pl.when(meant.n_unique() == 1).then(cells.first())

    group = pl.Series(" group", codes[shared])
    merged = frame.filter(shared).with_columns(group).group_by(group.name)
    settled = merged.agg(map(settle, frame.columns))
    some[settled[group.name].to_numpy()] = len(frame) + np.arange(len(settled))
    return pl.concat([frame, settled.drop(group.name)])[some]
