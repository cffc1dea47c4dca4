"""HAR, ERI and E_e of each item, and their means over any set of items, with intervals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray
from signoff.panel.ratings import Ratings, consensus, entropy, tallies
from signoff.panel.weights import Weights
from signoff.stats.agreement import ratio
from signoff.stats.crossed import case_weights, expert_counts, margin
from signoff.stats.estimates import Figure

PARTS = ("har_outcome", "har_rationale", "eri")

# Cases that are supposed, on each side, so that a share of none or all has an interval too
# (Agresti and Coull 1998). They move the interval and never the value.
_SUPPOSED = 2.0

Values = dict[str, FloatArray]


@dataclass(frozen=True)
class Quantity:
    """Items by experts, to be averaged like the index. NaN is where it does not apply."""

    values: FloatArray
    range: tuple[float, float] = (0, 1)
    is_share: bool = True


def item_values(
    ratings: Ratings, copies: FloatArray | None = None, more: Mapping[str, Quantity] | None = None
) -> Values:
    """Each of `PARTS` and `more` for each item, with each expert counted `copies` times."""
    said = ratings.final
    copies = np.ones(len(ratings.experts)) if copies is None else copies

    def mean(values: FloatArray) -> FloatArray:
        return ratio(copies @ np.nan_to_num(values).T, copies @ (1.0 - np.isnan(values)).T)

    answer = consensus(tallies(said.answer, len(ratings.options), copies))
    agrees = np.where(np.isnan(answer), np.nan, answer == ratings.ai_answer)
    before, after = mean(entropy(said.pre)), mean(entropy(said.post))
    return {
        "har_outcome": agrees[..., ratings.case_of],
        "har_rationale": consensus(tallies(said.acceptable, 2, copies)),
        "eri": np.where(before <= 1e-12, 0, 1 - ratio(after, before)),
        **{name: mean(each.values) for name, each in (more or {}).items()},
    }


def with_index(values: Values, weights: Weights) -> Values:
    outcome, rationale, eri = (values[name] for name in PARTS)
    return values | {
        "har": weights.har(outcome, rationale),
        "ee": weights.ee(outcome, rationale, eri),
    }


def shares_of(ratings: Ratings, among: BoolArray) -> FloatArray:
    """Each item's weight in a set of items: its case's, shared among that case's items there."""
    per_case = np.bincount(ratings.case_of, among, len(ratings.cases))
    return np.asarray(among * (ratings.weight / np.maximum(per_case, 1))[ratings.case_of])


def means(values: Values, shares: FloatArray) -> Values:
    """Over the items where each is defined. `shares` is items, or items by sets."""
    return {
        name: ratio(np.nan_to_num(each) @ shares, (1.0 - np.isnan(each)) @ shares)
        for name, each in values.items()
    }


@dataclass(frozen=True)
class Means:
    """For each quantity and each set of items: the mean, and its replicates."""

    value: Values
    centre: Values  # with the supposed cases
    by_cases: Values
    by_experts: Values
    cases: Values  # the effective number
    experts: int
    ranges: Mapping[str, tuple[float, float]]

    def figure(self, name: str, among: int) -> Figure:
        low, high = self.ranges.get(name, (-np.inf, np.inf))
        cases = self.cases[name][among]
        return self._figure(lambda values: values[name][..., among], cases, low, high)

    def gap(self, name: str, first: int, second: int, pairs: int) -> Figure:
        """How much higher it is in the first set than in the second, as one of so many `pairs`."""
        cases = self.cases[name][[first, second]].min(keepdims=True).squeeze()
        return self._figure(
            lambda values: values[name][..., first] - values[name][..., second],
            cases,
            -np.inf,
            np.inf,
            0.025 / pairs,
        )

    def _figure(
        self,
        pick: Callable[[Values], FloatArray],
        cases: FloatArray,
        low: float,
        high: float,
        tail: float = 0.025,
    ) -> Figure:
        value, centre = float(pick(self.value)), float(pick(self.centre))
        half = float(margin(pick(self.by_cases), cases, pick(self.by_experts), self.experts, tail))
        ends = np.array([np.minimum(centre - half, value), np.maximum(centre + half, value)])
        return Figure.of(value, *ends.clip(low, high))


def resampled_means(
    ratings: Ratings,
    sets: BoolArray,
    weights: Weights,
    more: Mapping[str, Quantity],
    rng: np.random.Generator,
) -> Means:
    """`sets` is sets by items."""
    shares = np.column_stack([shares_of(ratings, among) for among in sets])
    values = item_values(ratings, None, more)
    bounded = {"har_outcome", "har_rationale", *(n for n, q in more.items() if q.is_share)}

    # For each case and set: the weight on which a quantity is defined, and its sum there.
    mass, total, cases, typical = {}, {}, {}, {}
    for name, each in values.items():
        mass[name], total[name] = np.zeros((2, len(ratings.cases), len(sets)))
        np.add.at(mass[name], ratings.case_of, shares * ~np.isnan(each)[:, None])
        np.add.at(total[name], ratings.case_of, shares * np.nan_to_num(each)[:, None])
        typical[name] = ratio((mass[name] ** 2).sum(axis=0), mass[name].sum(axis=0))
        cases[name] = ratio(mass[name].sum(axis=0), typical[name])

    def over_cases(drawn: FloatArray, agreeing: FloatArray, differing: FloatArray) -> Values:
        found = {}
        for name in values:
            unit = typical[name] * (name in bounded)
            found[name] = ratio(
                drawn @ total[name] + agreeing * unit,
                drawn @ mass[name] + (agreeing + differing) * unit,
            )
        return with_index(found, weights)

    by_cases = [
        over_cases(drawn, *rng.standard_gamma(_SUPPOSED, (2, len(drawn), len(sets))))
        for drawn in case_weights(len(ratings.cases), rng)
    ]
    by_experts = [
        with_index(means(item_values(ratings, copies, more), shares), weights)
        for copies in expert_counts(len(ratings.experts), len(ratings.case_of), rng)
    ]
    supposed = np.full(len(sets), _SUPPOSED)
    fewest = np.fmin.reduce([cases[name] for name in PARTS])
    return Means(
        with_index(means(values, shares), weights),
        over_cases(np.ones(len(ratings.cases)), supposed, supposed),
        _joined(by_cases),
        _joined(by_experts),
        cases | {"har": fewest, "ee": fewest},
        len(ratings.experts),
        dict.fromkeys((*bounded, "har"), (0.0, 1.0))
        | dict.fromkeys(("eri", "ee"), (-np.inf, 1.0))
        | {name: each.range for name, each in more.items()},
    )


def _joined(batches: list[Values]) -> Values:
    return {name: np.concatenate([each[name] for each in batches]) for name in batches[0]}
