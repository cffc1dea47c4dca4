"""Certifying at a declaration rate: the cutoff is fixed beforehand, and the test gives bounds."""

import math

from signoff.gate.certificate import Test
from signoff.gate.options import Options
from signoff.gate.trial import Trial
from signoff.stats.procedures import Budgets


def bounds_at_rate(trial: Trial, options: Options) -> tuple[tuple[Test, ...], Budgets]:
    """Each group's test at the one cutoff, and bounds that hold in all that pass.

    Both bounds are stated at once, so they share delta. A group passes if they are within any
    budgets that were given. If none passes, the bounds are those of the nearest.
    """
    misses = options.answers != "yes"
    level = trial.candidate.delta / max(len(trial.groups), 1) / (1 + misses)
    tests = []
    passed: list[tuple[float, float]] = []
    failed: list[tuple[float, float]] = []
    for counted in trial.groups:
        error, missed = counted.risks.error.upper(level)[0], counted.risks.missed.upper(level)[0]
        bounds = (_round_up(error), _round_up(missed) if misses else 1.0)
        passes = (
            bounds[0] < 1
            and error <= options.max_error
            and (not misses or missed <= options.max_missed)
        )
        tests.append(counted.passing(0, None) if passes else counted.ending("not certified"))
        (passed if passes else failed).append(bounds)
    if not passed:
        return tuple(tests), Budgets(*min(failed, default=(1.0, 1.0)))
    error, missed = map(max, zip(*passed, strict=True))
    return tuple(tests), Budgets(
        min(error, options.max_error), min(missed, options.max_missed) if misses else 1.0
    )


def _round_up(bound: float) -> float:
    """To three significant digits."""
    digits = 2 - math.floor(math.log10(bound))
    return float(math.ceil(bound * 10**digits) / 10**digits)
