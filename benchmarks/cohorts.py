"""`signoff cohort` on the MIMIC-IV demo copied many times, against a bare scan by DuckDB."""

import os
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.common import print_header, print_row, runs_wanted
from benchmarks.speed import SIGNOFF, medians
from signoff.icu.mimic import MIMIC_IV

FORMS = {"csv.gz": "", "csv": "", "parquet": "(FORMAT parquet)"}
TABLES = {*MIMIC_IV.tables, MIMIC_IV.admission_table}
TABLES |= {feed.table for feed in MIMIC_IV.feeds if feed.name != "code"}
BARE = """
import duckdb, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir():
    duckdb.sql(f"SELECT max(COLUMNS(*)) FROM '{path}'").fetchall()
"""


def copy_demo(folder, form, chart_rows):
    """Each copy's patients have new identifiers."""
    demo = Path(os.environ["SIGNOFF_DATA"], "mimic4-demo")
    [[own]] = duckdb.sql(f"SELECT count(*) FROM '{demo}/icu/chartevents.csv.gz'").fetchall()
    for table in TABLES:
        rows = duckdb.read_csv(f"{demo}/*/{table}.csv.gz", sample_size=-1)
        rows.create_view("demo")
        duckdb.sql("CREATE OR REPLACE TABLE one AS FROM demo")
        keys = {"subject_id", "hadm_id", "stay_id"} & {*rows.columns}
        copies = " UNION ALL ".join(
            f"SELECT * REPLACE ({', '.join(f'{k} + {at * 10**8} AS {k}' for k in keys)}) FROM one"
            for at in range(-(-chart_rows // own))
        )
        duckdb.sql(f"COPY ({copies}) TO '{folder}/{table}.{form}' {FORMS[form]}")


def main():
    runs = runs_wanted(__doc__, 3)
    print_header("Chart rows", "Files", "Bare scan", "signoff cohort", "Ratio")
    for size, form in ((5_000_000, "csv.gz"), *((50_000_000, form) for form in FORMS)):
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as out:
            copy_demo(folder, form, size)
            ours = (*SIGNOFF, "cohort", "mimic-iv", folder, "--out", f"{out}/c.parquet")
            found = medians(runs, (sys.executable, "-c", BARE, folder), (*ours, "--overwrite"))
        each = (f"{seconds:.1f} s, {peak:,.0f} MB" for seconds, peak in found)
        print_row(f"{size:,}", form, *each, f"{found[1, 0] / found[0, 0]:.2f}")


if __name__ == "__main__":
    main()
