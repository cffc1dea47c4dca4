"""A stay's features and SAPS II by plain loops, sharing nothing with the product."""

import math
from collections import defaultdict
from datetime import datetime
from functools import cache

import polars as pl

# name: (above, at most, MIMIC's items, eICU's names)
VITALS = {
    "heart_rate": (0, 300, {211, 220045}, {"HR Current"}),
    "systolic_bp": (
        0,
        400,
        {51, 442, 455, 6701, 220050, 220179, 225309},
        {"BP (systolic) Current", "noninvasivesystolic"},
    ),
    "mean_bp": (0, 300, {52, 443, 456, 6702, 220052, 220181, 225312}, {"noninvasivemean"}),
    "resp_rate": (0, 70, {615, 618, 220210, 224690}, {"Resp Current"}),
    "temperature": (21, 48, {676, 678, 223761, 223762}, set()),
}
LABS = {
    "bun": ({51006}, "BUN"),
    "creatinine": ({50912}, "creatinine"),
    "sodium": ({50983, 50824}, "sodium"),
    "potassium": ({50971, 50822}, "potassium"),
    "bicarbonate": ({50882}, "bicarbonate"),
    "wbc": ({51300, 51301}, "WBC x 1000"),
    "platelets": ({51265}, "platelets x 1000"),
    "bilirubin": ({50885}, "total bilirubin"),
    "lactate": ({50813}, "lactate"),
}
URINE = {40055, 40056, 40057, 40069, 40085, 40086, 40094, 40096, 40405, 40428, 40473, 40651, 40715}
URINE |= {43175, *range(226557, 226562), 226563, 226564, 226565, 226567, 226584, 227489}
COMA = {184: "eyes", 220739: "eyes", 723: "verbal", 223900: "verbal", 454: "motor", 223901: "motor"}


@cache
def table(folder, name):
    [path] = [p for p in folder.rglob("*.csv.gz") if p.name.lower() == f"{name}.csv.gz"]
    return pl.read_csv(path, infer_schema=False)


def rows(folder, name, **keys):
    return table(folder, name).filter(**keys).to_dicts()


def mimic_stay(folder, stay):
    key = "stay_id" if "stay_id" in table(folder, "icustays") else "icustay_id"
    [own] = rows(folder, "icustays", **{key: stay})
    [patient] = rows(folder, "patients", subject_id=own["subject_id"])
    [admission] = rows(folder, "admissions", hadm_id=own["hadm_id"])
    start, admitted = map(datetime.fromisoformat, (own["intime"], admission["admittime"]))

    def timed(name, first, time="charttime", **keys):
        for row in rows(folder, name, **keys):
            hour = (datetime.fromisoformat(row[time]) - start).total_seconds() / 3600
            if first <= hour <= 24 and "1" not in (row.get("error"), row.get("iserror")):
                yield hour, int(row.get("itemid", 0)), float(row.get("valuenum") or "nan"), row

    seen, coma, oxygen, ventilated = defaultdict(list), defaultdict(dict), {}, False
    for hour, item, value, row in timed("chartevents", -10, **{key: stay}):
        text = (row["value"] or "").lower()
        if item in (190, 3420, 3422, 223835):
            percent = value * 100 if value <= 1 else value
            if 20 < percent <= 100:
                oxygen[hour] = max(percent, oxygen.get(hour, 0))
        if hour < 0:
            continue
        value = (value - 32) * 5 / 9 if item in (678, 223761) else value
        for name, (low, high, items, _) in VITALS.items():
            if item in items and low < value <= high:
                seen[name].append(value)
        if item in COMA and (value > 0 or "et" in text):
            coma[hour][COMA[item]] = 0 if "ett" in text or "et/trach" in text else value
        if item in (506, 683, 720, 220339, 223849, 224684):
            ventilated |= value == value or bool(text)
        ventilated |= item in (467, 226732) and ("cpap" in text or "bipap" in text)
    gases, venous = [], set()
    for hour, item, value, row in timed("labevents", -10, subject_id=own["subject_id"]):
        if item == 50816 and 20 < (percent := value * 100 if value <= 1 else value) <= 100:
            oxygen[hour] = percent
        if hour < -6:
            continue
        for name, (items, _) in LABS.items():
            if item in items and value > 0:
                seen[name].append(value)
        if item == 50821 and value > 0:
            gases.append((hour, value))
        if item in (50800, 52033) and any(w in (row["value"] or "") for w in ("VEN", "MIX")):
            venous.add(hour)
    seen["pao2_fio2"] = ratios([each for each in gases if each[0] not in venous], oxygen)
    seen["gcs"] = coma_totals(coma)
    for _, item, _, row in timed("outputevents", 0, **{key: stay}):
        if row["value"] and (item in URINE or item == 227488):
            seen["urine"].append(float(row["value"]) * (-1 if item == 227488 else 1))
    services = timed("services", -math.inf, "transfertime", hadm_id=own["hadm_id"])
    first = min(services, key=lambda each: each[0], default=None)
    if "anchor_age" in patient:
        age = int(patient["anchor_age"]) + admitted.year - int(patient["anchor_year"])
    else:
        born = datetime.fromisoformat(patient["dob"])
        age = admitted.year - born.year - ((admitted.month, admitted.day) < (born.month, born.day))
    kind = first and admitted_as(
        "SURG" in first[3]["curr_service"], admission["admission_type"] == "ELECTIVE"
    )
    return features(seen, age, kind, ventilated, 0)


