"""Looking rows up in another table by a key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import IntArray
from signoff.base.errors import InputError, counted
from signoff.base.records import Record
from signoff.tables.cells import parse_column
from signoff.tables.intake import Intake
from signoff.tables.keys import Keys, agreed
from signoff.tables.names import name_key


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
    def of(cls, frame: pl.DataFrame, on: Sequence[str]) -> Lookup:
        return cls(frame, Keys.of(frame[list(on)]))

    def find(self, wanted: Keys) -> IntArray:
        """For each of the rows that `wanted` describes, its key's place here, or -1."""
        ours, theirs = wanted.texts.to_frame("key"), self.keys.texts.to_frame("key")
        joined = ours.join(theirs.with_row_index(), "key", "left", maintain_order="left")
        place = joined["index"].cast(pl.Int64).fill_null(-1).to_numpy()
        lonely = wanted.texts.filter(place < 0).drop_nulls()
        spare = self.keys.texts.filter(~np.isin(np.arange(len(self.keys)), place)).drop_nulls()
        _check_written_alike(lonely, spare)
        return place[wanted.codes]

    def unmatched(self, place: IntArray) -> Unmatched:
        """The counts for what `find` gave."""
        found = place[place >= 0]
        return Unmatched(
            table=len(place) - len(found),
            outcomes=len(self.keys) - int(np.count_nonzero(np.bincount(found))),
        )

    def by_key(self, names: Sequence[str], intake: Intake) -> pl.DataFrame:
        """Some columns with one row a key, and then an empty row, which a place of -1 takes.

        Of a key's rows, one that is excluded speaks for all.
        """
        frame, codes = self.frame[list(names)], self.keys.codes
        own = {name_key(name): name for name in names}
        columns = {
            each.column: intake.blanked(each.column, parse_column(frame[own[key]]))
            for each in intake.exclude
            if (key := name_key(each.column)) in own
        }
        for marked in intake.excluded(columns).values():
            first = np.full(len(self.keys), len(codes))
            np.minimum.at(first, codes[marked], np.flatnonzero(marked))
            frame = frame[np.where(first[codes] < len(codes), first[codes], np.arange(len(codes)))]
        rows = agreed(frame, codes)
        return pl.concat([rows, rows.clear(1)])


def _check_written_alike(ours: pl.Series, theirs: pl.Series) -> None:
    """Refuse keys with no partner that would have one but for zeros, a prefix or a separator."""

    def bare(texts: pl.Series, also: str) -> pl.Series:
        return texts.str.replace_all(also, "").str.replace_all(r"(^|\D)0+(\d)", "${1}${2}")

    for left, right in ((r"\A\z", r"\A\z"), (r"\D", r"\A\z"), (r"\A\z", r"\D")):
        mine, other = bare(ours, left), bare(theirs, right)
        if (near := mine.is_in(other.implode())).any():
            partner = theirs.filter(other == mine.filter(near)[0])[0]
            by = "leading zeros" if left == right else "a prefix or a separator"
            raise InputError(
                f"Keys differ only by {by}, in {counted(int(near.sum()), 'case')}: the table has "
                f"{ours.filter(near)[0]!r} where the outcomes file has {partner!r}. A spreadsheet "
                "may have changed them. Export the key as text, and alike in both."
            )
