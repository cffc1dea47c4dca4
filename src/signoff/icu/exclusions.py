"""The papers' exclusions, and the flow table that counts each."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import Field

from signoff.base.options import Seed
from signoff.base.records import Record, Share
from signoff.icu.catalogue import saps_predictors

Amount = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]

PRESETS: dict[str, dict[str, Any]] = {
    "yu": {"first_stay": True, "min_age": 18, "sample": 5000},
    "med3pa": {
        **dict.fromkeys(("single_admission", "first_stay", "sepsis"), True),
        **{"min_age": 16, "max_age": 89, "min_hours": 24, "min_present": 0.3, "min_hospital": 225},
    },
}


class Exclusions(Record):
    single_admission: bool = False
    first_stay: bool = False
    sepsis: bool = False
    min_age: Amount | None = None
    max_age: Amount | None = None
    min_hours: Amount | None = None
    min_present: Share | None = None
    min_hospital: Count | None = None
    sample: Count | None = None
    seed: Seed = 0


class Step(Record):
    """How many stays it took out, and what was left."""

    step: str
    removed: int
    stays: int
    patients: int


def apply(stays: pl.DataFrame, options: Exclusions) -> tuple[pl.DataFrame, tuple[Step, ...]]:
    """A stay that lacks what a step asks about does not pass it."""
    flow = []
    for name, kept in _steps(options):
        before, stays = len(stays), kept(stays) if callable(kept) else stays.filter(kept)
        patients = stays["patient_id"].n_unique()
        flow.append(
            Step(step=name, removed=before - len(stays), stays=len(stays), patients=patients)
        )
    return stays, tuple(flow)


def _steps(o: Exclusions) -> Iterator[tuple[str, Any]]:
    def sample(stays: pl.DataFrame) -> pl.DataFrame:
        return stays[np.sort(np.random.default_rng(o.seed).permutation(len(stays))[: o.sample])]

    present = pl.mean_horizontal(pl.col(saps_predictors()).is_not_null())
    yield "All ICU stays", True
    if o.single_admission:
        yield (
            "Patients with one admission",
            pl.col("admission_id").n_unique().over("patient_id") == 1,
        )
    if o.first_stay:
        yield "Each patient's first stay", pl.col("turn") == 1
    if o.sepsis:
        yield "Sepsis-3 in the first day", pl.col("sepsis3") == 1
    if o.min_age is not None:
        yield f"Aged {o.min_age:g} or more", pl.col("age") >= o.min_age
    if o.max_age is not None:
        yield f"Aged {o.max_age:g} or less", pl.col("age") <= o.max_age
    if o.min_hours is not None:
        yield f"At least {o.min_hours:g} hours in the ICU", pl.col("hours") >= o.min_hours
    if o.min_present is not None:
        yield f"At least {o.min_present:.0%} of the SAPS II predictors", present >= o.min_present
    if o.min_hospital is not None:
        yield (
            f"Hospitals with {o.min_hospital:,} stays or more",
            pl.len().over("hospital") >= o.min_hospital,
        )
    if o.sample is not None:
        yield f"A random {o.sample:,}", sample
