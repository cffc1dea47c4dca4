"""A study's pages. They are plain forms: a step is on disk before the next one is shown."""

from secrets import compare_digest
from typing import Annotated

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from signoff.api.panels import Panel
from signoff.base.errors import InputError
from signoff.panel.answering import LockedError, answer_step, next_view
from signoff.panel.store import StoreError
from signoff.web.pages import LOGGER, new_app, page, sent_form

Form = Annotated[dict[str, str], Depends(sent_form)]

_NO_LINK = "This link is not valid, or was revoked. Ask the study's coordinator for yours."
_NOT_SAVED = "The study cannot be reached just now, so nothing was saved. Reload to try again."


def panel_app(panel: Panel) -> FastAPI:
    app, study = new_app(), panel.study

    def expert_of(token: str) -> str:
        with study.transaction() as changes:
            for expert in changes.experts():
                if _same(expert.token, token):
                    return expert.name
        raise HTTPException(404)

    def step_page(expert: str, status: int, problem: str, sent: dict[str, str]) -> Response:
        view, done, total = next_view(study, expert)
        return page(
            "step.html",
            status,
            design=study.design,
            expert=expert,
            view=view,
            done=done,
            total=total,
            problem=problem,
            sent=sent if view and sent.get("step") == view.key else {},
        )

    def progress_page(token: str, status: int, problem: str) -> Response:
        if not _same(study.coordinator, token):
            raise HTTPException(404)
        found, links = panel.status(), panel.links("..")
        return page(
            "progress.html", status, design=study.design, found=found, links=links, problem=problem
        )

    @app.get("/e/{token}")
    def show_step(token: str) -> Response:
        return step_page(expert_of(token), 200, "", {})

    @app.post("/e/{token}")
    def save_step(token: str, sent: Form) -> Response:
        expert = expert_of(token)
        try:
            answer_step(study, expert, sent.get("step", ""), sent)
        except StoreError:
            raise
        except InputError as error:
            return step_page(
                expert, 409 if isinstance(error, LockedError) else 422, str(error), sent
            )
        return RedirectResponse(token, 303)

    @app.get("/c/{token}")
    def show_progress(token: str) -> Response:
        return progress_page(token, 200, "")

    @app.post("/c/{token}")
    def coordinate(token: str, sent: Form) -> Response:
        actions = {
            "adjudicate": lambda _: panel.adjudicate(),
            "recalibrate": lambda _: panel.recalibrate(),
            "revoke": panel.revoke,
            "renew": panel.renew,
        }
        if not _same(study.coordinator, token):
            raise HTTPException(404)
        try:
            for name in actions.keys() & sent.keys():
                actions[name](sent[name])
        except InputError as error:
            return progress_page(token, 409, str(error))
        return RedirectResponse(token, 303)

    @app.exception_handler(HTTPException)
    def refuse(_: Request, error: HTTPException) -> Response:
        text = _NO_LINK if error.status_code == 404 else error.detail
        return page("notice.html", error.status_code, text=text)

    @app.exception_handler(StoreError)
    def fail(_: Request, error: StoreError) -> Response:
        LOGGER.error("%s", error)
        return page("notice.html", 503, text=_NOT_SAVED)

    return app


def _same(secret: str | None, given: str) -> bool:
    return secret is not None and compare_digest(secret.encode(), given.encode(errors="replace"))
