import json
import os
import shutil
from functools import cache
from pathlib import Path

import duckdb
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import signoff
from signoff.icu.catalogue import severity
from signoff.icu.scores import points
from tests import plain_icu

FOLDERS = {"mimic-iv": "mimic4-demo", "mimic-iii": "mimic3-demo", "eicu": "eicu-demo"}
VALUES = """valuenum value rate drug curr_service noninvasivesystolic noninvasivediastolic
noninvasivemean physicalexamtext labresult respchartvalue cellvaluenumeric drugrate"""
TEXTS = {
    "drug": "vancomycin insulin heparin",
    "drugname": "norepinephrine vancomycin insulin (mcg/kg/min)",
    "curr_service": "SURG",
    "pasthistorypath": "a/AIDS/Metastases/COPD/",
    "diagnosisstring": "sepsis",
    "admitdxpath": "a|Operative|Elective|Yes",
}

every_database = pytest.mark.parametrize("database", FOLDERS)


def demo(database):
    return Path(os.environ["SIGNOFF_DATA"], FOLDERS[database])


@cache
def built(database):
    return signoff.cohort(database, demo(database))


def copy_of(database, folder, change):
    """The demo as Parquet, with each table passed through `change`."""
    folder.mkdir()
    for path in demo(database).rglob("*.csv.gz"):
        name = path.name.partition(".")[0].lower()
        if name != "noteevents":
            change(name, plain_icu.table(demo(database), name)).write_parquet(
                folder / f"{name}.parquet"
            )
    return folder


@pytest.mark.parametrize(
    ("database", "counts"),
    [
        ("mimic-iv", (140, 100, 55, 20)),
        ("mimic-iii", (136, 100, 45, 46)),
        ("eicu", (2520, 1841, 549, 212)),
    ],
)
def test_with_no_option_every_stay_is_kept(real_data, database, counts):
    table = built(database).table
    assert (
        len(table),
        table["patient_id"].n_unique(),
        *table["prolonged_stay", "died"].sum().row(0),
    ) == counts
    assert table.schema == built("eicu").table.schema
    assert (
        built(database).dictionary["column"].to_list()
        == table.drop("died", "prolonged_stay").columns
    )


def test_46_stays_of_mimic_iii_are_in_an_admission_with_a_time_of_death(real_data):
    stays, admissions = (plain_icu.table(demo("mimic-iii"), n) for n in ("icustays", "admissions"))
    fatal = stays.join(admissions.drop_nulls("deathtime"), on="hadm_id")["icustay_id"].cast(int)
    assert set(built("mimic-iii").table.filter(died=1)["stay_id"]) == set(fatal)


@every_database
def test_stays_agree_with_a_plain_computation(real_data, database):
    table = built(database).table.drop_nulls("age")
    measured = table.filter(pl.col("potassium_min").is_not_null(), ventilated=1)
    plain = plain_icu.eicu_stay if database == "eicu" else plain_icu.mimic_stay
    for row in pl.concat([table.sample(10, seed=0), measured.sample(10, seed=0)]).to_dicts():
        expected = plain(demo(database), str(row["stay_id"]))
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-3)


def altered(database, hour):
    """Alter every row from after that hour of its patient's only stay. Discharge codes too."""
    stays = None if database == "eicu" else plain_icu.table(demo(database), "icustays")

    def change(name, table):
        if name in ("patient", "patients", "icustays", "admissions"):
            return table
        if name.startswith("apache"):  # untimed
            return table.with_columns(pl.exclude("patientunitstayid").str.replace(".*", "3"))
        if name == "diagnoses_icd":
            return table.with_columns(pl.col("^icd9?_code$").str.replace(".*", "042"))
        if stays is None:
            offsets = [
                n
                for n in table.columns
                if n.endswith("offset") and "stop" not in n and "entry" not in n
            ]
            late = pl.max_horizontal(pl.col(offsets).cast(float), 0) > 60 * hour
        else:
            times = [
                n for n in ("charttime", "starttime", "startdate", "transfertime") if n in table
            ]
            if not times or "subject_id" not in table:
                return table
            start = pl.col("subject_id").replace_strict(
                dict(stays["subject_id", "intime"].rows()), default=None
            )
            late = pl.col(times[0]).str.to_datetime() - start.str.to_datetime() > pl.duration(
                hours=hour
            )
        new = dict.fromkeys(VALUES.split(), "3") | TEXTS
        return table.with_columns(
            pl.when(late).then(pl.lit(text)).otherwise(n).alias(n)
            for n, text in new.items()
            if n in table
        )

    return change


