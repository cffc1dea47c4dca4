"""Looking rows up in another table by a key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import IntArray
from signoff.base.errors import InputError, counted
from signoff.base.records import Record
from signoff.tables.keys import Keys, agreed, without_leading_zeros


class Link(Record):
    """A key column, as the table and as the outcomes file name it."""

    ours: str
    theirs: str


class Unmatched(Record):
    """What found no partner: rows or stays of the table, and keys of the outcomes file."""

    table: int
    outcomes: int


@dataclass(frozen=True)
class Lookup:
    """A table's rows and their keys."""

    frame: pl.DataFrame
    keys: Keys

    @classmethod
    def of(cls, frame: pl.DataFrame, on: Sequence[str]) -> "Lookup":
        return cls(frame, Keys.of(frame[list(on)]))

    def find(self, wanted: Keys) -> IntArray:
        """For each of the rows that `wanted` describes, its key's place here, or -1."""
        ours, theirs = wanted.texts.to_frame("key"), self.keys.texts.to_frame("key")
        joined = ours.join(theirs.with_row_index(), "key", "left", maintain_order="left")
        place = joined["index"].cast(pl.Int64).fill_null(-1).to_numpy()
        lonely = wanted.texts.filter(place < 0).drop_nulls()
        spare = self.keys.texts.filter(~np.isin(np.arange(len(self.keys)), place)).drop_nulls()
        bare, bare_spare = without_leading_zeros(lonely), without_leading_zeros(spare)
        if (near := bare.is_in(bare_spare.implode())).any():
            partner = spare.filter(bare_spare == bare.filter(near)[0])[0]
            raise InputError(
                f"Keys differ only by leading zeros, in {counted(int(near.sum()), 'case')}: the "
                f"table has {lonely.filter(near)[0]!r} where the outcomes file has {partner!r}. "
                "A spreadsheet may have dropped them. Export the key as text in both."
            )
        return place[wanted.codes]

    def unmatched(self, place: IntArray) -> Unmatched:
        """The counts for what `find` gave."""
        found = place[place >= 0]
        return Unmatched(
            table=len(place) - len(found),
            outcomes=len(self.keys) - int(np.count_nonzero(np.bincount(found))),
        )

    def by_key(self, names: Sequence[str]) -> pl.DataFrame:
        """Some columns with one row a key, and then an empty row, which a place of -1 takes."""
        rows = agreed(self.frame[list(names)], self.keys.codes)
        return pl.concat([rows, rows.clear(1)])
