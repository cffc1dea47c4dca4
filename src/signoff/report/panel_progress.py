"""A study's design and progress in words, for the terminal and the coordinator's page."""

from signoff.base.errors import counted, listed
from signoff.gate.ruling import LEAST_KAPPA
from signoff.panel.comparing import FEWEST_IN_GROUP
from signoff.panel.consistency import Agreement
from signoff.panel.coordinating import Kappas, Standing, Status
from signoff.panel.design import Design
from signoff.panel.table import NO_GROUP
from signoff.report import wording
from signoff.report.numbers import decimal, percent


def kappa(found: Agreement) -> str:
    if found.observed is None:
        return "not yet known"
    if found.kappa is None:
        return "undefined (full agreement)"
    return f"{decimal(found.kappa)} ({percent(found.observed)} of pairs agree)"


def state(expert: Standing) -> str:
    if expert.revoked or expert.finished:
        return "revoked" if expert.revoked else "finished"
    if not expert.calibrated:
        failed = expert.checks_failed
        return "in calibration" + f", with {counted(failed, 'failed check')}" * bool(failed)
    return f"{counted(expert.votes_waiting, 'vote')} to give" if expert.votes_waiting else "rating"


def kappas(status: Status) -> list[str]:
    found: dict[str, Kappas | None] = {
        f"Calibration, round {status.calibration_round}": status.calibration,
        "Cases": status.cases,
    }
    return [
        f"{name}: kappa is {kappa(each.answers)} on own answers, and {kappa(each.acceptable)} on "
        "acceptability."
        for name, each in found.items()
        if each is not None
    ]


def next_steps(status: Status) -> list[str]:
    """What the coordinator should do now."""
    steps = []
    latest = status.calibration
    if status.unfinished and latest is not None and latest.low:
        steps.append(f"Kappa in calibration is under {LEAST_KAPPA}. Discuss it, then recalibrate.")
    if status.unfinished:
        return [*steps, f"Waiting for {listed(status.unfinished, most=20)}."]
    if status.to_adjudicate:
        return [
            f"Adjudicate {counted(status.to_adjudicate, 'divided vote')}, with "
            f"{counted(status.ties, 'tie')} among them."
        ]
    return ["The study is finished. Score it."]


def about(design: Design) -> list[str]:
    """What experts see, and what they do not."""
    lines = [
        f"Question: {design.question} The options are {listed(design.options, most=20)}.",
        f"Explanations: {listed(design.methods, most=20)}.",
        f"Set aside: {design.patients_aside:,} of {counted(design.patients, 'patient')}. The cases "
        "come from them, and no certificate tests on them.",
        f"Experts see {listed(design.shown, most=300)}.",
    ]
    for why in dict.fromkeys(design.hidden.values()):
        names = [name for name, reason in design.hidden.items() if reason == why]
        lines.append(f"Hidden: {listed(names, most=20)} ({why}).")
    if lacking := design.rows - design.rows_eligible:
        lines.append(f"Never drawn: {counted(lacking, 'row')} with no answer or no explanation.")
    if design.threshold is not None:
        lines.insert(
            1, f"The AI answers {design.options[1]!r} from a probability of {design.threshold:g}."
        )
    for column, sizes in design.groups.items():
        named = ", ".join(f"{name or NO_GROUP}: {size}" for name, size in list(sizes.items())[:12])
        few = sum(size >= FEWEST_IN_GROUP for size in sizes.values()) < 2
        advice = " To compare them, add --cases or --stratify by it." * few
        lines.append(f"Cases by {column!r}: {named}.{advice}")
    return lines + ["The ratings are simulated."] * design.simulated


def progress_summary(design: Design, status: Status) -> str:
    width = max(len(each.name) for each in status.experts)
    experts = [
        f"{each.name:<{width}}  {each.cases_done:>4} of {each.cases} cases, {state(each)}"
        for each in status.experts
    ]
    return wording.paragraphs(
        design.title, about(design), experts, kappas(status), next_steps(status)
    )
