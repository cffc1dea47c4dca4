"""Our own parsers, on any bytes: each gives a result or an InputError, and nothing else.

`python -m tests.fuzzing TARGET SECONDS` runs one under atheris. test_fuzzing.py runs all briefly.
"""

import io
import json
import shutil
import sys
import tempfile
import zipfile
from contextlib import nullcontext, suppress
from pathlib import Path

import polars as pl

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["signoff"]) if __name__ == "__main__" else nullcontext():
    import signoff.api
    from signoff.gate.gate import _checksum, gate_from
    from signoff.panel.policy import example_policy, read_policy
    from signoff.studies.panels import device_alerts

FORMATS = Path(__file__).with_name("formats")
ODD = [None, -1, 0, 1, 99, 2**63, 1e300, float("nan"), "", "age", "\ud800", [], [[]], {}, True]


def gate(folder):
    """The bytes choose edits to a real gate, which is then sealed again."""
    texts = [(FORMATS / f"gate-1{end}.json").read_text() for end in ("", "-stays")]
    tables = [
        pl.read_csv(FORMATS / f"gate-1-{end}.csv")[:20] for end in ("decisions", "stays-scores")
    ]

    def run(data):
        with suppress(signoff.InputError):
            gate_from(data, "raw")
        choices = iter(data[:60])
        contents = json.loads(texts[which := next(choices, 0) % 2])
        del contents["checksum"]
        for odd in choices:
            parent, key = None, None
            while isinstance(node := contents if parent is None else parent[key], dict | list):
                if not node or ((choice := next(choices, 0)) > 245 and parent is not None):
                    break
                keys = list(node) if isinstance(node, dict) else range(len(node))
                parent, key = node, keys[choice % len(keys)]
            parent[key] = json.loads(json.dumps(ODD[odd % len(ODD)]))
        loaded = gate_from(json.dumps({**contents, "checksum": _checksum(contents)}), "edited")
        assert set(loaded.decide(tables[which])["decision"]) <= {"accept", "caution", "review"}

    return run, [bytes([which, 1, part, 3, 2, 1]) for which in (0, 1) for part in range(7)]


def policy(folder):
    def run(data):
        (folder / "policy.toml").write_bytes(data)
        read_policy(folder / "policy.toml")

    return run, [example_policy().encode()]


def table(folder):
    roles = {"outcome": "died", "probability": "risk", "max_error": 0.2, "confidence": "model"}
    certified = signoff.certify(signoff.simulated_cohort(600), caution=False, **roles).gate

    def run(data):
        (folder / "table.csv").write_bytes(data)
        certified.decide(folder / "table.csv")

    text = 'An export\n\nid;"Risk";note\n1;0,5;"a;""b"""\n;;\n2;12%;é\n'
    seeds = [text.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")]
    return run, [*seeds, b"risk\n0.1\n", b"sep=,\r\na,risk\r\n1,0.2\r\n", b"a\trisk\n1\t.3\n"]


def workbook(folder):
    """The bytes are the first sheet's XML or, if they do not look like it, the whole file."""
    options = {"answer": "verdict", "outcome": "confirmed", "text": "rule", "cases": 3}
    first = signoff.new_panel(
        device_alerts(200).table,
        out=folder / "first.sqlite",
        experts=dict.fromkeys("ABC", "security"),
        calibration=0,
        retest=0,
        **options,
    )
    first.import_workbooks(first.export_workbooks(folder / "lesson").values())
    with zipfile.ZipFile(first.export_workbooks(folder / "cases")["A"]) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    panel = signoff.open_panel(shutil.copy(first, folder / "study.sqlite"))
    sheet = "xl/worksheets/sheet1.xml"

    def run(data):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as book:
            for name, contents in (parts | {sheet: data}).items():
                book.writestr(name, contents)
        (folder / "back.xlsx").write_bytes(packed.getvalue() if b"<" in data[:9] else data)
        panel.import_workbooks(folder / "back.xlsx")

    return run, [parts[sheet], (next((folder / "cases").iterdir())).read_bytes()]


TARGETS = {each.__name__: each for each in (gate, policy, table, workbook)}


def guarded(run):
    def one(data):
        with suppress(signoff.InputError):
            run(data)

    return one


if __name__ == "__main__":
    name, seconds, *more = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        run, seeds = TARGETS[name](Path(scratch))
        (corpus := Path(scratch, "corpus")).mkdir()
        for at, seed in enumerate(seeds):
            (corpus / str(at)).write_bytes(seed)
        limits = [f"-max_total_time={seconds}", "-timeout=20", "-len_control=0", "-seed=1"]
        atheris.Setup([sys.argv[0], str(corpus), *limits, *more], guarded(run))
        atheris.Fuzz()
