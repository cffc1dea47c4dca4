"""Column names: matching what a user typed, and reading the words in them."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from signoff.base.errors import InputError, listed

MOST_COLUMNS = 10_000


def name_key(name: str) -> str:
    """What two spellings of one name share: not letter case, nor the kind of space.

    >>> name_key(" Heart Rate") == name_key("heart_rate")
    True
    """
    if name.isascii() and name.isalnum():
        return name.lower()
    plain = unicodedata.normalize("NFKC", name).replace("\ufeff", "").replace("\u200b", "")
    return re.sub(r"[\s_]+", "_", plain.strip().casefold())


def words_in(name: str) -> list[str]:
    """The words of a name, in lower case.

    >>> words_in("PatientID"), words_in("diag_1")
    (['patient', 'id'], ['diag', '1'])
    """
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def checked_names(header: Sequence[object]) -> list[str]:
    """Names for a header's cells. A blank one is named by its place; a repeated one is an error."""
    if len(header) > MOST_COLUMNS:
        raise InputError(
            f"The table has {len(header):,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep the columns that matter."
        )
    texts = ["" if cell is None else str(cell) for cell in header]
    if any("\0" in text for text in texts):
        raise InputError("The header holds NUL bytes. Name the --encoding, or save the file again.")
    names = [text if text.strip() else f"column_{at}" for at, text in enumerate(texts, start=1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Duplicate column names: {listed(repeated)}. Give each column a name of its own."
        )
    return names


def find_columns(
    wanted: Iterable[str], names: Sequence[str], table: str = "The table"
) -> list[str]:
    """The table's own spelling of each wanted name. One error names all that are missing."""
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(name_key(name), []).append(name)
    wanted = list(wanted)
    if missing := [name for name in wanted if name_key(name) not in spellings]:
        raise InputError(
            f"{table} has no column {listed(missing, most=40)}. {suggestion(missing, names)}"
        )
    found = [spellings[name_key(name)] for name in wanted]
    if twins := next((matches for matches in found if len(matches) > 1), None):
        raise InputError(
            f"Duplicate column names: {listed(twins)} differ only in case or spacing. Rename one."
        )
    return [matches[0] for matches in found]


def split_names(given: Iterable[str], names: Sequence[str]) -> list[str]:
    """As `find_columns`, where 'a,b' is two columns unless it is the name of one."""
    keys = {name_key(name) for name in names}
    parts = [p for name in given for p in ([name] if name_key(name) in keys else name.split(","))]
    return list(dict.fromkeys(find_columns(parts, names)))


def renames_for(names: Sequence[str], added: Iterable[str]) -> dict[str, str]:
    """New names for a table's columns that would collide with those to be added."""
    taken, ours = {name_key(name) for name in names}, {name_key(name) for name in added}
    renames = {}
    for name in names:
        if name_key(name) in ours:
            new = name
            while name_key(new) in taken:
                new = f"input_{new}"
            renames[name] = new
            taken.add(name_key(new))
    return renames


def renames_to(known: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """For each of `names` that is another spelling of a `known` one, that one."""
    spelled = {name_key(name): name for name in known}
    renames = {spelled[key]: name for name in names if (key := name_key(name)) in spelled}
    return {name: ours for ours, name in renames.items() if ours not in names}


def suggestion(missing: Iterable[str], names: Sequence[str]) -> str:
    """The names nearest to the missing ones or, if none is near, the table's names."""
    by_key = {name_key(name): name for name in names}
    near = [key for name in missing for key in difflib.get_close_matches(name_key(name), by_key, 1)]
    if near:
        return f"Did you mean {listed(by_key[key] for key in near)}?"
    return f"Its columns are {listed(names, most=40)}."


def header_index(rows: Sequence[Sequence[str | None]], wanted: Iterable[str]) -> tuple[int, int]:
    """Which of a table's first rows is the header, and how many wanted names it holds.

    Titles above a header fill few cells. Of the fuller rows, the header is the first that holds
    the most wanted names.
    """
    keys = {name_key(name) for name in wanted}
    cells = [[name_key(cell) for cell in row if cell and cell.strip()] for row in rows]
    widths = sorted(len(row) for row in cells if row) or [0]
    full = [2 * len(row) > widths[len(widths) // 2] for row in cells]
    held = [len(keys.intersection(row)) for row in cells]
    index = max(range(len(rows)), key=lambda at: (full[at], held[at], -at))
    return index, held[index]
