"""The queries of eICU. apacheApsVar is not read: it has no times, and holds values past hour 24."""

from signoff.icu.feeds import LEAST_DOSE, NOT_SYSTEMIC, Database, Feed, feed_of

_COMA_PART = "regexp_extract(physicalexampath, '/GCS/(\\w+ Score)/', 1)"
_RATE = "TRY_CAST(drugrate AS DOUBLE)"


def _eicu(name: str, table: str, offset: str, **more: str) -> Feed:
    minute = f"{offset}::DOUBLE"
    return feed_of(name, table, "patientunitstayid=stay_id", minute, needed=table == "lab", **more)


def _wide(name: str, table: str, offset: str, columns: str) -> Feed:
    """A table with a column for each item. Each is cast only in the first day's rows."""
    values = {each: f"{each}::DOUBLE" for each in columns.split()}
    item, value = f"unnest({list(values)})", f"unnest([{', '.join(values.values())}])"
    where = f"{offset}::DOUBLE BETWEEN 0 AND 1440"
    return _eicu(name, table, offset, item=item, value=value, where=where)


EICU = Database(
    "eICU",
    ("patient",),
    """
        SELECT patientunitstayid::BIGINT, uniquepid::VARCHAR, patienthealthsystemstayid::BIGINT,
            hospitalid::BIGINT::VARCHAR, hospitaldischargeyear::BIGINT::VARCHAR,
            CASE hospitaldischargestatus WHEN 'Expired' THEN 1 WHEN 'Alive' THEN 0 END::TINYINT,
            unitdischargeoffset::DOUBLE / 60,
            CASE WHEN age::VARCHAR LIKE '>%' THEN 90 ELSE nullif(age::VARCHAR, '')::INT END,
            CASE gender WHEN 'Female' THEN 'F' WHEN 'Male' THEN 'M' END, NULL::TIMESTAMP,
            (hospitaldischargeyear::INT, patienthealthsystemstayid::BIGINT,
                -hospitaladmitoffset::DOUBLE),
            NULL::BOOLEAN, NULL::BOOLEAN, TRY_CAST(admissionweight AS DOUBLE)
        FROM patient""",
    "admissiondx",
    """
        SELECT patientunitstayid::BIGINT, bool_or(admitdxpath LIKE '%|Elective|Yes'),
            bool_or(admitdxpath LIKE '%|Operative%')
        FROM admissiondx WHERE admitdxenteredoffset::DOUBLE <= 1440 GROUP BY 1""",
    (
        _wide(
            "monitor",
            "vitalperiodic",
            "observationoffset",
            "heartrate respiration sao2 temperature "
            "systemicsystolic systemicdiastolic systemicmean",
        ),
        _wide(
            "monitor",
            "vitalaperiodic",
            "observationoffset",
            "noninvasivesystolic noninvasivediastolic noninvasivemean",
        ),
        _eicu(
            "nurse",
            "nursecharting",
            "nursingchartoffset",
            item="if(nursingchartcelltypevalname = 'Value', "
            "nursingchartcelltypevallabel, nursingchartcelltypevalname)",
            value="TRY_CAST(nursingchartvalue AS DOUBLE)",
        ),
        _eicu(
            "exam",
            "physicalexam",
            "physicalexamoffset",
            item=f"coalesce(nullif({_COMA_PART}, ''), split_part(physicalexampath, '/', -1))",
            value="TRY_CAST(physicalexamtext AS DOUBLE)",
        ),
        _eicu(
            "result",
            "lab",
            "labresultoffset",
            item="labname",
            value="labresult",
            where="""coalesce(labresultrevisedoffset, labresultoffset)::DOUBLE <= 1440
                QUALIFY rank() OVER (PARTITION BY s.stay_id, labname, labresultoffset
                    ORDER BY labresultrevisedoffset::DOUBLE DESC) = 1""",
        ),
        _eicu(
            "breathing",
            "respiratorycharting",
            "respchartoffset",
            item="respchartvaluelabel",
            value="TRY_CAST(rtrim(respchartvalue::VARCHAR, '% ') AS DOUBLE)",
        ),
        _eicu(
            "fluid",
            "intakeoutput",
            "intakeoutputoffset",
            value="cellvaluenumeric",
            text="celllabel",
            where="cellpath LIKE '%|Output (ml)|%'",
        ),
        _eicu(
            "infusion",
            "infusiondrug",
            "infusionoffset",
            text="drugname",
            where=f"{_RATE} > 0",
            value=f"""CASE WHEN drugname LIKE '%(mcg/kg/min)' THEN {_RATE}
                    WHEN drugname LIKE '%(mcg/min)' AND weight > 20 THEN {_RATE} / weight
                    ELSE {LEAST_DOSE} END""",
        ),
        _eicu(
            "drug",
            "medication",
            "drugstartoffset",
            text="drugname",
            where=f"""drugorderoffset::DOUBLE <= 1440
                AND coalesce(drugordercancelled::VARCHAR, '') NOT IN ('Yes', 'true')
                AND NOT regexp_matches(lower(concat(drugname, ' ', routeadmin)),
                    '{NOT_SYSTEMIC}')""",
        ),
        _eicu("history", "pasthistory", "pasthistoryenteredoffset", text="pasthistorypath"),
        _eicu("diagnosis", "diagnosis", "diagnosisoffset", text="diagnosisstring"),
        _eicu("culture", "microlab", "culturetakenoffset", text="''"),
    ),
    ("medication", "diagnosis"),
)
