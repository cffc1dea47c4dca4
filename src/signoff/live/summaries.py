"""All that the monitor keeps of a block of one gate's decisions. A log is many such blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.gate.certificate import Budget
from signoff.gate.gate import Gate
from signoff.gate.reference import Reference
from signoff.reliability.scores import Columns
from signoff.stats.sequential import HIT, MISS, NO_EVIDENCE, NO_TRIAL, evidence, total
from signoff.tables.groups import is_age

BLOCK, PERIOD = 8192, 128  # entries; a period is the finest step of the charts

COUNTS = (
    *("decisions", "automatic", "unreviewed", "cautions"),  # the second is the gate's own word
    *("counted", "overdue", "judged", "wrong", "automatic_overdue"),
    *("events", "missed", "cleared_overdue"),
    *("waiting", "reviewed", "overrides", "overrides_known", "overrides_right"),
)
_MOST_LEVELS = 12
_FOR_ERROR = 0.9  # of an automatic decision's start, where missed events have a budget too
_CEILING = 2.0  # log evidence is kept from growing further past the alarm, so it can fall again


@dataclass(frozen=True)
class Facts:
    """Decisions in their order. -1 is where there is no prediction, outcome, review or profile."""

    seq: IntArray
    time: FloatArray  # milliseconds since 1970; NaN if unknown
    automatic: BoolArray  # by the gate, whatever was then done
    unreviewed: BoolArray
    profile: IntArray
    prediction: IntArray
    confidence: FloatArray
    audit: BoolArray  # its outcome is wanted
    outcome: IntArray
    review: IntArray
    columns: Columns

    def take(self, rows: Any) -> Facts:
        arrays = {name: each[rows] for name, each in vars(self).items() if name != "columns"}
        return Facts(**arrays, columns={name: c.take(rows) for name, c in self.columns.items()})


@dataclass(frozen=True)
class Summary:
    periods: IntArray  # periods by COUNTS
    times: FloatArray  # of the last decision in each
    cells: IntArray  # groups by COUNTS
    ends: FloatArray  # the log evidence at the end: tests by (alarm, warning) by rises
    crossed: (
        FloatArray  # for each test, the entry at which it passed the alarm and its time, or NaN
    )


@dataclass(frozen=True)
class Layout:
    """What is counted and tested for one gate."""

    gate: Gate

    @cached_property
    def budgets(self) -> dict[Budget, float]:
        return self.gate.budgets if self.gate.certified else {}

    @cached_property
    def within(self) -> list[str | None]:
        return [each.group for each in self.gate.rule.cutoffs if each.group is not None]

    @cached_property
    def tests(self) -> list[tuple[Budget, str | None]]:
        """Each budget for everyone, and in each group that has a certificate of its own."""
        return [(name, group) for group in (None, *self.within) for name in self.budgets]

    @cached_property
    def references(self) -> list[Reference]:
        return [
            each
            for each in self.gate.reference
            if each.column != self.gate.rule.within
            and (is_age(each.column) or 0 < len(each.levels or ()) <= _MOST_LEVELS)
        ]

    @cached_property
    def cells(self) -> list[tuple[str | None, str]]:
        """Each group's column and value. A caution's profile has no column."""
        rule = self.gate.rule
        return [
            *((None, str(each.profile)) for each in rule.cautions),
            *((rule.within, str(group)) for group in self.within),
            *((each.column, label) for each in self.references for label in each.labels),
        ]

    @cached_property
    def columns(self) -> list[str]:
        within = [self.gate.rule.within] if self.gate.rule.within else []
        return [*within, *(each.column for each in self.references)]

    @property
    def no_evidence(self) -> FloatArray:
        return np.tile(NO_EVIDENCE, (len(self.tests), 2, 1))


def summarise(
    layout: Layout, facts: Facts, due: int, since: int, before: FloatArray, alarm: float
) -> Summary:
    """Decisions up to entry `due` have had their follow-up. Those from `since` on are tested."""
    counted = facts.audit & (facts.seq <= due)
    flags = _flags(facts, counted)
    rule, periods = layout.gate.rule, np.unique(facts.seq // PERIOD, return_index=True)[1]
    group = rule.groups(facts.columns, layout.within) if layout.within else np.full(len(flags), -1)
    bins = [(facts.profile, len(rule.cautions)), (group, len(layout.within))]
    for each in layout.references:
        column = facts.columns.get(each.column)
        bins.append((group * 0 - 1 if column is None else each.bins(column), len(each.labels)))
    cells = np.concatenate(
        [1.0 * (np.arange(size)[:, None] == codes) @ flags for codes, size in bins]
    )

    ends, crossed = before.copy(), np.full((len(layout.tests), 2), np.nan)
    for at, (name, own) in enumerate(layout.tests):
        among = counted & (facts.seq >= since)
        rows = np.flatnonzero(among if own is None else among & (group == layout.within.index(own)))
        starts = _starts(name, layout, facts.automatic[rows]) / (2 if layout.within else 1)
        for side, steps in enumerate(_steps(name, facts, rows) if len(rows) else ()):
            found = evidence(before[at, side], steps, starts, layout.budgets[name])
            ends[at, side] = np.minimum(found[-1], alarm + _CEILING)
            if not side and found.max() > alarm - 2 and (passed := total(found) >= alarm).any():
                first = rows[passed.argmax()]
                crossed[at] = facts.seq[first], facts.time[first]
    return Summary(
        np.add.reduceat(flags, periods).astype(int),
        np.fmax.reduceat(facts.time, periods),
        cells.astype(int),
        ends,
        crossed,
    )


def _starts(name: Budget, layout: Layout, automatic: BoolArray) -> FloatArray:
    """A decision's starts add up to at most 1 over the budgets, and never depend on its outcome."""
    share = _FOR_ERROR if len(layout.budgets) > 1 else 1.0
    return automatic * share if name == "max_error" else 1 - automatic * share


