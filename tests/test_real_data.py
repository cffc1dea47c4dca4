"""The main job on the six open tables."""

import os
from pathlib import Path

import numpy as np
import pytest

import signoff
from benchmarks.defaults import automatic_share, guarded_share
from benchmarks.tables import ROLES, SEVENTEEN, options_for, path_of

pytestmark = pytest.mark.usefixtures("real_data")


@pytest.mark.parametrize("name", ROLES)
def test_from_the_table_to_decisions(command, tmp_path, name):
    words = [word for key, value in options_for(name).items() for word in (f"--{key}", value)]
    assert (
        command("certify", path_of(name), *words, "--max-error", 0.1, "--out", "o").returncode == 0
    )
    assert (tmp_path / "o/report.html").stat().st_size < 3_000_000
    assert command("decide", "o/gate.json", path_of(name), "--out", "d.csv").returncode == 0
    assert command("validate", "o", path_of(name), "--out", "v").returncode == 0


@pytest.mark.parametrize("name", ROLES)
def test_learning_never_spots_errors_much_worse_than_the_model_does(name):
    found = signoff.audit(path_of(name), threshold="youden", **options_for(name))
    auc = {each.score: each.auc.value for each in found.results.spotting}
    assert auc["learned"] > max(auc["ipc"], auc["model"] - 0.01)
    assert len(found.to_html()) < 3_000_000


@pytest.mark.parametrize("name", ROLES)
def test_only_the_transferred_model_has_a_weak_profile(name):
    found = signoff.audit(path_of(name), trees=20, depth=3, **options_for(name))
    assert bool(found.weak_profiles) == (name == "icu_transferred")


@pytest.mark.parametrize("name", ["readmission", "apache"])
def test_repeated_patients_are_found_and_nothing_else_is_blamed(name):
    options = options_for(name)
    patient = options.pop("patient")
    with pytest.raises(
        signoff.InputError, match=rf"rows, '{patient}' has [\d,]+ distinct values\. "
    ):
        signoff.certify(path_of(name), max_error=0.1, **options)


def documented(name):
    """The commands of docs/exports.md that start with this one of the eICU demo's files."""
    text = (Path(__file__).parents[1] / "docs/exports.md").read_text().replace("\\\n", " ")
    lines = [line for line in text.splitlines() if line.startswith("signoff") and name in line]
    folder = Path(os.environ["SIGNOFF_DATA"]).absolute() / "eicu-demo"
    return [[word.replace("eicu/", f"{folder}/") for word in line.split()[1:]] for line in lines]


@pytest.mark.parametrize("name", ["apachePatientResult", "vitalAperiodic"])
def test_the_documented_commands_go_from_raw_files_to_a_report(command, tmp_path, name):
    for words in documented(name):
        run = command(*words)
        assert run.returncode == 0, run.stderr
    assert list(tmp_path.glob("*/gate.json"))
    if name == "vitalAperiodic":
        assert "sensitivity 84.4%" in (tmp_path / "pressure-audit/report.html").read_text()


def test_the_dead_who_cannot_be_readmitted_are_pointed_out():
    result = signoff.certify(path_of("readmission"), max_error=0.1, **options_for("readmission"))
    assert "--exclude discharge_disposition_id=11." in str(result)


def test_default_options_are_never_empty_and_near_the_reference():
    shares = [automatic_share(name, budget) for name, budget, _ in SEVENTEEN]
    assert min(shares) > 0
    assert np.mean(shares) >= 0.9 * np.mean([share for *_, share in SEVENTEEN])


@pytest.mark.parametrize("name", ROLES)
def test_guards_send_few_new_rows_to_review(name):
    assert guarded_share(name) < 0.02
