"""The six open tables, found through SIGNOFF_DATA, and the cases that are run on them."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

ROLES = {
    "icu_mortality": {"outcome": "died"},
    "icu_long_stay": {"outcome": "long_stay"},
    "icu_transferred": {"outcome": "died"},
    "stroke": {"outcome": "FDEAD", "positive": "Y", "negative": "N"},
    "readmission": {"outcome": "readmitted", "patient": "patient_nbr"},
    "apache": {"outcome": "outcome", "positive": "EXPIRED", "patient": "uniquepid"},
}

THIRTEEN = [
    (name, budget)
    for name, budgets in {
        "icu_long_stay": (0.10, 0.15, 0.20),
        "icu_mortality": (0.02, 0.05, 0.10),
        "icu_transferred": (0.05, 0.10),
        "stroke": (0.075, 0.10, 0.15),
        "readmission": (0.05, 0.075),
    }.items()
    for budget in budgets
]

# The automatic share of one fixed sequence on `model` confidence, started at the test rows' own
# top 5% with rows taken as independent, at budgets 0.05, 0.10 and 0.15. It has no proof.
REFERENCE = {
    "icu_mortality": (0.40, 0.51, 0.60),
    "icu_long_stay": (None, 0.16, 0.36),
    "icu_transferred": (0.23, 0.35, 0.42),
    "stroke": (0.23, 0.35, 0.45),
    "readmission": (0.12, 0.22, 0.30),
    "apache": (0.37, 0.52, 0.56),
}
SEVENTEEN = [
    (name, budget, share)
    for name, shares in REFERENCE.items()
    for budget, share in zip((0.05, 0.10, 0.15), shares, strict=True)
    if share is not None
]


def path_of(name):
    if "SIGNOFF_DATA" not in os.environ:
        raise SystemExit("Set SIGNOFF_DATA to the folder that holds predictions/.")
    return Path(os.environ["SIGNOFF_DATA"], "predictions", f"{name}.csv.gz")


def options_for(name):
    return {"probability": "risk", **ROLES[name]}


@cache
def independent_rows(name):
    """The table with one row a patient, no identifiers, and its outcome as a boolean `event`."""
    roles = ROLES[name]
    frame = pl.read_csv(path_of(name), infer_schema_length=None)
    if "patient" in roles:
        frame = frame.unique(roles["patient"], keep="first", maintain_order=True)
    outcome = pl.col(roles["outcome"]).cast(pl.String)
    if "negative" in roles:
        frame = frame.filter(outcome.is_in([roles["positive"], roles["negative"]]))
    frame = frame.with_columns(event=outcome.is_in([roles.get("positive", "1"), "yes"]))
    identifiers = ["stay_id", "encounter_id", "patient_nbr", "patientunitstayid", "uniquepid"]
    return frame.drop(roles["outcome"], *identifiers, strict=False)


def model_view(frame):
    """Each row's `model` confidence at threshold 0.5, and whether the model is right."""
    risk = frame["risk"].to_numpy()
    return np.maximum(risk, 1 - risk), (risk >= 0.5) == frame["event"].to_numpy()
