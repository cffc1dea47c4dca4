"""A study's experts and cutoffs, as users give them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from signoff.base.errors import InputError, listed
from signoff.panel.design import RUBRIC, USUAL_CUTOFF, Expert
from signoff.tables.cells import as_text, tidy
from signoff.tables.given import Pairs, pairs_in
from signoff.tables.names import find_columns, name_key
from signoff.tables.reading import is_pandas
from signoff.tables.sheet import Sheet


def read_experts(given: Any) -> list[Expert]:
    """From NAME=DISCIPLINE texts, a mapping, or a table with those two columns."""
    if isinstance(given, list | tuple) and len(given) == 1:
        [given] = given
    file = isinstance(given, str | os.PathLike) and "=" not in Path(given).name
    people: Iterable[tuple[str, str]]
    if (
        (file and ("," not in str(given) or Path(given).is_file()))
        or isinstance(given, pl.DataFrame)
        or is_pandas(given)
    ):
        frame = Sheet.read(given, ["name", "discipline"], None, None).frame
        wanted = find_columns(["name", "discipline"], frame.columns, "The table of experts")
        people = zip(*(tidy(as_text(frame[n])).fill_null("") for n in wanted), strict=True)
    elif isinstance(given, Mapping):
        people = [(str(name), str(discipline)) for name, discipline in given.items()]
    else:
        people = [(n or text, text if n else "") for n, text in pairs_in(_parted(given))]
    experts: dict[str, Expert] = {}
    for name, discipline in people:
        if not 0 < len(name.strip()) <= 100 or not 0 < len(discipline.strip()) <= 100:
            raise InputError(
                f"Expert {name[:100]!r} needs a name and a discipline, of up to 100 characters. "
                "Give --experts NAME=DISCIPLINE for each, or a file with those two columns."
            )
        if name_key(name) in experts:
            raise InputError(f"Two experts are called {name!r}. Tell them apart.")
        experts[name_key(name)] = Expert(name=name.strip(), discipline=discipline.strip())
    return [experts[key] for key in sorted(experts)]


def read_cutoffs(given: Pairs) -> dict[str, int]:
    """One for every part of the rubric, PART=NUMBER for some, or both."""
    found = {name_key(part or ""): value for part, value in pairs_in(_parted(given))}
    if odd := sorted(found.keys() - {"", *RUBRIC}):
        raise InputError(f"--cutoff names {listed(odd)}. The parts are {listed(RUBRIC)}.")
    if odd := sorted({*found.values()} - {*"2345"}):
        raise InputError(f"--cutoff is {odd[0]!r}. It must be the lowest yes: 2, 3, 4 or 5.")
    return {part: int(found.get(part, found.get("", USUAL_CUTOFF))) for part in RUBRIC}


def _parted(given: Any) -> Any:
    if given is None or isinstance(given, Mapping):
        return given
    texts = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [part for text in texts for part in str(text).split(",")]
