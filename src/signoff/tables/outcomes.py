"""Which outcome label is the event."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError, listed
from signoff.tables.cells import MISSING, Column, parse_column

Labels = tuple[str | None, str | None]  # the event, and no event

# The only pairs that need no naming: no event, then event.
_PAIRS = (("0", "1"), ("-1", "1"), ("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y"))


EMPTY, NO, EVENT, OTHER = range(4)  # OTHER is a third label


class NoOutcomeError(InputError):
    """A column of outcomes is empty."""


@dataclass(frozen=True)
class Outcomes:
    """The labels of the event and of no event, where there are any, and each row's status."""

    positive: str | None
    negative: str | None
    status: IntArray

    @classmethod
    def of(cls, labels: Labels, codes: IntArray, yes: int | None, no: int | None) -> Outcomes:
        """From each row's code, and the codes of the two labels."""
        status = np.select([codes < 0, codes == yes, codes == no], [EMPTY, EVENT, NO], OTHER)
        return cls(*labels, status.astype(np.int8))

    @property
    def events(self) -> FloatArray:
        """1 or 0, and NaN for a row with neither label."""
        return np.select([self.status == EVENT, self.status == NO], [1, 0], np.nan)

    def completed(self) -> Outcomes:
        """With no record taken for no event."""
        return replace(self, status=np.where(self.status == EMPTY, NO, self.status))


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
        raise NoOutcomeError(f"Column {name!r} holds no outcome in any row.")
    if positive is None and negative is None and usual[0] is not None and usual[1] is not None:
        yes, no = _place(usual[0], keys), _place(usual[1], keys)
        if None not in (yes, no) or (len(keys) == 1 and (yes, no) != (None, None)):
            return Outcomes.of(usual, levels.codes, yes, no)
        if (usual[1].lower(), usual[0].lower()) not in _PAIRS:
            raise InputError(
                f"{holds}, where the gate knows {usual[0]!r} and {usual[1]!r}. "
                "Name the event with --positive."
            )
    if len(keys) == 1:
        raise InputError(
            f"Column {name!r} holds one class only, {listed(labels)}. A certificate needs rows "
            "with the event and rows without. If only events are recorded, so that a blank or "
            "no row means no event, say --events-only. If a --missing value means no event here, "
            "name it with --negative."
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
    return Outcomes.of((labels[yes], labels[no]), levels.codes, yes, no)


def read_events(
    name: str, column: Column, positive: str | None, negative: str | None, usual: Labels
) -> Outcomes:
    """As `read_outcomes`, where only events are recorded: those of one kind, or of several."""
    levels = column.levels()
    keys, labels = levels.keys.to_list(), levels.labels.to_list()
    if len(keys) > 1 and ((negative or usual[1]) is not None or set(keys) in map(set, _PAIRS)):
        return read_outcomes(name, column, positive, negative, usual)
    wanted = positive or usual[0]
    if wanted is None and len(keys) == 1 and keys[0] not in (no for no, _ in _PAIRS):
        wanted = labels[0]
    yes = None if wanted is None else _place(wanted, keys)
    if yes is None and keys:
        raise InputError(f"Column {name!r} holds {listed(labels)}. Name the event with --positive.")
    codes = np.where(levels.codes == yes, levels.codes, -1)
    return Outcomes.of((wanted, None), codes, yes, None)


@lru_cache(maxsize=1024)
def event_of(label: str, positive: str | None, negative: str | None) -> int | None:
    """One outcome as 1 or 0, or None if blank: by a gate's labels, or plain yes and no.

    Those are not taken where the gate's own labels mean the opposite, as with 1 for alive.

    >>> event_of("DEAD", "dead", "ok"), event_of("true", "dead", "ok"), event_of("0", "0", "1")
    (1, 1, 1)
    """

    def key(text: str) -> str:
        return "".join(
            parse_column(pl.Series([text]), missing=missing_words(positive, negative)).levels().keys
        )

    plain = {word: event for pair in _PAIRS for event, word in enumerate(pair)}
    own = {key(text): event for event, text in enumerate((negative, positive)) if text is not None}
    opposed = any(plain.get(word, event) != event for word, event in own.items())
    known: dict[str, int | None] = {"": None, **({} if opposed else plain), **own}
    if key(label) not in known:
        pair = [positive or "yes", negative or "no"]
        raise InputError(f"The value is neither {pair[0]!r} nor {pair[1]!r}.")
    return known[key(label)]


def has_label(column: Column, label: str) -> BoolArray:
    """Which rows have a label, in any spelling."""
    levels = column.levels()
    return np.asarray(levels.codes == _place(label, levels.keys.to_list()))


def _place(label: str, keys: list[str]) -> int | None:
    given = parse_column(pl.Series([label]), missing=())
    spellings = given.levels().keys.to_list()
    if given.numbers[0] in (0, 1):  # pandas turns true into 1, and the reverse
        spellings += [("0", "false"), ("1", "true")][int(given.numbers[0])]
    return next((keys.index(key) for key in spellings if key in keys), None)
