"""Deciding under a log: no answer is given before its entry is on disk."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import batched, islice
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from signoff.base.errors import InputError
from signoff.gate.batch import Job, decided_batches
from signoff.gate.decided import ADDED, Decided
from signoff.gate.gate import Gate
from signoff.gate.requests import Asked, Decider
from signoff.live.chain import Entry
from signoff.live.control import deploy, short_name
from signoff.live.state import State
from signoff.live.store import Store, Writer, entries_at, json_text
from signoff.tables.names import name_key, renames_to
from signoff.tables.records import Row
from signoff.tables.source import Progress
from signoff.tables.writing import flat

LOGGED = ("id", *ADDED, "audit")

_ROWS_A_TURN = 5000  # then others may write
_LONG_NUMBER = re.compile(r"\d{19}").search
_RANDOM = np.random.default_rng()

Body = dict[str, Any]


class UnknownKeyError(InputError):
    """The key was never made, or is revoked."""

    def __init__(self) -> None:
        super().__init__("Send a working key, as 'Authorization: Bearer KEY'.")


class ConflictError(InputError):
    """An idempotency key came again with other rows."""


@dataclass(frozen=True)
class Request:
    rows: Sequence[Row]
    as_of: str | None
    key: str  # the digest of the caller's
    retry: str | None  # its idempotency key


def bodies_of(decided: Decided, state: State) -> list[Body]:
    """What is answered, what the gate itself said, and whether the monitor wants the outcome."""
    bodies = decided.held(state.held).records()
    own = decided.records() if state.held else bodies
    audited = decided.covered & (_RANDOM.random(len(decided)) < state.watch.audit)
    flags = zip(audited.tolist(), decided.covered.tolist(), strict=True)
    for body, said, (audit, covered) in zip(bodies, own, flags, strict=True):
        body |= {"audit": audit, "gate_decision": said["decision"], "covered": covered}
    return bodies


class Desk:
    """Answers the service's requests, many in one transaction. It is for one thread at a time."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._deciders: dict[str, Decider] = {}

    def answer(self, requests: Sequence[Request]) -> list[list[Body] | InputError]:
        """For each request its decisions, or why it is refused. A retry gets the first answer."""
        with self.store.writing() as log:
            state = log.state
            if state.gate not in self._deciders:
                self._deciders = {state.gate: Decider(state.gates[state.gate])}
            marks = [_mark(each, state) for each in requests]
            found = entries_at(log.session, "request", [*filter(None, marks)], "AND request <> ''")
            earlier = {first.request: _replayed(log, first) for first in found}
            new = {at: each for at, each in enumerate(requests) if marks[at] not in earlier}
            decided = dict(zip(new, self._decided([*new.values()], state), strict=True))
            answers: list[list[Body] | InputError] = []
            waiting: list[tuple[int]] = []
            for at, (request, mark) in enumerate(zip(requests, marks, strict=True)):
                if request.key not in state.keys:
                    answers.append(UnknownKeyError())
                elif mark in earlier:
                    digest, answer = earlier[mark]
                    conflict = ConflictError("This Idempotency-Key was used for other rows.")
                    answers.append(answer if digest == _digest(request) else conflict)
                elif isinstance(own := decided[at], InputError):
                    answers.append(own)
                else:
                    rows, bodies = own
                    if mark:
                        bodies[0]["request"] = (digest := _digest(request), len(rows))
                    actor, texts = state.keys[request.key].name, map(_row_text, rows)
                    entries = _add(log, actor, texts, bodies, waiting, mark)
                    answers.append(
                        answer := [
                            *map(_answer, [state] * len(rows), entries, bodies, rows, strict=True)
                        ]
                    )
                    earlier |= {mark: (digest, answer)} if mark else {}
            log.session.insert("waiting", waiting)
        return answers

    def _decided(
        self, requests: Sequence[Request], state: State
    ) -> Iterator[tuple[Sequence[Row], list[Body]] | InputError]:
        decider, read = self._deciders[state.gate], list[Asked | InputError]()
        for request in requests:
            try:
                read.append(decider.read(request.rows, request.as_of))
            except InputError as error:
                read.append(error)
        rows = [
            row for each in read if isinstance(each, Asked) and not each.alone for row in each.rows
        ]
        shared = iter(bodies_of(decider.together(rows), state) if rows else ())
        for each in read:
            if isinstance(each, InputError):
                yield each
            elif not each.alone:
                yield each.rows, list(islice(shared, len(each.rows)))
            else:
                try:
                    parts = list(decider.apart(each))
                except InputError as error:
                    yield error
                else:
                    own = [body for _, decided in parts for body in bodies_of(decided, state)]
                    yield [row for rows, _ in parts for row in rows], own


