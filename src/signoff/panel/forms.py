"""What each step asks, and checking what comes back. Pages and workbooks share it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from signoff.base.errors import InputError, listed
from signoff.panel.calibration import CHECK, part_name
from signoff.panel.design import DIMENSIONS, OPTIONAL, RUBRIC, Design, StepKind
from signoff.panel.labels import YES_NO, label_key

POINTS = ("1", "2", "3", "4", "5")

_CHANCES = "How likely is each answer, from 0 to 100? They are scaled to add up to 100."
_SCALE = "from 1 (strongly disagree) to 5 (strongly agree)"


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Literal["choice", "point", "chance"]
    heading: str = ""
    choices: tuple[str, ...] = POINTS
    optional: bool = False


def fields_of(kind: StepKind, design: Design) -> list[Field]:
    def chances(when: str) -> list[Field]:
        return [
            Field(f"{when}_{at}", option, "chance", _CHANCES)
            for at, option in enumerate(design.options)
        ]

    def points(labels: Mapping[str, str], heading: str, optional: bool = False) -> list[Field]:
        return [
            Field(name, f"{part_name(name)}: {text}", "point", heading, optional=optional)
            for name, text in labels.items()
        ]

    match kind:
        case "answer" | "reanswer":
            return [Field("answer", design.question, "choice", choices=design.options)]
        case "before":
            return chances("pre")
        case "after":
            rating = f"Rate the explanation, {_SCALE}."
            unsafe = "Could acting on this explanation cause harm?"
            return [
                *chances("post"),
                *points(RUBRIC | (DIMENSIONS if design.dimensions else {}), rating),
                Field("safety", unsafe, "choice", choices=YES_NO),
                *points(OPTIONAL, f"Optional, {_SCALE}.", optional=True),
            ]
        case "reaccept":
            return [Field("acceptable", "Is the explanation acceptable?", "choice", choices=YES_NO)]
        case "check":
            heading = "Each of these explanations fails one part of the rubric most. Which?"
            return [
                Field(f"fault_{at}", text, "choice", heading, tuple(map(part_name, RUBRIC)))
                for at, text in enumerate(CHECK.values())
            ]
    return []


def response_to(fields: list[Field], sent: Mapping[str, str]) -> dict[str, Any]:
    """The answers as they are stored. Anything else that was sent is dropped."""
    response: dict[str, Any] = {}
    for field in fields:
        if text := sent.get(field.name, "").strip():
            response[field.name] = (_chance if field.kind == "chance" else _choice)(field, text)
        elif not field.optional:
            raise InputError(f"There is no answer to: {field.label}")
    chances = [field.name for field in fields if field.kind == "chance"]
    if chances and not any(response[name] for name in chances):
        raise InputError("Every answer was given 0. At least one must be possible.")
    return response


def _chance(field: Field, text: str) -> float:
    try:
        if 0 <= (value := float(text.removesuffix("%").replace(",", "."))) <= 100:
            return round(value, 6)
    except ValueError:
        pass
    raise InputError(f"{text[:40]!r} for {field.label!r} is not a number from 0 to 100.")


def _choice(field: Field, text: str) -> str | int:
    spelled = text in field.choices and [text]
    for choice in spelled or [c for c in field.choices if label_key(c) == label_key(text[:200])]:
        return int(choice) if field.kind == "point" else choice
    raise InputError(f"{text[:40]!r} is not one of {listed(field.choices)}, for: {field.label}")
