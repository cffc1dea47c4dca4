"""What kind of thing a column holds. Outcomes play no part, and nor does row order."""

import re
from typing import Literal

import numpy as np
import polars as pl

from signoff.base.arrays import FloatArray
from signoff.tables.cells import Column
from signoff.tables.names import words_in

Kind = Literal[
    "number", "category", "identifier", "date", "free text", "quantity", "constant", "empty"
]

SMALL_CATEGORY = 30  # distinct values, at most

_ID_WORDS = {"id", "nbr", "mrn", "key", "uuid", "guid", "pid", "csn", "identifier", "index", "code"}
_ID_ENDING = re.compile(
    r"(patient|pat|subject|person|stay|visit|encounter|admission|hadm|case|record|row|order|"
    r"account|hosp|hospital|site|ward|unit|study|unique|uniquep|nhs|type|source|"
    r"disposition)(id|no|num|number)$"
)
_SUFFIX = "(id|identifier|nbr|nr|no|num|number|key|code|ref|uuid|hash|name)"
_PERSON = re.compile(
    rf"((?<!in)(?<!out)patient|subject|person|member|participant){_SUFFIX}$|^(pat|pt|subj|nhs){_SUFFIX}$"
    r"|^(patient|subject|person|participant|(unique)?pid|id|encounter|icustay|hadm)$"
    r"|mrn$|csn$|^medicalrecord|(encounter|stay|visit|hadm|admission|case|record|study)id$"
)
# These may instead count a patient's visits: 1, 2, 3.
_NUMBERED_VISIT = re.compile(
    r"(encounter|stay|visit|hadm|admission|case|account)(nbr|nr|no|num|number|key|ref)$"
)
_DATE_WORDS = {"date", "datetime", "timestamp", "dob", "dod", "dt", "dttm"}
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"^(?:\d{4}[-/.]\d{1,2}(?:[-/.]\d{1,2}|$)|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}:\d{2}"
    rf"|\d{{1,2}}[-/. ]*{_MONTH}[-/., ]*\d{{2,4}}|(?:[a-z]+, )?{_MONTH}[-/. ]+\d{{1,4}})"
)


def named_as_identifier(name: str) -> bool:
    """Whether the name says that the column holds identifiers or codes.

    >>> [named_as_identifier(name) for name in ("HOSPNUM", "patient_nbr", "covid", "num_visits")]
    [True, True, False, False]
    """
    words = words_in(name)
    return bool(_ID_WORDS.intersection(words) or _ID_ENDING.search("".join(words)))


def names_a_patient(name: str, column: Column) -> bool:
    """Whether the name says that each value is one patient's, or one visit's."""
    squashed = "".join(words_in(name))
    if _NUMBERED_VISIT.search(squashed) and not _PERSON.search(squashed):
        return not (column.numbers == 1).mean() > 0.1
    return bool(_PERSON.search(squashed))


def is_whole(numbers: FloatArray) -> bool:
    return bool((numbers == np.floor(numbers)).all())


def holds_numbers(column: Column) -> bool:
    """Mostly numbers, with at most a few stray words such as 'pending'."""
    unreadable = column.unreadable
    words, numbers = int(unreadable.sum()), int(np.count_nonzero(~np.isnan(column.numbers)))
    if words == 0 or words >= numbers:
        return words == 0
    return words <= 0.005 * numbers or len(column.take(unreadable).levels().keys) <= 5


def kind_of(name: str, column: Column) -> Kind:
    """Tell measurements and categories, which may be features, from the rest."""
    filled = len(column) - int(np.count_nonzero(column.empty))
    if filled == 0:
        return "empty"
    if names_a_patient(name, column):
        return "identifier"
    if holds_numbers(column):
        return _kind_of_numbers(name, column, filled)
    keys = column.levels().keys
    if _most(keys.str.contains(_DATE)):
        return "date"
    if len(keys) == 1 and filled == len(column):
        return "constant"
    if len(keys) > SMALL_CATEGORY:
        if _most(keys.str.contains(r"^[-+]?[\d.,]+ ?[^\d]+\d?$|^[$€£] ?[\d.,]+$")):
            return "quantity"
        if len(keys) > (0.2 if named_as_identifier(name) else 0.5) * filled:
            return "free text" if _most(keys.str.contains(" ")) else "identifier"
        if _most(keys.str.count_matches(" ") >= 5):
            return "free text"
    return "category"


def _kind_of_numbers(name: str, column: Column, filled: int) -> Kind:
    values = np.unique(column.numbers)
    values = values[~np.isnan(values)]
    whole, many = is_whole(values), len(values) > SMALL_CATEGORY
    if len(values) == 1 and not np.isnan(column.numbers).any():
        return "constant"
    if many and _DATE_WORDS.intersection(words_in(name)):
        return "date"
    if whole and values[0] >= 1900_01_01 and values[-1] <= 2299_12_31:
        month, day = np.divmod(values % 10_000, 100)
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            return "date"
    if whole and named_as_identifier(name) and not {"index"}.intersection(words_in(name)[1:]):
        return "identifier" if many and len(values) > 0.2 * filled else "category"
    if many and (
        (len(values) > max(0.9 * filled, min(0.99 * filled, 2000)) and whole)
        or np.median(values) >= 1e8
        or (whole and max(np.ptp(values), 1e5) <= values[0])  # a counter, even if rows repeat
    ):
        return "identifier"
    return "number"


def _most(flags: pl.Series) -> bool:
    return 2 * flags.sum() > len(flags)
