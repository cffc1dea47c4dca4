"""The queries of MIMIC-IV and MIMIC-III."""

from signoff.icu.feeds import LEAST_DOSE, NOT_SYSTEMIC, Database, Feed, feed_of

_YEARS_ON = "(year(admittime::TIMESTAMP) - anchor_year::INT)"
_GROUP_YEAR = "regexp_extract_all(anchor_year_group, '\\d+')"


def _minutes(time: str) -> str:
    return f"(epoch({time}::TIMESTAMP) - epoch(start)) / 60"


def _mimic(
    title: str,
    stay: str,
    age: str,
    period: str,
    feeds: tuple[Feed, ...],
    error: str = "NULL",
    output_error: str = "NULL",
) -> Database:
    stays = f"""
        SELECT i.{stay}::BIGINT, i.subject_id::BIGINT, i.hadm_id::BIGINT, 'BIDMC', {period},
            a.hospital_expire_flag::TINYINT,
            (epoch(outtime::TIMESTAMP) - epoch(intime::TIMESTAMP)) / 3600, {age},
            p.gender::VARCHAR, intime::TIMESTAMP, epoch(intime::TIMESTAMP),
            a.admission_type = 'ELECTIVE', NULL::BOOLEAN, NULL::DOUBLE
        FROM icustays i
        LEFT JOIN admissions a ON a.hadm_id::BIGINT = i.hadm_id::BIGINT
        LEFT JOIN patients p ON p.subject_id::BIGINT = i.subject_id::BIGINT"""
    admission = f"""
        SELECT stay_id, any_value(elective),
            arg_min(curr_service ILIKE '%surg%', (transfertime::TIMESTAMP, curr_service))
        FROM services t JOIN stays s ON t.hadm_id::BIGINT = s.admission_id
        WHERE {_minutes("transfertime")} <= 1440 GROUP BY stay_id"""
    at, own = _minutes("charttime"), f"{stay}=stay_id"
    read = {"item": "itemid::BIGINT", "value": "valuenum", "text": "t.value"}
    shared = (
        feed_of("chart", "chartevents", own, at, needed=True, where=_sound(error), **read),
        feed_of("lab", "labevents", "subject_id=patient_id", at, needed=True, where="true", **read),
        feed_of(
            "output",
            "outputevents",
            own,
            at,
            where=_sound(output_error),
            item=read["item"],
            value="t.value",
        ),
        # A culture with only a date is taken at the end of that day, so that it is never early.
        feed_of(
            "culture",
            "microbiologyevents",
            "subject_id=patient_id",
            f"coalesce({at}, {_minutes('chartdate')} + 1439)",
            text="''",
        ),
    )
    sepsis = ("prescriptions", "microbiologyevents")
    return Database(
        title,
        ("icustays", "admissions", "patients"),
        stays,
        "services",
        admission,
        (*shared, *feeds),
        sepsis,
    )


def _sound(flag: str) -> str:
    return f"{flag}::DOUBLE IS DISTINCT FROM 1"


def _infusions(table: str, stay: str, time: str, where: str = "true") -> Feed:
    dose = f"""CASE WHEN replace(rateuom, '/', '') = 'mcgkgmin' THEN rate::DOUBLE
        WHEN rate::DOUBLE > 0 THEN {LEAST_DOSE} END"""
    return feed_of(
        "input",
        table,
        f"{stay}=stay_id",
        _minutes(time),
        where=where,
        item="itemid::BIGINT",
        value=dose,
    )


def _orders(minute: str) -> Feed:
    given = f"NOT regexp_matches(lower(concat(drug, ' ', route)), '{NOT_SYSTEMIC}')"
    where = f"drug_type IS DISTINCT FROM 'BASE' AND {given}"
    return feed_of(
        "drug", "prescriptions", "hadm_id=admission_id", minute, where=where, text="drug"
    )


def _codes(code: str) -> Feed:
    return feed_of("code", "diagnoses_icd", "hadm_id=admission_id", "0", needed=True, text=code)


MIMIC_IV = _mimic(
    "MIMIC-IV",
    "stay_id",
    f"anchor_age::INT + {_YEARS_ON}",
    f"({_GROUP_YEAR}[1]::INT + {_YEARS_ON}) || ' - ' || ({_GROUP_YEAR}[2]::INT + {_YEARS_ON})",
    (
        _infusions("inputevents", "stay_id", "starttime"),
        _orders(_minutes("starttime")),
        _codes("icd_version::INT || ':' || trim(icd_code)"),
    ),
)
MIMIC_III = _mimic(
    "MIMIC-III",
    "icustay_id",
    "date_sub('year', dob::TIMESTAMP, admittime::TIMESTAMP)",
    "CASE dbsource WHEN 'carevue' THEN '2001 - 2008' ELSE '2008 - 2012' END",
    (
        _infusions(
            "inputevents_mv",
            "icustay_id",
            "starttime",
            "statusdescription IS DISTINCT FROM 'Rewritten'",
        ),
        _infusions("inputevents_cv", "icustay_id", "charttime"),
        # Orders have only a date, and one of the next day may be from after hour 24.
        _orders("CASE WHEN startdate::TIMESTAMP::DATE = start::DATE THEN 0 END"),
        _codes("'9:' || icd9_code"),
    ),
    "error",
    "iserror",
)
