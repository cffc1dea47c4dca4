"""Outcomes in another file."""

import polars as pl
import pytest

import signoff

ON = {"on": "patient_id"}


@pytest.fixture(scope="module")
def scores(cohort):
    return cohort.drop("died")


@pytest.fixture(scope="module")
def outcomes(cohort):
    return cohort["patient_id", "died"].reverse()


def test_a_join_gives_the_gate_that_one_table_gives(certify, cohort, scores, outcomes, as_frame):
    theirs = outcomes.select(ID=pl.col("patient_id").str.to_lowercase() + " ", Died="died")
    theirs = pl.concat([theirs, theirs.head(9), theirs.head(5).with_columns(Died=None)])
    joined = certify(as_frame(scores), outcomes=as_frame(theirs), on="patient_id=id")
    assert joined.gate.rule == certify(cohort).gate.rule


def test_whole_numbers_match_in_any_type_and_keys_may_have_parts(certify, cohort, tmp_path):
    table = cohort.with_columns(site=pl.int_range(4000) % 2, visit=pl.int_range(4000) // 2)
    table.select("site", pl.col("visit") * 1.0, "died").write_csv(tmp_path / "outcomes.csv")
    options = {"outcomes": tmp_path / "outcomes.csv", "on": ["site", "visit"]}
    result = certify(table["site", "visit", "risk"], patient="none", **options)
    assert result.gate.rule == certify(cohort["risk", "died"]).gate.rule


def test_what_did_not_match_is_counted_on_each_side(certify, scores, outcomes):
    result = certify(scores.slice(7), outcomes=outcomes.slice(30), **ON)
    assert "30 rows of the table, and 7 keys of the outcomes file" in str(result)
    assert result.results.table.rows_left_out == {"not in the outcomes file": 30}


@pytest.mark.parametrize("kind", ["flag", "no column", "kinds of event"])
def test_a_list_of_events_needs_saying_so(certify, cohort, scores, outcomes, kind):
    events, options = outcomes.filter(died=1), {}
    if kind == "no column":
        events, options = events.drop("died"), {"outcome": None}
    if kind == "kinds of event":
        falls = outcomes.head(900).with_columns(died=pl.lit("fall"))
        events = pl.concat([falls, events.with_columns(died=pl.lit("death"))])
        options = {"positive": "death"}
    else:
        with pytest.raises(signoff.InputError, match="--events-only"):
            certify(scores, outcomes=events, **ON, **options)
    gate = certify(scores, outcomes=events, events_only=True, **ON, **options).gate
    assert gate.rule == certify(cohort).gate.rule
    assert signoff.validate(gate, scores, outcomes=events).results.seen_before


def test_blanks_for_no_event_need_saying_so(certify, cohort):
    table = cohort.with_columns(died=pl.when(died=1).then(pl.lit("x")))
    assert certify(table, events_only=True).gate.rule == certify(cohort).gate.rule


def test_validate_does_not_take_a_list_of_events_for_everyone(certify, scores, outcomes):
    gate = certify(scores, outcomes=outcomes, **ON).gate
    with pytest.raises(signoff.InputError, match="--events-only"):
        signoff.validate(gate, scores, outcomes=outcomes.filter(died=1))
    with pytest.raises(signoff.InputError, match="Give --outcomes"):
        signoff.validate(gate, scores)


def test_keys_that_cannot_be_trusted(certify, scores, outcomes):
    def refused(table, theirs, message, **options):
        with pytest.raises(signoff.InputError, match=message):
            certify(table, outcomes=theirs, **ON | options)

    flipped = outcomes.head(2).with_columns(died=1 - pl.col("died"))
    refused(scores, pl.concat([outcomes, flipped]), "different outcomes for the same key, in 2")
    digits = pl.col("patient_id").str.slice(3)
    numbers = outcomes.with_columns(digits.cast(int))
    refused(scores.with_columns(digits), numbers, "leading zeros.*'00001'.*'1'")
    refused(scores, numbers, "a prefix")
    refused(
        scores,
        outcomes.with_columns(patient_id="x" + pl.col("patient_id")),
        "No value of 'patient_id'",
    )
    keyless = pl.concat(
        [outcomes.filter(died=1), outcomes.clear(2).with_columns(died=pl.lit(1, int))]
    )
    refused(scores, keyless, "blank for 2 events", events_only=True)
    refused(scores, outcomes, "with --on", on=None)
    refused(scores, outcomes.rename({"died": "death"}), "outcomes file has no column 'died'")
    twice = pl.concat([scores, scores.head(1)]).rename({"patient_id": "k"})
    refused(twice, outcomes, "Patients seem to repeat", on="k=patient_id")


def test_any_row_of_a_key_excludes_it(certify, scores, outcomes):
    theirs = outcomes.with_columns(care=pl.lit("full"))
    theirs = pl.concat([theirs, theirs.head(200).with_columns(care=pl.lit("comfort"))])
    result = certify(scores, outcomes=theirs, exclude="care=comfort", **ON)
    assert result.results.table.rows_left_out == {"excluded: care = comfort": 200}
    decided = result.gate.decide(scores, outcomes=theirs)
    assert decided.filter(reason="excluded: care = comfort").height == 200


def test_repeats_are_seen_in_the_outcomes_file(certify, scores, outcomes):
    theirs = outcomes.with_columns(mrn=pl.int_range(4000) // 2)
    with pytest.raises(signoff.InputError, match="'mrn' has 2,000"):
        certify(scores, outcomes=theirs, **ON)
    assert certify(scores, outcomes=theirs, patient="mrn", **ON).results.patients == 2000


def test_its_other_columns_are_features_only_if_named(certify, cohort, as_frame):
    scores, rest = cohort["patient_id", "risk"], cohort.drop("risk").reverse()
    assert certify(scores, outcomes=rest, **ON).results.features == ()
    gate = certify(scores, outcomes=rest, features="immunosuppressed", **ON).gate
    with pytest.raises(signoff.InputError, match="no column 'immunosuppressed'"):
        gate.decide(scores)
    decided = gate.decide(as_frame(scores), outcomes=rest.drop("died"))
    assert list(decided["decision"]) == list(gate.decide(cohort)["decision"])
    assert list(decided["immunosuppressed"]) == list(cohort["immunosuppressed"])
