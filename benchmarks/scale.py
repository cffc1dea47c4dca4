"""A log of 10M decisions against one of 100,000, and two Dask workers against one."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl

import signoff
from benchmarks.common import print_header, print_row, runs_wanted
from benchmarks.servers import SIGNOFF, Dask, Service
from signoff.studies.demo import simulated_cohort

PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measured(*words):
    """The seconds and the peak megabytes of a command."""
    start = time.perf_counter()
    done = subprocess.run(
        [SIGNOFF[0], "-c", PEAK, *SIGNOFF, *map(str, words)], capture_output=True, check=True
    )
    return f"{time.perf_counter() - start:,.1f} s, {int(done.stdout) // 1024:,} MB"


def write_parts(folder, rows):
    folder.mkdir()
    for at, start in enumerate(range(0, rows, 500_000)):
        simulated_cohort(min(500_000, rows - start), seed=at + 1).write_parquet(
            folder / f"{at:03}.parquet"
        )


def log_of(rows, gate, folder):
    table, db = folder / f"table{rows}", folder / f"{rows}.db"
    write_parts(table, rows)
    found = [
        measured("decide", gate, table, "--db", db, "--out", folder / f"decided{rows}.parquet"),
        measured("log", "verify", "--db", db),
        measured("log", "export", "--db", db, "--out", folder / f"export{rows}.parquet"),
        measured("monitor", "--db", db),
        measured("monitor", "--db", db),
    ]
    with signoff.open_log(db) as log:
        service = Service(gate, db, key=log.new_key("review"))
    print_row(f"{rows:,}", *found, f"{db.stat().st_size / 1e9:.2f} GB")
    return service


def pages(services):
    """The two are asked in turn, so that a busy machine slows both."""

    def seconds(service, path):
        start = time.perf_counter()
        assert service.call(path)[0] == 200
        return time.perf_counter() - start

    for path in ("/", "/queue"):
        times = [[seconds(each, path) for each in services] for _ in range(500)]
        small, large = (1000 * statistics.median(each) for each in zip(*times, strict=True))
        print(
            f"\n{path}: {small:.1f} ms, and {large:.1f} ms on the large log: {large / small:.2f}x"
        )
    for each in services:
        each.kill()


def cluster(rows, gate, folder):
    write_parts(folder / "many", rows)
    loaded, times, clusters = (
        signoff.load_gate(gate),
        {1: [], 2: []},
        {n: Dask(n, pinned=True) for n in (1, 2)},
    )
    try:
        for _ in range(4):  # the first warms the workers up
            for workers, own in clusters.items():
                start = time.perf_counter()
                signoff.decide_file(
                    loaded, folder / "many", folder / "out", cluster=own.address, overwrite=True
                )
                times[workers].append(time.perf_counter() - start)
    finally:
        for own in clusters.values():
            own.close()
    loaded.decide_file(folder / "many", folder / "local.parquet")
    ours, theirs = (
        pl.scan_parquet(folder / name)
        .with_row_index()
        .select(pl.struct(pl.all()).hash().sum())
        .collect()
        for name in ("out", "local.parquet")
    )
    one, two = (statistics.median(each[1:]) for each in times.values())
    print(
        f"\n{rows:,} rows: {one:.1f} s on one worker, {two:.1f} s on two: {one / two:.2f}x. "
        f"Equal to one machine: {ours.equals(theirs)}"
    )


if __name__ == "__main__":
    most = runs_wanted(__doc__, 10_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        gate = signoff.certify(
            simulated_cohort(), outcome="died", probability="risk", max_error=0.1
        ).gate
        gate.save(folder / "gate.json")
        print_header(
            "Decisions",
            "decide --db",
            "verify",
            "export",
            "first monitor",
            "next",
            "Size",
        )
        pages([log_of(rows, folder / "gate.json", folder) for rows in (100_000, most)])
        cluster(2 * most, folder / "gate.json", folder)
