"""A simulated vendor's export: points every 15 minutes, and the outcomes in a table apart."""

import datetime

import numpy as np
import polars as pl

START, STEP = datetime.datetime(2023, 1, 1), datetime.timedelta(minutes=15)

OPTIONS = {
    "score": "points",
    "threshold": 60,
    "encounter": "stay",
    "time": "scored",
    "outcome": "sepsis",
    "event_time": "onset",
}


def simulated_export(stays, scores=100, seed=0):
    """About `scores` rows a stay. Points rise as an event nears, and stay high after it."""
    rng = np.random.default_rng(seed)
    length = rng.integers(scores // 2, 3 * scores // 2 + 1, stays)
    illness, begins = rng.normal(size=stays), rng.integers(365 * 96, size=stays)
    sepsis = rng.random(stays) < 1 / (1 + np.exp(2.4 - 1.5 * illness))
    onset = (rng.random(stays) * length).astype(int) + 1
    stay = np.repeat(np.arange(stays), length)
    step = np.arange(len(stay)) - (length.cumsum() - length)[stay]
    nearing = 25 * sepsis[stay] * np.exp(np.minimum(step - onset[stay], 0) / (scores / 8))
    points = 30 + 10 * illness[stay] + nearing + rng.normal(0, 4, len(stay))

    def times(steps):
        return pl.select(START + pl.Series(steps) * STEP).to_series()

    table = {"stay": 100_000 + stay, "scored": times(begins[stay] + step)}
    outcomes = {"stay": 100_000 + np.arange(stays), "sepsis": 1 * sepsis}
    return (
        pl.DataFrame(table).with_columns(points=points.round().clip(0, 100).astype(int)),
        pl.DataFrame(outcomes).with_columns(onset=pl.when(sepsis=1).then(times(begins + onset))),
    )
