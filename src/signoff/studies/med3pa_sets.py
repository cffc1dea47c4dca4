"""Who trains MED3pa's base model, and the internal, temporal and external sets that judge it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray
from signoff.base.errors import InputError, listed
from signoff.base.records import FEWEST_NAMED
from signoff.studies.models import FEWEST_OF_A_CLASS
from signoff.studies.sites import Site
from signoff.tables.cells import parse_column
from signoff.tables.times import read_times

INTERNAL, TEMPORAL = "Internal", "Temporal"

_FEWEST_AUDITED = 100  # patients
_MOST_HOSPITALS = 30
_EARLIER = 0.55


@dataclass(frozen=True)
class Plan:
    period: str
    later: str | None
    hospital: str
    min_hospital: int
    splits: int
    seed: int


def sets_of(
    sites: Sequence[Site], outcome: str, plan: Plan, notes: list[str]
) -> tuple[Site, list[Site]]:
    """The training rows, and the sets to judge on: internal first."""

    def enough(site: Site) -> bool:
        return site.patients >= _FEWEST_AUDITED and site.rarer(outcome) >= FEWEST_OF_A_CLASS

    home, sets = sites[0], []
    if (found := _later_rows(home, plan)) is not None:
        late, start = found
        early, later = home.take(~late), home.take(late, TEMPORAL).without(home.take(~late))
        if enough(later) and enough(early.split(0.5)[1]):
            home, sets = early, [later]
            notes.append(f"Temporal validation is on the periods from {start} on.")
        else:
            notes.append(
                f"There are too few patients before {start}, or after, for a temporal validation."
            )
    elif plan.later is not None:
        raise InputError(
            f"--later needs two or more values in column {plan.period!r}. Check --period."
        )
    train, internal = home.split(0.5)
    if not enough(internal) or train.rarer(outcome) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"The first table trains the model, and {home.name} has {home.patients:,} patients. It "
            f"needs {2 * _FEWEST_AUDITED}, and {3 * FEWEST_OF_A_CLASS} or so of each outcome. "
            "Put a larger one first."
        )
    for site in (each.without(train) for each in sites[1:]):
        own = []
        if plan.hospital in site.texts and (names := site.texts[plan.hospital]).n_unique() > 1:
            sizes = (
                names.rename("name").value_counts().sort("count", "name", descending=[True, False])
            )
            large = [
                name
                for name, size in sizes.head(_MOST_HOSPITALS).rows()
                if size >= plan.min_hospital
            ]
            own = [site.take((names == n).to_numpy(), f"{site.name}, hospital {n}") for n in large]
            own = [each for each in own if each.patients >= FEWEST_NAMED]
            if not own:
                notes.append(
                    f"No hospital of {site.name} has {plan.min_hospital} stays, so they are "
                    "taken together."
                )
        sets += own or [site]
    if small := [each.name for each in sets if not enough(each)]:
        notes.append(f"Too few patients or events to judge: {listed(small)}.")
    named = (
        train.take(np.arange(len(train)), "Training"),
        internal.take(np.arange(len(internal)), INTERNAL),
    )
    return named[0], [named[1], *filter(enough, sets)]


def _later_rows(home: Site, plan: Plan) -> tuple[BoolArray, str] | None:
    """The rows that are held back, and their first period. None if there are not two periods."""
    periods = home.texts.get_column(plan.period, default=pl.Series(dtype=pl.String))
    if periods.filter(periods != "").n_unique() < 2:
        return None
    periods = periods.clone().append(pl.Series([plan.later or ""]))
    *_, start = when = _in_time(plan.period, periods.replace("", None))
    if plan.later is None:
        known = np.sort(when[~np.isnan(when)])
        start = max(known[int(_EARLIER * len(known))], known[known > known[0]].min(initial=np.inf))
    return (when >= start)[:-1], periods[int(np.argmax(when == start))]


def _in_time(name: str, periods: pl.Series) -> FloatArray:
    """Numbers that rise with time: from numbers, spans or quarters such as '2008 Q1', or dates."""
    if not (column := parse_column(periods)).unreadable.any():
        return column.numbers
    if periods.str.contains(r"(?i)^\d{4}( *- *\d{4}|[- ]?[qh]\d|-\d\d)?$").all():
        return periods.rank("dense").cast(pl.Float64).to_numpy()
    try:
        return read_times(name, periods, None, None).values
    except InputError:
        raise InputError(
            f"Cannot put column {name!r} in order of time. Write it as numbers, or as 2024-01-31."
        ) from None
