"""Spotting a column that shows the same patient in several rows."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.tables.cells import Column, Levels
from signoff.tables.kinds import Kind, holds_numbers, is_whole, named_as_identifier, names_a_patient
from signoff.tables.names import words_in

_SHARED = re.compile(
    r"hosp|site|cent(er|re)|clinic|ward|unit|facility|practice|provider|doctor|physician|nurse"
    r"|zip|post|county|region|diag|icd|drg|cpt|procedure|drug|batch|^bed|^room"
)
_TRAITS = {"sex", "gender", "dob", "birth", "birthdate", "age"}
_FEWEST_PAIRS = 20
_FEWEST_PATIENTS = 15


def likely_patient_columns(
    columns: Mapping[str, Column], kinds: Mapping[str, Kind], event: BoolArray
) -> dict[str, int]:
    """The columns that look like a patient's identifier and repeat, with their distinct values.

    Any of three signs is enough: the name; rows that share a value also share what a patient
    keeps, such as sex; or the values are spread as identifiers are and measurements are not.
    """
    traits = {
        name: column.levels().codes
        for name, column in columns.items()
        if _TRAITS.intersection(words_in(name))
    }
    found = {}
    for name, column in columns.items():
        numbers = column.numbers[~np.isnan(column.numbers)] if holds_numbers(column) else None
        if kinds[name] in ("empty", "date") or (numbers is not None and not is_whole(numbers)):
            continue
        named = names_a_patient(name, column)
        narrow = numbers is not None and np.ptp(numbers) < _FEWEST_PATIENTS - 1
        if not named and (narrow or name in traits or _SHARED.search("".join(words_in(name)))):
            continue
        levels = column.levels()
        if not named and kinds[name] == "free text" and _sentences(levels):
            continue
        rows, distinct = int(np.count_nonzero(levels.codes >= 0)), len(levels.keys)
        if distinct < rows and (
            named or _acts_like_one(name, levels, numbers, traits.values(), event)
        ):
            found[name] = distinct
    return found


def _sentences(levels: Levels) -> bool:
    """Longer than anyone's name."""
    return bool(np.median(levels.keys.str.count_matches(" ").to_numpy()) >= 5)


def _acts_like_one(
    name: str,
    levels: Levels,
    numbers: FloatArray | None,
    traits: Iterable[IntArray],
    event: BoolArray,
) -> bool:
    counts = np.bincount(levels.codes[levels.codes >= 0])
    rows, distinct = int(counts.sum()), len(counts)
    # Any one patient is a small part of a table, where a common code or value is not.
    if distinct < _FEWEST_PATIENTS or counts.max() > max(10, rows / 30, 3 * rows / distinct):
        return False
    shared = [_shared_by_repeats(levels.codes, trait) for trait in traits]
    coded = numbers is None or named_as_identifier(name)
    if (shared and all(shared)) or (coded and _shared_by_repeats(levels.codes, event.astype(int))):
        return True
    many = distinct >= max(30, rows / 200) and rows - distinct >= _FEWEST_PAIRS
    return many and (any(shared) or _spread_as_identifiers(name, levels, numbers, rows))


def _shared_by_repeats(codes: IntArray, trait: IntArray) -> bool:
    """Whether rows with one value nearly always have one trait, which chance would not give."""
    known = (codes >= 0) & (trait >= 0)
    codes, trait = codes[known].astype(np.int64), trait[known]

    def pairs(values: IntArray) -> int:
        counts = np.unique(values, return_counts=True)[1]
        return int((counts * (counts - 1) // 2).sum())

    repeats = pairs(codes)
    if not repeats:
        return False
    should_differ = repeats * (1 - pairs(trait) / (len(trait) * (len(trait) - 1) // 2))
    differ = repeats - pairs(codes * (trait.max() + 1) + trait)
    return should_differ >= _FEWEST_PAIRS / 2 and differ < 0.1 * should_differ


def _spread_as_identifiers(
    name: str, levels: Levels, numbers: FloatArray | None, rows: int
) -> bool:
    distinct = len(levels.keys)
    if distinct < rows / 20:
        return False
    if named_as_identifier(name):
        return True
    if numbers is None:  # codes such as 002-1039: long, unspaced, with digits
        return 2 * levels.keys.str.contains(r"^\S{3,}\d\S*$").sum() > distinct and (
            levels.keys.str.len_chars().to_numpy().mean() >= 5
        )
    values = np.unique(numbers)
    if len(values) < 30:
        return False
    gaps = np.diff(values)
    step = np.gcd.reduce(gaps.astype(np.int64))
    # A measurement hits a neighbouring value about as often as the same one.
    if rows - distinct > 20 * (np.count_nonzero(gaps == step) + 1) and np.median(gaps) > 20 * step:
        return True
    # A counter fills its range evenly, to both ends. A measurement thins out.
    even = np.abs(np.sort(numbers) - np.linspace(values[0], values[-1], len(numbers))).max()
    counter = values[0] >= 1000 or (values[0] in (0, 1) and bool((gaps == 1).all()))
    return bool(step == 1 and counter and even < 0.1 * (values[-1] - values[0]))
