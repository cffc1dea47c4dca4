"""When nothing can be certified: why, and what would help.

These figures come from looking at the test rows again, so they are for planning only.
"""

import bisect
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.records import Record
from signoff.gate.options import Options
from signoff.gate.trial import Counted, Trial
from signoff.stats.binomial import Rate, rows_for_power

Cause = Literal[
    "small groups", "no eligible rows", "error", "missed", "too few rows", "too few events"
]

_POWER = 0.8
_LADDER = [step / 1000 for step in (*range(1, 20), *range(20, 200, 5), *range(200, 1000, 10))]


class Advice(Record):
    """Planning figures, which a new certificate must confirm on new rows."""

    cause: Cause
    lowest_error: float | None  # seen at any cutoff that lets a fair number of rows through
    max_error: float | None  # with `max_missed`, the tightest budgets that these rows support
    max_missed: float | None
    rows_needed: int | None  # None where more rows are unlikely to help


def advise(trials: Sequence[Trial], options: Options, rows: int) -> Advice:
    """Advice for a table of `rows` rows on which every trial failed."""

    def eased(budget: float) -> Options:
        names = ("max_error", "max_missed")
        return options.model_copy(update={n: max(getattr(options, n), budget) for n in names})

    def passes(budget: float) -> bool:
        return any(t.status == "certified" for trial in trials for t in trial.run(eased(budget)))

    ladder = [budget for budget in _LADDER if budget > min(options.max_error, options.max_missed)]
    step = bisect.bisect_left(ladder, True, key=passes)
    supported = eased(ladder[step]) if step < len(ladder) else None

    outlooks = [
        _outlook(counted, options, trial.candidate.delta / len(trial.groups))
        for trial in trials
        for counted in trial.groups
    ]
    growth, lowest, cause = min(outlooks, default=(math.inf, math.inf, "small groups"))
    return Advice(
        cause=cause,
        lowest_error=lowest if math.isfinite(lowest) else None,
        max_error=supported.max_error if supported else None,
        max_missed=supported.max_missed if supported else None,
        # These rows failed, so a table barely larger would be a coin toss.
        rows_needed=_round_up(rows * max(growth, 1.5)) if math.isfinite(growth) else None,
    )


def _outlook(counted: Counted, options: Options, delta: float) -> tuple[float, float, Cause]:
    """How many times larger the table should be, the lowest error seen, and what is lacking."""
    error, missed = counted.risks.error, counted.risks.missed
    budgets = options.budgets
    if not error.size[-1]:
        return math.inf, math.inf, "no eligible rows"
    level = delta / len(counted.cutoffs) if counted.forecast is None else delta
    # A handful of rows with no error says little.
    fair = error.size >= min(max(30, counted.rows / 50), error.size[-1] / 2)
    lowest = float(error.observed[fair].min())
    for_error = np.where(fair, _growth(error, budgets.error, level), np.inf)
    for_missed = (
        _growth(missed, budgets.missed, level) if budgets.missed < 1 else np.zeros(len(fair))
    )
    growth = np.maximum(for_error, for_missed)
    best = int(growth.argmin())
    if not np.isfinite(growth[best]):
        return math.inf, lowest, "missed" if lowest < budgets.error else "error"
    lacking: Cause = "too few events" if for_missed[best] > for_error[best] else "too few rows"
    return float(growth[best]), lowest, lacking


def _growth(rate: Rate, budget: float, level: float) -> FloatArray:
    # The best of many cutoffs looks better than it is, so each is taken at a cautious estimate.
    likely = np.minimum(rate.upper(0.25), (rate.observed + budget) / 2)
    return rows_for_power(likely, budget, level, _POWER) / np.maximum(
        rate.size * rate.worth(budget), 0.5
    )


def _round_up(rows: float) -> int:
    step = 10 ** max(math.floor(math.log10(rows)) - 1, 0)
    return int(math.ceil(rows / step) * step)
