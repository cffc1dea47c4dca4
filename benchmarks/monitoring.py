"""The monitor on simulated outcomes: false alarms, and its delay against MAPIE's."""

from functools import cache

import numpy as np

import signoff
from benchmarks.common import on_all_cores, print_header, print_row, runs_wanted
from signoff.live.summaries import BLOCK, Facts, Layout, summarise
from signoff.stats.sequential import alarm_level
from signoff.studies.demo import simulated_cohort

BUDGET = 0.1


@cache
def layout_of(max_missed):
    options = {"outcome": "died", "probability": "risk", "features": [], "confidence": "model"}
    gate = signoff.certify(
        simulated_cohort(3000), max_error=BUDGET, max_missed=max_missed, **options
    ).gate
    return Layout(gate.model_copy(update={"reference": ()}))


def first_alarm(layout, automatic, prediction, outcome, horizon=100_000):
    """After how many decisions it comes, or None."""
    rows, ends = len(outcome), layout.no_evidence
    none, gaps, everyone = np.full(rows, -1), np.full(rows, np.nan), np.ones(rows, bool)
    facts = Facts(
        np.arange(1, rows + 1),
        gaps,
        automatic,
        automatic,
        none,
        prediction,
        gaps,
        everyone,
        outcome,
        none,
        {},
    )
    for start in range(0, rows, BLOCK):
        summary = summarise(
            layout,
            facts.take(slice(start, start + BLOCK)),
            rows,
            0,
            ends,
            alarm_level(horizon, 0.05),
        )
        if not np.isnan(summary.crossed[:, 0]).all():
            return int(np.nanmin(summary.crossed[:, 0]))
        ends = summary.ends
    return None


def false_alarms(world, runs, horizon=100_000):
    """Each budget is met exactly. Every automatic answer is "no"."""
    rng, alarms = np.random.default_rng([*world.encode()]), 0
    layout = layout_of(1 if world == "one budget" else BUDGET)
    for _ in range(runs):
        automatic = rng.random(horizon) < (1 if world == "one budget" else 0.4)
        outcome = (rng.random(horizon) < np.where(automatic, BUDGET, 0.6)).astype(int)
        if world == "40% of survivors are lost":
            outcome[(outcome == 0) & (rng.random(horizon) < 0.4)] = -1
        if world == "reviewed outcomes are lost":
            outcome[~automatic] = -1
        alarms += (
            first_alarm(layout, automatic, np.zeros(horizon, int), outcome, horizon) is not None
        )
    return alarms / runs


def stream(rng, good, risen, more):
    return (rng.random(good + more) < np.repeat([0.07, risen], [good, more])).astype(int)


def delay(good, risen, runs, max_missed=1):
    found, layout = [], layout_of(max_missed)
    for run in range(runs):
        wrong = stream(np.random.default_rng([run, good]), good, risen, 10_000)
        # The answers are all "yes", so that only the error budget is at stake.
        everyone = np.ones(len(wrong), bool)
        found.append(first_alarm(layout, everyone, 1 * everyone, 1 - wrong) - good)
    return np.mean(found)


def mapie_delay(good, risen, runs):
    from mapie.exchangeability_testing import RiskMonitoring

    found = []
    for run in range(runs):
        wrong = stream(np.random.default_rng([run, good]), good, risen, 20_000)
        theirs = RiskMonitoring("accuracy", threshold=BUDGET, test_level=0.2, warn=False)
        theirs.update(np.zeros(len(wrong), int), wrong)
        passed = theirs.online_risk_lower_bound_sequence_history > BUDGET
        assert passed.any()
        found.append(passed.argmax() + 1 - good)
    return np.mean(found)


def run(function, arguments):
    return function(*arguments)


if __name__ == "__main__":
    runs = runs_wanted(__doc__, 1000)
    worlds = (
        "one budget",
        "both budgets",
        "40% of survivors are lost",
        "reviewed outcomes are lost",
    )
    print_header("Exactly at the budget", "False alarms in 100,000 outcomes")
    for world, share in zip(
        worlds, on_all_cores(false_alarms, [(w, runs) for w in worlds]), strict=True
    ):
        print_row(world, f"{share:.1%}")
    print_header(
        "Rise to",
        "After 500",
        "After 5,000",
        "After 50,000",
        "With both budgets",
        "MAPIE, after 5,000",
        "Ratio",
    )
    for risen in (0.14, 0.2):
        jobs = [(delay, good, risen, runs, 1) for good in (500, 5000, 50_000)]
        jobs += [(delay, 5000, risen, runs, BUDGET), (mapie_delay, 5000, risen, runs // 5)]
        found = list(on_all_cores(run, [(job[0], job[1:]) for job in jobs]))
        print_row(risen, *(f"{each:,.0f}" for each in found), f"{found[1] / found[-1]:.3f}")
