"""`signoff.validate` and its result."""

import os
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from signoff.api.inputs import configurable
from signoff.api.outputs import Reported
from signoff.base.errors import InputError
from signoff.base.options import Delta, checked
from signoff.base.records import Record
from signoff.gate.gate import Gate, load_gate
from signoff.gate.validation import Validated, Verdict, validate_cohort
from signoff.report.validation_summary import validation_summary
from signoff.tables.cells import Column
from signoff.tables.given import Label, Names, NewExport, roles_again
from signoff.tables.groups import Groups, groups_of, named_groups
from signoff.tables.kinds import kind_of
from signoff.tables.loading import Loaded, load_source, open_tables
from signoff.tables.names import find_columns, name_key
from signoff.tables.periods import Period, periods_of
from signoff.tables.reading import Table
from signoff.tables.roles import NO_PATIENT, borrowed
from signoff.tables.source import Progress, no_progress
from signoff.tables.times import DateOrder


class _Options(Record):
    delta: Delta
    period: Period | None
    date_order: DateOrder | None


@dataclass(frozen=True, repr=False)
class Validation(Reported):
    """Whether a gate's budgets hold on new rows. Printing it gives a summary."""

    results: Validated

    @property
    def verdict(self) -> Verdict:
        """'violated' if any budget is, anywhere; else 'holds' or 'not enough evidence', overall."""
        return self.results.verdict

    @property
    def violated(self) -> bool:
        return self.verdict == "violated"

    def to_html(self) -> str:
        from signoff.report.page import render_validation

        return render_validation(self.results)

    def __repr__(self) -> str:
        return validation_summary(self.results)


@configurable
def validate(
    gate: Gate | str | os.PathLike[str] | None = None,
    table: Table = None,
    *,
    by: Names = None,
    date: str | None = None,
    period: Period | None = None,
    outcome: str | None = None,
    positive: Label | None = None,
    negative: Label | None = None,
    patient: str | None = None,
    delta: float | None = None,
    title: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    config: str | os.PathLike[str] | None = None,
    progress: Progress = no_progress,
    **export: Unpack[NewExport],
) -> Validation:
    """Test a frozen gate's budgets on new labelled rows: overall, by group and by period.

    The chance of reporting any violation falsely is at most `delta`, however many groups there
    are. A violation is a result, not an exception.

    Parameters
    ----------
    gate : a gate, or the path of one.
    table : rows that the gate has not seen, with their outcomes.
    by : columns in each of whose groups to test, such as the site. A gate's `within` is added.
    date, period : a column of dates, and 'month', 'quarter' or 'year' (by default, by their span).
    date_order : 'dmy' or 'mdy', where the dates do not show which.
    outcome, positive, negative, patient, delta : by default, the gate's.
    export : `outcomes`, and whatever differs from the gate's own export. See docs/exports.md.

    Examples
    --------
    >>> from signoff import certify
    >>> from signoff.studies.demo import simulated_cohort
    >>> old, new = simulated_cohort(3000), simulated_cohort(9000, seed=1)
    >>> gate = certify(old, outcome="died", probability="risk", max_error=0.1).gate
    >>> validate(gate, new, by="ward").violated
    False
    """
    gate = gate if isinstance(gate, Gate) else load_gate(gate)
    if not gate.certified:
        raise InputError(
            "The gate is not certified, so it has no budget to validate. See the advice in its "
            "report."
        )
    delta = gate.certificate.delta if delta is None else delta
    stored = gate.provenance.roles
    bare = stored.model_copy(update={"positive": None, "negative": None, "ignore": ()})
    roles = roles_again(bare, export, outcome=outcome, positive=positive, negative=negative, by=by)
    order = export.get("date_order") or (roles.intake.stays and roles.intake.stays.date_order)
    options = checked(_Options, delta=delta, period=period, date_order=order)
    wanted, outcomes = [*roles.of_outcome, *gate.columns], export.get("outcomes")
    source, other = open_tables(table, outcomes, roles, wanted, encoding, sheet, stored=stored)
    names = [*source.names, *borrowed(roles, source.names, other.names if other else ())]
    present = {name_key(name) for name in names}
    if other is None and stored.on and name_key(roles.outcome or "") not in present:
        raise InputError("The gate's outcomes came from another file. Give --outcomes.")
    find_columns(gate.columns, names)
    described = [each.column for each in gate.reference if name_key(each.column) in present]
    needed = list(dict.fromkeys([*gate.rule.columns, *described]))
    roles = roles.model_copy(
        update={
            "patient": patient or _patient(gate, present),
            "within": None,
            "own_confidence": None,
            "features": tuple(name for name in needed if name != stored.output),
            "by": (*roles.by, *filter(None, (stored.within, date))),
        }
    )
    labels = stored.positive, stored.negative
    loaded = load_source(source, other, roles, seed=0, progress=progress, gate_labels=labels)
    dated = find_columns([date], names) if date else []
    groups = {name: _groups(loaded, name, name in dated, options) for name in loaded.roles.by}

    # From here on, columns go by the gate's spelling.
    spelled = zip(needed, find_columns(needed, names), strict=True)
    empty = Column(np.full(len(loaded.cohort), np.nan))
    columns = {name: loaded.cohort.columns.get(own, empty) for name, own in spelled}
    cohort = replace(loaded.cohort, columns=columns, probability_name=stored.output)
    return Validation(
        validate_cohort(gate, replace(loaded, cohort=cohort), groups, options.delta, title)
    )


def _patient(gate: Gate, present: set[str]) -> str | None:
    name = gate.provenance.roles.patient
    if name_key(name or "") in present | {NO_PATIENT}:
        return name
    if gate.certificate.approximate:
        raise InputError(
            f"Patients repeated in the gate's table, and this one has no column {name!r}. "
            "Name the identifier with --patient, or say --patient none if nobody repeats here."
        )
    return None


def _groups(loaded: Loaded, name: str, dated: bool, options: _Options) -> Groups:
    cohort, column = loaded.cohort, loaded.cohort.columns[name]
    if dated or kind_of(name, column) == "date":
        return named_groups(cohort, *periods_of(name, column, options.period, options.date_order))
    return groups_of(cohort, name)
