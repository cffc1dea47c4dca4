"""What the coordinator sees and does: progress, calibration again, and adjudication."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from signoff.base.errors import InputError, listed
from signoff.base.records import Record
from signoff.gate.ruling import LEAST_KAPPA
from signoff.panel.collecting import ratings_of, ratings_table
from signoff.panel.consistency import Agreement, agreement
from signoff.panel.design import Expert, StepKind
from signoff.panel.labels import YES_NO
from signoff.panel.ratings import Ratings, disputed, tallies, tied
from signoff.panel.schedule import Step, calibration_steps
from signoff.panel.store import Study


class Standing(Record):
    """One expert's progress."""

    name: str
    discipline: str
    revoked: bool
    calibrated: bool
    checks_failed: int
    cases_done: int
    cases: int
    votes_waiting: int

    @property
    def finished(self) -> bool:
        return self.cases_done == self.cases and not self.votes_waiting


class Kappas(Record):
    answers: Agreement
    acceptable: Agreement

    @property
    def low(self) -> bool:
        return self.answers.under(LEAST_KAPPA) or self.acceptable.under(LEAST_KAPPA)


class Status(Record):
    """It holds no expert's rating, and no outcome."""

    experts: tuple[Standing, ...]
    calibration_round: int
    calibration: Kappas | None  # of that round
    cases: Kappas | None  # of the first round
    adjudication_rounds: int
    ties: int
    to_adjudicate: int  # those, and divided votes that were not yet taken again

    @property
    def unfinished(self) -> list[str]:
        return [each.name for each in self.experts if not each.finished and not each.revoked]


def status_of(study: Study, steps: Sequence[Step], experts: Sequence[Expert]) -> Status:
    latest = max(step.round for step in steps if step.phase == "calibration")
    practice = [step for step in steps if step.phase == "calibration" and step.round == latest]
    main = _ratings(study, steps, experts)
    rounds = {step.round for step in steps if step.phase == "adjudication"}
    disputes = _disputes(main, steps) if main else []
    return Status(
        experts=tuple(
            _standing(each, [s for s in steps if s.expert == each.name]) for each in experts
        ),
        calibration_round=latest,
        calibration=_kappas(_ratings(study, practice, experts, practice=True)),
        cases=_kappas(main),
        adjudication_rounds=len(rounds),
        ties=sum(tie for *_, tie in disputes),
        to_adjudicate=len(disputes),
    )


def read_status(study: Study) -> Status:
    with study.transaction() as changes:
        steps, experts = changes.steps(), changes.experts()
    return status_of(study, steps, experts)


def recalibrate(study: Study) -> int:
    """Put another round of calibration before each expert's next step. Gives how many get it."""
    with study.transaction(writing=True) as changes:
        steps = [step for step in changes.steps() if step.phase == "calibration"]
        busy = {step.expert for step in steps if step.response is None}
        ready = [each.name for each in changes.experts() if each.token and each.name not in busy]
        if not ready:
            raise InputError(
                "Nobody has finished the present round of calibration yet. `panel status` shows "
                "who is due."
            )
        references = [case for case in study.cases.values() if case.reference]
        changes.add(calibration_steps(references, ready, 1 + max(step.round for step in steps)))
    return len(ready)


def adjudicate(study: Study) -> int:
    """Open a Delphi round on ties, and once on each divided vote. Gives how many votes are open."""
    with study.transaction(writing=True) as changes:
        steps, experts = changes.steps(), changes.experts()
        if late := status_of(study, steps, experts).unfinished:
            raise InputError(
                f"Adjudication shows the panel's votes, so it waits for {listed(late)} to finish. "
                "Revoke the link of anyone who has left."
            )
        steps = [step for step in steps if step.phase != "calibration"]
        ratings, active = _ratings(study, steps, experts), {e.name for e in experts if e.token}
        number = 1 + max(step.round for step in steps)
        disputes = _disputes(ratings, steps) if ratings else []
        rated = [s for s in steps if s.kind == "after" and s.response and not s.retest]
        changes.add(
            Step(each.expert, "adjudication", kind, number, case, each.method, told=totals)
            for kind, case, method, totals, _ in disputes
            for each in rated
            if each.case == case and method in (None, each.method) and each.expert in active
        )
    return len(disputes)


def _disputes(
    ratings: Ratings, steps: Sequence[Step]
) -> list[tuple[StepKind, str, str | None, dict[str, int], bool]]:
    """Each one's kind, case, method and totals, and whether it is a tie."""
    asked = {(s.kind, s.case, s.method if s.kind == "reaccept" else None) for s in steps}
    items = zip(ratings.case_of, ratings.method_of, strict=True)
    votes: list[tuple[StepKind, Sequence[str], list[tuple[str, str | None]]]] = [
        ("reanswer", ratings.options, [(case, None) for case in ratings.cases]),
        ("reaccept", YES_NO, [(ratings.cases[c], ratings.methods[m]) for c, m in items]),
    ]
    found = []
    for kind, options, about in votes:
        said = ratings.final.answer if kind == "reanswer" else ratings.final.acceptable
        counts = tallies(said, len(options))
        ties = tied(counts)
        for at in np.flatnonzero(disputed(counts)).tolist():
            if ties[at] or (kind, *about[at]) not in asked:
                totals = dict(zip(options, counts[:, at].astype(int).tolist(), strict=True))
                found.append((kind, *about[at], totals, bool(ties[at])))
    return found


def _ratings(
    study: Study, steps: Sequence[Step], experts: Sequence[Expert], *, practice: bool = False
) -> Ratings | None:
    table = ratings_table(study, steps, experts, practice=practice)
    return ratings_of(study, table) if len(table) else None


def _kappas(ratings: Ratings | None) -> Kappas | None:
    if ratings is None:
        return None
    return Kappas(
        answers=agreement(ratings.first.answer), acceptable=agreement(ratings.first.acceptable)
    )


def _standing(expert: Expert, own: Sequence[Step]) -> Standing:
    waiting = Counter(step.phase for step in own if step.response is None)
    cases = [step for step in own if step.phase == "main" and step.kind == "after"]
    return Standing(
        name=expert.name,
        discipline=expert.discipline,
        revoked=expert.token is None,
        calibrated=not waiting["calibration"],
        checks_failed=sum(step.kind == "lesson" and bool(step.told) for step in own),
        cases_done=sum(step.response is not None for step in cases),
        cases=len(cases),
        votes_waiting=waiting["adjudication"],
    )
