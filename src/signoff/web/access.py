"""Who is calling. Programs send a key as a bearer token, and browsers as a password."""

import base64
import binascii
from dataclasses import dataclass
from hashlib import sha256

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from signoff.base.database import DatabaseError
from signoff.live.control import checked_name, digest_of
from signoff.live.deciding import UnknownKeyError
from signoff.live.state import Role
from signoff.live.store import Store


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    digest: str
    key: str

    @property
    def form_token(self) -> str:
        """A browser sends its password with any site's form. Only our pages hold this."""
        return sha256(f"form {self.key}".encode()).hexdigest()

    def acting_for(self, who: str | None) -> str:
        return self.name if who is None else f"{checked_name(who, 'who')} ({self.name})"


async def caller_of(
    store: Store, request: Request, *roles: Role, page: bool = False, fresh: bool = True
) -> Caller:
    """Unless `fresh`, a key that worked is believed: its use must then check it again."""
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if page and scheme.lower() == "basic":
        try:
            key = base64.b64decode(key).partition(b":")[2].decode()
        except binascii.Error, ValueError:
            key = ""
    elif scheme.lower() != "bearer":
        key = ""
    digest, state = digest_of(key := key.strip()), store.last
    if key and (fresh or digest not in state.keys):
        try:
            state = await run_in_threadpool(store.state)
        except DatabaseError:
            if digest not in state.keys:
                raise
    if (found := state.keys.get(digest)) is None:
        if page:
            asked = {"WWW-Authenticate": 'Basic realm="signoff"'}
            raise HTTPException(401, "Sign in with any name, and your key as the password.", asked)
        raise UnknownKeyError
    if found.role not in (*roles, "admin"):
        raise HTTPException(
            403, f"This needs a key with the role {' or '.join((*roles, 'admin'))}."
        )
    return Caller(found.name, found.role, digest, key)
