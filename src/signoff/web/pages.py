"""What all served pages share: templates, headers, reading a form, and the server."""

import logging
import socket
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

import jinja2
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse
from starlette.requests import ClientDisconnect

from signoff.base.errors import InputError
from signoff.report.page import environment

LOGGER = logging.getLogger("uvicorn.error")

# A link is a secret, and a page holds patient data: no script, cache, frame or referrer.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; "
        "frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_MOST_FORM_BYTES = 64_000


def new_app(**options: Any) -> FastAPI:
    """With no page of FastAPI's own, and none of the telemetry that the environment can turn on."""
    silent: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
    return FastAPI(openapi_url=None, redirect_slashes=False, telemetry=silent, **options)


def page(template: str, status: int = 200, **contents: object) -> HTMLResponse:
    return HTMLResponse(_templates().get_template(template).render(**contents), status, _HEADERS)


async def body_of(request: Request, most: int) -> bytes:
    """Refused before it is read if it says that it is too long, or else once it proves to be."""
    too_long = HTTPException(413, f"The limit is {most:,} bytes to a request.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_long
    chunks, size = [], 0
    try:
        async for chunk in request.stream():
            chunks.append(chunk)
            if (size := size + len(chunk)) > most:
                raise too_long
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut short.") from None
    return b"".join(chunks)


async def sent_form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await body_of(request, _MOST_FORM_BYTES)).decode(errors="replace")))


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A socket that already takes connections, and its address. Port 0 is any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}: {error}. Try another --host or --port."
        ) from None
    name = socket.getfqdn() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return listener, f"http://{name}:{listener.getsockname()[1]}"


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until stopped. Requests are not logged: their addresses may be secrets."""
    config = uvicorn.Config(app, access_log=False, log_level="warning", server_header=False)
    if not listener.getsockname()[0].startswith(("127.", "::1")):
        LOGGER.warning("This server does not encrypt. Put a proxy with TLS in front of it.")
    uvicorn.Server(config).run([listener])


@cache
def _templates() -> jinja2.Environment:
    loaders = [jinja2.PackageLoader("signoff.web"), jinja2.PackageLoader("signoff.report")]
    return environment().overlay(loader=jinja2.ChoiceLoader(loaders))
