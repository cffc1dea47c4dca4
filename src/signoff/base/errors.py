"""The one error that users are meant to see, and help in wording it."""

from collections.abc import Iterable

NO_ROWS = "The table has a header but no rows. Export it again, with its patients."


class InputError(ValueError):
    """A file or an option cannot be used. The message says what was found and what to do."""


def listed(names: Iterable[str], *, most: int = 8) -> str:
    """Quote names for a message.

    >>> listed(["N", "U", "Y"])
    "'N', 'U' and 'Y'"
    >>> listed("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    names = list(names)
    shown = [repr(name[:60]) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
