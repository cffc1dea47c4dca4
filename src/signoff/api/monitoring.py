"""`signoff.monitor` and its result."""

from dataclasses import dataclass
from typing import Unpack

from signoff.api.inputs import configurable
from signoff.api.logs import File, Log
from signoff.api.outputs import Reported
from signoff.base.errors import InputError
from signoff.base.options import checked
from signoff.gate.gate import Gate, load_gate
from signoff.live.findings import Monitored
from signoff.live.state import Watch
from signoff.live.tabular import Timing, monitor_table
from signoff.live.watching import Watcher
from signoff.report.monitor_summary import monitor_summary
from signoff.tables.given import Label, NewExport, roles_again
from signoff.tables.reading import Table
from signoff.tables.source import Progress, no_progress


@dataclass(frozen=True, repr=False)
class Monitoring(Reported):
    """What the monitor finds. Printing it gives a summary; a notebook shows the report."""

    results: Monitored

    @property
    def alarm(self) -> bool:
        """Whether a budget is exceeded."""
        return self.results.alarm

    def to_html(self) -> str:
        from signoff.report.page import render_monitor

        return render_monitor(self.results)

    def __repr__(self) -> str:
        return monitor_summary(self.results)


@configurable
def monitor(
    gate: Gate | File | None = None,
    table: Table = None,
    *,
    db: Log | File | None = None,
    follow_up: str | None = None,
    horizon: int | None = None,
    false_alarm: float | None = None,
    date: str | None = None,
    as_of: object = None,
    audited: str | None = None,
    outcome: str | None = None,
    positive: Label | None = None,
    negative: Label | None = None,
    title: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    config: File | None = None,
    progress: Progress = no_progress,
    **export: Unpack[NewExport],
) -> Monitoring:
    """Test a gate's budgets as outcomes come in. It is valid however often it is run.

    Parameters
    ----------
    gate, table : a gate, and all rows since it began, with the outcomes that are known.
    db : or a log, under its own settings. An alarm then suspends its gate.
    follow_up : how long after a decision its outcome is due, such as '30d'.
    horizon, false_alarm : within the budgets, the chance of an alarm in so many counted outcomes
        is at most this. By default 100,000 and 0.05.
    date, as_of : the column of when each row was decided, and the present time. With no `date`
        the rows are taken in their order, and all are due.
    audited : a column of yes and no that marks a random sample. Only that is counted.
    outcome, positive, negative, export : by default the gate's, as in `validate`.

    Examples
    --------
    >>> from signoff import certify
    >>> from signoff.studies.demo import simulated_cohort
    >>> first = simulated_cohort(3000)
    >>> gate = certify(first, outcome="died", probability="risk", max_error=0.1).gate
    >>> later = simulated_cohort(2000, seed=1)
    >>> monitor(gate, later).alarm, monitor(gate, later.with_columns(died=1)).alarm
    (False, True)
    """
    settings = {"follow_up": follow_up, "horizon": horizon, "false_alarm": false_alarm}
    settings = {name: value for name, value in settings.items() if value is not None}
    if db is not None:
        if table is not None or settings or date or audited or outcome or export:
            raise InputError(
                "With --db the log has the rows and the settings. Change those with `signoff gate "
                "watch`, and add outcomes with `signoff log outcomes`."
            )
        log = db if isinstance(db, Log) else Log(db, create=False)
        found = Watcher(log.store).look(progress)
        if gate is not None and _loaded(gate).checksum != found.gate:
            raise InputError(f"The log's gate is another, {found.gate[:12]}. Leave out the gate.")
    elif gate is None or table is None:
        raise InputError("Give a log with --db, or a gate and a table.")
    else:
        gate, when = _loaded(gate), None if as_of is None else str(as_of)
        job = gate.job(table, as_of=as_of, encoding=encoding, sheet=sheet, **export)
        bare = gate.provenance.roles.model_copy(update={"positive": None, "negative": None})
        roles = roles_again(bare, export, outcome=outcome, positive=positive, negative=negative)
        timing = Timing(date, audited, when, export.get("date_order"))
        found = monitor_table(gate, job, roles, timing, checked(Watch, **settings), progress)
    return Monitoring(found.model_copy(update={"title": title}))


def _loaded(gate: Gate | File) -> Gate:
    return gate if isinstance(gate, Gate) else load_gate(gate)
