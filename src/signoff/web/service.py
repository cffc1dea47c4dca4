"""The decision service."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from signoff.api.logs import Log
from signoff.base.database import DatabaseError
from signoff.base.errors import InputError
from signoff.gate.gate import gate_from
from signoff.live import deciding, feedback
from signoff.live.findings import Monitored
from signoff.live.state import Role, Running
from signoff.web import messages as m
from signoff.web.access import caller_of
from signoff.web.dashboard import add_pages
from signoff.web.metrics import Metrics
from signoff.web.pages import new_app
from signoff.web.refusals import Refusals
from signoff.web.workers import Batcher, Monitor

_RETRY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A retry with the same key gets the same answer, and makes no entry.",
    "schema": {"type": "string"},
}


def service_app(log: Log) -> FastAPI:
    """For a log that has a gate. The monitor has had its first look when this returns."""
    store, refusals = log.store, Refusals()
    batcher, monitor, metrics = Batcher(store), Monitor(store), Metrics()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        monitor.start()
        yield
        monitor.stop()
        log.close()

    app = new_app(title="signoff", version=version("signoff"), lifespan=lifespan)
    deciding_ = m.described("decide", m.Decisions, m.Rows)
    deciding_["openapi_extra"]["parameters"] = [_RETRY]

    @app.post(m.DECISIONS, **deciding_)
    async def decide(request: Request) -> Response:
        """Decide rows, or the stays of their scores. The answer comes once it is on disk."""
        caller = await caller_of(store, request, "decide", fresh=False)
        sent, start = await m.received(request, m.Rows), time.perf_counter()
        if monitor.broken:
            raise HTTPException(503, "The monitor is failing, so nothing is automatic.")
        as_of = None if sent.as_of is None else str(sent.as_of)[:100]
        retry = request.headers.get("idempotency-key") or None
        answers = await batcher.ask(deciding.Request(sent.rows, as_of, caller.digest, retry))
        metrics.seconds.observe(time.perf_counter() - start)
        for each in answers:
            metrics.decisions[each["decision"]].inc()
        return m.json_response({"decisions": answers})

    @app.post("/v1/outcomes", **m.described("decide, review", feedback.Taken, m.Outcomes))
    async def post_outcomes(request: Request) -> Response:
        """Say what happened. It may come late, come again, or correct an earlier one.

        For a gate with a window, the outcome is whether the event came within that window.
        """
        caller = await caller_of(store, request, "decide", "review")
        sent = await m.received(request, m.Outcomes)
        return await take("outcome", caller.name, [(e.id, e.outcome) for e in sent.outcomes])

    @app.post("/v1/reviews", **m.described("review", feedback.Taken, m.Reviews))
    async def post_reviews(request: Request) -> Response:
        """Give reviewers' answers, which take their decisions off the queue."""
        caller, sent = (
            await caller_of(store, request, "review"),
            await m.received(request, m.Reviews),
        )
        return await take(
            "review", caller.acting_for(sent.who), [(e.id, e.answer) for e in sent.reviews]
        )

    async def take(kind: feedback.Kind, who: str, given: list[tuple[str, Any]]) -> Response:
        taken = await run_in_threadpool(feedback.add_feedback, store, kind, who, given)
        monitor.poke()
        return m.json_response(taken)

    @app.get("/v1/queue", **m.described("review", m.Queue))
    async def review_queue(
        request: Request,
        after: str | None = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> Response:
        """The oldest decisions that wait for a reviewer. For more, give the last id as `after`."""
        await caller_of(store, request, "review")
        return m.json_response(
            {"queue": await run_in_threadpool(log.queue, after=after, limit=limit)}
        )

    @app.get("/v1/monitor", **m.described("review", Monitored))
    async def monitor_results(request: Request) -> Response:
        """All that the dashboard shows."""
        await caller_of(store, request, "review")
        return m.json_response(await run_in_threadpool(monitor.current))

    @app.get("/v1/gate", **m.described("decide, review", Running))
    async def gate_state(request: Request) -> Response:
        """Which gate runs, and how."""
        await caller_of(store, request, "decide", "review")
        return await running()

    @app.put("/v1/gate", **m.described("admin", Running, m.NewGate))
    async def deploy_gate(request: Request) -> Response:
        """Let another gate take over, in every server. A suspension stays."""
        caller, sent = await caller_of(store, request), await m.received(request, m.NewGate)
        gate = await run_in_threadpool(gate_from, json.dumps(sent.gate), "That")
        await run_in_threadpool(log.deploy, gate, why=sent.why, who=caller.acting_for(sent.who))
        return await running()

    def add_switch(name: str, action: Any, *roles: Role) -> None:
        async def switch(request: Request) -> Response:
            caller, sent = (
                await caller_of(store, request, *roles),
                await m.received(request, m.Reason),
            )
            await run_in_threadpool(action, why=sent.why, who=caller.acting_for(sent.who))
            return await running()

        about = m.described(", ".join(roles) or "admin", Running, m.Reason)
        app.post(f"/v1/{name}", name=name, description=action.__doc__, **about)(switch)

    add_switch("suspend", log.suspend, "review")
    add_switch("resume", log.resume)
    add_switch("shadow", log.shadow)
    add_switch("live", log.go_live)

    async def running() -> Response:
        monitor.poke()
        return m.json_response(await run_in_threadpool(log.status))

    @app.get("/health", responses={200: {"model": _Health}, 503: {"model": _Health}})
    def health() -> Response:
        """Whether the log can be reached, and has not just failed a write. It needs no key."""
        try:
            store.state()
        except DatabaseError:
            return m.json_response({"status": "unavailable"}, 503)
        well = not refusals.unwell and not monitor.broken
        return m.json_response({"status": "ok" if well else "unavailable"}, 200 if well else 503)

    @app.get("/metrics", include_in_schema=False)
    async def prometheus(request: Request) -> Response:
        await caller_of(store, request, "decide", "review", page=True)
        text = metrics.text(store.last, monitor.last, monitor.looked)
        return Response(text, media_type="text/plain; version=0.0.4")

    add_pages(app, log, monitor)
    schemes = {"key": {"type": "http", "scheme": "bearer"}}
    app.openapi().setdefault("components", {})["securitySchemes"] = schemes

    async def refuse(request: Request, error: Exception) -> Response:
        if isinstance(error, RequestValidationError):
            first = error.errors()[0]
            try:
                await caller_of(store, request, "review")
                error = InputError(f"{first['loc'][-1]}: {first['msg']}.")
            except (HTTPException, InputError) as refusal:
                error = refusal
        response = refusals.response(request, error)
        metrics.refusals.labels(response.status_code).inc()
        return response

    for kind in (HTTPException, RequestValidationError, InputError):
        app.add_exception_handler(kind, refuse)

    def guarded(inner: ASGIApp) -> ASGIApp:
        """Decisions skip the routing, a fifth of their cost. No error gets to uvicorn's log."""

        async def call(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "http":
                return await inner(scope, receive, send)
            try:
                if (scope["method"], scope["path"]) != ("POST", m.DECISIONS):
                    return await inner(scope, receive, send)
                response = await decide(Request(scope, receive))
            except Exception as error:
                response = await refuse(Request(scope), error)
            return await response(scope, receive, send)

        return call

    app.add_middleware(guarded)
    return app


class _Health(BaseModel):
    status: Literal["ok", "unavailable"]
