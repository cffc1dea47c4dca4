"""Which outcome label is the event."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray
from signoff.base.errors import InputError, counted, listed
from signoff.tables.cells import MISSING, Column, parse_column

Labels = tuple[str | None, str | None]  # the event, and no event

# The only pairs that need no naming: no event, then event.
_PAIRS = (("0", "1"), ("-1", "1"), ("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y"))


@dataclass(frozen=True)
class Outcomes:
    """For each row: whether it is an event, has no outcome, or has a third label."""

    positive: str
    negative: str
    event: BoolArray
    empty: BoolArray
    other: BoolArray


def missing_words(*labels: str | None) -> frozenset[str]:
    """The words for "no outcome", less any that the user names as a label, such as 'none'."""
    return MISSING - {label.strip().lower() for label in labels if label and label.strip()}


def read_outcomes(
    name: str, column: Column, positive: str | None, negative: str | None, usual: Labels
) -> Outcomes:
    """Split a column into events and the rest. Whatever would be a guess is an error.

    `usual` are the labels of an earlier table. They apply, unless others are given, where they fit.
    """
    levels = column.levels()
    keys, labels = levels.keys.to_list(), levels.labels.to_list()
    empty = levels.codes < 0
    holds = f"Column {name!r} holds {listed(labels)}"
    if len(keys) > 2 and np.count_nonzero(levels.codes == levels.codes[-1]) == 1 and not empty[-1]:
        holds += f" ({labels[levels.codes[-1]]!r} is in the last row alone: remove it if a total)"
    if not keys:
        raise InputError(f"Column {name!r} holds no outcome in any row.")
    if positive is None and negative is None and usual[0] is not None and usual[1] is not None:
        yes, no = _place(usual[0], keys), _place(usual[1], keys)
        if None not in (yes, no) or (len(keys) == 1 and (yes, no) != (None, None)):
            event = levels.codes == (-2 if yes is None else yes)
            return Outcomes(
                usual[0], usual[1], event, empty, ~empty & ~event & (levels.codes != no)
            )
        if (usual[1].lower(), usual[0].lower()) not in _PAIRS:
            raise InputError(
                f"{holds}, where the gate knows {usual[0]!r} and {usual[1]!r}. "
                "Name the event with --positive."
            )
    if len(keys) == 1:
        blanks = f" If a blank means no event ({counted(int(empty.sum()), 'row')}), fill it in."
        raise InputError(
            f"Column {name!r} holds one class only, {listed(labels)}. A certificate needs rows "
            f"with the event and rows without.{blanks if empty.any() else ''}"
        )

    def place(label: str, option: str) -> int:
        if (found := _place(label, keys)) is None:
            raise InputError(f"{holds}, but not {label!r}. Check --{option}.")
        return found

    yes = None if positive is None else place(positive, "positive")
    no = None if negative is None else place(negative, "negative")
    if yes is None and no is None:
        yes = next((keys.index(pair[1]) for pair in _PAIRS if set(pair) == set(keys)), None)
    if yes is None and no is not None and len(keys) == 2:
        yes = 1 - no
    if yes is None:
        also = ', and the label for "no" with --negative' if len(keys) > 2 and no is None else ""
        raise InputError(f"{holds}. Name the event with --positive{also}.")
    if no is None and len(keys) > 2:
        raise InputError(
            f'{holds}. Name the label for "no" with --negative; '
            "rows with any other label are then left out."
        )
    no = 1 - yes if no is None else no
    if yes == no:
        raise InputError(f"--positive and --negative both name {labels[yes]!r}. They must differ.")
    other = ~empty & ~np.isin(levels.codes, [yes, no])
    return Outcomes(labels[yes], labels[no], levels.codes == yes, empty, other)


def _place(label: str, keys: list[str]) -> int | None:
    given = parse_column(pl.Series([label]), missing=())
    spellings = given.levels().keys.to_list()
    if given.numbers[0] in (0, 1):  # pandas turns true into 1, and the reverse
        spellings += [("0", "false"), ("1", "true")][int(given.numbers[0])]
    return next((keys.index(key) for key in spellings if key in keys), None)
