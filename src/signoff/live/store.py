"""An open log: reading its state and its entries, and adding to it."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic_core import to_json

from signoff.base.database import Database, DatabaseError, Session, marks_for
from signoff.live.chain import Entry, seal
from signoff.live.schema import CONTROL, migrate
from signoff.live.state import State
from signoff.tables.source import Progress

_PAGE = 5000


def milliseconds_now() -> int:
    return time.time_ns() // 1_000_000


def json_text(value: object) -> str:
    return to_json(value, inf_nan_mode="strings").decode()


class Writer:
    """The end of the log, while nobody else can write."""

    def __init__(self, session: Session, state: State) -> None:
        self.session, self.state = session, state
        self.entries: list[Entry] = []
        self.seq, self.hash, self.time = state.seq, state.hash, max(state.time, milliseconds_now())

    def add(
        self,
        kind: str,
        actor: str,
        gate: str,
        body: str,
        data: str = "",
        ref: int = 0,
        request: str = "",
    ) -> Entry:
        fields = (self.seq + 1, self.time, kind, actor, gate, ref, request, body, data)
        self.seq, self.hash = fields[0], seal(self.hash, fields)
        self.entries.append(entry := Entry(*fields, self.hash))
        return entry

    def control(
        self, kind: str, who: str, body: Mapping[str, Any], gate: str = "", data: str = ""
    ) -> None:
        """Add an entry that changes the state."""
        entry = self.add(kind, who, gate or self.state.gate, json_text(body), data)
        self.state = self.state.after(entry)


class Store:
    """Any thread may use it, and other processes may share the log."""

    def __init__(self, address: str | os.PathLike[str], *, create: bool) -> None:
        self.database = Database(address, create=create)
        self.last = State()  # as last seen
        migrate(self.database, create=create)

    def state(self) -> State:
        with self.database.transaction() as session:
            return self._current(session)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """All that is added is on disk when the block ends, or none of it is."""
        with self.database.transaction(writing=True) as session:
            yield (writer := Writer(session, self._current(session)))
            session.insert("entries", writer.entries)
        if writer.entries:
            self.last = writer.state.at(writer.seq, writer.hash, writer.time)

    def select(self, sql: str, *values: object) -> list[Any]:
        with self.database.transaction() as session:
            return session.run(sql, *values)

    def pages(self, progress: Progress) -> Iterator[list[Any]]:
        """Every entry, in order. Each page is its own transaction, so writers never wait."""
        page = self.select(f"SELECT * FROM entries ORDER BY seq LIMIT {_PAGE}")
        [[last]] = self.select("SELECT max(seq) FROM entries")
        while page:
            progress("Verifying", page[0][0] / max(last or 1, 1))
            yield page
            page = self.select(
                f"SELECT * FROM entries WHERE seq > ? ORDER BY seq LIMIT {_PAGE}", page[-1][0]
            )

    def _current(self, session: Session) -> State:
        state = self.last
        head = session.run("SELECT seq, hash, time FROM entries ORDER BY seq DESC LIMIT 1")
        if head and head[0][1] == state.hash:
            return state
        if session.run("SELECT hash FROM entries WHERE seq = ?", state.seq) != [(state.hash,)]:
            state = State()  # another log now stands here, as after a restore
        found = session.run(
            f"SELECT * FROM entries WHERE {CONTROL} AND seq > ? ORDER BY seq", state.seq
        )
        try:
            for row in found:
                state = state.after(Entry(*row))
        except ValueError, KeyError, TypeError:
            raise DatabaseError(
                f"Entry {row[0]} of {self.database.name} is damaged. Run `signoff log verify`."
            ) from None
        self.last = state = state.at(*head[0]) if head else state
        return state


def entries_at(
    session: Session, column: str, values: Sequence[object], also: str = ""
) -> list[Entry]:
    """Those with one of these values in an indexed column, in no order."""
    found = []
    for start in range(0, len(values), 500):
        some = values[start : start + 500]
        found += session.run(
            f"SELECT * FROM entries WHERE {column} IN ({marks_for(some)}) {also}", *some
        )
    return [Entry(*row) for row in found]
