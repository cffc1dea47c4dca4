"""`validate` on 100 simulated sites of 300 automatic rows: false alarms, and one bad site."""

from functools import cache

import numpy as np
import polars as pl

import signoff
from benchmarks.common import on_all_cores, print_header, print_row, runs_wanted

SITES, AUTOMATIC, REVIEWED = 100, 300, 270


@cache
def gate():
    """Both budgets are 10%. A risk of 0.01 is automatic, and one of 0.45 is reviewed."""
    rng = np.random.default_rng(0)
    risk = rng.choice([0.01, 0.45], 5000)
    table = pl.DataFrame({"risk": risk, "event": rng.random(5000) < risk})
    return signoff.certify(table, outcome="event", probability="risk", max_error=0.1).gate


def sites(rng, first_error, count=SITES):
    """Each site's error and missed share are exactly at the budget, but for the first site's."""
    site = np.repeat(np.arange(count), AUTOMATIC + REVIEWED)
    automatic = rng.random(len(site)) < AUTOMATIC / (AUTOMATIC + REVIEWED)
    event = ~automatic | (rng.random(len(site)) < np.where(site == 0, first_error, 0.1))
    return pl.DataFrame({"site": site, "risk": np.where(automatic, 0.01, 0.45), "event": event})


def one_run(first_error, run):
    """Whether any violation is reported, and whether the first site's error is."""
    result = signoff.validate(gate(), sites(np.random.default_rng(run), first_error), by="site")
    [first] = (part for part in result.results.parts if part.value == "0")
    return result.violated, first.checks["max_error"].verdict == "violated"


def main():
    runs = runs_wanted(__doc__, 400)
    print_header(f"{runs} runs", "any violation", "the first site's error")
    for label, error in (("every site at 0.10", 0.1), ("the first site at 0.20", 0.2)):
        found = np.mean(list(on_all_cores(one_run, [(error, run) for run in range(runs)])), axis=0)
        print_row(label, *(f"{share:.1%}" for share in found))


if __name__ == "__main__":
    main()
