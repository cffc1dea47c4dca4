"""What comes back after a decision: its outcome, and a reviewer's answer."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from signoff.base.database import Session, marks_for
from signoff.base.errors import InputError, listed
from signoff.base.records import Record
from signoff.live.chain import Entry, parts_of
from signoff.live.state import State, moment
from signoff.live.store import Store, Writer, entries_at, json_text
from signoff.tables.outcomes import event_of
from signoff.tables.records import Cell

_A_TURN = 10_000

Kind = Literal["outcome", "review"]


class UnknownIdError(InputError):
    """No decision has this id."""


class Taken(Record):
    """`repeated` ones said what the log says already, and made no entry."""

    new: int = 0
    corrected: int = 0
    repeated: int = 0


class Waiting(Record):
    """A decision that waits for a reviewer."""

    id: str
    time: datetime
    gate: str
    prediction: int | None
    confidence: float | None
    profile: str | None
    reason: str | None
    row: dict[str, Any]


def decisions_with(session: Session, ids: Sequence[str]) -> list[Entry]:
    parts = [parts_of(id) for id in ids]
    found = {
        e.seq: e
        for e in entries_at(session, "seq", [seq for seq, _ in parts])
        if e.kind == "decision"
    }
    known = [seq in found and found[seq].hash.startswith(start) for seq, start in parts]
    if not all(known):
        unknown = (id for id, is_known in zip(ids, known, strict=True) if not is_known)
        raise UnknownIdError(
            f"No decision has the id {listed(unknown, most=3)}. Nothing was logged."
        )
    return [found[seq] for seq, _ in parts]


def add_feedback(store: Store, kind: Kind, actor: str, given: Sequence[tuple[str, Cell]]) -> Taken:
    """Ids with what happened, or with the reviewer's answer. The latest counts; None withdraws.

    One that is refused leaves the log as it was. Many are written in turns, so that decisions
    need not wait; if that is cut short, sending them again does no harm.
    """
    turns = [given[at : at + _A_TURN] for at in range(0, len(given), _A_TURN)]
    for some in turns[1:]:
        with store.database.transaction() as session:
            _events(decisions_with(session, [id for id, _ in some]), some, store.state())
    counts: Counter[str] = Counter()
    for some in turns:
        with store.writing() as log:
            counts += _add(log, kind, actor, some)
    return Taken(**counts)


def _events(
    decisions: Sequence[Entry], given: Sequence[tuple[str, Cell]], state: State
) -> list[int | None]:
    found = []
    for decision, (id, label) in zip(decisions, given, strict=True):
        roles = state.gates[decision.gate].provenance.roles
        try:
            found.append(
                None
                if label is None
                else event_of(str(label)[:200], roles.positive, roles.negative)
            )
        except InputError as error:
            raise InputError(f"For decision {id}: {error} Nothing was logged.") from None
    return found


def _add(log: Writer, kind: Kind, actor: str, given: Sequence[tuple[str, Cell]]) -> Counter[str]:
    decisions, counts = decisions_with(log.session, [id for id, _ in given]), Counter[str]()
    seqs = [each.seq for each in decisions]
    earlier = sorted(entries_at(log.session, "ref", seqs, f"AND ref > 0 AND kind = '{kind}'"))
    said = {each.ref: json.loads(each.body)["event"] for each in earlier}
    for decision, event in zip(decisions, _events(decisions, given, log.state), strict=True):
        before, said[decision.seq] = said.get(decision.seq), event
        counts["repeated" if event == before else "new" if before is None else "corrected"] += 1
        if event != before:
            log.add(kind, actor, decision.gate, json_text({"event": event}), ref=decision.seq)
    if kind == "review":
        for start in range(0, len(seqs), 500):
            some = seqs[start : start + 500]
            log.session.run(f"DELETE FROM waiting WHERE seq IN ({marks_for(some)})", *some)
        open_ = {
            d.seq
            for d in decisions
            if said[d.seq] is None and json.loads(d.body)["decision"] == "review"
        }
        log.session.insert("waiting", [(seq,) for seq in open_])
    return counts


def queue(store: Store, after: str | None, limit: int) -> list[Waiting]:
    """The oldest decisions that went to review and have no answer."""
    sql = "SELECT seq FROM waiting WHERE seq > ? ORDER BY seq LIMIT ?"
    rows = store.select(
        f"SELECT * FROM entries WHERE seq IN ({sql}) ORDER BY seq",
        parts_of(after)[0] if after else 0,
        limit,
    )
    checksums = store.state().checksums
    shown = ("prediction", "confidence", "profile", "reason")
    return [
        Waiting(
            id=entry.id,
            gate=checksums[entry.gate],
            time=moment(entry.time),
            row=json.loads(entry.data),
            **{name: value for name, value in json.loads(entry.body).items() if name in shown},
        )
        for entry in map(Entry._make, rows)
    ]
