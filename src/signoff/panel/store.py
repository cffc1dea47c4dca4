"""A study as one SQLite file. Every change is one transaction, on disk before it returns."""

import json
import os
import secrets
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from signoff.base.errors import InputError, listed
from signoff.base.files import whole_file
from signoff.base.records import STUDY_FORMAT
from signoff.panel.design import Case, Design, Expert
from signoff.panel.making import Contents
from signoff.panel.schedule import Step
from signoff.tables.aside import Aside
from signoff.tables.names import name_key

_APPLICATION = int.from_bytes(b"SOpn")
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {STUDY_FORMAT};
CREATE TABLE study (design TEXT NOT NULL, coordinator TEXT NOT NULL);
CREATE TABLE aside (
    about TEXT NOT NULL, row_digests BLOB, keys BLOB, probability BLOB, looks BLOB
);
CREATE TABLE experts (name TEXT PRIMARY KEY, discipline TEXT NOT NULL, token TEXT UNIQUE);
CREATE TABLE cases (name TEXT PRIMARY KEY, contents TEXT NOT NULL);
CREATE TABLE steps (
    id INTEGER PRIMARY KEY, expert TEXT NOT NULL, phase TEXT NOT NULL, kind TEXT NOT NULL,
    round INTEGER NOT NULL, case_name TEXT, method TEXT, retest INTEGER NOT NULL, told TEXT,
    key TEXT NOT NULL UNIQUE, shown REAL, seconds REAL, response TEXT, answered REAL
);
CREATE INDEX steps_of_expert ON steps (expert);
"""
_ARRAYS = {"rows": "<u8", "keys": "<u8", "probability": "<f8", "looks": "<u8"}
_STEP = "expert, phase, kind, round, case_name, method, retest, told, key"


class StoreError(InputError):
    """The file could not be read or written, and nothing was changed."""


class Changes:
    """A study within one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.run = connection.execute

    def experts(self) -> list[Expert]:
        rows = self.run("SELECT name, discipline, token FROM experts ORDER BY rowid")
        return [Expert(name=name, discipline=kind, token=token) for name, kind, token in rows]

    def expert(self, name: str) -> Expert:
        experts = {name_key(each.name): each for each in self.experts()}
        if name_key(name) not in experts:
            known = listed([each.name for each in experts.values()], most=20)
            raise InputError(f"The study has no expert {name!r}. It has {known}.")
        return experts[name_key(name)]

    def steps(self, expert: str | None = None) -> list[Step]:
        """Everyone's or one expert's, in the order that they are asked."""
        rows = self.run(
            f"SELECT {_STEP}, shown, seconds, response FROM steps "
            f"WHERE {'? IS NULL' if expert is None else 'expert = ?'} "
            "ORDER BY phase != 'calibration', id",
            (expert,),
        )
        return [
            Step(*r[:6], bool(r[6]), _loaded(r[7]), *r[8:11], _loaded(r[11]))  # type: ignore[call-arg]
            for r in rows
        ]

    def add(self, steps: Iterable[Step]) -> None:
        for s in steps:
            told, key = s.told and json.dumps(s.told), "s" + secrets.token_hex(8)
            self.run(
                f"INSERT INTO steps ({_STEP}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (s.expert, s.phase, s.kind, s.round, s.case, s.method, s.retest, told, key),
            )

    def show(self, step: Step) -> Step:
        """Only a step that was shown can be answered. Its time counts from the last showing."""
        step = replace(step, shown=time.time())
        self.run("UPDATE steps SET shown = ? WHERE key = ?", (step.shown, step.key))
        return step

    def lock(self, step: Step, response: Mapping[str, Any], *, timed: bool) -> None:
        now = time.time()
        self.run(
            "UPDATE steps SET response = ?, answered = ?, seconds = max(? - shown, 0) "
            "WHERE key = ? AND response IS NULL",
            (json.dumps(response), now, now if timed else None, step.key),
        )

    def set_token(self, name: str, token: str | None) -> None:
        self.run("UPDATE experts SET token = ? WHERE name = ?", (token, self.expert(name).name))


class Study:
    """An open study. What never changes is read once."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        if not is_study(self.path):
            raise InputError(f"{path} is not a study. Give the file that `panel new` wrote.")
        with self.transaction() as study:
            [found] = study.run("PRAGMA user_version").fetchone()
            if found != STUDY_FORMAT:
                raise InputError(
                    f"{path} has format {found}, and this signoff reads format {STUDY_FORMAT}. "
                    "Upgrade signoff."
                )
            design, self.coordinator = study.run("SELECT * FROM study").fetchone()
            self.design = Design.model_validate_json(design)
            rows = study.run("SELECT name, contents FROM cases ORDER BY rowid")
            self.cases = {name: Case.model_validate_json(contents) for name, contents in rows}

    @cached_property
    def aside(self) -> Aside:
        with self.transaction() as study:
            about, *blobs = study.run("SELECT * FROM aside").fetchone()
        arrays: Any = dict(
            zip(_ARRAYS, map(np.frombuffer, blobs, _ARRAYS.values(), strict=True), strict=True)
        )
        return Aside(**json.loads(about), **arrays)

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[Changes]:
        try:
            uri = f"{self.path.as_uri()}?mode=rw"
            with closing(
                sqlite3.connect(uri, timeout=30, uri=True, isolation_level=None)
            ) as connection:
                connection.execute("PRAGMA synchronous = EXTRA")
                connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield Changes(connection)
                connection.execute("COMMIT")
        except (sqlite3.Error, ValidationError, json.JSONDecodeError) as error:
            cause = error if isinstance(error, sqlite3.Error) else "it is damaged"
            raise StoreError(f"Cannot use the study {self.path}: {cause}.") from None


def is_study(path: object) -> bool:
    if not isinstance(path, str | os.PathLike):
        return False
    try:
        with Path(path).expanduser().open("rb") as file:
            head = file.read(72)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return head.startswith(b"SQLite format 3") and int.from_bytes(head[68:]) == _APPLICATION


def new_token() -> str:
    return secrets.token_urlsafe(24)


def write_study(path: Path, contents: Contents) -> None:
    """A file that only its owner can read: it holds patients' rows and the links."""
    about = dict(vars(contents.aside))
    blobs = [about.pop(name).astype(kind).tobytes() for name, kind in _ARRAYS.items()]
    with whole_file(path, private=True) as draft, closing(sqlite3.connect(draft)) as file:
        try:
            file.executescript(_SCHEMA)
            design = contents.design.model_dump_json()
            file.execute("INSERT INTO study VALUES (?, ?)", (design, new_token()))
            file.execute(
                "INSERT INTO aside VALUES (?, ?, ?, ?, ?)",
                (json.dumps(about), *blobs),
            )
            experts = [(each.name, each.discipline, new_token()) for each in contents.experts]
            file.executemany("INSERT INTO experts VALUES (?, ?, ?)", experts)
            cases = [(case.name, case.model_dump_json()) for case in contents.cases]
            file.executemany("INSERT INTO cases VALUES (?, ?)", cases)
            Changes(file).add(contents.steps)
            file.commit()
        except sqlite3.Error as error:
            raise OSError(str(error)) from None


def _loaded(text: str | None) -> Any:
    return text and json.loads(text)
