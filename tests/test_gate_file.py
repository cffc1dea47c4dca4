"""gate.json: what is saved loads whole, and what is damaged is refused."""

import json
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import signoff
from signoff.gate.gate import _checksum

FIXTURES = Path(__file__).with_name("formats")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("gates") / "gate.json"


def write_resealed(contents, file):
    del contents["checksum"]
    file.write_text(json.dumps({**contents, "checksum": _checksum(contents)}))


@pytest.mark.parametrize("confidence", ["model", "calibrated", "learned", "systolic_bp"])
def test_a_saved_gate_decides_as_before(certify, cohort, confidence, tmp_path):
    gate = certify(cohort, confidence=confidence, within="sex", max_error=0.3).gate
    gate.save(tmp_path / "gate.json")
    loaded = signoff.load_gate(tmp_path / "gate.json")
    assert (loaded, loaded.checksum) == (gate, gate.checksum)
    assert_frame_equal(loaded.decide(cohort), gate.decide(cohort), check_exact=True)


def test_a_gate_of_format_1_opens_and_decides_as_it_did():
    gate = signoff.load_gate(FIXTURES / "gate-1.json")
    then = pl.read_csv(FIXTURES / "gate-1-decisions.csv")
    now = gate.decide(then.drop("decision", "prediction", "confidence", "profile", "reason"))
    assert_frame_equal(now, then, check_dtypes=False, abs_tol=1e-11, rel_tol=0)
    assert gate.checksum == json.loads((FIXTURES / "gate-1.json").read_text())["checksum"]


def test_a_gate_of_format_1_for_stays_opens_and_decides_as_it_did():
    now = signoff.load_gate(FIXTURES / "gate-1-stays.json").decide(
        FIXTURES / "gate-1-stays-scores.csv"
    )
    then = pl.read_csv(FIXTURES / "gate-1-stays-decisions.csv")
    assert_frame_equal(now, then, check_dtypes=False, abs_tol=1e-11, rel_tol=0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_line_endings_and_an_editors_encoding_do_no_harm(learned, file, encoding):
    file.write_text(learned.gate.to_json(), encoding, newline="\r\n")
    assert signoff.load_gate(file) == learned.gate


def test_an_edited_budget_is_refused(learned, file):
    file.write_text(learned.gate.to_json().replace('"max_error": 0.1', '"max_error": 0.01'))
    with pytest.raises(signoff.InputError, match="damaged or edited"):
        signoff.load_gate(file)


def test_a_later_format_asks_for_an_upgrade(learned, file):
    file.write_text(json.dumps(json.loads(learned.gate.to_json()) | {"format": 2}))
    with pytest.raises(signoff.InputError, match="Upgrade"):
        signoff.load_gate(file)


def test_other_files_are_not_gates(learned, file):
    for text in ("", "[]", "[" * 100_000, learned.to_json(), learned.gate.to_json()[:-500]):
        file.write_text(text)
        with pytest.raises(signoff.InputError, match="not a gate"):
            signoff.load_gate(file)


@given(st.data())
def test_a_changed_byte_is_refused_or_harmless(learned, file, data):
    raw = bytearray(learned.gate.to_json().encode())
    raw[data.draw(st.integers(0, len(raw) - 1))] = data.draw(st.integers(0, 255))
    file.write_bytes(raw)
    try:
        assert signoff.load_gate(file) == learned.gate
    except signoff.InputError as error:
        assert str(file) in str(error)


def test_a_tree_with_a_loop_is_refused_even_with_a_good_checksum(learned, file):
    contents = json.loads(learned.gate.to_json())
    contents["rule"]["score"]["trees"][0]["left"][0] = 0
    write_resealed(contents, file)
    with pytest.raises(signoff.InputError, match="do not form a tree"):
        signoff.load_gate(file)


@settings(max_examples=200)
@given(st.data())
def test_a_resealed_edit_is_refused_or_still_decides(learned, cohort, file, data):
    contents = json.loads(learned.gate.to_json())
    parent, key = contents, "rule"
    while isinstance(node := parent[key], dict | list) and node:
        parent, key = (
            node,
            data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node)))),
        )
    parent[key] = data.draw(
        st.sampled_from([None, -1, 0, 99, 1e300, float("nan"), "age", [], True])
    )
    write_resealed(contents, file)
    try:
        assert signoff.load_gate(file).decide(cohort.head(5)).height == 5
    except signoff.InputError as error:
        assert "not a valid gate" in str(error) or "no column" in str(error)