def eicu_stay(folder, stay):
    def timed(name, offset, first=0):
        for row in rows(folder, name, patientunitstayid=stay):
            if first <= (hour := int(row[offset]) / 60) <= 24:
                yield hour, row

    def number(text):
        try:
            return float(text.rstrip("% "))
        except AttributeError, ValueError:
            return math.nan

    seen, coma, readings = defaultdict(list), defaultdict(dict), []
    for _, row in timed("vitalaperiodic", "observationoffset"):
        readings += row.items()
    for hour, row in timed("physicalexam", "physicalexamoffset"):
        *_, part, last = row["physicalexampath"].split("/")
        readings.append((last, row["physicalexamtext"]))
        if (
            part in ("Eyes Score", "Verbal Score", "Motor Score")
            and "/GCS/" in row["physicalexampath"]
        ):
            coma[hour][part.split()[0].lower()] = number(row["physicalexamtext"])
    for what, text in readings:
        for name, (low, high, _, names) in VITALS.items():
            if what in names and low < number(text) <= high:
                seen[name].append(number(text))
    oxygen, ventilated, results = {}, False, defaultdict(dict)
    for hour, row in timed("respiratorycharting", "respchartoffset", -10):
        label, value = row["respchartvaluelabel"], number(row["respchartvalue"])
        if label == "FiO2" and 20 < (percent := value * 100 if value <= 1 else value) <= 100:
            oxygen[hour] = max(percent, oxygen.get(hour, 0))
        if label in ("PEEP", "Tidal Volume (set)", "Vent Rate") and hour >= 0 and value == value:
            ventilated = True
    for hour, row in timed("lab", "labresultoffset", -10):
        if (revised := int(row["labresultrevisedoffset"] or row["labresultoffset"])) <= 1440:
            results[hour, row["labname"]].setdefault(revised, []).append(number(row["labresult"]))
    gases = []
    for (hour, what), revisions in results.items():
        for value in revisions[max(revisions)]:
            if what == "FiO2" and 20 < (percent := value * 100 if value <= 1 else value) <= 100:
                oxygen[hour] = percent
            if hour >= -6 and value > 0:
                gases += [(hour, value)] * (what == "paO2")
                for name in (name for name, (_, own) in LABS.items() if own == what):
                    seen[name].append(value)
    seen["pao2_fio2"], seen["gcs"] = ratios(gases, oxygen), coma_totals(coma)
    for _, row in timed("intakeoutput", "intakeoutputoffset"):
        label = row["celllabel"].lower()
        named = any(
            word in label
            for word in ("urin", "foley", "void", "urethral", "indwelling", "nephrostomy")
        )
        if (
            "|Output (ml)|" in row["cellpath"]
            and named
            and "count" not in label
            and "occur" not in label
        ):
            seen["urine"].append(float(row["cellvaluenumeric"]))
    paths = [
        row["admitdxpath"] for _, row in timed("admissiondx", "admitdxenteredoffset", -math.inf)
    ]
    kind = admitted_as(
        any("|Operative" in p for p in paths), any(p.endswith("|Elective|Yes") for p in paths)
    )
    history = " ".join(
        row["pasthistorypath"]
        for _, row in timed("pasthistory", "pasthistoryenteredoffset", -math.inf)
    )
    chronic = (
        17
        if "/AIDS" in history
        else 10
        if "/Hematologic Malignancy/" in history
        else 9
        if "/Metastases/" in history
        else 0
    )
    [patient] = rows(folder, "patient", patientunitstayid=stay)
    age = 90 if patient["age"] == "> 89" else int(patient["age"])
    return features(seen, age, kind if paths else None, ventilated, chronic)


