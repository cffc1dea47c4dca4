"""The PhysioNet 2012 cohort, a model of death in hospital, and a data dictionary for it."""

import os
from functools import cache
from pathlib import Path

import lightgbm
import polars as pl

# Each measurement's label, unit and usual adult range.
MEASUREMENTS = {
    "Albumin": ("albumin", "g/dL", 3.5, 5),
    "Bilirubin": ("bilirubin", "mg/dL", None, 1.2),
    "BUN": ("urea nitrogen", "mg/dL", 7, 20),
    "Creatinine": ("creatinine", "mg/dL", 0.5, 1.2),
    "GCS": ("Glasgow coma scale", None, 15, None),
    "Glucose": ("glucose", "mg/dL", 70, 140),
    "HCO3": ("bicarbonate", "mmol/L", 22, 28),
    "HR": ("heart rate", "/min", 60, 100),
    "Lactate": ("lactate", "mmol/L", None, 2),
    "Na": ("sodium", "mmol/L", 135, 145),
    "Platelets": ("platelets", "10^9/L", 150, 400),
    "RespRate": ("respiratory rate", "/min", 12, 20),
    "Temp": ("temperature", "°C", 36, 37.8),
    "WBC": ("white cell count", "10^9/L", 4, 11),
}
SUMMARIES = {"last": "last", "max": "highest", "mean": "mean", "min": "lowest"}
DICTIONARY = {
    "Age": {"label": "age", "unit": "years"},
    "Gender": {"sensitive": True},
    "Urine_sum": {"label": "urine output", "unit": "mL"},
    **{
        f"{name}_{end}": {"label": f"{word} {label}", "unit": unit, "low": low, "high": high}
        for name, (label, unit, low, high) in MEASUREMENTS.items()
        for end, word in SUMMARIES.items()
    },
}


NOT_FEATURES = ("Length_of_stay", "Survival", "SAPS-I", "SOFA")


@cache
def table():
    path = Path(os.environ["SIGNOFF_DATA"], "cohorts", "physionet2012.csv.gz")
    return pl.read_csv(path, infer_schema_length=None).rename({"In-hospital_death": "died"})


@cache
def cohort():
    """Set a to train on, and set b, each with the outcome as `died`; and the features' names."""
    rows = table().drop(NOT_FEATURES)
    names = rows.drop("RecordID", "set", "died").columns
    return rows.filter(set="a").drop("set"), rows.filter(set="b").drop("set"), names


@cache
def booster():
    train, _, names = cohort()
    data = lightgbm.Dataset(train[names].to_numpy(), train["died"].to_numpy(), feature_name=names)
    settings = {"objective": "binary", "learning_rate": 0.05, "num_leaves": 15, "verbosity": -1}
    return lightgbm.train(settings | {"num_threads": 1, "deterministic": True}, data, 150)
