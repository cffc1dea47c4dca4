"""Both papers' studies on PhysioNet 2012, and Table 6's splits against a loop over MAPIE."""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import polars as pl

import signoff
from benchmarks import physionet
from benchmarks.common import print_header, print_row
from benchmarks.peer import mapie_cutoff
from signoff.stats.counts import Scored
from signoff.stats.procedures import YU_CUTOFFS
from signoff.studies.splits import Halves
from signoff.studies.trust_tables import BUDGETS

LABS = """Albumin ALP ALT AST Bilirubin BUN Cholesterol Creatinine Glucose HCO3 HCT K Lactate Mg Na
PaCO2 PaO2 pH Platelets SaO2 TroponinI TroponinT WBC"""


def splits():
    _, test, names = physionet.cohort()
    risk = physionet.booster().predict(test[names].to_numpy())[:1000]
    rows = Scored(np.maximum(risk, 1 - risk), risk >= 0.5, test["died"].to_numpy()[:1000] == 1)
    start = time.perf_counter()
    halves = Halves(rows, 1000, np.random.default_rng(0))
    ours = np.array([halves.yu(budget).coverage for budget in BUDGETS])
    middle, right = time.perf_counter(), rows.prediction == rows.event
    same = {"list_predict_params": np.sort(YU_CUTOFFS), "fwer_method": "bonferroni"}
    theirs = np.empty_like(ours)
    for (at, split), _ in np.ndenumerate(ours):
        first = halves.first[split]
        cutoff = mapie_cutoff(rows.confidence[first], right[first], BUDGETS[at], **same)
        theirs[at, split] = np.mean(rows.confidence[~first] >= cutoff)
    own, peer = middle - start, time.perf_counter() - middle
    print_header("1,000 splits of 1,000 rows, three budgets", "Time", "Mean share deployed")
    print_row("a loop over MAPIE", f"{peer:.1f} s", f"{theirs.mean():.3f}")
    print_row("signoff", f"{own:.3f} s, {peer / own:.0f} times faster", f"{ours.mean():.3f}")


def studies(out, only):
    table = physionet.table()
    days = pl.col("Length_of_stay")
    table = table.with_columns(long_stay=pl.when(days >= 0).then(days > 14).cast(pl.Int8))
    table = table.drop(physionet.NOT_FEATURES)
    labs = [name for name in table.columns if name.partition("_")[0] in LABS.split()]
    shared = {"site": "set", "patient": "RecordID", "dictionary": physionet.DICTIONARY}
    readmission = Path(os.environ["SIGNOFF_DATA"], "predictions", "readmission.csv.gz")
    jobs = {
        "trust-gate": lambda: signoff.study_trust_gate(
            table, outcome=["long_stay", "died"], labs=labs, **shared
        ),
        "med3pa": lambda: signoff.study_med3pa(
            table.drop("long_stay"),
            illustration=readmission,
            illustration_outcome="readmitted",
            illustration_patient="patient_nbr",
            **shared,
        ),
    }
    for name in [only] if only else jobs:
        start, study = time.perf_counter(), jobs[name]()
        print(f"\n{name}: {time.perf_counter() - start:.0f} s")
        print_header("Finding", "Paper", "Here", "Reproduced")
        for each in study.results.findings:
            verdict = {True: "yes", False: "no", None: "not testable"}[each.reproduced]
            print_row(each.claim, each.paper, each.ours, verdict)
        if out:
            study.save(out / name, overwrite=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="a folder for the reports")
    parser.add_argument("--only", choices=["trust-gate", "med3pa"])
    given = parser.parse_args()
    splits()
    studies(given.out, given.only)
