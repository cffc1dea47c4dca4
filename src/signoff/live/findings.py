"""What the monitor finds: the contents of its results.json, and of the dashboard."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import numpy as np

from signoff.base.arrays import IntArray
from signoff.base.records import FEWEST_NAMED, RESULTS_FORMAT, Record, now, versions
from signoff.gate.certificate import Budget
from signoff.gate.reference import Reference, Shift, shifts
from signoff.live.state import Mode, Notice, Watch, moment
from signoff.live.summaries import COUNTS, Facts, Layout, Summary
from signoff.stats.binomial import Rate
from signoff.stats.estimates import Estimate
from signoff.stats.sequential import alarm_level, total
from signoff.tables.cells import Column

RECENT = 1000  # decisions, in which drift is looked for

_MOST_PERIODS = 24
_DRIFT_LEVEL, _DRIFT_DISTANCE = 0.001, 0.1

Counts = dict[str, int]


class Part(Record):
    """All decisions, a group's or a period's. `rates` are of the outcomes that are known."""

    column: str | None = None  # None for a caution's profile too
    value: str
    time: datetime | None = None  # of a period's last decision
    counts: Counts
    rates: dict[Budget, Estimate]


class Test(Record):
    """The alarm is at an `evidence` of 1. A warning takes overdue outcomes as wrong."""

    budget: Budget
    group: str | None
    status: Literal["alarm", "warning", "quiet"]
    evidence: float
    entry: int | None  # the decision at which the alarm came: its place in the log or in time
    time: datetime | None


class Monitored(Record):
    """It holds no row, and names no group of under 30 decisions."""

    format: int = RESULTS_FORMAT
    created: datetime
    versions: dict[str, str]
    title: str | None = None
    gate: str
    mode: Mode | None = None  # None for a plain table
    suspension: Notice | None = None
    notices: tuple[Notice, ...] = ()
    head: str | None = None
    waiting: int = 0  # for a reviewer, under any gate
    watch: Watch
    budgets: dict[Budget, float]
    alarm: bool
    tests: tuple[Test, ...]
    overall: Part
    periods: tuple[Part, ...]
    groups: tuple[Part, ...]
    recent: int
    shifts: tuple[Shift, ...]  # `beyond_chance` marks drift


def findings(
    layout: Layout,
    checksum: str,
    summaries: Sequence[Summary],
    tested: Sequence[Summary],
    recent: Facts,
    watch: Watch,
) -> Monitored:
    """`tested` are the summaries from the start of the tests to the last decision that is due."""
    width = len(COUNTS)
    periods = np.concatenate([np.zeros((0, width), int), *(each.periods for each in summaries)])
    times = np.concatenate([np.zeros(0), *(each.times for each in summaries)])
    cells = sum((each.cells for each in summaries), np.zeros((len(layout.cells), width), int))
    upto = periods[:, 0].cumsum()
    step = max(upto[-1] / _MOST_PERIODS, FEWEST_NAMED) if len(upto) else 1
    ends = (
        np.unique(
            upto.searchsorted(np.append(np.arange(step, upto[-1] - step / 2, step), upto[-1]))
        )
        if len(upto)
        else upto
    )
    starts = np.append(0, ends + 1)[:-1]

    def part(counts: IntArray, value: str, column: str | None = None, time: float = np.nan) -> Part:
        named = dict(zip(COUNTS, counts.tolist(), strict=True))
        pairs = {"max_error": ("wrong", "judged"), "max_missed": ("missed", "events")}
        rates = {
            name: Estimate.of(
                Rate(np.array([named[pairs[name][0]]]), np.array([named[pairs[name][1]]]))
            )
            for name in layout.budgets
        }
        return Part(column=column, value=value, time=_moment(time), counts=named, rates=rates)

    tests = tests_of(layout, tested, alarm_level(watch.horizon, watch.false_alarm))
    return Monitored(
        created=now(),
        versions=versions(),
        gate=checksum,
        watch=watch.model_copy(update={"follow_up": watch.follow_up_of(layout.gate)}),
        budgets=layout.budgets,
        alarm=any(test.status == "alarm" for test in tests),
        tests=tests,
        overall=part(periods.sum(axis=0), "all"),
        periods=tuple(
            part(
                periods[start : end + 1].sum(axis=0), f"to decision {upto[end]:,}", None, times[end]
            )
            for start, end in zip(starts, ends, strict=True)
        ),
        groups=tuple(
            part(counts, value, column)
            for (column, value), counts in zip(layout.cells, cells, strict=True)
            if counts[0] >= FEWEST_NAMED
        ),
        recent=len(recent.seq),
        shifts=drift(layout, recent) if len(recent.seq) >= FEWEST_NAMED else (),
    )


def drift(layout: Layout, recent: Facts) -> tuple[Shift, ...]:
    """Inputs, confidence and the automatic share, against those of the certificate's rows."""
    gate, tests = layout.gate, layout.gate.certificate.tests
    automatic = sum(test.automatic for test in tests)
    counts = (automatic, gate.certificate.test_rows - automatic, 0, 0)
    share = Reference(column="(automatic)", edges=None, levels=("1", "0"), counts=counts)
    columns = {**recent.columns, share.column: Column(1.0 * recent.automatic)}
    references = [*gate.reference, share]
    if gate.confidence is not None:
        references.append(gate.confidence)
        columns[gate.confidence.column] = Column(recent.confidence)
    found = []
    for each in shifts(references, columns, _DRIFT_LEVEL):
        changes: dict[str, object] = {
            "beyond_chance": each.beyond_chance and each.distance >= _DRIFT_DISTANCE
        }
        if each.column == share.column:
            changes |= {
                "band": "automatic",
                "before": counts[0] / sum(counts),
                "now": float(recent.automatic.mean()),
            }
        found.append(each.model_copy(update=changes))
    return tuple(found)


def tests_of(layout: Layout, tested: Sequence[Summary], alarm: float) -> tuple[Test, ...]:
    now_ = total(tested[-1].ends if tested else layout.no_evidence)
    crossed = np.stack(
        [*(each.crossed for each in tested), np.full((len(layout.tests), 2), np.nan)]
    )
    found = []
    for at, (budget, group) in enumerate(layout.tests):
        entry, time = crossed[np.isnan(crossed[:, at, 0]).argmin(), at]
        warned = now_[at, 1] >= alarm
        found.append(
            Test(
                budget=budget,
                group=group,
                status="alarm" if entry > 0 else "warning" if warned else "quiet",
                evidence=1 if entry > 0 else np.clip(now_[at, 0] / alarm, 0, 1).round(4),
                entry=int(entry) if entry > 0 else None,
                time=_moment(time),
            )
        )
    return tuple(found)


def _moment(time: float) -> datetime | None:
    return None if np.isnan(time) else moment(int(time))
