"""Certifying at a declaration rate: the cutoff is fixed beforehand, and the test gives bounds."""

import math
from collections.abc import Sequence

from signoff.gate.certificate import Test
from signoff.gate.options import Options
from signoff.gate.trial import Trial
from signoff.stats.procedures import Budgets


def tests_at_rate(trial: Trial, options: Options) -> tuple[Test, ...]:
    """Each group's test at the one cutoff. It passes if its bounds are within any budgets given.

    Both bounds are stated at once, so they share delta.
    """
    misses = options.answers != "yes"
    level = trial.candidate.delta / max(len(trial.groups), 1) / (1 + misses)
    tests = []
    for counted in trial.groups:
        error = _round_up(counted.risks.error.upper(level)[0])
        missed = _round_up(counted.risks.missed.upper(level)[0]) if misses else 1.0
        passes = error < 1 and error <= options.max_error and missed <= options.budgets.missed
        test = counted.passing(0, None) if passes else counted.ending("not certified")
        tests.append(test.model_copy(update={"error_bound": error, "missed_bound": missed}))
    return tuple(tests)


def bounds_of(tests: Sequence[Test]) -> Budgets:
    """The bounds that hold in all groups that passed or, if none did, those of the nearest."""
    bounds = [(test.error_bound or 1.0, test.missed_bound or 1.0) for test in tests]
    passed = [each for each, test in zip(bounds, tests, strict=True) if test.cutoff is not None]
    return Budgets(*map(max, zip(*passed or [min(bounds, default=(1.0, 1.0))], strict=True)))


def certified_budgets(tests: Sequence[Test], options: Options) -> Budgets:
    """Those that were given. With no error budget given, the bounds stand in for any left out."""
    if options.max_error < 1 or all(test.cutoff is None for test in tests):
        return Budgets(options.max_error, options.max_missed)
    bounds = bounds_of(tests)
    return Budgets(bounds.error, options.max_missed if options.max_missed < 1 else bounds.missed)


def _round_up(bound: float) -> float:
    """To three significant digits."""
    digits = 2 - math.floor(math.log10(bound))
    return float(math.ceil(bound * 10**digits) / 10**digits)
