"""The words and statements that texts are scored with, which a hospital can replace."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from signoff.base.errors import InputError
from signoff.base.records import Record
from signoff.base.settings import read_toml

File = str | os.PathLike[str] | None
Words = tuple[Annotated[str, Field(pattern=r"\S")], ...]
SomeWords = Annotated[Words, Field(min_length=1)]


class WordLists(Record):
    causal: Words
    uncertain: Words
    hypothetical: Words
    evidence: Words
    high: Words
    low: Words
    normal: Words
    missing: Words
    negation: Words
    risk: Words
    event: Words
    raises: Words
    lowers: Words
    harmful: Words
    protective: Words
    stop: Words


class Units(Record):
    same: tuple[SomeWords, ...]


class Finding(Record):
    """A measurement, with the words that call it high or low."""

    names: Words
    unit: str
    low: float | None = None
    high: float | None = None
    above: Words = ()
    below: Words = ()


class Lexicon(Record):
    format: Literal[1]
    words: WordLists
    units: Units
    categories: dict[str, Words]
    findings: tuple[Finding, ...] = ()


class Guideline(Record):
    source: str
    text: str


class Statements(Record):
    knowledge: SomeWords
    reasoning: SomeWords


class Guidelines(Record):
    format: Literal[1]
    guidelines: Annotated[tuple[Guideline, ...], Field(min_length=1)]
    statements: Statements


def read_data[R: Record](kind: type[R], path: File) -> R:
    """A `Lexicon` or `Guidelines`: the user's file, or the one that comes with signoff."""
    file = Path(path or Path(__file__).parent / "data" / f"{kind.__name__.lower()}.toml")
    try:
        return kind.model_validate(read_toml(file))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"In {file}, {'.'.join(map(str, first['loc']))}: {first['msg']}."
        ) from None


def any_of(words: Iterable[str]) -> str:
    """A pattern for any of these as whole words, longest first."""
    each = (
        re.escape(word).replace(r"\ ", r"\s+")
        for word in sorted({*words}, key=lambda w: (-len(w), w))
    )
    return rf"(?<!\w)(?:{'|'.join(each) or '(?!)'})(?!\w)"
