"""SAPS II, SOFA and Sepsis-3, from a stay's first-day summaries."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from signoff.icu.catalogue import CODED, severity, variables

WORST = "_worst"


def with_scores(stays: pl.DataFrame, *, coded: bool, sepsis: bool) -> pl.DataFrame:
    """`sepsis` is whether the tables can show a suspected infection."""
    tables, surgical = severity(), pl.col("surgical")
    planned = pl.when("elective").then(pl.lit("scheduled surgical"))
    stays = stays.with_columns(
        *(_worst(name, bands) for name, bands in tables["saps2"].items() if name.endswith(WORST)),
        pao2_fio2_ventilated=pl.when(ventilated=1).then("pao2_fio2_min"),
        admission=pl.when(surgical)
        .then(planned.otherwise(pl.lit("unscheduled surgical")))
        .when(~surgical)
        .then(pl.lit("medical")),
    )
    acute = pl.sum_horizontal(
        *(points(pl.col(name), bands) for name, bands in tables["saps2"].items()),
        pl.col("admission").replace_strict(tables["saps2_admission"], default=0),
    )
    scores: dict[str, pl.Expr] = {}
    for end in ("", *[CODED] * coded):
        chronic = (pl.col(name + end) * each for name, each in tables["saps2_chronic"].items())
        score = (acute + pl.max_horizontal(*chronic, 0)).cast(pl.Int16)
        scores |= {f"saps2{end}": score, f"saps2_probability{end}": saps_probability(score)}
    sofa = pl.sum_horizontal(
        pl.max_horizontal(points(pl.col(name), bands) for name, bands in organ.items())
        for organ in tables["sofa"].values()
    ).cast(pl.Int8)
    septic = (sofa >= 2) & (pl.col("suspected") == 1) if sepsis else pl.lit(None)
    return stays.with_columns(**scores, sofa=sofa, sepsis3=septic.cast(pl.Int8))


def saps_probability(score: pl.Expr) -> pl.Expr:
    """Of death in hospital.

    >>> pl.select(saps_probability(pl.Series([29, 40, 52, 64, 77])).round(2)).to_series().to_list()
    [0.1, 0.25, 0.51, 0.75, 0.91]
    """
    log_odds = -7.7631 + 0.0737 * score + 0.9971 * (score + 1).log()
    return (1 / (1 + (-log_odds).exp())).round(6)


def points(value: pl.Expr, bands: Mapping[str, Any]) -> pl.Expr:
    found = pl.when(value.is_null()).then(0)
    for edge, each in zip(bands["from"], bands["points"], strict=False):
        found = found.when(value < edge).then(each)  # type: ignore[assignment]
    return found.otherwise(bands["points"][-1])


def _worst(name: str, bands: Mapping[str, Any]) -> pl.Expr:
    """The day's lowest or highest: that with more points, or else that further from normal."""
    variable = variables()[name.removesuffix(WORST)]
    low, high = pl.col(f"{variable.name}_min"), pl.col(f"{variable.name}_max")
    lead = points(low, bands) - points(high, bands)
    lower = (lead > 0) | ((lead == 0) & (low + high < sum(variable.normal or ())))
    return pl.when(lower).then(low).otherwise(high).alias(name)
