"""Default options on the whole tables, and how many new rows the guards send to review."""

import numpy as np
import polars as pl

import signoff
from benchmarks.common import on_all_cores, print_header, print_row, runs_wanted
from benchmarks.tables import ROLES, SEVENTEEN, options_for, path_of
from signoff.gate.rule import BELOW_CUTOFF, NOT_CERTIFIED


def automatic_share(name, budget, seed=0):
    """The share of the whole table that the default gate lets through."""
    gate = signoff.certify(path_of(name), max_error=budget, seed=seed, **options_for(name)).gate
    return (gate.decide(path_of(name))["decision"] != "review").mean()


def guarded_share(name, seed=0):
    """Certify on the first 70% of the file; the share of the rest that a guard sends to review.

    A running number under an innocent name is added, as an identifier that grows over time.
    """
    table = pl.read_csv(path_of(name), infer_schema=False).with_row_index("arrival", 5000)
    cut = int(0.7 * len(table))
    gate = signoff.certify(
        table[:cut], max_error=0.15, confidence="learned", seed=seed, **options_for(name)
    ).gate
    assert not {"arrival", "stay_id", "encounter_id", "patientunitstayid"} & set(gate.columns)
    decided = gate.decide(table[cut:])
    guarded = ~decided["reason"].is_in([BELOW_CUTOFF, NOT_CERTIFIED])
    return ((decided["decision"] == "review") & guarded).mean()


def main():
    seeds = range(runs_wanted(__doc__, 20))
    jobs = [(name, budget, seed) for name, budget, _ in SEVENTEEN for seed in seeds]
    shares = np.reshape(list(on_all_cores(automatic_share, jobs)), (len(SEVENTEEN), -1))
    print_header("table", "budget", "reference", "seed 0", "mean of seeds", "empty gates")
    for (name, budget, reference), each in zip(SEVENTEEN, shares, strict=True):
        print_row(
            name, budget, reference, f"{each[0]:.3f}", f"{each.mean():.3f}", (each == 0).sum()
        )
    reference = np.mean([share for *_, share in SEVENTEEN])
    means = (
        f"{share:.3f} ({share / reference:.0%})" for share in (shares[:, 0].mean(), shares.mean())
    )
    print_row("mean", "", f"{reference:.3f}", *means, (shares == 0).sum())

    guarded = on_all_cores(guarded_share, [(name, seed) for name in ROLES for seed in seeds])
    print_header("sent to review by a guard", "seed 0", "mean of seeds", "worst seed")
    for name, each in zip(ROLES, np.reshape(list(guarded), (len(ROLES), -1)), strict=True):
        print_row(name, *(f"{share:.2%}" for share in (each[0], each.mean(), each.max())))


if __name__ == "__main__":
    main()
