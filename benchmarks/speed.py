"""Time and memory, as ratios within one run. Each job has a process of its own."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import print_header, print_row, runs_wanted

SIGNOFF = (sys.executable, "-m", "signoff")
ROLES = ("--outcome", "died", "--probability", "risk", "--max-error", "0.1", "--overwrite")

# The least that `decide` could do: no checks, no guards, and the same trees in LightGBM.
BARE = """
import sys
sys.modules["sklearn"] = sys.modules["pandas"] = None  # LightGBM would spend a second on them
import lightgbm, polars as pl
model, table, out = sys.argv[1:]
frame = pl.read_parquet(table) if table.endswith("parquet") else pl.read_csv(table)
booster = lightgbm.Booster(model_file=model)
frame = frame.with_columns(confidence=booster.predict(frame[booster.feature_name()].to_numpy()))
frame.write_parquet(out) if out.endswith("parquet") else frame.write_csv(out)
"""


def simulated(rows, seed=0):
    """50 features, five of them categories, and a model that overlooks three."""
    rng = np.random.default_rng(seed)
    labs = rng.normal(size=(45, rows))
    known = labs[:6].sum(axis=0) * 0.6 - 2.5
    overlooked = 0.8 * labs[6] + 0.8 * labs[7] * (labs[8] > 0)
    labs[30:][rng.random((15, rows)) < 0.2] = np.nan
    return pl.DataFrame(
        {
            "stay_id": np.arange(rows) + seed * rows,
            **{
                f"lab_{at}": pl.Series(lab.round(3), nan_to_null=True)
                for at, lab in enumerate(labs)
            },
            **{
                f"group_{at}": rng.choice(["north", "south", "east", "west"], rows)
                for at in range(5)
            },
            "risk": (1 / (1 + np.exp(-known))).round(6),
            "died": (rng.random(rows) < 1 / (1 + np.exp(-known - overlooked))).astype(int),
        }
    )


def measure(*command):
    """Seconds, and peak megabytes."""
    # A child's peak starts from its parent's size, so a small parent stands in between.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "done = subprocess.run(sys.argv[1:], capture_output=True, text=True); "
        "done.returncode in (0, 3) or sys.exit(done.stderr[-500:]); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, peak = subprocess.check_output([sys.executable, "-c", watcher, *command]).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def medians(runs, *commands):
    """The median time and memory of each command, run in turn."""
    found = [[measure(*command) for command in commands] for _ in range(runs)]
    return np.median(found, axis=0)


def certification_step(runs):
    from benchmarks.peer import mapie_cutoff
    from signoff.gate.certification import select
    from signoff.gate.options import Options
    from signoff.tables.loading import load_cohort
    from signoff.tables.roles import Roles

    table = simulated(1_000_000).select("risk", "died")
    roles = Roles(outcome="died", probability="risk")
    options = Options(
        max_error=0.1,
        max_missed=1,
        delta=0.05,
        threshold=0.5,
        confidence="model",
        method="fallback",
        answers="both",
        seed=0,
    )
    cohort = load_cohort(table, roles, seed=0).cohort
    risk = cohort.probability
    confidence, right = np.maximum(risk, 1 - risk), (risk >= 0.5) == cohort.event

    import signoff

    jobs = {
        "MAPIE": lambda: mapie_cutoff(confidence, right, 0.1),
        "signoff: score, plan and test": lambda: select(cohort, roles, options),
        "`signoff.certify`, with checks and all the report's figures": lambda: signoff.certify(
            table, outcome="died", probability="risk", max_error=0.1, max_missed=1
        ),
    }
    print_header("1M scores", "seconds", "MB allocated", "times faster", "share of memory")
    peer = None
    for name, job in jobs.items():
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
        tracemalloc.start()
        job()
        seconds, peak = statistics.median(times), tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        peer = peer or (seconds, peak)
        print_row(
            name,
            f"{seconds:.2f}",
            f"{peak:.0f}",
            f"{peer[0] / seconds:.1f}",
            f"{peak / peer[1]:.2f}",
        )


def whole_command(folder, runs):
    print_header("`signoff certify`, 50 features", "100k rows", "1M rows", "growth")
    for suffix in ("csv", "parquet"):
        tables = [folder / f"{rows}.{suffix}" for rows in (100_000, 1_000_000)]
        commands = [(*SIGNOFF, "certify", table, *ROLES, "--out", folder) for table in tables]
        small, large = medians(runs, *commands)
        each = (f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in (small, large))
        print_row(suffix, *each, f"{large[0] / small[0]:.1f}x")


def deciding(folder, runs):
    import lightgbm

    import signoff

    score = signoff.load_gate(folder).rule.score
    table = simulated(50_000)
    names = [name for name in score.columns if name.startswith("lab")]
    leaves = max(len(tree.value) for tree in score.trees)
    settings = {"objective": "binary", "num_leaves": leaves, "verbosity": -1}
    data = lightgbm.Dataset(table[names].to_numpy(), table["died"].to_numpy(), feature_name=names)
    lightgbm.train(settings, data, len(score.trees)).save_model(folder / "model.txt")

    heading = f"`signoff decide`, {len(score.trees)} trees on {len(score.columns)} features"
    print_header(heading, "bare, 1M rows", "signoff, 1M rows", "ratio", "signoff, 10M rows")
    for suffix in ("csv", "parquet"):
        table, large, out = (folder / f"{name}.{suffix}" for name in (1_000_000, "large", "out"))
        decide = (*SIGNOFF, "decide", folder, "--out", out, "--overwrite")
        bare, ours = medians(
            runs, (sys.executable, "-c", BARE, folder / "model.txt", table, out), (*decide, table)
        )
        tenfold = pl.concat([pl.scan_parquet(folder / "1000000.parquet")] * 10)
        getattr(tenfold, f"sink_{suffix}")(large)
        each = [f"{s:.1f} s, {peak:.0f} MB" for s, peak in (bare, ours, measure(*decide, large))]
        print_row(suffix, *each[:2], f"{ours[0] / bare[0]:.2f}x", each[2])
        large.unlink()
        out.unlink()


def main():
    runs = runs_wanted(__doc__, 3)
    print(f"{os.cpu_count()} cores; the median of {runs} runs")
    certification_step(runs)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in (100_000, 1_000_000):
            table = simulated(rows)
            table.write_csv(folder / f"{rows}.csv")
            table.write_parquet(folder / f"{rows}.parquet")
        whole_command(folder, runs)
        deciding(folder, runs)


if __name__ == "__main__":
    main()