@every_database
def test_nothing_from_after_hour_24_enters_a_feature(real_data, database, tmp_path):
    def only_stays(table):
        return table if database == "eicu" else table.filter(pl.col("patient_id").is_unique())

    whole = only_stays(built(database).table)
    for hour, same in ((24, True), (23, False)):
        folder = copy_of(database, tmp_path / str(hour), altered(database, hour))
        assert only_stays(signoff.cohort(database, folder).table).equals(whole) == same


def test_row_order_letter_case_and_typed_parquet_change_nothing(real_data, tmp_path):
    for path in demo("mimic-iii").glob("*.csv.gz"):
        if not path.name.startswith(("D_", "NOTE")):
            table = duckdb.read_csv(path, sample_size=-1).pl()
            table = table.reverse().rename(str.upper)
            name = path.name.partition(".")[0]
            if len(table) > 5000:
                table.write_parquet(tmp_path / f"{name.lower()}.parquet")
            else:
                table.write_csv(tmp_path / f"{name}.CSV")
    assert signoff.cohort("MIMIC-III", tmp_path).table.equals(built("mimic-iii").table)


def test_a_needed_table_is_named_and_an_optional_one_reported(real_data, tmp_path):
    folder = Path(
        shutil.copytree(demo("mimic-iv"), tmp_path / "it's [here]", copy_function=shutil.copyfile)
    )
    folder.chmod(0o755)
    (folder / "hosp").chmod(0o755)
    (folder / "hosp/prescriptions.csv.gz").unlink()
    found = signoff.cohort("mimic-iv", folder)
    assert found.results.missing_tables == ("prescriptions",)
    assert {"antibiotic", "sepsis3"} <= set(found.results.absent)
    assert found.table["antibiotic"].null_count() == 140
    with pytest.raises(signoff.InputError, match="--sepsis needs the table 'prescriptions'"):
        signoff.cohort("mimic-iv", folder, sepsis=True)
    labs = folder / "hosp/labevents.csv.gz"
    labs.write_bytes(labs.read_bytes()[:500_000])
    with pytest.raises(signoff.InputError, match=r"Cannot read .*labevents"):
        signoff.cohort("mimic-iv", folder)
    labs.unlink()
    with pytest.raises(signoff.InputError, match="no table 'labevents' of MIMIC-IV"):
        signoff.cohort("mimic-iv", folder)


def test_discharge_codes_only_add_marked_columns(real_data):
    coded = signoff.cohort("mimic-iv", demo("mimic-iv"), discharge_codes=True)
    assert coded.table.drop(coded.results.coded).equals(built("mimic-iv").table)
    rows = coded.table.with_columns(risk="saps2_probability")
    roles = {"outcome": "died", "probability": "risk", "patient": "patient_id", "trees": 2}
    left_out = signoff.audit(rows, **roles).results.table.columns_left_out
    assert set(coded.results.coded) <= set(left_out)
    assert "at discharge" in left_out["period"]
    assert coded.table["diabetes"].null_count() == 140
    codes = plain_icu.table(demo("mimic-iv"), "diagnoses_icd")
    failing = codes.filter(pl.col("icd_code").str.contains("^(428|I50)"))["hadm_id"].implode()
    stays = plain_icu.table(demo("mimic-iv"), "icustays").filter(pl.col("hadm_id").is_in(failing))
    assert set(coded.table.filter(heart_failure_discharge_coded=1)["stay_id"]) == set(
        stays["stay_id"].cast(int)
    )
    assert (
        (coded.table["saps2_discharge_coded"] - coded.table["saps2"])
        .unique()
        .is_in([0, 9, 10, 17])
        .all()
    )


