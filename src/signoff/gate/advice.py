"""When nothing can be certified: why, and what would help.

These figures come from looking at the test rows again, so they are for planning only.
"""

import bisect
import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.records import FEWEST_NAMED, Record
from signoff.gate.options import Options
from signoff.gate.trial import Counted, Trial
from signoff.stats.binomial import Rate, round_up, rows_for_power

Cause = Literal[
    "panel",
    "rate",
    "small groups",
    "no eligible rows",
    "error",
    "missed",
    "unclear",
    "too few rows",
    "too few events",
]

_POWER = 0.8
_LADDER = [step / 1000 for step in (*range(1, 20), *range(20, 200, 5), *range(200, 1000, 10))]


class Outlook(Record):
    """Why the most promising test failed: that of one group, if there are groups."""

    cause: Cause
    group: str | None = None
    rows: int = 0
    events: int = 0
    lowest_error: float | None = None  # at any cutoff that lets a fair number of rows through
    growth: float | None = None  # how many times larger the table should be, if that would help


class Advice(Outlook):
    """Planning figures, which a new certificate must confirm on new rows."""

    max_error: float | None  # with `max_missed`, the tightest budgets that these rows support
    max_missed: float | None
    rows_needed: int | None


def advise(trials: Sequence[Trial], options: Options, rows: int) -> Advice:
    """Advice for a table of `rows` rows on which every trial failed."""
    supported = _tightest(trials, options)
    outlooks = (
        _outlook(counted, options, trial.candidate.delta / len(trial.groups))
        for trial in trials
        for counted in trial.groups
    )
    best = min(
        outlooks,
        key=lambda each: (each.growth or math.inf, each.cause != "unclear", each.lowest_error or 1),
        default=Outlook(cause="small groups"),
    )
    return Advice(
        **best.model_dump(),
        max_error=supported.max_error if supported else None,
        max_missed=supported.max_missed if supported else None,
        # These rows failed, so a table barely larger would be a coin toss.
        rows_needed=round_up(rows * max(best.growth, 1.5)) if best.growth else None,
    )


def _tightest(trials: Sequence[Trial], wanted: Options) -> Options | None:
    """Ease both budgets until a test passes, then take each back as far as it will go."""

    def passes(options: Options) -> bool:
        return any(test.status == "certified" for trial in trials for test in trial.run(options))

    def first_passing(start: Options, names: Sequence[str], below: float) -> Options | None:
        lowest = min(getattr(wanted, name) for name in names)
        steps = [
            start.model_copy(update={name: max(getattr(wanted, name), step) for name in names})
            for step in (lowest, *(step for step in _LADDER if lowest < step < below))
        ]
        at = bisect.bisect_left(steps, True, key=passes)
        return steps[at] if at < len(steps) else None

    eased = first_passing(wanted, ("max_error", "max_missed"), 1)
    for name in ("max_error", "max_missed"):
        if eased and getattr(eased, name) > getattr(wanted, name):
            eased = first_passing(eased, [name], getattr(eased, name)) or eased
    return eased


def _outlook(counted: Counted, options: Options, delta: float) -> Outlook:
    error, missed = counted.risks.error, counted.risks.missed
    budgets = options.budgets
    found = partial(Outlook, group=counted.group, rows=counted.rows, events=counted.events)
    if not error.size[-1]:
        return found(cause="no eligible rows" if counted.rows >= FEWEST_NAMED else "unclear")
    level = delta / len(counted.cutoffs) if counted.forecast is None else delta
    # A handful of rows with no error says little.
    fair = error.size >= min(max(30, counted.rows / 50), error.size[-1] / 2)
    found = partial(found, lowest_error=error.observed[fair].min())
    for_error = np.where(fair, _growth(error, budgets.error, level), np.inf)
    for_missed: FloatArray = np.zeros(len(fair))
    if budgets.missed < 1:
        for_missed = _growth(missed, budgets.missed, level)
    growth = np.maximum(for_error, for_missed)
    best = int(growth.argmin())
    if np.isfinite(growth[best]):
        events_lack = for_missed[best] > for_error[best]
        return found(cause="too few events" if events_lack else "too few rows", growth=growth[best])
    # No cutoff was within the budgets. Blame the model only if chance cannot explain that.
    error_may_hold = fair & (error.lower(0.05) < budgets.error)
    if (error_may_hold & (missed.lower(0.05) < budgets.missed)).any():
        return found(cause="unclear")
    return found(cause="missed" if error_may_hold.any() else "error")


def _growth(rate: Rate, budget: float, level: float) -> FloatArray:
    # The best of many cutoffs looks better than it is, so each is taken at a cautious estimate.
    likely = np.minimum(rate.upper(0.25), (rate.observed + budget) / 2)
    return rows_for_power(likely, budget, level, _POWER) / np.maximum(
        rate.size * rate.worth(budget), 0.5
    )
