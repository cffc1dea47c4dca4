"""What the service takes and gives, and how that is told to OpenAPI."""

from typing import Annotated, Any, Literal

from fastapi import HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from signoff.live.feedback import Waiting
from signoff.live.store import json_text
from signoff.tables.records import Cell
from signoff.web.pages import body_of

DECISIONS = "/v1/decisions"
MOST_BYTES, MOST_ROWS = 5_000_000, 10_000

Who = Annotated[str | None, Field(description="The person, if the key is a system's.")]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Rows(Message):
    rows: list[dict[str, Cell]] = Field(max_length=MOST_ROWS, min_length=1)
    as_of: str | float | None = Field(None, description="For stays: the present time.")


class Outcome(Message):
    id: str
    outcome: Cell = Field(description="The gate's label, 1 or 0, or true or false. Null withdraws.")


class Outcomes(Message):
    outcomes: list[Outcome] = Field(max_length=MOST_ROWS)


class Review(Message):
    id: str
    answer: Cell = Field(description="The reviewer's own, written as an outcome is.")


class Reviews(Message):
    reviews: list[Review] = Field(max_length=MOST_ROWS)
    who: Who = None


class Reason(Message):
    why: str
    who: Who = None


class NewGate(Reason):
    gate: dict[str, Any] = Field(description="The contents of gate.json.")


class Decision(Message):
    id: str
    decision: Literal["accept", "caution", "review"]
    prediction: Literal[0, 1] | None
    confidence: float | None
    profile: str | None
    reason: str | None
    audit: bool = Field(description="Whether the monitor wants its outcome.")
    gate: str
    stay: Cell = Field(None, description="For a gate that rolls scores up.")


class Decisions(Message):
    decisions: list[Decision]


class Queue(Message):
    queue: list[Waiting]


class Refusal(Message):
    detail: str
    decision: Literal["review"] | None = Field(None, description="With no entry, a person decides.")


async def received[M: BaseModel](request: Request, kind: type[M]) -> M:
    """A refusal says where, and never repeats a value."""
    try:
        return kind.model_validate_json(await body_of(request, MOST_BYTES))
    except ValidationError as error:
        first = error.errors(include_input=False, include_context=False)[0]
        if first["type"] == "too_long":
            raise HTTPException(413, f"The limit is {MOST_ROWS:,} rows to a request.") from None
        place, text = ".".join(str(part)[:60] for part in first["loc"][:3]), first["msg"]
        if len(first["loc"]) > 3:
            text = "It must be a number, a text, true, false or null"
        raise HTTPException(422, f"{place or 'The body'}: {text}.") from None


def described(
    roles: str, gives: type[BaseModel], takes: type[BaseModel] | None = None
) -> dict[str, Any]:
    """A route's options. Bodies are read by hand, to check the key and the size first."""
    extra: dict[str, Any] = {"security": [{"key": []}], "x-roles": roles}
    if takes is not None:
        schema = takes.model_json_schema()
        for each in schema["properties"].values():
            if "$ref" in each.get("items", {}):
                each["items"] = schema["$defs"][each["items"]["$ref"].rpartition("/")[2]]
        schema.pop("$defs", None)
        extra["requestBody"] = {
            "required": True,
            "content": {"application/json": {"schema": schema}},
        }
    refusals = {
        401: "No working key.",
        403: "The key's role does not allow this.",
        404: "No decision has that id.",
        409: "The idempotency key was used for other rows.",
        413: f"Over {MOST_BYTES:,} bytes, or {MOST_ROWS:,} rows.",
        422: "The request is not usable. Nothing was logged.",
        503: "The log cannot be reached. Send the patient to review.",
    }
    responses = {
        status: {"model": Refusal, "description": text} for status, text in refusals.items()
    }
    return {"responses": {200: {"model": gives}} | responses, "openapi_extra": extra}


def json_response(contents: object, status: int = 200) -> Response:
    return Response(json_text(contents), status, {"Cache-Control": "no-store"}, "application/json")