def _steps(name: Budget, facts: Facts, rows: IntArray) -> Iterator[IntArray]:
    """With each overdue outcome the best that it could be, and then the worst."""
    automatic, prediction, outcome = (
        facts.automatic[rows],
        facts.prediction[rows],
        facts.outcome[rows],
    )
    cleared = automatic & (prediction == 0)
    for best in (True, False):
        if name == "max_error":
            wrong = np.where(outcome < 0, not best, outcome != prediction)
            yield np.where(automatic, np.where(wrong, HIT, MISS), NO_TRIAL)
        else:
            event = np.where(outcome < 0, cleared != best, outcome == 1)
            yield np.where(event, np.where(cleared, HIT, MISS), NO_TRIAL)


def _flags(facts: Facts, counted: BoolArray) -> FloatArray:
    automatic, known = facts.automatic, facts.outcome >= 0
    cleared, overdue = automatic & (facts.prediction == 0), counted & ~known
    event, judged = counted & (facts.outcome == 1), counted & known & automatic
    overrides = (facts.review >= 0) & (facts.prediction >= 0) & (facts.review != facts.prediction)
    flags = {
        "decisions": np.ones(len(known), bool),
        "automatic": automatic,
        "unreviewed": facts.unreviewed,
        "cautions": automatic & (facts.profile >= 0),
        "counted": counted,
        "overdue": overdue,
        "judged": judged,
        "wrong": judged & (facts.outcome != facts.prediction),
        "automatic_overdue": overdue & automatic,
        "events": event,
        "missed": event & cleared,
        "cleared_overdue": overdue & cleared,
        "waiting": ~facts.unreviewed & (facts.review < 0),
        "reviewed": facts.review >= 0,
        "overrides": overrides,
        "overrides_known": overrides & counted & known,
        "overrides_right": overrides & counted & (facts.review == facts.outcome),
    }
    return np.column_stack([flags[name] for name in COUNTS]).astype(float)