def logged_batches(
    store: Store, gate: Gate, who: str, job: Job, progress: Progress
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """A table's rows, with the `LOGGED` columns. A table that is refused leaves no entry."""
    for _ in decided_batches(job, lambda _, done: progress("Checking", done)):
        pass
    name = short_name(gate)
    for frame, decided in decided_batches(job, progress):
        known = flat(frame).rename(renames_to(gate.known_columns, frame.columns))
        texts = known.select(pl.struct(pl.all()).struct.json_encode()).to_series()
        for start in range(0, max(len(frame), 1), _ROWS_A_TURN):
            rows, waiting = slice(start, start + _ROWS_A_TURN), list[tuple[int]]()
            with store.writing() as log:
                if not log.state.gate:
                    deploy(log, gate, who, "The first batch run.")
                if log.state.gate != name:
                    raise InputError(
                        f"The log's gate is {log.state.gate[:12]}, and this is {name[:12]}. To let "
                        "it take over, run `signoff gate deploy`."
                    )
                bodies = bodies_of(some := decided.take(rows), log.state)
                entries = _add(log, who, texts[rows].to_list(), bodies, waiting, "")
                log.session.insert("waiting", waiting)
            added = (
                some.held(log.state.held)
                .frame()
                .with_columns(
                    id=pl.Series([entry.id for entry in entries], dtype=pl.String),
                    audit=pl.Series([body["audit"] for body in bodies], dtype=pl.Boolean),
                )
            )
            yield frame[rows], added.select(LOGGED)


def _add(
    log: Writer, actor: str, rows: Any, bodies: Sequence[Body], waiting: list[tuple[int]], mark: str
) -> list[Entry]:
    entries, rows = [], list(rows)
    _count_once(log, rows, bodies)
    for row, body in zip(rows, bodies, strict=True):
        entries.append(log.add("decision", actor, log.state.gate, json_text(body), row, 0, mark))
        mark = ""
        if body["decision"] == "review":
            waiting.append((log.seq,))
    return entries


def _count_once(log: Writer, rows: Sequence[str], bodies: Sequence[Body]) -> None:
    """A stay that is decided again, or the very same row of a known patient, is no new evidence."""
    gate, units = log.state.gates[log.state.gate], dict[str, list[Body]]()
    stays, patient = gate.rule.intake.stays, gate.provenance.roles.single().get("patient")
    for text, body in zip(rows, bodies, strict=True):
        covered = body.pop("covered")
        if covered and (stays or patient):
            row = from_json(text)
            if stays or name_key(patient or "") in map(name_key, row):
                unit = (
                    str(row.get(stays.encounter)).strip().lower() if stays else sorted(row.items())
                )
                digest = sha256(f"{log.state.gate} {unit}".encode()).hexdigest()[:32]
                units.setdefault(digest, []).append(body)
    for some in batched(units, 500, strict=False):
        sql = f"INSERT INTO seen VALUES {','.join(['(?)'] * len(some))} ON CONFLICT DO NOTHING"
        for [digest] in log.session.run(f"{sql} RETURNING digest", *some):
            del units[digest][0]
    for body in (body for again in units.values() for body in again):
        body["audit"] = False


def _row_text(row: Row) -> str:
    """A whole number too long for any integer type is an identifier, and is kept as text."""
    if _LONG_NUMBER(text := json_text(row)):
        return json_text(
            {n: str(c) if type(c) is int and abs(c) >> 63 else c for n, c in row.items()}
        )
    return text


def _answer(state: State, entry: Entry, body: Body, row: Row) -> Body:
    answer = {"id": entry.id, **body, "gate": state.checksums[entry.gate]}
    del answer["gate_decision"]
    answer.pop("request", None)
    if stays := state.gates[entry.gate].rule.intake.stays:
        answer["stay"] = row.get(stays.encounter)
    return answer


def _replayed(log: Writer, first: Entry) -> tuple[str, list[Body]]:
    digest, count = json.loads(first.body)["request"]
    sql = "SELECT * FROM entries WHERE seq BETWEEN ? AND ? ORDER BY seq"
    entries = [Entry(*row) for row in log.session.run(sql, first.seq, first.seq + count - 1)]
    return digest, [_answer(log.state, e, json.loads(e.body), json.loads(e.data)) for e in entries]


def _mark(request: Request, state: State) -> str:
    """Callers' idempotency keys are apart by the name of their key, which outlives the key."""
    if request.retry is None or request.key not in state.keys:
        return ""
    return sha256(f"{state.keys[request.key].name}\n{request.retry}".encode()).hexdigest()[:32]


def _digest(request: Request) -> str:
    text = json.dumps([request.rows, request.as_of], sort_keys=True)
    return sha256(text.encode()).hexdigest()[:32]
