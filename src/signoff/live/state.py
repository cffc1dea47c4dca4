"""How the gate runs now. It follows from the log's entries alone, so it survives a restart."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Annotated, Literal, get_args

from pydantic import Field

from signoff.base.options import Delta, PositiveShare
from signoff.base.records import Record
from signoff.gate.gate import Gate, gate_from
from signoff.live.chain import FIRST_HASH, Entry
from signoff.tables.intake import Duration

Role = Literal["decide", "review", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
Mode = Literal["live", "shadow", "suspended"]

_HELD = {"shadow": "the gate is in shadow mode", "suspended": "the gate is suspended"}
_MOST_NOTICES = 50


class Watch(Record):
    """The monitor's settings."""

    follow_up: Duration | None = None
    horizon: Annotated[int, Field(ge=100, le=10**12)] = 100_000
    false_alarm: Delta = 0.05
    audit: PositiveShare = 1.0
    on_alarm: Literal["suspend", "warn"] = "suspend"

    def follow_up_of(self, gate: Gate) -> str:
        stays = gate.rule.intake.stays
        return self.follow_up or (stays and stays.window) or "0h"


class Notice(Record):
    """A change in how the gate runs."""

    time: datetime
    kind: str
    who: str
    why: str
    gate: str


class Key(Record):
    name: str
    role: Role
    created: datetime


class Running(Record):
    """Which gate runs, and how."""

    gate: str | None
    mode: Mode
    suspension: Notice | None
    alarm: bool
    watch: Watch
    head: str


@dataclass(frozen=True)
class State:
    """As of entry `seq`. Gates go by the start of their checksum, and keys by their digest."""

    seq: int = 0
    hash: str = FIRST_HASH
    time: int = 0
    gates: Mapping[str, Gate] = field(default_factory=dict)
    checksums: Mapping[str, str] = field(default_factory=dict)
    gate: str = ""
    shadow: bool = False
    suspension: Notice | None = None
    alarms: Mapping[str, Notice] = field(default_factory=dict)  # by gate, until it is resumed
    restarts: Mapping[str, int] = field(default_factory=dict)  # where a gate's tests began anew
    watch: Watch = field(default_factory=Watch)
    keys: Mapping[str, Key] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()

    @property
    def mode(self) -> Mode:
        return "suspended" if self.suspension else "shadow" if self.shadow else "live"

    @property
    def held(self) -> str | None:
        """Why nothing may be automatic."""
        return _HELD.get(self.mode)

    @property
    def running(self) -> Running:
        wait = self.watch.follow_up_of(self.gates[self.gate]) if self.gate else self.watch.follow_up
        return Running(
            gate=self.checksums.get(self.gate),
            mode=self.mode,
            suspension=self.suspension,
            alarm=self.gate in self.alarms,
            watch=self.watch.model_copy(update={"follow_up": wait}),
            head=f"{self.seq}-{self.hash}",
        )

    def at(self, seq: int, hash: str, time: int) -> State:
        return replace(self, seq=seq, hash=hash, time=time)

    def after(self, entry: Entry) -> State:
        """With one more entry that is not a decision, an outcome or a review."""
        body, time = json.loads(entry.body), moment(entry.time)
        if entry.kind == "key":
            key = Key(name=body["name"], role=body["role"], created=time)
            return replace(self, keys={**self.keys, body["digest"]: key})
        if entry.kind == "revoke":
            return replace(self, keys={d: k for d, k in self.keys.items() if d != body["digest"]})
        notice = Notice(
            time=time, kind=entry.kind, who=entry.actor, why=body["why"], gate=entry.gate
        )
        state = replace(self, notices=(*self.notices, notice)[-_MOST_NOTICES:])
        match entry.kind:
            case "gate":
                if entry.gate not in state.gates:
                    gates = {**state.gates, entry.gate: gate_from(entry.data, f"Entry {entry.seq}")}
                    checksums = {**state.checksums, entry.gate: body["checksum"]}
                    state = replace(state, gates=gates, checksums=checksums)
                state = replace(state, gate=entry.gate)
            case "watch":
                state = replace(state, watch=Watch(**body["watch"]))
            case "shadow" | "live":
                state = replace(state, shadow=entry.kind == "shadow")
            case "suspend":
                state = replace(state, suspension=notice)
            case "alarm":
                state = replace(state, alarms={**state.alarms, entry.gate: notice})
            case "resume":
                if state.gate in state.alarms:
                    state = replace(state, restarts={**state.restarts, state.gate: entry.seq})
                alarms = {gate: each for gate, each in state.alarms.items() if gate != state.gate}
                state = replace(state, suspension=None, alarms=alarms)
        if state.watch.on_alarm == "suspend" and state.suspension is None:
            state = replace(state, suspension=state.alarms.get(state.gate))
        return state


def moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)
