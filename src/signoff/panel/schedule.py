"""Who sees which explanation of which case, and in what order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from signoff.base.arrays import IntArray
from signoff.panel.design import Case, Phase, StepKind

THREE_STEPS: tuple[StepKind, ...] = ("answer", "before", "after")


@dataclass(frozen=True)
class Step:
    """One thing that one expert is asked."""

    expert: str
    phase: Phase
    kind: StepKind
    round: int = 1
    case: str | None = None
    method: str | None = None
    retest: bool = False
    told: Any = None  # a failed check's mistakes, or the totals of the last vote
    key: str = ""  # random, so that it says nothing of the case
    shown: float | None = None  # when, in seconds since 1970
    seconds: float | None = None
    response: Mapping[str, Any] | None = field(default=None, repr=False)


def balanced(cases: int, experts: int, methods: int, rng: np.random.Generator) -> IntArray:
    """Cases by experts: which method. Within each run of `methods` cases, each expert sees each.

    Experts are dealt afresh for each run, so that no two always rate together.
    """
    runs = -(-cases // methods)
    dealt = np.stack([rng.permutation(experts) for _ in range(runs)]).repeat(methods, axis=0)
    return np.asarray((dealt[:cases] + np.arange(cases)[:, None]) % methods)


def main_steps(
    cases: Sequence[Case], experts: Sequence[str], retests: int, rng: np.random.Generator
) -> Iterator[Step]:
    """The first `retests` cases come twice: early, and again in the last quarter."""
    methods = list(cases[0].explanations)
    method = balanced(len(cases), len(experts), len(methods), rng)
    for column, expert in enumerate(experts):
        when = rng.random(len(cases) + retests)
        when[:retests] /= 2
        when[len(cases) :] = 1 - when[len(cases) :] / 4
        for turn in when.argsort().tolist():
            at, again = turn % len(cases), turn >= len(cases)
            for kind in THREE_STEPS:
                yield Step(
                    expert, "main", kind, 1, cases[at].name, methods[method[at, column]], again
                )


def calibration_steps(
    references: Sequence[Case], experts: Sequence[str], number: int
) -> Iterator[Step]:
    """Round `number`. All see the same explanations, so that their agreement can be measured."""
    rounds = max((case.round for case in references), default=1)
    cases = [case for case in references if case.round == (number - 1) % rounds + 1]
    kinds: tuple[StepKind, ...] = ("answer", "after", "rationale")
    for expert in experts:
        yield Step(expert, "calibration", "lesson", number)
        for at, case in enumerate(cases):
            method = [*case.explanations][(at + at // 2) % len(case.explanations)]
            yield from (Step(expert, "calibration", k, number, case.name, method) for k in kinds)
        yield Step(expert, "calibration", "check", number)
