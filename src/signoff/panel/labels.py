"""Reading a column of answers, or of yes and no, however it is spelled."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from signoff.base.arrays import FloatArray
from signoff.base.errors import InputError, listed
from signoff.tables.cells import parse_column
from signoff.tables.names import name_key
from signoff.tables.outcomes import missing_words
from signoff.tables.sheet import Sheet

YES_NO = ("no", "yes")
MOST_OPTIONS = 20

_SAME = {
    **dict.fromkeys(("0", "false", "n", "f", "unacceptable", "not_acceptable"), "no"),
    **dict.fromkeys(("1", "true", "y", "t", "acceptable"), "yes"),
}


@lru_cache(maxsize=1024)
def label_key(label: str) -> str:
    """What all spellings of an answer share.

    >>> label_key("Same-day Clinic") == label_key("same_day_clinic"), label_key("2.0")
    (True, '2')
    """
    key = "".join(parse_column(pl.Series([label]), missing=()).levels().keys)
    return name_key(key[:1] + key[1:].replace("-", " "))


def means_yes(label: str) -> bool:
    return _SAME.get(label_key(label), label_key(label)) == "yes"


def is_yes_no(options: Sequence[str]) -> bool:
    return sorted(_SAME.get(key, key) for key in map(label_key, options)) == [*YES_NO]


def places_among(sheet: Sheet, name: str, options: Sequence[str], hint: str = "") -> FloatArray:
    """For each row, where its answer stands in `options`; NaN for an empty cell."""
    levels = sheet.column(name, missing_words(*options)).levels()
    keys = [label_key(option) for option in options]
    if is_yes_no(options):  # 1, true and yes are then one
        keys = [_SAME.get(key, key) for key in keys]
        keys_found = [_SAME.get(key, key) for key in map(label_key, levels.labels[:100])]
    else:
        keys_found = [label_key(label) for label in levels.labels[:100]]
    if odd := [a for a, key in zip(levels.labels, keys_found, strict=False) if key not in keys]:
        raise InputError(
            f"Column {name!r} holds {listed(odd, most=4)}, where the answers are "
            f"{listed(options, most=MOST_OPTIONS)}.{hint}"
        )
    return np.array([*map(keys.index, keys_found), np.nan])[levels.codes]


def checked_options(options: Sequence[str]) -> tuple[str, ...]:
    if not 2 <= len(options) <= MOST_OPTIONS or not all(map(str.strip, options)):
        raise InputError(
            f"The answers are {listed(options) or 'none'}. There must be 2 to {MOST_OPTIONS}."
        )
    if len({label_key(option) for option in options}) < len(options):
        raise InputError(
            f"Two of the answers {listed(options)} differ only in spelling. Keep one of them."
        )
    return tuple(options)
