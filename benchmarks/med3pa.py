"""The audit against MED3pa 1.0.4. Set MED3PA_PYTHON to a Python 3.12 that has it installed."""

import argparse
import contextlib
import os
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import signoff
from benchmarks.common import print_header, print_row
from benchmarks.speed import SIGNOFF, measure
from benchmarks.tables import ROLES, independent_rows, options_for, path_of
from signoff.reliability.curves import tree_profiles
from signoff.reliability.encoder import Category, encode, fit_features
from signoff.reliability.med3pa import target_of
from signoff.stats.declaration import Declared, declare
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles

DRIVER = Path(__file__).with_name("med3pa_driver.py").resolve()


def matrix_of(fitting, rows):
    """The peer takes only numbers: a flag for each level, and a gap far below the range."""
    features, parts = fit_features(fitting), []
    for feature, values in zip(features, encode(features, rows.columns)[0], strict=True):
        if isinstance(feature, Category):
            parts += [values == code for code in range(len(feature.levels))]
        else:
            parts.append(np.nan_to_num(values, nan=feature.low))
    return np.column_stack(parts).astype(float)


@contextlib.contextmanager
def peer(job, **arrays):
    """Its command, in an empty folder, since it keeps a cache where it runs."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        np.savez("given.npz", **arrays)
        yield os.environ["MED3PA_PYTHON"], "-P", DRIVER, job, "given.npz"


def speed():
    print_header("speed", "MED3pa", "signoff", "times faster", "share of memory")
    readmission = pl.read_csv(path_of("readmission"), infer_schema_length=None).head(60_000)
    readmission = readmission.select(
        pl.exclude("encounter_id", "patient_nbr", "readmitted"), event="readmitted"
    )
    for table in (independent_rows("icu_mortality"), readmission):
        rows = load_cohort(table, Roles(outcome="event", probability="risk"), seed=0).cohort
        arrays = {
            "matrix": matrix_of(rows, rows),
            "event": 1 * rows.event,
            "probability": rows.probability,
        }
        with peer("whole", **arrays) as command:
            table.write_csv("table.csv")
            theirs = measure(*command)
            words = (
                "--outcome",
                "event",
                "--probability",
                "risk",
                "--depth",
                "3",
                "--out",
                "o",
                "--overwrite",
            )
            ours = np.median([measure(*SIGNOFF, "audit", "table.csv", *words) for _ in range(3)], 0)
        each = (f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in (theirs, ours))
        print_row(
            f"a whole audit, {len(rows):,} rows",
            *each,
            f"{theirs[0] / ours[0]:.0f}",
            f"{ours[1] / theirs[1]:.2f}",
        )

        scorer = signoff.audit(table, outcome="event", probability="risk", depth=3).scorer
        confidence = scorer(rows.columns)["mpc"]

        def curves(rows=rows, confidence=confidence, tree=scorer.tree):
            declared = Declared(
                declare(confidence)[1], rows.probability, rows.probability >= 0.5, rows.event
            )
            tree_profiles(
                list(tree.walk(rows.with_gaps())), rows, declared, 0
            )  # the root is everyone

        ours = np.median(timeit.repeat(curves, number=1, repeat=5))
        with peer("curves", **arrays, confidence=confidence) as command:
            theirs = float(subprocess.check_output(command, stderr=subprocess.DEVNULL).split()[-1])
        print_row(
            f"curves alone, {len(rows):,} rows",
            f"{theirs:.1f} s",
            f"{ours:.3f} s",
            f"{theirs / ours:.0f}",
            "",
        )


def spotting():
    names = ("ipc", "apc", "mpc", "distance", "model", "learned")
    print_header("held-out AUC, mean of 3 splits", "MED3pa's IPC", *names)
    for name in ROLES:
        found = []
        for seed in range(3):
            results = signoff.audit(
                path_of(name), threshold="youden", seed=seed, **options_for(name)
            ).results
            cohort = load_cohort(path_of(name), Roles(**options_for(name)), seed=seed).cohort
            fitting, test = cohort.split(cohort.patients // 2)
            assert len(test) == results.test_rows
            target = target_of("sigmoid", fitting.probability, fitting.event, results.threshold)
            arrays = {"matrix": matrix_of(fitting, fitting), "held_out": matrix_of(fitting, test)}
            with peer("ipc", **arrays, target=target) as command:
                subprocess.run(command, check=True, capture_output=True)
                right = (test.probability >= results.threshold) == test.event
                theirs = roc_auc_score(right, np.load("ipc.npy"))
            ours = {each.score: each.auc.value for each in results.spotting}
            found.append([theirs, *(ours[score] for score in names)])
        print_row(name, *(f"{auc:.3f}" for auc in np.mean(found, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "spotting"])
    {"speed": speed, "spotting": spotting}[parser.parse_args().part]()
