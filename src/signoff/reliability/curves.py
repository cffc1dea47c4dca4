"""An audit's curves: metrics by declaration rate, for everyone and for each profile of the tree."""

import math
from collections.abc import Sequence

import numpy as np

from signoff.base.arrays import FloatArray, IntArray
from signoff.base.records import FEWEST_NAMED
from signoff.reliability.findings import ByRate, Change, Curve, Curves, Suggestion, TreeProfile
from signoff.reliability.profile_tree import Node
from signoff.reliability.profiles import Profile
from signoff.stats.declaration import (
    METRICS,
    RATES,
    Declared,
    Metric,
    bands_by_rate,
    metrics_by_rate,
)
from signoff.tables.cohort import Cohort


def curves_of(rows: Declared, patient: IntArray | None, seed: int) -> Curves:
    exact = _metrics(rows)
    low, high = bands_by_rate(rows, exact, patient, seed)
    return Curves(
        rates=tuple(RATES.tolist()),
        reached=tuple((rows.kept() / len(rows.step)).tolist()),
        kept=tuple(rows.kept().tolist()),
        metrics={
            name: Curve(value=_by_rate(exact[at]), low=_by_rate(low[at]), high=_by_rate(high[at]))
            for at, name in enumerate(METRICS)
        },
    )


def tree_profiles(
    nodes: Sequence[tuple[Node, Profile, int]], test: Cohort, rows: Declared, lost_below: float
) -> tuple[TreeProfile, ...]:
    """A profile is lost once none of its rows is kept, or under `lost_below` of the cohort."""
    profiles, path = [], [Profile()]
    for node, profile, depth in nodes:
        parent, path[depth + 1 :] = path[depth], [profile]
        own = rows.take(np.flatnonzero(profile.holds(test.columns)))
        kept = own.kept()
        lost = RATES[(kept == 0) | (kept < lost_below * len(test))]
        new = tuple(each for each in profile.conditions if each not in parent.conditions)
        profiles.append(
            TreeProfile(
                rule=str(profile),
                step=str(Profile(conditions=new)),
                depth=depth,
                leaf=not node.children,
                confidence=node.confidence,
                kept=tuple(kept.tolist()),
                metrics=dict(zip(METRICS, map(_by_rate, _metrics(own)), strict=True)),
                lost_at=lost[-1] if len(lost) else None,
            )
        )
    return tuple(profiles)


def suggest_rate(curves: Curves, metric: Metric, reach: float | None) -> Suggestion:
    """Among the rates that keep at least 30 rows. For the Brier score, lower is better."""
    sign = -1 if metric == "brier" else 1
    values = sign * np.array(curves.metrics[metric].value, float)
    values = np.where(np.isnan(values) | (np.array(curves.kept) < FEWEST_NAMED), -np.inf, values)
    enough = np.flatnonzero(
        np.isfinite(values) & (values >= (values.max() if reach is None else sign * reach))
    )
    if not len(enough):
        return Suggestion(metric=metric, reach=reach, rate=None, changes={}, beyond_chance=False)
    at = int(enough[-1])

    def change(full: float | None, there: float | None) -> Change:
        relative = (there - full) / abs(full) if full and there is not None else None
        return Change(at_full=full, at_rate=there, relative=relative)

    changes = {
        name: change(curve.value[-1], curve.value[at]) for name, curve in curves.metrics.items()
    }
    curve = curves.metrics[metric]
    worst, full = (curve.high if metric == "brier" else curve.low)[at], curve.value[-1]
    clear = worst is not None and full is not None and sign * worst > sign * full
    return Suggestion(
        metric=metric, reach=reach, rate=curves.rates[at], changes=changes, beyond_chance=clear
    )


def _metrics(rows: Declared) -> FloatArray:
    """The Brier score's sum is rounded: a step of one row would give that patient's probability."""
    values, kept = metrics_by_rate(rows), rows.kept()
    brier = METRICS.index("brier")
    values[brier] = (values[brier] * kept).round(2) / np.maximum(kept, 1)
    return values


def _by_rate(values: FloatArray) -> ByRate:
    return tuple(None if math.isnan(value) else value for value in values.tolist())
