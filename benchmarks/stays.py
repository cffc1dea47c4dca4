"""Stays against seismometer 0.5.0, and net benefit against dcurves 1.1.7.

Set SEISMOMETER_PYTHON to a Python that has both installed.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import signoff
from benchmarks.common import print_header, print_row, runs_wanted
from benchmarks.exports import OPTIONS, simulated_export
from benchmarks.speed import SIGNOFF, measure
from benchmarks.tables import independent_rows

DRIVER = Path(__file__).with_name("seismometer_driver.py").resolve()

# Reading, joining and rolling up, with all the checks that come before any fitting.
OURS = """
import sys, time, pyarrow.compute, pyarrow.parquet
from signoff.tables.given import roles_from
from signoff.tables.loading import load_cohort
start = time.perf_counter()
export = dict(outcomes="outcomes.parquet", encounter="stay", time="scored", event_time="onset")
roles = roles_from(export, score="points", outcome="sepsis")
load_cohort(sys.argv[1], roles, seed=0, outcomes=export["outcomes"])
print(time.perf_counter() - start)
"""


def peer(*words):
    return os.environ["SEISMOMETER_PYTHON"], "-P", DRIVER, *map(str, words)


def printed(command):
    return float(subprocess.check_output(command, stderr=subprocess.DEVNULL).split()[-1])


def write(scores, outcomes):
    scores.write_parquet("scores.parquet")
    outcomes.write_parquet("outcomes.parquet")


def agreement():
    scores, outcomes = simulated_export(5000)
    timed, scored, onset = scores.join(outcomes, "stay"), pl.col("scored"), pl.col("onset")
    given_to_peer = {
        "every score": timed,
        "none at the event's instant": timed.filter(scored.ne_missing(onset)),
        "none from the event on": timed.filter((scored < onset).fill_null(True)),
    }
    print_header(
        "5,000 simulated stays", "given", "thresholds with equal counts", "sensitivity at 60"
    )
    for per, window in (("max", 0), ("max", 6), ("first", 0), ("last", 0)):
        options = OPTIONS | {"per": per, "window": f"{window}h" if window else None}
        ours = signoff.audit(scores, outcomes=outcomes, **options).results.alerting.table
        [own] = (each for each in ours if each.own)
        for label, given in given_to_peer.items():
            write(given[scores.columns], outcomes)
            printed(peer("stays", per, window))
            counts = {row["Threshold"]: row for row in pl.read_parquet("counts.parquet").to_dicts()}
            equal = sum(
                [theirs[name] for name in ("TP", "FP", "FN", "TN")]
                == [
                    each.ppv.count,
                    each.ppv.total - each.ppv.count,
                    each.sensitivity.total - each.sensitivity.count,
                    each.specificity.count,
                ]
                for each in ours
                for theirs in [counts[each.threshold]]
            )
            found = f"{own.sensitivity.share:.3f}, theirs {counts[60]['Sensitivity']:.3f}"
            print_row(f"{per}, window {window or 'none'}", label, f"{equal} of {len(ours)}", found)


def benefit():
    table = independent_rows("icu_mortality").select("risk", event=pl.col("event").cast(int))
    table.with_columns(alert=(pl.col("risk") >= 0.5) * 1.0).write_parquet("rows.parquet")
    subprocess.run(peer("benefit"), check=True, capture_output=True)
    theirs = pl.read_parquet("benefit.parquet")
    curve = signoff.audit(table, outcome="event", probability="risk").results.alerting.curve
    print_header("net benefit on icu_mortality", "largest difference from dcurves")
    for name, ours in (("risk", curve.model), ("alert", curve.alert), ("all", curve.everyone)):
        print_row(
            name, f"{np.abs(theirs.filter(model=name)['net_benefit'].to_numpy() - ours).max():.1e}"
        )


def speed(runs):
    print_header("10M scores, 100,000 stays", "seismometer", "signoff", "times faster", "memory")
    scores, outcomes = simulated_export(100_000)
    text = pl.format("E{}", "stay").alias("stay")
    layouts = {
        "in order of stay": (scores, outcomes),
        "in order of time": (scores.sort("scored"), outcomes),
        "shuffled, text keys": (
            scores.sample(fraction=1, shuffle=True, seed=0).with_columns(text),
            outcomes.with_columns(text),
        ),
    }
    for label, tables in layouts.items():
        write(*tables)
        commands = peer("stays", "max"), (sys.executable, "-c", OURS, "scores.parquet")
        theirs, ours = (
            (np.median([printed(each) for _ in range(runs)]), measure(*each)[1])
            for each in commands
        )
        each = (f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in (theirs, ours))
        print_row(label, *each, f"{theirs[0] / ours[0]:.1f}", f"{ours[1] / theirs[1]:.2f}")

    print_header("whole commands", "1M scores", "10M scores")
    words = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]
    words += ["--outcomes", "outcomes.parquet", "--at", "12h", "--max-error", "0.1", "--out", "g"]
    for suffix in ("parquet", "csv"):
        found = []
        for stays in (10_000, 100_000):
            scores, outcomes = simulated_export(stays)
            write(scores, outcomes)
            getattr(scores, f"write_{suffix}")("table")
            jobs = ("certify", "table", *words), ("decide", "g", "table", "--out", "d.csv")
            found.append([measure(*SIGNOFF, *job, "--overwrite") for job in jobs])
        for name, sizes in zip(("certify", "decide"), zip(*found, strict=True), strict=True):
            print_row(f"{name}, {suffix}", *(f"{s:.1f} s, {peak:.0f} MB" for s, peak in sizes))


if __name__ == "__main__":
    wanted = runs_wanted(__doc__, 3)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        agreement()
        benefit()
        speed(wanted)