def admitted_as(surgical, elective):
    return (
        "medical" if not surgical else "scheduled surgical" if elective else "unscheduled surgical"
    )


def ratios(gases, oxygen):
    found = []
    for hour, pao2 in gases:
        if before := [at for at in oxygen if 0 <= round((hour - at) * 60, 3) <= 240]:
            found.append(100 * pao2 / oxygen[max(before)])
    return found


def coma_totals(coma):
    totals = []
    for hour in coma:
        parts = {"eyes": 4, "verbal": 5, "motor": 6}
        for at in sorted(coma):
            if 0 <= round((hour - at) * 60, 3) <= 360:
                parts |= coma[at]
        totals.append(sum(parts.values()) if parts["verbal"] else 15)
    return totals


def features(seen, age, admission, ventilated, chronic):
    found = {"age": min(age, 90), "admission": admission, "ventilated": int(ventilated)}
    for name in (*VITALS, *LABS, "gcs", "pao2_fio2"):
        values = seen[name]
        if name not in ("bilirubin", "lactate"):
            found[f"{name}_min"] = min(values, default=None)
        if name not in ("gcs", "pao2_fio2"):
            found[f"{name}_max"] = max(values, default=None)
        if name in VITALS:
            found[f"{name}_mean"] = sum(values) / len(values) if values else None
    found["urine"] = max(sum(seen["urine"]), 0) if seen["urine"] else None
    day = {**seen, "age": [age], "urine": [found["urine"]] * bool(seen["urine"])}
    day["pao2_fio2"] = seen["pao2_fio2"] * ventilated
    score = sum(max(map(points, day[name]), default=0) for name, points in POINTS.items())
    score += chronic + {"medical": 6, "unscheduled surgical": 8}.get(admission, 0)
    odds = math.exp(-7.7631 + 0.0737 * score + 0.9971 * math.log(score + 1))
    return found | {"saps2": score, "saps2_probability": odds / (1 + odds)}


# Table 3 of Le Gall, Lemeshow and Saulnier, 1993.
POINTS = {
    "age": lambda x: (
        0 if x < 40 else 7 if x < 60 else 12 if x < 70 else 15 if x < 75 else 16 if x < 80 else 18
    ),
    "heart_rate": lambda x: (
        11 if x < 40 else 2 if x < 70 else 0 if x < 120 else 4 if x < 160 else 7
    ),
    "systolic_bp": lambda x: 13 if x < 70 else 5 if x < 100 else 0 if x < 200 else 2,
    "temperature": lambda x: 0 if round(x, 4) < 39 else 3,
    "pao2_fio2": lambda x: 11 if x < 100 else 9 if x < 200 else 6,
    "urine": lambda x: 11 if x < 500 else 4 if x < 1000 else 0,
    "bun": lambda x: 0 if x < 28 else 6 if x < 84 else 10,
    "wbc": lambda x: 12 if x < 1 else 0 if x < 20 else 3,
    "potassium": lambda x: 0 if 3 <= x < 5 else 3,
    "sodium": lambda x: 5 if x < 125 else 0 if x < 145 else 1,
    "bicarbonate": lambda x: 6 if x < 15 else 3 if x < 20 else 0,
    "bilirubin": lambda x: 0 if x < 4 else 4 if x < 6 else 9,
    "gcs": lambda x: 26 if x < 6 else 13 if x < 9 else 7 if x < 11 else 5 if x < 14 else 0,
}
