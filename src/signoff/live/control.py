"""Changing how a gate runs, and who may call its service. Each change is an entry of the log."""

import secrets
from hashlib import sha256
from typing import Any

from signoff.base.errors import InputError, listed
from signoff.base.options import checked
from signoff.gate.gate import Gate
from signoff.live.state import ROLES, Key, Watch
from signoff.live.store import Writer

_MOST_NAME, _MOST_REASON = 100, 2000


def short_name(gate: Gate) -> str:
    return gate.checksum[:16]


def checked_name(who: str, option: str = "--who", most: int = _MOST_NAME) -> str:
    if not (0 < len(who.strip()) <= most and who.isprintable()):
        raise InputError(f"{option} must be a name on one line, of up to {most} characters.")
    return who.strip()


def deploy(log: Writer, gate: Gate, who: str, why: str) -> None:
    """It takes over from the next decision, in every server. A suspension stays."""
    if (name := short_name(gate)) != log.state.gate:
        text = "" if name in log.state.gates else gate.to_json(indent=None).strip()
        log.control("gate", who, {"checksum": gate.checksum, "why": _reason(why)}, name, text)


def switch(log: Writer, kind: str, who: str, why: str) -> None:
    """To 'suspend', 'resume', 'shadow' or 'live'. What is so already is not logged again."""
    state, why = log.state, _reason(why)
    needed = {
        "suspend": True,
        "resume": state.suspension is not None or state.gate in state.alarms,
        "shadow": not state.shadow,
        "live": state.shadow,
    }
    if needed[kind]:
        log.control(kind, who, {"why": why})


def set_watch(log: Writer, who: str, given: dict[str, Any]) -> None:
    """Settings that are not given stay as they are."""
    given = {name: value for name, value in given.items() if value is not None}
    if (watch := checked(Watch, **dict(log.state.watch) | given)) != log.state.watch:
        why = ", ".join(f"{name} = {getattr(watch, name)}" for name in given)
        log.control("watch", who, {"watch": dict(watch), "why": why})


def digest_of(key: str) -> str:
    """A key is 256 random bits, so a fast hash is enough."""
    return sha256(key.encode()).hexdigest()


def new_key(log: Writer, who: str, role: str, name: str | None) -> str:
    if role not in ROLES:
        raise InputError(f"--role is {role!r}. The roles are {listed(ROLES)}.")
    name = f"{role}-{log.seq + 1}" if name is None else checked_name(name, "--name")
    if any(key.name == name for key in log.state.keys.values()):
        raise InputError(f"There is a key called {name!r}. Revoke it, or choose another --name.")
    key = "so_" + secrets.token_urlsafe(32)
    log.control("key", who, {"name": name, "role": role, "digest": digest_of(key)})
    return key


def revoke_key(log: Writer, who: str, which: str) -> Key:
    """By its name, or by the key itself."""
    for digest, key in log.state.keys.items():
        if which == key.name or digest_of(which) == digest:
            log.control("revoke", who, {"name": key.name, "digest": digest})
            return key
    known = listed([key.name for key in log.state.keys.values()], most=20)
    raise InputError(f"No working key has that name. There are {known or 'none'}.")


def _reason(why: str) -> str:
    if not 0 < len(why.strip()) <= _MOST_REASON:
        raise InputError(f"Say why, in up to {_MOST_REASON:,} characters: it goes in the log.")
    return why.strip()
