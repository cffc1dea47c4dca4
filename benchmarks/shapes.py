"""Each feature through each interface, on small and large tables and on awkward shapes."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import signoff
from benchmarks.common import print_header, print_row
from benchmarks.servers import Service
from benchmarks.speed import SIGNOFF, measure

# The time of the call alone, as in a notebook that has imported everything.
IN_PYTHON = """
import sys, time, lightgbm, polars as pl, signoff.api
rows, gate = pl.read_parquet(sys.argv[1]), signoff.load_gate(sys.argv[2])
roles, start = dict(outcome="died", probability="risk"), time.perf_counter()
{}
print(time.perf_counter() - start)
"""
CALLS = {
    "certify": "signoff.certify(rows, max_error=0.1, **roles)",
    "audit": "signoff.audit(rows, by='site', **roles)",
    "decide": "gate.decide(rows)",
    "validate": "signoff.validate(gate, rows, by='site')",
    "monitor": "signoff.monitor(gate, rows)",
}


def usual(rows, seed, sites=5):
    table = signoff.simulated_cohort(rows, seed).drop("source")
    site = np.random.default_rng([seed, 1]).integers(sites, size=rows)
    return table.with_columns(site="H" + pl.Series(site).cast(str))


def wide(rows, seed):
    noise = np.random.default_rng([seed, 2]).normal(size=(rows, 1989)).round(2)
    return usual(rows, seed).hstack(pl.DataFrame(noise))


def coded(rows, seed):
    codes = np.random.default_rng([seed, 3]).integers(100_000, size=rows)
    return usual(rows, seed).with_columns(complaint="pain of kind " + pl.Series(codes).cast(str))


def rare(rows, seed):
    kept = pl.Series(np.random.default_rng([seed, 4]).random(rows) < 0.07)
    return usual(rows, seed).with_columns(pl.col("risk") * 0.07, died=pl.col("died") * kept)


SHAPES = {
    "1,000 rows": lambda seed: usual(1000, seed),
    "100,000": lambda seed: usual(100_000, seed),
    "1M": lambda seed: usual(1_000_000, seed),
    "10,000 by 2,000 columns": lambda seed: wide(10_000, seed),
    "1M, a text of 100,000 values": lambda seed: coded(1_000_000, seed),
    "1M, 1% events": lambda seed: rare(1_000_000, seed),
    "1M, 500 sites": lambda seed: usual(1_000_000, seed, 500),
}


def commands(folder):
    old, new, gate = folder / "old.csv", folder / "new.csv", folder / "certify"
    roles = ("--outcome", "died", "--probability", "risk")
    return {
        "certify": ("certify", old, *roles, "--max-error", "0.1"),
        "audit": ("audit", old, *roles, "--by", "site"),
        "decide": ("decide", gate, new),
        "decide --db": ("decide", gate, new, "--db", folder / "batch.db"),
        "validate": ("validate", gate, new, "--by", "site"),
        "monitor": ("monitor", gate, new),
        "explain": ("explain", old, *roles, "--rows", "1-200"),
        "trust": ("trust", old, "--outcome", "died", "--explanations", folder / "explain"),
        "panel new": (
            *("panel", "new", old, *roles, "--text", "ward", "--features", "age,sex"),
            *("--experts", "A=a,B=b,C=c"),
        ),
    }


def over_http(folder, rows):
    """In requests of about a megabyte, one after another. A rate, since a request has a limit."""
    with signoff.open_log(folder / "served.db") as log:
        key = log.new_key("decide")
    service = Service(folder / "certify", folder / "served.db", key=key)
    try:
        size = min(40_000 // rows.width, 1000)
        batches = [part.to_dicts() for part in rows[: 50 * size].iter_slices(size)]
        service.decide(batches[0][:1])
        start = time.perf_counter()
        count = sum(len(service.decide(batch)) for batch in batches)
        return f"{count / (time.perf_counter() - start):,.0f} rows/s"
    finally:
        service.kill()


def timed(shape):
    with tempfile.TemporaryDirectory() as name:
        folder, found = Path(name), {}
        SHAPES[shape](0).write_csv(folder / "old.csv")
        (new := SHAPES[shape](1)).write_csv(folder / "new.csv")
        new.write_parquet(folder / "new.parquet")
        for feature, words in commands(folder).items():
            out = folder / (f"{feature}.csv" if "decide" in feature else feature)
            try:
                seconds, peak = measure(*SIGNOFF, *words, "--out", out)
                found[f"`{feature}`"] = f"{seconds:.1f} s, {peak:,.0f} MB"
            except subprocess.CalledProcessError:
                found[f"`{feature}`"] = "refused"
        for feature, call in CALLS.items():
            words = [sys.executable, "-c", IN_PYTHON.format(call), "new.parquet", "certify"]
            seconds = float(subprocess.check_output(words, cwd=folder))
            found[f"{feature}, Python"] = f"{seconds:.2f} s"
        return found | {"decide, HTTP": over_http(folder, new)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", type=int, help="their places, from 0; by default all")
    chosen = [[*SHAPES][at] for at in parser.parse_args().shapes] or [*SHAPES]
    columns = [timed(shape) for shape in chosen]
    print_header("", *chosen)
    for feature in columns[0]:
        print_row(feature, *(column[feature] for column in columns))


if __name__ == "__main__":
    main()
