"""What a cell means: a number, a word or nothing, the same in every file format."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa

from signoff.base.arrays import BoolArray, FloatArray, IntArray

DecimalMark = Literal[".", ","]

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "none", "\\n"}
    | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "#div/0!", "#value!", "#num!", "#ref!"}
)
_FULL_WIDTH = {chr(ord(each) + 0xFEE0): each for each in "0123456789.,-%"}
EXACT = 1e15  # longer whole numbers are identifiers, and a float would round them
_NO_WORDS = pl.Series(dtype=pl.String)
_BOUND = r"^(?:[<>]=?|[≤≥]) ?"
_SPACED = r"^[+-]?\d{1,3}(?:[ '\u2019]\d{3})+(?:[.,]\d+)?$"
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 is a thousand or a little over one


@dataclass(frozen=True)
class Levels:
    """A column as categories. `codes` index `keys` and `labels`; -1 is an empty cell.

    A key is what all spellings of a value share, and a label is one spelling. Keys are sorted.
    """

    codes: IntArray
    keys: pl.Series
    labels: pl.Series
    _found: dict[tuple[object, ...], IntArray] = field(default_factory=dict, repr=False)

    def positions_in(self, labels: Sequence[str], *, absent: int, empty: int) -> IntArray:
        """For each row, where its value stands in `labels`."""
        if (asked := (*labels, absent, empty)) not in self._found:
            known = keys_of(pl.Series(labels, dtype=pl.String))
            found = self.keys.replace_strict(known, np.arange(len(known)), default=absent)
            self._found[asked] = np.append(found.to_numpy(), empty).astype(np.int32)
        return self._found[asked][self.codes]


@dataclass(frozen=True)
class Column:
    """Parsed cells. A cell may be both a number and a word, as '> 89' and 'true' are."""

    numbers: FloatArray  # NaN where the cell is not a number
    codes: IntArray | None = None  # into `words`; -1 where the cell is not a word
    words: pl.Series = field(default_factory=lambda: _NO_WORDS)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def worded(self) -> BoolArray:
        return np.zeros(len(self), bool) if self.codes is None else self.codes >= 0

    @property
    def empty(self) -> BoolArray:
        return np.isnan(self.numbers) & ~self.worded

    @property
    def unreadable(self) -> BoolArray:
        """Cells that hold something, but no number."""
        return np.isnan(self.numbers) & self.worded

    def take(self, rows: IntArray | BoolArray | slice) -> Column:
        codes = None if self.codes is None else self.codes[rows]
        return Column(self.numbers[rows], codes, self.words)

    def levels(self) -> Levels:
        """The distinct values. '1', '1.0' and '01' are one, and so are 'Male' and 'MALE'.

        >>> parse_column(pl.Series(["b", "1.0", "NA", " B", "01"])).levels().codes
        array([ 1,  0, -1,  1,  0], dtype=int32)
        """
        return self._levels

    @cached_property
    def _levels(self) -> Levels:
        place = np.full(len(self), -1, np.int32)
        worded = self.worded
        plain = ~(worded | np.isnan(self.numbers))
        numbers = np.unique(self.numbers[plain])
        place[plain] = np.searchsorted(numbers, self.numbers[plain])
        labels = pl.Series(numbers + 0.0).cast(pl.String).str.strip_suffix(".0")
        if self.codes is not None:
            used = np.bincount(self.codes[worded], minlength=len(self.words)) > 0
            place[worded] = (used.cumsum() - 1 + len(numbers))[self.codes[worded]]
            labels = pl.concat([labels, self.words.filter(used)])
        values = pl.DataFrame({"key": keys_of(labels), "label": labels}).with_row_index()
        values = values.sort("key", "label")
        first = values["key"].is_first_distinct()
        code = np.full(len(values) + 1, -1, np.int32)
        code[values["index"].to_numpy()] = first.to_numpy().cumsum() - 1
        return Levels(code[place], values["key"].filter(first), values["label"].filter(first))


def keys_of(labels: pl.Series) -> pl.Series:
    """What all spellings of each label share."""
    return labels.str.to_lowercase()


def all_distinct(labels: Sequence[str]) -> bool:
    """Whether no two labels are spellings of one value."""
    return keys_of(pl.Series(labels, dtype=pl.String)).n_unique() == len(labels)


def join_columns(parts: Sequence[Column]) -> Column:
    """One column from its batches."""
    numbers = np.concatenate([part.numbers for part in parts])
    if all(part.codes is None for part in parts):
        return Column(numbers)
    codes, offset = [], 0
    for part in parts:
        own = np.full(len(part), -1, np.int32) if part.codes is None else part.codes
        codes.append(np.where(own < 0, own, own + offset))
        offset += len(part.words)
    return Column(numbers, np.concatenate(codes), pl.concat([part.words for part in parts]))


def parse_column(
    cells: pl.Series, mark: DecimalMark = ".", *, missing: Collection[str] = MISSING
) -> Column:
    """Read cells of any type. `mark` settles only what could be read two ways, such as 1,234.

    >>> parse_column(pl.Series(["12%", "0,5", "> 89", "1,234", "NULL", "high"])).numbers.tolist()
    [0.12, 0.5, 89.0, 1234.0, nan, nan]
    """
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64).to_numpy(writable=True)  # a copy frees the batch
        if cells.dtype == pl.Float32:  # as it is written: 0.58, not 0.57999998
            short = pl.Series(numbers).round_sig_figs(7).to_numpy()
            np.copyto(numbers, short, where=short.astype(np.float32) == numbers)
        if not (np.abs(numbers) >= EXACT).any():
            return Column(numbers)
        mark = "."
    text = as_text(cells)
    if mark == ".":
        numbers = text.cast(pl.Float64, strict=False).to_numpy()
    else:
        numbers = np.full(len(text), np.nan)
    plain = np.abs(numbers) < EXACT
    if np.count_nonzero(plain) + text.null_count() == len(text):
        return Column(numbers)

    # The rest needs more care, so each distinct spelling is read once.
    rest = ~plain & text.is_not_null().to_numpy()
    which, spellings = distinct(text.filter(rest))
    spellings = tidy(spellings)
    values, is_word = _read(spellings, mark, missing)
    numbers = numbers.copy()
    numbers[rest] = values[which]
    if not is_word.any():
        return Column(numbers)
    codes = np.full(len(text), -1, np.int32)
    codes[rest] = np.where(is_word, is_word.cumsum() - 1, -1)[which]
    return Column(numbers, codes, spellings.filter(is_word))


def distinct(cells: pl.Series) -> tuple[IntArray, pl.Series]:
    """Each cell's place among the distinct ones, and those. A null is one of them."""
    if not len(cells):
        return np.zeros(0, np.int32), cells
    if isinstance(cells.dtype, pl.Categorical):
        which, codes = distinct(cells.to_physical())
        return which, codes.cat.to(cells.dtype).cast(pl.String)
    chunks = [(c if c.dtype.is_numeric() else as_text(c)).to_arrow() for c in cells.get_chunks()]
    coded = pa.chunked_array(chunks).dictionary_encode("encode").chunks
    which = np.concatenate([pl.Series(chunk.indices).to_numpy() for chunk in coded])
    return which, pl.Series(coded[-1].dictionary)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any type as text, with nulls kept."""
    if cells.dtype == pl.Duration:
        return cells.dt.to_string()
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        texts = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, texts, pl.String)
    return cells.cast(pl.String)


def decimal_marks(sample: pl.DataFrame) -> dict[str, DecimalMark]:
    """Each column's decimal mark: the one its clear cells show, or else the table's."""
    texts = [name for name, kind in sample.schema.items() if kind == pl.String]
    if not texts:
        return {}
    cells = tidy(pl.concat([sample[name] for name in texts])).fill_null("").str.strip_chars("% ")
    commas = cells.str.contains(r"^[+-]?(?:\d*|\d{1,3}(?:[. ]\d{3})+),\d+(?:[eE][+-]?\d+)?$")
    points = cells.str.contains(r"^[+-]?(?:\d*|\d{1,3}(?:[, ]\d{3})+)\.\d+(?:[eE][+-]?\d+)?$")
    lean = (commas.to_numpy().astype(int) - points.to_numpy()) * ~cells.str.contains(
        _EITHER
    ).to_numpy()
    leans = lean.reshape(len(texts), len(sample)).sum(axis=1)
    return {
        name: "," if (own or leans.sum()) > 0 else "."
        for name, own in zip(texts, leans, strict=True)
    }


def tidy(spellings: pl.Series) -> pl.Series:
    """Without stray spaces, and with one form of each accent and digit."""
    spellings = spellings.str.replace_many(_FULL_WIDTH)
    return spellings.str.normalize("NFC").str.replace_all(r"[\s\u200b]+", " ").str.strip_chars()


def _read(
    spellings: pl.Series, mark: DecimalMark, missing: Collection[str]
) -> tuple[FloatArray, BoolArray]:
    """The number in each spelling, or NaN, and whether to keep the spelling as a word."""
    key, body = pl.col("key"), pl.col("body")
    sign = "," if mark == "." else r"\."
    thousands = rf"^[+-]?[1-9]\d{{0,2}}(?:{sign}\d{{3}})+$"
    numbers = (
        pl.LazyFrame({"key": keys_of(spellings)})
        .with_columns(body=key.str.replace(_BOUND, "").str.replace(" ?%$", ""))
        .with_columns(body.str.replace("\N{MINUS SIGN}", "-"))
        .with_columns(
            body=pl.when(body.str.contains(_SPACED))
            .then(body.str.replace_all(r"[ '\u2019]", ""))
            .when(body.str.contains(thousands))
            .then(body.str.replace_all("[.,]", ""))
            .when(body.str.contains(r"^[+-]?\d{1,3}(?:,\d{3})+\.\d+$"))
            .then(body.str.replace_all(",", ""))
            .when(body.str.contains(r"^[+-]?\d{1,3}(?:\.\d{3})+,\d+$"))
            .then(body.str.replace_all(r"\.", ""))
            .otherwise(body)
            .str.replace(",", ".")
        )
        # Moving the point in the text gives the very float that 0.123 gives; dividing may not.
        .with_columns(body=pl.when(key.str.ends_with("%")).then(body + "e-2").otherwise(body))
        .select(
            number=body.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False),
            says_more=key.str.contains(_BOUND) | key.is_in(["true", "false"]),
            absent=key.is_in(list(missing)),
        )
        .collect()
    )
    values = numbers["number"].to_numpy()
    is_word = numbers["says_more"].to_numpy() | ~(np.abs(values) < EXACT)
    return np.where(np.isfinite(values), values, np.nan), is_word & ~numbers["absent"].to_numpy()
