"""Runs seismometer or dcurves in their own environment, on Parquet files in the working folder."""

import sys
import time

import pandas as pd


def stays(per, window="0"):
    """Join and roll up as its reports do. Prints the seconds; saves the stays and counts."""
    from seismometer.data import pandas_helpers
    from seismometer.data.performance import calculate_bin_stats

    start = time.perf_counter()
    scores, events = pd.read_parquet("scores.parquet"), pd.read_parquet("outcomes.parquet")
    events = events.rename(columns={"sepsis": "Value", "onset": "Time"}).assign(Type="sepsis")
    events["Time"] = events["Time"].astype(scores["scored"].dtype)
    merged = pandas_helpers.merge_windowed_event(
        scores, "scored", events, "sepsis", ["stay"], window_hrs=float(window) or None
    )
    rolled = pandas_helpers.event_score(merged, ["stay"], "points", "scored", "sepsis", per)
    print(time.perf_counter() - start)
    rolled.to_parquet("stays.parquet")
    calculate_bin_stats(rolled["sepsis_Value"], rolled["points"] / 100).to_parquet("counts.parquet")


def benefit():
    from dcurves import dca

    rows = pd.read_parquet("rows.parquet")
    thresholds = [percent / 100 for percent in range(1, 100)]
    dca(rows, "event", ["risk", "alert"], thresholds=thresholds).to_parquet("benefit.parquet")


if __name__ == "__main__":
    {"stays": stays, "benefit": benefit}[sys.argv[1]](*sys.argv[2:])
