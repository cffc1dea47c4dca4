"""The service under load: its rate against an empty route's, and `kill -9`. The first needs wrk."""

import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path

import numpy as np
import polars as pl

import signoff
from benchmarks.common import print_header, print_row, runs_wanted
from benchmarks.servers import Postgres, Service, free_port
from benchmarks.tables import options_for, path_of
from signoff.studies.demo import simulated_cohort

EMPTY = """
import fastapi
from signoff.web import pages
app = fastapi.FastAPI()
@app.post("/v1/decisions")
async def empty():
    return {}
listener, _ = pages.listen("127.0.0.1", %d)
print(flush=True)
pages.run(app, listener)
"""
SCRIPT = """
local sent, at = {}, 0
init = function()
  for line in io.lines("%s") do
    sent[#sent + 1] = wrk.format("POST", nil, {Authorization = "Bearer %s"}, line)
  end
end
request = function() at = at %% #sent + 1; return sent[at] end
"""


def load(url, script, seconds=4):
    """Requests a second, and the 99th percentile."""
    words = [
        "wrk",
        "-t1",
        "-c32",
        f"-d{seconds}s",
        "--latency",
        "-s",
        script,
        f"{url}/v1/decisions",
    ]
    text = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in text and "Socket errors" not in text, text
    value, unit = re.search(r"99%\s+([\d.]+)(\w+)", text).groups()
    return float(re.search(r"Requests/sec:\s+([\d.]+)", text)[1]), float(value) * {
        "us": 1e-3,
        "ms": 1,
        "s": 1e3,
    }[unit]


def rates(name, table, options, db, folder):
    result = signoff.certify(table, max_error=0.1, **options)
    result.gate.save(folder / "gate.json", overwrite=True)
    rows = table.drop(options["outcome"]).head(2000).to_dicts()
    (folder / "rows").write_text("\n".join(json.dumps({"rows": [row]}) for row in rows))
    with signoff.open_log(db) as log:
        (folder / "load.lua").write_text(SCRIPT % (folder / "rows", log.new_key("decide")))
    service, port = Service(folder / "gate.json", db), free_port()
    empty = subprocess.Popen([sys.executable, "-c", EMPTY % port], stdout=subprocess.PIPE)
    try:
        empty.stdout.readline()
        urls = (service.url, f"http://127.0.0.1:{port}")
        runs = [[load(url, folder / "load.lua") for url in urls] for _ in range(5)]
    finally:
        service.kill()
        empty.kill()
    ours, p99, theirs, _ = np.median(np.reshape(runs, (5, 4)), axis=0)
    ratio = statistics.median(a[0] / b[0] for a, b in runs)
    about = (
        f"{name}: {result.results.confidence}, {len(result.gate.columns)} of {len(rows[0])} columns"
    )
    kind = "PostgreSQL" if "://" in str(db) else "SQLite"
    print_row(about, kind, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ratio:.2f}", f"{p99:.0f} ms")


def kills(gate, db, times, folder):
    """Callers retry until they are answered. Gives the answers, and the log's decisions."""
    with signoff.open_log(db) as log:
        service = Service(gate, db, key=log.new_key("decide"))
    rows, numbers, answers, stop = simulated_cohort(500).to_dicts(), itertools.count(), {}, []

    def ask():
        while not stop:
            number = next(numbers)
            sent = [
                {**rows[(number + at) % 500], "n": f"{number}.{at}"} for at in range(1 + number % 3)
            ]
            while sent[0]["n"] not in answers:
                try:
                    got = service.decide(sent, Idempotency_Key=str(number))
                    answers.update({row["n"]: each for row, each in zip(sent, got, strict=True)})
                except OSError, HTTPException:
                    time.sleep(0.1)

    rng = np.random.default_rng(0)
    with ThreadPoolExecutor(8) as pool:
        callers = [pool.submit(ask) for _ in range(8)]
        for _ in range(times):
            time.sleep(rng.uniform(0.3, 0.6))
            service.kill()
            service.start()
        stop.append(True)
        for caller in callers:
            caller.result()
    service.kill()
    with signoff.open_log(db) as log:
        log.export(folder / "log.parquet", overwrite=True)
        return answers, pl.read_parquet(folder / "log.parquet"), log.verify()


def all_logged_once(answers, logged):
    said = sorted((n, each["id"], each["decision"]) for n, each in answers.items())
    return said == sorted(logged.select("n", "id", "decision").rows())


if __name__ == "__main__":
    times, postgres = runs_wanted(__doc__, 20), Postgres()
    demo = {"outcome": "died", "probability": "risk"}
    gates = [("simulated", simulated_cohort(), demo)]
    for name in ("icu_mortality", "icu_transferred"):
        gates.append(
            (name, pl.read_csv(path_of(name), infer_schema_length=None), options_for(name))
        )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            print_header("Gate", "Log", "Requests a second", "Empty route", "Ratio", "p99")
            for name, table, options in gates:
                for db in (folder / f"{name}.db", postgres.database()):
                    rates(name, table, options, db, folder)
            signoff.certify(simulated_cohort(), max_error=0.1, **demo).gate.save(
                folder / "demo.json"
            )
            for db in (folder / "kills.db", postgres.database()) if times else ():
                answers, logged, verified = kills(folder / "demo.json", db, times, folder)
                once = all_logged_once(answers, logged)
                print(
                    f"\n{times} kills, {len(answers):,} answers. "
                    f"Each logged once: {once}. Intact: {verified.intact}."
                )
        finally:
            postgres.close()
