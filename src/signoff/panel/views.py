"""What an expert is shown at a step. Pages and workbooks get nothing else: the blinding."""

from collections.abc import Sequence
from dataclasses import dataclass

from signoff.gate.ruling import FEWEST_RATERS
from signoff.panel.calibration import lesson
from signoff.panel.design import RUBRIC, StepKind
from signoff.panel.forms import Field, fields_of
from signoff.panel.schedule import Step
from signoff.panel.store import Study

_HEADINGS: dict[StepKind, str] = {
    "lesson": "Before you start",
    "answer": "Your own answer",
    "before": "The AI's answer",
    "after": "The AI's explanation",
    "rationale": "What this case teaches",
    "check": "Check your understanding",
    "reanswer": "Vote again on the answer",
    "reaccept": "Vote again on the explanation",
}
_WITH_ANSWER = ("before", "after", "rationale", "reaccept")
_WITH_EXPLANATION = ("after", "rationale", "reaccept")


@dataclass(frozen=True)
class View:
    key: str
    heading: str
    place: str  # such as 'Case 7 of 55'
    question: str
    facts: Sequence[tuple[str, str]]
    ai_answer: str | None
    explanation: str | None
    notes: Sequence[str]
    fields: Sequence[Field]


def view_of(study: Study, step: Step, own: Sequence[Step]) -> View:
    """`own` are the steps of the same expert."""
    design, case = study.design, study.cases.get(step.case or "")
    ai_answer = explanation = None
    notes: list[str] = []
    place = "Calibration"
    if case is not None:
        alike = [each for each in own if (each.phase, each.round) == (step.phase, step.round)]
        turns = list(dict.fromkeys((each.case, each.retest) for each in alike if each.case))
        noun = {"calibration": "Practice case", "main": "Case", "adjudication": "Disputed case"}
        place = f"{noun[step.phase]} {turns.index((case.name, step.retest)) + 1} of {len(turns)}"
        if step.kind in _WITH_ANSWER:
            risk = "" if case.ai_probability is None else f" (risk {case.ai_probability:.1%})"
            ai_answer = case.ai_answer + risk
        if step.kind in _WITH_EXPLANATION:
            explanation = case.explanations[str(step.method)].text
        if step.kind == "rationale" and case.reference is not None:
            notes = [case.reference.rationale]
            if case.reference.acceptable is not None:
                notes.append(f"It is {'' if case.reference.acceptable else 'not '}acceptable.")
    if step.kind == "lesson":
        notes = ["Please read this again. In the check:", *step.told] if step.told else []
        notes += lesson(design, list(design.methods.values()))
    elif step.phase == "adjudication":
        notes = ["The panel was divided. Look again, and keep your view if you still hold it."]
        if sum(step.told.values()) >= FEWEST_RATERS:  # of two votes, one would be known
            votes = "; ".join(f"{option}: {count}" for option, count in step.told.items())
            notes.append(f"Votes so far, yours among them: {votes}.")
        if step.kind == "reaccept":
            notes.append(f"Acceptable means all of these. {' '.join(RUBRIC.values())}")
    return View(
        step.key,
        _HEADINGS[step.kind],
        place,
        design.question,
        case.facts if case else (),
        ai_answer,
        explanation,
        notes,
        fields_of(step.kind, design),
    )
