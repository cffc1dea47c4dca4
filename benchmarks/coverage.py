"""The automatic share on 13 cases, against Yu's method and MAPIE, all on the same rows."""

import numpy as np

import signoff
from benchmarks.common import on_all_cores, print_header, print_row, runs_wanted
from benchmarks.peer import mapie_cutoff, tunings
from benchmarks.tables import THIRTEEN, independent_rows, model_view

OURS, YU, DEFAULT = "signoff", "Yu's Bonferroni", "MAPIE, default"


def one_case(name, budget, size, runs, replace):
    """For each method: the mean automatic share, and the share of runs over the budget.

    Drawn with replacement, the table is the population and its error is the truth. Drawn without,
    the gate is measured on the other rows, so a fitted score gains nothing from a row met twice.
    """
    table = independent_rows(name)
    confidence, right = model_view(table)
    found = {}
    for run in range(runs):
        rng = np.random.default_rng([run, size, round(1000 * budget), len(table)])
        drawn = rng.choice(len(table), size, replace=replace)
        judged = np.ones(len(table), bool)
        judged[drawn] = replace
        automatic = {}
        for label, method in ((OURS, "fallback"), (YU, "bonferroni")):
            gate = signoff.certify(
                table[drawn],
                outcome="event",
                probability="risk",
                max_error=budget,
                max_missed=1,
                method=method,
                patient="none",
            ).gate
            automatic[label] = (gate.decide(table)["decision"] != "review").to_numpy()
        for label, settings in (
            {DEFAULT: {}, **tunings(confidence[drawn])} if replace else {}
        ).items():
            automatic[label] = confidence >= mapie_cutoff(
                confidence[drawn], right[drawn], budget, **settings
            )
        for label, rows in automatic.items():
            over = (~right[rows]).sum() > budget * rows.sum()
            found.setdefault(label, []).append((rows[judged].mean(), over))
    return {label: np.mean(each, axis=0) for label, each in found.items()}


def main():
    runs = runs_wanted(__doc__, 100)
    for replace in (True, False):
        for size in (1000, 4000):
            jobs = [(name, budget, size, runs, replace) for name, budget in THIRTEEN]
            cases = list(on_all_cores(one_case, jobs))
            means = {label: np.mean([case[label] for case in cases], axis=0) for label in cases[0]}
            drawn = "with" if replace else "without"
            print_header(f"N = {size}, {drawn} replacement", "automatic", "signoff is", "false")
            for label, (share, over) in means.items():
                ratio = f"{means[OURS][0] / share:.3f}x"
                print_row(label, f"{share:.4f}", ratio, f"{over:.1%}" if replace else "")


if __name__ == "__main__":
    main()
