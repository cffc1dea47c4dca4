"""A SQLite file or a PostgreSQL database. A transaction that returns is on disk."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import Any

from signoff.base.errors import InputError
from signoff.base.extras import need

_WAIT = 10  # seconds, for another writer or for the network
_SERVER = re.compile(r"postgres(?:ql)?(?:\+\w+)?://")
_MEANT_A_SERVER = re.compile(r"^postgres(ql)?:|\b(password|dbname|host)=", re.IGNORECASE)
_BAD_ADDRESS = (
    "--db must be a file's path, or a URL such as postgresql://user@host/name. Put a password in "
    "PGPASSWORD, or percent-encode it."
)
_ROWS_A_STATEMENT = 64


class DatabaseError(InputError):
    """The database could not be reached or written."""


def shown_address(address: str | os.PathLike[str]) -> str:
    """Without any password.

    >>> shown_address("postgresql://ann:p@ss@db/log?password=x")
    'postgresql://ann@db/log'
    """
    if "://" not in (text := os.fspath(address)):
        return str(Path(text).expanduser().absolute())
    return re.sub(r"(://[^:/@]*):.*@", r"\1@", text).partition("?")[0]


class Session:
    """One connection. Statements mark their values with '?'."""

    def __init__(self, connection: Any, postgres: bool) -> None:
        self.connection, self.postgres = connection, postgres

    def run(self, sql: str, *values: object) -> list[Any]:
        cursor = self.connection.execute(_numbered(sql) if self.postgres else sql, values)
        return cursor.fetchall() if cursor.description else []

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Many rows to a statement: each statement costs a wait for the network or the GIL."""
        if self.postgres and len(rows) > _ROWS_A_STATEMENT:
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            return
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            marks = ",".join([f"({marks_for(some[0])})"] * len(some))
            self.run(f"INSERT INTO {table} VALUES {marks}", *chain.from_iterable(some))


@lru_cache(maxsize=500)
def _numbered(sql: str) -> str:
    """PostgreSQL's own marks, which psycopg passes on unread."""
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)


def marks_for(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))


class Database:
    """Any thread may use it. After a failure it connects afresh."""

    def __init__(self, address: str | os.PathLike[str], *, create: bool) -> None:
        self.name, self._idle = shown_address(address), list[Session]()
        self._url, self.postgres = (
            _SERVER.sub("postgresql://", os.fspath(address)),
            "://" in self.name,
        )
        self._errors: tuple[type[Exception], ...] = (sqlite3.Error, OSError)
        given = os.fspath(address)
        if not _SERVER.match(given) and (self.postgres or _MEANT_A_SERVER.search(given)):
            raise InputError(_BAD_ADDRESS)
        if self.postgres:
            need("serve")
            import psycopg

            self._errors = (psycopg.Error,)
            try:
                parts = psycopg.conninfo.conninfo_to_dict(self._url)
            except psycopg.Error:  # its message quotes the part, which may be the password
                raise InputError(_BAD_ADDRESS) from None
            if "@" in f"{parts.get('host')}{parts.get('dbname')}":
                raise InputError(_BAD_ADDRESS)
        elif not (path := Path(self.name)).exists():
            if not create:
                raise InputError(f"There is no log {path}. `signoff serve` or `key new` makes one.")
            with self._failing():
                path.touch(0o600)

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[Session]:
        """Writers take turns, in all processes. On any error nothing is changed."""
        with self._failing():
            session = self._begun(writing)
            try:
                yield session
                session.run("COMMIT")
            except BaseException:
                session.connection.close()
                raise
            self._idle.append(session)

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().connection.close()

    def _begun(self, writing: bool) -> Session:
        begin = "BEGIN IMMEDIATE" if writing else "BEGIN"
        if self.postgres:
            begin = "BEGIN ISOLATION LEVEL " + (
                "READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('signoff'))"
                if writing
                else "REPEATABLE READ"
            )
        while True:
            try:
                session, idle = self._idle.pop(), True
            except IndexError:
                session, idle = self._connect(), False
            try:
                session.connection.execute(begin)
            except self._errors:
                went_stale = idle and self.postgres and session.connection.broken
                session.connection.close()
                if not went_stale:
                    raise
            else:
                return session

    def _connect(self) -> Session:
        if not self.postgres:
            uri = f"{Path(self.name).as_uri()}?mode=rw"
            file = sqlite3.connect(
                uri, timeout=_WAIT, uri=True, isolation_level=None, check_same_thread=False
            )
            file.execute("PRAGMA synchronous = FULL")
            file.execute("PRAGMA fullfsync = ON")
            if not file.execute("PRAGMA schema_version").fetchone()[0]:
                file.execute("PRAGMA journal_mode = WAL")
            return Session(file, False)
        import psycopg

        server = psycopg.connect(
            self._url,
            autocommit=True,
            cursor_factory=psycopg.RawCursor,
            connect_timeout=_WAIT,
            tcp_user_timeout=1000 * _WAIT,
        )
        server.execute(
            f"SET lock_timeout = '{_WAIT}s'; SET idle_in_transaction_session_timeout = '60s';"
            "SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
        return Session(server, True)

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            # Later lines of a server's message may quote a row.
            cause = (getattr(error, "strerror", None) or str(error)).partition("\n")[0]
            raise DatabaseError(
                f"Cannot use the log {self.name}: {cause.rstrip('.')}. Is it within reach, with "
                "room on its disk?"
            ) from None
