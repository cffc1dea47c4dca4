"""The settings file."""

import json

import numpy as np
import pytest

import signoff
from benchmarks.exports import simulated_export

SETTINGS = """
table = "scores.csv"
outcomes = "outcomes.csv"
score = "points"
threshold = 60
missing = -1
encounter = "stay"
time = "scored"
outcome = "sepsis"
event-time = "onset"
at = "2h"
max_error = 0.2
title = 'Sepsis "v2" \\ simulated'
"""


@pytest.fixture
def site(tmp_path):
    (folder := tmp_path / "site").mkdir()
    for name, table in zip(("scores", "outcomes"), simulated_export(1500, 16), strict=True):
        table.write_csv(folder / f"{name}.csv")
    (folder / "ours.toml").write_text(SETTINGS, "utf-8-sig", newline="\r\n")
    return folder


def results(folder):
    return json.loads((folder / "results.json").read_text()) | {"created": None}


def test_one_file_serves_every_command_and_each_run_can_be_repeated(command, site, tmp_path):
    for name, *words in (["certify", "--max-error", 0.25], ["audit"], ["validate", "certify"]):
        first = command(name, *words, "--config", "site/ours.toml", "--out", name)
        assert first.returncode == 0, first.stderr
        assert ("max_error" in first.stderr) == (name != "certify")
        command(name, "--config", f"{name}/settings.toml", "--out", f"{name}/again")
        assert results(tmp_path / name / "again") == results(tmp_path / name)
    assert results(tmp_path / "certify")["certificate"]["max_error"] == 0.25
    command("decide", "certify", "--config", "site/ours.toml", "--out", "a.csv")
    command("decide", "--config", "a.csv.settings.toml", "--out", "b.csv")
    assert "the event came" in (tmp_path / "a.csv").read_text()
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


def test_what_would_mean_something_else_is_not_carried_over(site):
    settings = SETTINGS.replace('at = "2h"', "")
    (site / "ours.toml").write_text(settings)
    signoff.audit(config=site / "ours.toml", rate=0.5, window="1h").save(site)
    result = signoff.certify(config=site / "settings.toml", at="2h", max_error=0.2)
    assert (result.gate.provenance.options.rate, result.gate.rule.intake.stays.window) == (
        None,
        None,
    )
    with pytest.raises(signoff.InputError, match="--outcomes"):
        signoff.validate(result.gate, site / "scores.csv", config=site / "settings.toml")


def test_python_reads_and_writes_them_too(certify, cohort, site, tmp_path):
    assert signoff.certify(config=site / "ours.toml").results.title == 'Sepsis "v2" \\ simulated'
    result = certify(cohort, exclude={"ward": ["cardiac"]}, ignore={"sex"}, seed=np.int64(3))
    result.save(tmp_path)
    assert "Give table again" in result.settings
    assert signoff.certify(cohort, config=tmp_path / "settings.toml").gate == result.gate


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max_eror = 0.1", "Did you mean 'max_error'"),
        ("patient = mrn", "not TOML.*line 14"),
        ("max-error = 0.1", "twice"),
        ("events_only = 'no'", "true or false"),
        ("format = 2", "Upgrade"),
        ("seed = 'one'", "--seed is 'one'"),
        ("features = 3", "no column '3'"),
        ("confidence = [1]", "--confidence"),
    ],
)
def test_a_bad_line_is_named(site, line, message):
    (site / "ours.toml").write_text(SETTINGS + line)
    with pytest.raises(signoff.InputError, match=message):
        signoff.certify(config=site / "ours.toml")
