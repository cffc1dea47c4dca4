"""Whether a table of the size that the advice names does certify."""

import numpy as np

import signoff
from benchmarks.common import on_all_cores, print_header, print_row, runs_wanted
from benchmarks.tables import independent_rows

# Table, budget, max_missed, and a size at which most runs fail.
CASES = [
    ("icu_mortality", 0.02, 1, 500),
    ("icu_mortality", 0.05, None, 300),
    ("icu_long_stay", 0.10, None, 1000),
    ("stroke", 0.05, None, 300),
    ("stroke", 0.075, 1, 500),
    ("readmission", 0.05, 1, 1000),
]


def follow_advice(table, budget, max_missed, size, runs):
    """For each failed run that names a size: that size, and whether new rows of it certify."""
    found = []
    for run in range(runs):
        rng = np.random.default_rng(run)

        def attempt(rows, rng=rng):
            drawn = table[rng.integers(len(table), size=rows)]
            return signoff.certify(
                drawn, outcome="event", probability="risk", max_error=budget, max_missed=max_missed
            )

        advice = attempt(size).results.advice
        if advice and advice.rows_needed:
            found.append((advice.rows_needed, attempt(min(advice.rows_needed, 10**6)).certified))
    return np.array(found)


def main():
    runs = runs_wanted(__doc__, 100)
    jobs = [(independent_rows(name)["risk", "event"], *rest, runs) for name, *rest in CASES]
    print_header("table", "max_error", "max_missed", "rows", "advised", "median size", "certified")
    for case, found in zip(CASES, on_all_cores(follow_advice, jobs), strict=True):
        print_row(*case, len(found), f"{np.median(found[:, 0]):.0f}", f"{found[:, 1].mean():.0%}")


if __name__ == "__main__":
    main()
