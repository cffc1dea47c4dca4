"""The command line, in real processes."""

import inspect
import json
import resource
import shlex
import signal
import subprocess
import sys
import time

import polars as pl
import pytest

import signoff
from signoff.cli import main

ROLES = ("--outcome", "died", "--probability", "risk")
OF_THE_TERMINAL = {"context", "out", "overwrite", "json"}


@pytest.fixture(autouse=True)
def table(cohort, tmp_path):
    cohort.write_csv(tmp_path / "table.csv")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("words", [[], ["certify"], ["decide"]])
def test_help_imports_no_numeric_library(words):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "signoff", *words, "--help"],
        capture_output=True,
        text=True,
    )
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "Usage: signoff" in run.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "pyarrow", "scipy", "lightgbm"}


@pytest.mark.parametrize(
    "name", ["certify", "audit", "validate", "explain", "trust", "monitor", "cohort"]
)
def test_the_command_and_the_function_have_the_same_options_and_defaults(name):
    ours = inspect.signature(getattr(signoff, name)).parameters
    theirs = inspect.signature(getattr(main, name)).parameters
    for option in ours.keys() - {"progress", "ipc", "export"}:
        assert str(ours[option].default) == str(theirs[option].default)
    export = ours["export"].annotation.__args__[0].__annotations__ if "export" in ours else {}
    assert export.keys() == theirs.keys() - ours.keys() - OF_THE_TERMINAL


def test_audit_then_certify_at_a_rate_then_validate(command, tmp_path):
    found = command("audit", "table.csv", *ROLES, "--by", "sex", "--metric", "npv", "--out", "a")
    assert "immunosuppressed is yes" in found.stdout
    assert names(tmp_path / "a") == ["report.html", "results.json", "settings.toml"]
    rate = ("--rate", 0.7, "--confidence", "model")
    assert command("certify", "table.csv", *ROLES, *rate, "--out", "g").returncode == 0
    assert command("validate", "g", "table.csv", "--by", "sex").returncode == 0
    broken = command(
        "validate", "g", "table.csv", "--by", "immunosuppressed", "--json", "--out", "v"
    )
    assert (broken.returncode, json.loads(broken.stdout)["verdict"]) == (3, "violated")
    assert names(tmp_path / "v") == ["report.html", "results.json", "settings.toml"]


def test_the_demo_can_be_repeated_with_the_commands_that_it_prints(command, tmp_path):
    demo = command("demo")
    folder = tmp_path / "signoff-demo"
    assert demo.returncode == 0
    assert str(folder / "report.html") in demo.stdout
    assert "Simulated" in (folder / "report.html").read_text()
    again, decide = (
        shlex.split(line)[1:] for line in demo.stdout.splitlines() if line.startswith("  signoff")
    )
    assert command(*again).returncode == 0
    assert (folder / "again/gate.json").read_text() == (folder / "gate.json").read_text()

    decided = command(*decide)
    counts = pl.read_csv(folder / "decisions.csv")["decision"].value_counts()
    for decision, count in counts.iter_rows():
        assert any(
            f"{count:,}" in line and decision in line for line in decided.stdout.splitlines()
        )
    assert "below the cutoff" in decided.stdout
    assert command("demo").returncode == 2


def test_json_is_all_that_is_printed(command, tmp_path):
    run = command(
        "certify",
        "table.csv",
        *ROLES,
        "--max-error",
        0.1,
        "--ignore",
        "sex,ward",
        "--ignore",
        "age",
        "--json",
        "--out",
        "o",
    )
    results = json.loads(run.stdout)
    assert results == json.loads((tmp_path / "o/results.json").read_text())
    assert {"sex", "ward", "age"} <= results["table"]["columns_left_out"].keys()
    counts = json.loads(command("decide", "o", "table.csv", "--out", "d.parquet", "--json").stdout)
    assert sum(counts["decisions"].values()) == counts["rows"] == 4000
    assert counts["gate"] == results["gate"]


def test_status_3_still_writes_the_report_and_a_gate_that_reviews_everything(command, tmp_path):
    run = command("certify", "table.csv", *ROLES, "--max-error", 0.001, "--out", "o")
    assert run.returncode == 3
    assert "tightest budget" in run.stdout
    assert names(tmp_path / "o") == ["gate.json", "report.html", "results.json", "settings.toml"]
    decided = command("decide", "o/gate.json", "table.csv", "--out", "d.csv")
    assert "100.0%    the gate is not certified" in decided.stdout


@pytest.mark.parametrize(
    "words",
    [
        (
            "certify",
            "table.csv",
            "--outcome",
            "deid",
            "--probability",
            "risk",
            "--max-error",
            0.1,
            "--out",
            "o",
        ),
        ("certify", "table.csv", *ROLES, "--max-error", 10, "--out", "o"),
        ("certify", "table.csv", *ROLES, "--max-error", 0.1, "--out", "table.csv"),
        ("certify", "absent.csv", *ROLES, "--max-error", 0.1, "--out", "o"),
        ("decide", "table.csv", "table.csv", "--out", "o.csv"),
    ],
)
def test_bad_input_gives_one_line_status_2_and_no_file(command, tmp_path, words):
    run = command(*words)
    assert (run.returncode, run.stdout) == (2, "")
    assert run.stderr.startswith("Error: ")
    assert run.stderr.count("\n") == 1
    assert names(tmp_path) == ["table.csv"]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_failed_write_leaves_nothing(command, learned, tmp_path, suffix):
    learned.gate.save(tmp_path / "gate.json")

    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    run = command(
        "decide", "gate.json", "table.csv", "--out", f"d.{suffix}", preexec_fn=small_files_only
    )
    assert run.returncode == 2
    assert "Cannot write" in run.stderr
    assert "Traceback" not in run.stderr
    assert names(tmp_path) == ["gate.json", "table.csv"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(learned, cohort, tmp_path, sent):
    learned.gate.save(tmp_path / "gate.json")
    pl.concat([cohort] * 50).write_csv(tmp_path / "table.csv")
    words = [sys.executable, "-m", "signoff", "decide", "gate.json", "table.csv", "--out", "d.xlsx"]

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with subprocess.Popen(
        words, cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=as_in_a_terminal
    ) as run:
        while len(names(tmp_path)) == 2 and run.poll() is None:
            time.sleep(0.02)
        time.sleep(0.5)
        run.send_signal(sent)
        assert b"Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode != 0
    assert names(tmp_path) == ["gate.json", "table.csv"]