def test_the_command_counts_each_exclusion(real_data, command, tmp_path):
    words = ("cohort", "mimic-iv", demo("mimic-iv"), "--out", "c.csv", "--preset", "yu")
    done = command(*words, "--min-age", 60, "--min-hours", 24, "--sample", 30, "--json")
    stays = (
        plain_icu.table(demo("mimic-iv"), "icustays")
        .sort("intime")
        .unique("subject_id", keep="first")
    )
    old = built("mimic-iv").table.filter(pl.col("age") >= 60)["stay_id"].cast(str).implode()
    stays = stays.filter(pl.col("stay_id").is_in(old))
    long = stays.filter(pl.col("los").cast(float) >= 1)
    left = [140, 100, len(stays), len(long), 30]
    assert [step["stays"] for step in json.loads(done.stdout)["flow"]] == left
    assert pl.read_csv(tmp_path / "c.flow.csv")["removed"].sum() == 110
    assert set(pl.read_csv(tmp_path / "c.csv")["stay_id"].cast(str)) < set(long["stay_id"])
    assert "--overwrite" in command(*words).stderr


def test_the_monitor_and_nursing_tables_of_eicu(tmp_path):
    """The demo lacks them, so these rows are made up, in the documented columns."""
    files = {
        "patient": """patientunitstayid,uniquepid,patienthealthsystemstayid,hospitalid,\
hospitaldischargeyear,hospitaldischargestatus,unitdischargeoffset,age,gender,hospitaladmitoffset,\
admissionweight\n1,a,1,7,2014,Expired,4321,> 89,Female,-5,50\n2,a,2,7,2015,,4320,,,0,""",
        "lab": """patientunitstayid,labresultoffset,labname,labresult,labresultrevisedoffset
1,60,platelets x 1000,10,70\n1,60,platelets x 1000,90,80\n1,60,platelets x 1000,15,1441""",
        "vitalPeriodic": """patientunitstayid,observationoffset,temperature,sao2,heartrate,\
respiration,systemicsystolic,systemicdiastolic,systemicmean
1,5,,90,80,,,,\n1,1440,,101,160,,,,\n1,1441,,50,30,,,,\n1,-1,,50,30,,,,""",
        "nurseCharting": """patientunitstayid,nursingchartoffset,nursingchartcelltypevallabel,\
nursingchartcelltypevalname,nursingchartvalue\n1,9,Temperature,Temperature (C),39
1,9,Glasgow coma score,GCS Total,Unable to score\n1,20,Score (Glasgow Coma Scale),Value,8""",
        "infusionDrug": """patientunitstayid,infusionoffset,drugname,drugrate
1,30,Norepinephrine (mcg/min),6\n2,30,Norepinephrine (mcg/min),6""",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text + "\n")
    table = signoff.cohort("eicu", tmp_path).table
    assert table["died", "prolonged_stay", "age"].rows() == [(1, 1, 90), (None, 0, None)]
    assert table["heart_rate_mean", "spo2_min", "gcs_min", "platelets_min"].row(0) == (
        120,
        90,
        8,
        90,
    )
    assert table["saps2"].to_list() == [18 + 7 + 3 + 13, 0]  # age, pulse, fever, coma
    assert table["sofa"].to_list() == [2 + 4 + 3, 3]  # platelets, 0.12 mcg/kg/min, coma; no weight


@pytest.mark.parametrize("name", plain_icu.POINTS)
@given(data=st.data())
def test_saps_points_at_and_between_the_edges(name, data):
    [bands] = [each for column, each in severity()["saps2"].items() if column.startswith(name)]
    value = data.draw(st.sampled_from(bands["from"])) + data.draw(
        st.sampled_from([-1, -0.01, 0, 1])
    )
    assert pl.select(points(pl.lit(value), bands)).item() == plain_icu.POINTS[name](value)
