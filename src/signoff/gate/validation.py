"""A frozen gate on new labelled rows: do its budgets hold, overall and in each group and period?"""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import numpy as np

from signoff.base.arrays import IntArray
from signoff.base.records import FEWEST_NAMED, RESULTS_FORMAT, Record, now, versions
from signoff.gate.cautions import caution_claims
from signoff.gate.certificate import Budget, Certificate
from signoff.gate.evidence import Workload, workload
from signoff.gate.gate import Gate
from signoff.gate.reference import Shift, shifts
from signoff.gate.rule import Verdicts
from signoff.stats.binomial import Rate, round_up, rows_for_power
from signoff.stats.estimates import Estimate, estimate, rate_among
from signoff.stats.procedures import holm
from signoff.tables.cohort import Cohort, same_predictions
from signoff.tables.groups import Groups, rows_unshown
from signoff.tables.loading import Inventory, Loaded
from signoff.tables.roles import Roles

Verdict = Literal["holds", "violated", "not enough evidence"]

_OVERALL = 0.25  # of delta, when there are groups too
_MOST_GROWTH = 1000


class Check(Record):
    """One budget in one set of rows."""

    verdict: Verdict
    rate: Estimate
    rows_needed: int | None  # more rows like these; None if settled, or too near to tell


class Part(Record):
    """All rows (`column` is None), one group, or one period."""

    column: str | None
    value: str
    automatic: Estimate
    checks: dict[Budget, Check]


class Retest(Record):
    """One of the gate's caution profiles on the new rows."""

    rule: str
    kind: Literal["weak", "over budget"]
    confirmed: bool
    error: Estimate | None  # of its rows, or automatic rows if "over budget"; None if they are few
    expected: float | None  # what the model implies, or the budget


class Validated(Record):
    """The contents of a validation's results.json. It names no group of under 30 patients."""

    format: int = RESULTS_FORMAT
    created: datetime
    title: str | None
    gate: str
    certificate: Certificate
    delta: float
    verdict: Verdict  # violated if any part is; else what both budgets have overall
    parts: tuple[Part, ...]  # all rows first
    unshown: dict[str, int]  # each column's rows in groups too small even to pool
    workload: Workload
    retests: tuple[Retest, ...]
    shifts: tuple[Shift, ...]
    repeated: bool
    seen_before: bool  # these are the very rows that the gate was certified on
    table: Inventory
    roles: Roles
    versions: dict[str, str]


@dataclass(frozen=True)
class _Cell:
    rate: Rate
    budget: float
    rows: int
    weight: float  # its share of delta for a violation
    level: float  # at which it holds


def validate_cohort(
    gate: Gate, loaded: Loaded, groups: dict[str, Groups], delta: float, title: str | None
) -> Validated:
    """Any violation that is reported, in any part, is false with chance at most `delta`."""
    cohort, certificate = gate.rule.answering.of(loaded.cohort), gate.certificate
    gate.rule.check_units(gate.rule.in_other_units(cohort.columns), len(cohort))
    verdicts = gate.rule.decide(cohort.columns)
    automatic, wrong = verdicts.automatic, verdicts.prediction != cohort.event
    budgets = gate.budgets

    parts: list[tuple[str | None, str, IntArray]] = [(None, "all", np.arange(len(cohort)))]
    parts += [(column, value, rows) for column in groups for value, rows in groups[column].items()]
    cells = []
    for column, _, rows in parts:
        sharing = len(parts) - 1 if column else 1
        weight = (1 - _OVERALL) / sharing if column else _OVERALL
        for name, budget in budgets.items():
            among = automatic if name == "max_error" else cohort.event
            rate = rate_among(automatic & wrong, rows[among[rows]], cohort.patient)
            cells.append(_Cell(rate, budget, len(rows), weight, delta / sharing))
    weights = np.array([cell.weight for cell in cells])
    violated = holm(np.array([cell.rate.p_above(cell.budget)[0] for cell in cells]), weights, delta)
    checks = map(_check, cells, violated, delta * weights / weights.sum(), strict=True)
    done = tuple(
        Part(
            column=column,
            value=value,
            automatic=estimate(automatic, rows, cohort.patient),
            checks={name: next(checks) for name in budgets},
        )
        for column, value, rows in parts
    )

    holds = all(check.verdict == "holds" for check in done[0].checks.values())
    return Validated(
        created=now(),
        title=title,
        gate=gate.checksum,
        certificate=certificate,
        delta=delta,
        verdict="violated" if violated.any() else "holds" if holds else "not enough evidence",
        parts=done,
        unshown=rows_unshown(groups, len(cohort)),
        workload=workload(cohort, verdicts),
        retests=retest(gate, cohort, verdicts, delta),
        shifts=shifts(gate.reference, cohort.once().columns, delta)
        if cohort.patients >= FEWEST_NAMED
        else (),
        repeated=cohort.patient is not None,
        seen_before=same_predictions(loaded.inventory.data_hash, gate.provenance.data_hash),
        table=loaded.inventory,
        roles=loaded.roles,
        versions=versions(),
    )


def retest(gate: Gate, cohort: Cohort, verdicts: Verdicts, delta: float) -> tuple[Retest, ...]:
    cautions = gate.rule.cautions
    claims = {
        c.name: replace(c, stands_out=False)
        for c in caution_claims(cohort, gate.rule, verdicts, gate.certificate.max_error)
    }
    tests = [(claims[each.kind], each.profile.holds(cohort.columns)) for each in cautions]
    p_values = np.array([claim.p_value(members, cohort.patient) for claim, members in tests])
    found = []
    for caution, (claim, members), passes in zip(
        cautions, tests, holm(p_values, np.ones(len(tests)), delta), strict=True
    ):
        rows = members & claim.among
        shown = cohort.patients_by(rows - 1, 1)[0] >= FEWEST_NAMED
        found.append(
            Retest(
                rule=str(caution.profile),
                kind=caution.kind,
                confirmed=passes,
                error=estimate(claim.hit, rows, cohort.patient) if shown else None,
                expected=round(float(claim.expected[rows].mean()), 9) if shown else None,
            )
        )
    return tuple(found)


def _check(cell: _Cell, violated: bool, violation_level: float) -> Check:
    rate, budget = cell.rate, cell.budget
    if violated or rate.p_value(budget)[0] <= cell.level:
        return Check(
            verdict="violated" if violated else "holds", rate=Estimate.of(rate), rows_needed=None
        )
    # For 80% power, if the rate stays about as it is. One row at the budget is added.
    likely = (rate.hits + budget) / (rate.size + 1)
    below = rows_for_power(likely, budget, cell.level, 0.8)
    above = rows_for_power(1 - likely, 1 - budget, violation_level, 0.8)
    growth = float((np.minimum(below, above) / np.maximum(rate.size * rate.worth(budget), 1e-9))[0])
    needed = round_up(cell.rows * max(growth - 1, 0.25)) if growth < _MOST_GROWTH else None
    return Check(verdict="not enough evidence", rate=Estimate.of(rate), rows_needed=needed)
