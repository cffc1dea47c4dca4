"""The log's tables, and the migrations that lead to them. A released one is never changed."""

from signoff.base.database import Database, Session
from signoff.base.errors import InputError

# Entries that change how the gate runs. Queries must spell this as its index does.
CONTROL = "kind NOT IN ('decision', 'outcome', 'review')"


def _first(postgres: bool) -> list[str]:
    number = "BIGINT" if postgres else "INTEGER"
    refusal = "'the log is append-only'"
    guards = [
        f"CREATE TRIGGER no_{change} BEFORE {change} ON entries "
        f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
        for change in ("update", "delete")
    ]
    if postgres:
        guards = [
            "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE EXCEPTION {refusal}; END $$",
            "CREATE TRIGGER no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON entries "
            "EXECUTE FUNCTION refuse_change()",
        ]
    return [
        f"""CREATE TABLE entries (
            seq {number} PRIMARY KEY, time {number} NOT NULL, kind TEXT NOT NULL,
            actor TEXT NOT NULL, gate TEXT NOT NULL, ref {number} NOT NULL, request TEXT NOT NULL,
            body TEXT NOT NULL, data TEXT NOT NULL, hash TEXT NOT NULL)""",
        f"CREATE INDEX controls ON entries (seq) WHERE {CONTROL}",
        "CREATE INDEX feedback ON entries (ref, seq) WHERE ref > 0",
        "CREATE UNIQUE INDEX requests ON entries (request) WHERE request <> ''",
        *guards,
        # These three follow from the entries, and spare reading them all.
        f"CREATE TABLE waiting (seq {number} PRIMARY KEY)",
        "CREATE TABLE seen (digest TEXT PRIMARY KEY)",
        f"CREATE TABLE summaries (block {number} PRIMARY KEY, body TEXT NOT NULL)",
        "CREATE TABLE log_format (version INTEGER NOT NULL)",
    ]


_MIGRATIONS = (_first,)
LOG_FORMAT = len(_MIGRATIONS)


def migrate(database: Database, *, create: bool) -> None:
    with database.transaction() as session:
        if _version(session, database.name, create) == LOG_FORMAT:
            return
    with database.transaction(writing=True) as session:
        for migration in _MIGRATIONS[_version(session, database.name, create) :]:
            for statement in migration(session.postgres):
                session.run(statement)
        session.run("DELETE FROM log_format")
        session.run("INSERT INTO log_format VALUES (?)", LOG_FORMAT)


def _version(session: Session, name: str, create: bool) -> int:
    listing = "SELECT name FROM sqlite_master"
    if session.postgres:
        listing = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    tables = {table for [table] in session.run(listing)}
    if "log_format" not in tables:
        if not create or (tables and not session.postgres):
            raise InputError(f"{name} is not a log of signoff's. Check --db.")
        return 0
    [[version]] = session.run("SELECT coalesce(max(version), 0) FROM log_format")
    if version > LOG_FORMAT:
        raise InputError(
            f"{name} has format {version}, and this signoff reads format {LOG_FORMAT}. "
            "Upgrade signoff."
        )
    return int(version)
