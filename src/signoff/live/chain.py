"""The log's entries, each sealed with a hash of itself and of the one before."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from signoff.base.errors import InputError
from signoff.base.records import Record

FIRST_HASH = "0" * 64

_ID = re.compile(r"([0-9]{1,15})-([0-9a-f]{16,64})")


class Entry(NamedTuple):
    seq: int  # from 1, with no gap
    time: int  # milliseconds since 1970; it never falls
    kind: str
    actor: str
    gate: str  # the start of the checksum of the gate that it is about
    ref: int  # the decision that an outcome or a review is of; else 0
    request: str  # in the first decision of a request with an idempotency key, a digest of that
    body: str  # JSON
    data: str  # JSON: a decision's row, or a gate's file
    hash: str

    @property
    def id(self) -> str:
        return id_of(self.seq, self.hash)


class Verified(Record):
    """`head` names the last sound entry. Kept elsewhere, it later shows a cut or a rewrite."""

    entries: int
    head: str
    problem: str | None

    @property
    def intact(self) -> bool:
        return self.problem is None


def seal(before: str, fields: tuple[Any, ...]) -> str:
    """Logs store it: never change it. No field holds a line break."""
    return sha256("\n".join([before, *map(str, fields)]).encode()).hexdigest()


def id_of(seq: int, hash: str) -> str:
    """With the hash in it, an id cannot name another entry, even after a restore."""
    return f"{seq}-{hash[:16]}"


def parts_of(id: str) -> tuple[int, str]:
    if not (found := _ID.fullmatch(id.strip().lower())):
        raise InputError(f"{id[:90]!r} is not an id of the log. One looks like 7-0c5d2f81a9e3b640.")
    return int(found[1]), found[2]


def verify(pages: Iterable[Iterable[tuple[Any, ...]]], head: str | None) -> Verified:
    """Follow the chain to its first fault. A kept `head` must be one of its entries."""
    seq, last, kept = 0, FIRST_HASH, head and parts_of(head)

    def faults() -> Iterator[str]:
        nonlocal seq, last
        for row in (row for page in pages for row in page):
            if row[0] != seq + 1:
                yield f"Entry {seq + 1:,} was removed or moved: the next is numbered {row[0]}."
            if seal(last, row[:-1]) != row[-1]:
                yield f"Entry {seq + 1:,} was edited or moved: its hash does not match."
            if kept and kept[0] == seq + 1 and not row[-1].startswith(kept[1]):
                yield f"Entry {kept[0]:,} is not the head that was kept: the log was rewritten."
            seq, last = row[0], row[-1]
        if kept and kept[0] > seq:
            yield f"The log was cut off: it ends at {seq:,}, and the kept head is {kept[0]:,}."

    problem = next(faults(), None)
    return Verified(entries=seq, head=f"{seq}-{last}", problem=problem)
