"""Which steps an expert may see now, and locking their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from signoff.base.errors import InputError
from signoff.panel.calibration import mistakes
from signoff.panel.forms import fields_of, response_to
from signoff.panel.schedule import Step
from signoff.panel.store import Changes, Study
from signoff.panel.views import View, view_of


class LockedError(InputError):
    """A step was sent again with other answers."""


def next_view(study: Study, expert: str) -> tuple[View | None, int, int]:
    """An expert's next step if there is one, and how many they have done of how many."""
    with study.transaction(writing=True) as changes:
        own = changes.steps(expert)
        waiting = [step for step in own if step.response is None]
        if waiting:
            changes.show(waiting[0])
    view = view_of(study, waiting[0], own) if waiting else None
    return view, len(own) - len(waiting), len(own)


def answer_step(study: Study, expert: str, key: str, sent: Mapping[str, str]) -> None:
    """Lock one of an expert's own steps, as it came from a page."""
    with study.transaction(writing=True) as changes:
        step = next((each for each in changes.steps(expert) if each.key == key), None)
        if step is None:
            raise InputError("That step is not one of yours. Open your own link again.")
        answer(study, changes, step, sent, timed=True)


def stage(own: Sequence[Step]) -> list[Step]:
    """All of an expert's steps that may be shown at once: the next of each case in one block.

    The blocks are calibration, the cases, their repeats, and adjudication. The check comes with
    the last of the calibration cases' steps.
    """
    waiting = [step for step in own if step.response is None]
    waiting.sort(key=lambda step: (step.phase != "calibration", step.phase != "main", step.retest))
    block = [
        step
        for step in waiting
        if (step.phase, step.round, step.retest)
        == (waiting[0].phase, waiting[0].round, waiting[0].retest)
    ]
    practising = any(step.kind in ("answer", "after") for step in block)
    first: dict[str, Step] = {}
    for step in block:
        if not (step.kind == "check" and practising):
            first.setdefault(
                step.key if step.phase == "adjudication" else step.case or step.key, step
            )
    return list(first.values())


def answer(
    study: Study, changes: Changes, step: Step, sent: Mapping[str, str], *, timed: bool
) -> bool:
    """Lock a step. False if it was locked already, with the same answers."""
    if step.shown is None:
        raise InputError("This step is not open yet. Finish the earlier ones first.")
    response = response_to(fields_of(step.kind, study.design), sent)
    if step.response is not None:
        if step.response != response:
            raise LockedError("This step was locked with other answers, and they stand.")
        return False
    changes.lock(step, response, timed=timed)
    if step.kind == "check" and (told := mistakes(response)):
        changes.add([replace(step, kind="lesson", told=told), step])
    return True
