"""The monitor on a log. It sums up only the blocks that changed, and suspends the gate."""

import heapq
import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from signoff.base.arrays import FloatArray
from signoff.base.database import DatabaseError
from signoff.base.errors import InputError
from signoff.live.findings import RECENT, Monitored, findings, tests_of
from signoff.live.reading import cells_of, decisions_in, last_by
from signoff.live.state import State
from signoff.live.store import Store, milliseconds_now
from signoff.live.summaries import BLOCK, COUNTS, Facts, Layout, Summary, summarise
from signoff.stats.sequential import alarm_level
from signoff.tables.cells import parse_column
from signoff.tables.source import Progress, no_progress
from signoff.tables.times import duration

_CURSOR = -1  # the row of the table `summaries` that says what the others cover
_UPSERT = (
    "INSERT INTO summaries VALUES (?, ?) ON CONFLICT (block) DO UPDATE SET body = excluded.body"
)
_COUNTED_AS = 1  # raise it when summaries change, and stored ones are made again


class Watcher:
    """Its findings are those that a fresh count of the whole log would give."""

    def __init__(self, store: Store) -> None:
        self.store, self._lock = store, threading.Lock()
        self._layouts: dict[str, Layout] = {}
        self._blocks: dict[int, dict[str, Summary]] = {}
        self._cursor: dict[str, Any] | None = None
        self._unsaved: set[int] = set()
        self._found: Monitored | None = None

    def look(self, progress: Progress = no_progress) -> Monitored:
        """Catch up with the log, and raise any alarm."""
        with self._lock:
            stored = self._cursor is None and self.store.select("SELECT * FROM summaries")
            state = self.store.state()
            if not state.gate:
                raise InputError(
                    f"No gate has run in {self.store.database.name} yet. Check --db, or run "
                    "`signoff gate deploy`."
                )
            self._layouts = {n: self._layouts.get(n) or Layout(g) for n, g in state.gates.items()}
            if stored:
                self._load(stored)
            cursor = self._cursor_at(state)
            if self._found is None or cursor != self._cursor:
                try:
                    self._catch_up(state, cursor, progress)
                except BaseException:
                    self._cursor = self._found = None
                    raise
                self._cursor, self._found = cursor, self._findings(state, cursor["due"][state.gate])
            found = self._found
            for name in state.gates.keys() - state.alarms.keys():  # a replaced gate may return
                self._raise_any(state, name, cursor)
            with suppress(DatabaseError):  # they only spare work
                self._save(cursor)
        return self.with_state(found)

    def with_state(self, found: Monitored) -> Monitored:
        """Earlier findings, with how the gate runs now."""
        state = self.store.state()
        alarm = found.alarm or found.gate[:16] in state.alarms
        own = {"mode": state.mode, "suspension": state.suspension, "notices": state.notices}
        return found.model_copy(update=own | {"alarm": alarm, "head": f"{state.seq}-{state.hash}"})

    def _cursor_at(self, state: State) -> dict[str, Any]:
        waits = {
            name: duration(state.watch.follow_up_of(gate)) for name, gate in state.gates.items()
        }
        now = max(milliseconds_now(), state.time)
        due = {wait: last_by(self.store, now - wait, state.seq) for wait in {*waits.values()}}
        return {
            "seq": state.seq,
            "hash": state.hash,
            "due": {name: due[wait] for name, wait in waits.items()},
            "since": dict(state.restarts),
            "rules": [_COUNTED_AS, alarm_level(state.watch.horizon, state.watch.false_alarm)],
        }

    def _changed(self, new: dict[str, Any]) -> set[int]:
        old, last = self._cursor, new["seq"] // BLOCK
        if old is None or old["rules"] != new["rules"] or not self._continues(old):
            self._blocks = {}
            return set(range(last + 1))
        sql = (
            f"SELECT DISTINCT ref / {BLOCK} FROM entries WHERE seq > ? AND seq <= ? AND ref + 0 > 0"
        )
        changed = {block for [block] in self.store.select(sql, old["seq"], new["seq"])}
        spans = [(old["seq"], new["seq"])]
        spans += [(due, new["due"][name]) for name, due in old["due"].items()]
        spans += [
            (seq - 1, new["seq"])
            for name, seq in new["since"].items()
            if old["since"].get(name) != seq
        ]
        for low, high in map(sorted, spans):
            changed.update(range((low + 1) // BLOCK, high // BLOCK + 1) if low < high else ())
        return changed

    def _continues(self, cursor: dict[str, Any]) -> bool:
        found = self.store.select("SELECT hash FROM entries WHERE seq = ?", cursor["seq"])
        return found == [(cursor["hash"],)]

    def _catch_up(self, state: State, cursor: dict[str, Any], progress: Progress) -> None:
        """A block's evidence flows into the next, so that is summed again until nothing moves."""
        todo, done = sorted(self._changed(cursor)), -1
        while todo:
            if (block := heapq.heappop(todo)) == done:
                continue
            progress("Counting", (done := block) / (state.seq // BLOCK + 1))
            frame = decisions_in(self.store, block * BLOCK, (block + 1) * BLOCK - 1, state.seq)
            old, self._blocks[block] = self._blocks.get(block, {}), {}
            self._unsaved.add(block)
            for (name,), own in frame.group_by("gate"):
                layout, due, since = (
                    self._layouts[name],
                    cursor["due"][name],
                    state.restarts.get(name, 0),
                )
                facts, before = (
                    _facts(layout, own, layout.columns),
                    self._before(name, block, since),
                )
                new = summarise(layout, facts, due, since, before, cursor["rules"][1])
                self._blocks[block][name] = new
                if name not in old or not np.allclose(new.ends, old[name].ends, 0, 1e-9):
                    later = (
                        b
                        for b in range(block + 1, due // BLOCK + 1)
                        if name in self._blocks.get(b, ())
                    )
                    if following := next(later, None):
                        heapq.heappush(todo, following)

    def _before(self, name: str, block: int, since: int) -> FloatArray:
        for earlier in range(block - 1, since // BLOCK - 1, -1):
            if summary := self._blocks[earlier].get(name):
                return summary.ends
        return self._layouts[name].no_evidence

    def _findings(self, state: State, due: int) -> Monitored:
        name, layout = state.gate, self._layouts[state.gate]
        own = {at: block[name] for at, block in sorted(self._blocks.items()) if name in block}
        frames = [decisions_in(self.store, 0, 0, 0)]
        for at in reversed(own):
            if sum(map(len, frames)) >= RECENT:
                break
            frames.append(
                decisions_in(self.store, at * BLOCK, (at + 1) * BLOCK - 1, state.seq).filter(
                    gate=name
                )
            )
        recent = pl.concat(frames[::-1]).tail(RECENT)
        facts = _facts(layout, recent, [each.column for each in layout.gate.reference])
        tested = self._tested(state, name, due)
        found = findings(layout, state.checksums[name], [*own.values()], tested, facts, state.watch)
        column = COUNTS.index("waiting")
        waiting = sum(s.periods[:, column].sum() for b in self._blocks.values() for s in b.values())
        return found.model_copy(update={"waiting": int(waiting)})

    def _tested(self, state: State, name: str, due: int) -> list[Summary]:
        blocks = range(state.restarts.get(name, 0) // BLOCK, due // BLOCK + 1)
        return [each for at in blocks if (each := self._blocks[at].get(name))]

    def _raise_any(self, state: State, name: str, cursor: dict[str, Any]) -> None:
        layout, tested = self._layouts[name], self._tested(state, name, cursor["due"][name])
        if not (alarms := [t for t in tests_of(layout, tested, cursor["rules"][1]) if t.entry]):
            return
        test = min(alarms, key=lambda each: each.entry or 0)
        where = "" if test.group is None else f" in group {test.group!r}"
        budget = f"{test.budget} of {layout.budgets[test.budget]:g}"
        why = f"The budget {budget} is exceeded{where}, as of entry {test.entry:,}."
        with self.store.writing() as log:
            if name not in log.state.alarms and log.state.restarts == state.restarts:
                log.control("alarm", "the monitor", {"why": why}, name)

    def _load(self, rows: Sequence[tuple[int, str]]) -> None:
        self._blocks, self._unsaved = {}, set()
        for block, text in rows:
            if block == _CURSOR:
                self._cursor = json.loads(text)
                continue
            self._blocks[block] = {
                name: Summary(
                    *(np.array(values, kind).reshape(shape) for kind, shape, values in arrays)
                )
                for name, arrays in json.loads(text).items()
            }

    def _save(self, cursor: dict[str, Any]) -> None:
        """The unsaved blocks cover all changes since our last save, and so since anyone's later."""
        if not self._unsaved:
            return
        with self.store.database.transaction(writing=True) as session:
            stored = session.run("SELECT body FROM summaries WHERE block = ?", _CURSOR)
            theirs = json.loads(stored[0][0]) if stored else None
            if theirs and theirs["seq"] > cursor["seq"]:
                return
            rows = {_CURSOR: cursor}
            for block in (
                self._unsaved if theirs and theirs["rules"] == cursor["rules"] else self._blocks
            ):
                rows[block] = {
                    name: [(a.dtype.str, a.shape, a.ravel().tolist()) for a in vars(each).values()]
                    for name, each in self._blocks.get(block, {}).items()
                }
            for block, body in rows.items():
                session.run(_UPSERT, block, json.dumps(body, separators=(",", ":")))
        self._unsaved = set()


def _facts(layout: Layout, decisions: pl.DataFrame, names: Sequence[str]) -> Facts:
    rule = layout.gate.rule
    profiles = [str(caution.profile) for caution in rule.cautions]
    frame = decisions.select(
        "seq",
        "audit",
        pl.col("prediction", "outcome", "review").fill_null(-1),
        pl.col("time", "confidence").cast(pl.Float64),
        automatic=pl.col("gate_decision") != "review",
        unreviewed=pl.col("decision") != "review",
        profile=pl.col("profile").replace_strict(profiles, range(len(profiles)), default=-1),
    )
    cells = cells_of(decisions, list(dict.fromkeys(names)))
    # A column that callers need not send, and do not, has not drifted.
    sent = [each for each in cells if each.name in rule.columns or each.null_count() < len(each)]
    columns = {each.name: rule.intake.blanked(each.name, parse_column(each)) for each in sent}
    return Facts(**{each.name: each.to_numpy() for each in frame}, columns=columns)
