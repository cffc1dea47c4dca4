"""The service's pages: the dashboard, the review queue, and the description of the API."""

import json
from secrets import compare_digest
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, RedirectResponse

from signoff.api.logs import Log
from signoff.live.feedback import add_feedback
from signoff.web.access import Caller, caller_of
from signoff.web.pages import page, sent_form
from signoff.web.workers import Monitor


def add_pages(app: FastAPI, log: Log, monitor: Monitor) -> None:
    store = log.store

    async def form_from(request: Request) -> tuple[Caller, dict[str, str]]:
        caller, sent = (
            await caller_of(store, request, "review", page=True),
            await sent_form(request),
        )
        if not compare_digest(sent.get("token", "").encode(), caller.form_token.encode()):
            raise HTTPException(403, "That form is not from this service. Open the page again.")
        return caller, sent

    @app.get("/", include_in_schema=False)
    async def dashboard(request: Request) -> Response:
        caller = await caller_of(store, request, "review", page=True)
        return page(
            "dashboard.html", results=await run_in_threadpool(monitor.current), caller=caller
        )

    @app.post("/", include_in_schema=False)
    async def switch(request: Request) -> Response:
        caller, sent = await form_from(request)
        if resuming := "resume" in sent:
            await caller_of(store, request, page=True)
        action = log.resume if resuming else log.suspend
        await run_in_threadpool(action, why=sent.get("why", ""), who=caller.name)
        monitor.poke()
        return RedirectResponse(".", 303)

    @app.get("/queue", include_in_schema=False)
    async def next_case(request: Request, after: str = "") -> Response:
        caller = await caller_of(store, request, "review", page=True)
        waiting = await run_in_threadpool(log.queue, after=after or None, limit=1)
        state = store.last
        return page(
            "queue.html",
            case=waiting[0] if waiting else None,
            skipped=bool(after),
            roles=state.gates[waiting[0].gate[:16] if waiting else state.gate].provenance.roles,
            blind=state.shadow,
            caller=caller,
        )

    @app.post("/queue", include_in_schema=False)
    async def review(request: Request) -> Response:
        caller, sent = await form_from(request)
        given = [(id := sent.get("id", ""), sent.get("answer"))]
        if not given[0][1]:
            raise HTTPException(422, "Choose an answer.")
        await run_in_threadpool(add_feedback, store, "review", caller.name, given)
        monitor.poke()
        return RedirectResponse(f"queue?after={id.strip()}" if request.url.query else "queue", 303)

    @app.get("/openapi.json", include_in_schema=False)
    async def schema(request: Request) -> Response:
        await caller_of(store, request, "decide", "review", page=True)
        return JSONResponse(app.openapi())

    @app.get("/docs", include_in_schema=False)
    async def docs(request: Request) -> Response:
        await caller_of(store, request, "decide", "review", page=True)
        found = app.openapi()

        def shape(part: Any) -> str:
            schema = part["content"]["application/json"]["schema"]
            return json.dumps(_outline(schema, found["components"]["schemas"], 5), indent=2)

        return page("docs.html", paths=found["paths"], shape=shape)


def _outline(schema: dict[str, Any], named: dict[str, Any], depth: int) -> Any:
    """A schema as a JSON value with a type's name in place of each leaf."""
    schema = named[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if depth and "properties" in schema:
        return {
            name: _outline(each, named, depth - 1) for name, each in schema["properties"].items()
        }
    if depth and "items" in schema:
        return [_outline(schema["items"], named, depth - 1)]
    kinds = schema.get("enum") or [e.get("type", "object") for e in schema.get("anyOf", [schema])]
    told = schema.get("description") if "properties" not in schema else None
    return " | ".join(map(str, kinds)) + (f". {told}" if told else "")
