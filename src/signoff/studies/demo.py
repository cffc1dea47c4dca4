"""A simulated cohort whose model has a planted blind spot. No row is a real patient."""

import numpy as np
import polars as pl

from signoff.stats.recalibration import expit

DEMO_TITLE = "Simulated cohort with a planted blind spot: no real patients"
BLIND_SPOT = 3.2  # the log-odds that the model misses in the immunosuppressed


def simulated_cohort(rows: int = 12_000, seed: int = 0) -> pl.DataFrame:
    """Ward patients, a model's `risk` of death, and whether they `died`.

    The model is right about everyone but the immunosuppressed. Their vital signs stay calm as
    they sicken, so it gives them low risks, and they die far more often than it says.
    """
    rng = np.random.default_rng(seed)
    age = rng.normal(64, 16, rows).clip(18, 100).round()
    immunosuppressed = rng.random(rows) < 0.08
    illness = rng.normal(size=rows)
    signs = np.where(immunosuppressed, 0.3 * illness - 0.6, illness)
    heart_rate = (86 + 13 * signs + rng.normal(0, 8, rows)).round()
    systolic_bp = (122 - 14 * signs + rng.normal(0, 12, rows)).round()
    lactate = np.exp(0.4 + 0.4 * signs + rng.normal(0, 0.25, rows)).round(1)
    measured = rng.random(rows) < expit(1 + signs)
    log_odds = (
        -2.9
        + 0.04 * (age - 64)
        + 0.045 * (heart_rate - 86)
        - 0.03 * (systolic_bp - 122)
        + 1.2 * np.where(measured, np.log(lactate) - 0.4, 0)
    )
    died = rng.random(rows) < expit(log_odds + BLIND_SPOT * immunosuppressed)
    return pl.DataFrame(
        {
            "patient_id": [f"SIM{number:05}" for number in range(1, rows + 1)],
            "source": "simulated",
            "age": age.astype(int),
            "sex": rng.choice(["F", "M"], rows),
            "ward": rng.choice(["medical", "surgical", "cardiac"], rows, p=[0.5, 0.3, 0.2]),
            "immunosuppressed": np.where(immunosuppressed, "yes", "no"),
            "heart_rate": heart_rate.astype(int),
            "systolic_bp": systolic_bp.astype(int),
            "lactate": pl.Series(np.where(measured, lactate, np.nan), nan_to_null=True),
            "risk": expit(log_odds).round(4),
            "died": died.astype(int),
        }
    )
