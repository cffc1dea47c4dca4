"""From an error in the service to its response. No patient's value reaches the server's log."""

import time
import traceback

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from signoff.base.database import DatabaseError
from signoff.base.errors import InputError
from signoff.live.deciding import ConflictError, UnknownKeyError
from signoff.live.feedback import UnknownIdError
from signoff.web.messages import DECISIONS, json_response
from signoff.web.pages import LOGGER, page

_STATUS: dict[type, int] = {UnknownKeyError: 401, UnknownIdError: 404, ConflictError: 409}
_NO_LOG = "The log cannot be reached or written, so nothing is automatic. Try again."
_UNWELL = 5  # seconds


class Refusals:
    def __init__(self) -> None:
        self._failed = -float(_UNWELL)

    @property
    def unwell(self) -> bool:
        """Whether the log has just failed."""
        return time.monotonic() - self._failed < _UNWELL

    def response(self, request: Request, error: Exception) -> Response:
        status, text, headers = _STATUS.get(type(error), 422), str(error), {}
        if isinstance(error, HTTPException):
            status, text, headers = error.status_code, error.detail, dict(error.headers or {})
        elif isinstance(error, DatabaseError):
            if time.monotonic() - self._failed > 1:
                report(error, "A request failed")
                self._failed = time.monotonic()
            status, text, headers = 503, _NO_LOG, {"Retry-After": "1"}
        elif not isinstance(error, InputError):
            report(error, "A request failed")
            status, text = 500, "This is a fault in signoff. The server's log has its place."
        if (path := request.scope["path"]).startswith("/v1/"):
            review = {"decision": "review"} if path == DECISIONS else {}
            response = json_response({"detail": text, **review}, status)
            headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        else:
            response = page("notice.html", status, text=text)
        response.headers.update(headers)
        return response


def report(error: Exception, what: str) -> None:
    """The text of an unforeseen error may quote a patient's values, so only its place is logged."""
    if isinstance(error, DatabaseError):
        LOGGER.error("%s: %s", what, error)
    else:
        place = "".join(traceback.format_tb(error.__traceback__))
        LOGGER.error("%s: %s\n%s", what, type(error).__name__, place)
