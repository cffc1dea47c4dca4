"""The data dictionary: what each column is called, its unit and range, and whether to show it."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from signoff.base.errors import InputError, listed
from signoff.base.records import Record
from signoff.tables.cells import as_text, parse_column, tidy
from signoff.tables.names import find_columns, name_key, suggestion
from signoff.tables.reading import Table, marked_batches, open_table

_FIELDS = ("column", "label", "unit", "low", "high", "sensitive")
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n", ""}


class Entry(Record):
    """One column. Values under `low` are low, and those over `high` are high."""

    column: str
    label: str
    unit: str | None = None
    low: float | None = None
    high: float | None = None
    sensitive: bool = False

    def level(self, value: float) -> str | None:
        """'low', 'high' or 'normal'; None with no range."""
        if self.low is None and self.high is None:
            return None
        if self.low is not None and value < self.low:
            return "low"
        return "high" if self.high is not None and value > self.high else "normal"


def entries_for(names: Sequence[str], dictionary: Table, columns: Sequence[str]) -> list[Entry]:
    """An entry for each of `names`, which are among a table's `columns`."""
    given = {} if dictionary is None else _read(dictionary)
    present = {name_key(name) for name in columns}
    unlisted = [key for key in map(name_key, names) if key not in given]
    for key, entry in given.items():
        if entry.sensitive and key not in present:
            for near in difflib.get_close_matches(key, unlisted, 1, 0.75):
                raise InputError(
                    f"The dictionary's sensitive column {entry.column!r} is not in the table. "
                    f"Did you mean {near!r}?"
                )
    if given and len(unlisted) == len(names):
        raise InputError(f"The dictionary has none of the features. {suggestion(given, names)}")
    entries = [
        given.get(name_key(name), Entry(column=name, label=name)).model_copy(
            update={"column": name}
        )
        for name in names
    ]
    labels = [name_key(each.label) for each in entries if not each.sensitive]
    if len(set(labels)) < len(labels):
        twice = {label for label in labels if labels.count(label) > 1}
        raise InputError(f"Two columns have one label: {listed(sorted(twice))}. Tell them apart.")
    return entries


def _read(dictionary: Any) -> dict[str, Entry]:
    if isinstance(dictionary, Mapping):
        rows = [
            {"column": name, **(fields if isinstance(fields, Mapping) else {"label": fields})}
            for name, fields in dictionary.items()
        ]
        keys = dict.fromkeys(["column", *(key for row in rows for key in row)])
        texts = {k: [None if row.get(k) is None else str(row[k]) for row in rows] for k in keys}
        dictionary = pl.DataFrame(texts, dict.fromkeys(keys, pl.String))
    source = open_table(dictionary, _FIELDS)
    find_columns(["column"], source.names, "The dictionary")
    spelled = {name_key(name): name for name in source.names}
    for key in spelled.keys() - set(_FIELDS):
        for near in difflib.get_close_matches(key, set(_FIELDS) - spelled.keys(), 1, 0.75):
            raise InputError(f"The dictionary has a column {spelled[key]!r}. Call it {near!r}.")
    entries: dict[str, Entry] = {}
    for frame, marks, _ in marked_batches(source):
        cells = {
            field: tidy(as_text(frame[spelled[field]])).fill_null("")
            if field in spelled
            else pl.Series([""] * len(frame), dtype=pl.String)
            for field in _FIELDS
        }
        low, high = (
            parse_column(cells[f], marks.get(spelled.get(f, ""), ".")) for f in ("low", "high")
        )
        for at, (name, label, unit, _, _, flag) in enumerate(zip(*cells.values(), strict=True)):
            ends = [
                None if np.isnan(each.numbers[at]) else each.numbers[at] for each in (low, high)
            ]
            if low.unreadable[at] or high.unreadable[at] or low.numbers[at] > high.numbers[at]:
                raise InputError(
                    f"The dictionary's range of {name!r} is not two rising numbers. Mend its low "
                    "and high."
                )
            if flag.lower() not in _YES | _NO:
                raise InputError(
                    f"The dictionary's 'sensitive' is {flag!r} for {name!r}. Write yes or no."
                )
            if name_key(name) in entries:
                raise InputError(f"The dictionary lists {name!r} twice. Remove one.")
            if name:
                entries[name_key(name)] = Entry(
                    column=name,
                    label=label or name,
                    unit=unit or None,
                    low=ends[0],
                    high=ends[1],
                    sensitive=flag.lower() in _YES,
                )
    return entries
