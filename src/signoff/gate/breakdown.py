"""Who is missed: the gate's results by age band and by each small category."""

from signoff.base.records import Record
from signoff.gate.rule import Verdicts
from signoff.stats.estimates import Estimate, estimate
from signoff.tables.cohort import Cohort
from signoff.tables.groups import is_age, small_groups_of


class Group(Record):
    """The test rows with one value of one column."""

    column: str
    value: str
    age: bool
    automatic: Estimate
    error: Estimate
    missed: Estimate


def break_down(test: Cohort, verdicts: Verdicts, within: str | None) -> tuple[Group, ...]:
    automatic, wrong = verdicts.automatic, verdicts.prediction != test.event
    missed = automatic & wrong
    return tuple(
        Group(
            column=name,
            value=value,
            age=is_age(name),
            automatic=estimate(automatic, rows, test.patient),
            error=estimate(wrong, rows[automatic[rows]], test.patient),
            missed=estimate(missed, rows[test.event[rows]], test.patient),
        )
        for name in dict.fromkeys([*test.features, *([within] if within else [])])
        if len(groups := small_groups_of(test, name)) > 1
        for value, rows in groups.items()
    )
