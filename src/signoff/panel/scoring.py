"""From a panel's ratings to its results."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray
from signoff.base.records import now, versions
from signoff.gate.ruling import FEWEST_RATERS
from signoff.panel.comparing import correlations_of, disciplines_of, groups_of
from signoff.panel.consistency import agreement, raters, repeats_of, safety_of, scales_of
from signoff.panel.index import (
    PARTS,
    Means,
    Values,
    item_values,
    means,
    resampled_means,
    shares_of,
    with_index,
)
from signoff.panel.quantities import quantities_of
from signoff.panel.ratings import Ratings, Sitting, disputed, tallies, tied
from signoff.panel.results import (
    INDEX,
    Gap,
    Item,
    Method,
    PanelResults,
    Split,
    Subset,
    Targets,
    Tier,
    Ties,
    Truth,
)
from signoff.panel.weights import Weights
from signoff.stats.estimates import defined

_HAR_WEIGHTS = (0.4, 0.5, 0.6, 0.7, 0.8)
_OUTCOME_WEIGHTS = (0.5, 0.6, 0.7, 0.8, 0.9)

Key = tuple[str, ...]


@dataclass(frozen=True)
class _Scorer:
    """Each item's values, and their means over named sets of items."""

    ratings: Ratings
    weights: Weights
    values: Values
    sets: Mapping[Key, BoolArray]
    means: Means

    def subset(self, key: Key, names: Sequence[str] | None = None) -> Subset:
        at = list(self.sets).index(key)
        return Subset(
            name=key[-1],
            cases=len(np.unique(self.ratings.case_of[self.sets[key]])),
            figures={name: self.means.figure(name, at) for name in names or self.means.value},
        )

    def gaps(self, name: str, keys: Sequence[Key], most: int | None = None) -> list[Gap]:
        """Between every two of these sets, the widest first."""
        places = {list(self.sets).index(key): key[-1] for key in keys}
        value = self.means.value[name]
        ranked = sorted((at for at in places if not np.isnan(value[at])), key=lambda a: -value[a])
        pairs = sorted(combinations(ranked, 2), key=lambda pair: value[pair[1]] - value[pair[0]])
        return [
            Gap(higher=places[a], lower=places[b], size=self.means.gap(name, a, b, len(pairs)))
            for a, b in pairs[:most]
        ]

    def ee(self, among: BoolArray, values: Values | None = None) -> float | None:
        parts = {name: (values or self.values)[name] for name in PARTS}
        return defined(with_index(means(parts, shares_of(self.ratings, among)), self.weights)["ee"])

    def reaching(self, name: str, target: float, among: BoolArray) -> float | None:
        reached = {name: _reaches(self.values[name], target)}
        return defined(means(reached, shares_of(self.ratings, among))[name])


def score(ratings: Ratings, weights: Weights, targets: Targets) -> PanelResults:
    """The seed of the resampling is fixed, so that nobody can try several."""
    rng, more = np.random.default_rng(0), quantities_of(ratings)
    values = with_index(item_values(ratings, None, more), weights)
    everything, first = np.ones(len(ratings.case_of), bool), ratings.first
    groups = {column: groups_of(names) for column, names in ratings.groups.items()}
    sets: dict[Key, BoolArray] = {("all",): everything}
    if len(ratings.methods) > 1:
        sets |= {("method", m): ratings.method_of == at for at, m in enumerate(ratings.methods)}
    for column, own in groups.items():
        sets |= {("group", column, name): cases[ratings.case_of] for name, cases in own.items()}
    if ratings.outcome is not None:
        known, right = ~np.isnan(ratings.outcome), ratings.outcome == ratings.ai_answer
        truths = {"outcome known": known, "AI right": right, "AI wrong": known & ~right}
        sets |= {("truth", name): cases[ratings.case_of] for name, cases in truths.items()}
    resampled = resampled_means(ratings, np.stack([*sets.values()]), weights, more, rng)
    scorer = _Scorer(ratings, weights, values, sets, resampled)
    figures = scorer.subset(("all",)).figures
    seconds = first.scales.get("seconds", np.nan * first.acceptable)
    index: dict[str, Any] = {name: figures[name].value for name in INDEX}
    return PanelResults(
        **index,
        created=now(),
        versions=versions(),
        data_hash=_digest(ratings),
        options=ratings.options,
        cases=len(ratings.cases),
        experts=len(ratings.experts),
        ratings=int(raters(first.acceptable).sum()),
        weighted=bool(np.ptp(ratings.weight) > 1e-9),
        cutoffs=ratings.cutoffs,
        weights=weights,
        targets=targets,
        tier=tier_of(figures["ee"].value),
        tier_of_lower_end=tier_of(figures["ee"].low),
        figures=figures,
        reaches_e0=scorer.reaching("ee", targets.e0, everything),
        reaches_eri=scorer.reaching("eri", targets.eri_target, everything),
        median_seconds=float(np.nanmedian(seconds)) if raters(seconds).any() else None,
        ties=_ties(scorer),
        sensitivity=_sensitivity([resampled.value[name][0] for name in PARTS], weights),
        answers=agreement(first.answer),
        acceptable=agreement(first.acceptable),
        scales=scales_of(ratings, rng),
        retest=repeats_of(ratings),
        safety=safety_of(ratings),
        methods=tuple(_method(scorer, at, groups, targets) for at in range(len(ratings.methods))),
        method_gaps=tuple(scorer.gaps("ee", [key for key in sets if key[0] == "method"])),
        splits={column: _split(scorer, column) for column in groups},
        disciplines=tuple(disciplines_of(ratings, more)),
        correlations=tuple(correlations_of(ratings, values)),
        truth=None if ratings.outcome is None else _truth(scorer, more["followed"].values),
        items=tuple(_items(ratings, values, targets)),
    )


def tier_of(ee: float | None) -> Tier | None:
    """
    >>> tier_of(0.39), tier_of(0.4), tier_of(0.7)
    ('low', 'moderate', 'high')
    """
    if ee is None:
        return None
    return "high" if _reaches(ee, 0.7) else "moderate" if _reaches(ee, 0.4) else "low"


def _reaches(values: FloatArray | float, target: float) -> FloatArray:
    return np.where(np.isnan(values), np.nan, np.round(values, 9) >= target)


def _counts(ratings: Ratings, said: Sitting) -> tuple[FloatArray, FloatArray]:
    """The tallies of each case's answers, and of each item's acceptability."""
    return tallies(said.answer, len(ratings.options)), tallies(said.acceptable, 2)


def _ties(scorer: _Scorer) -> Ties:
    ratings, everything = scorer.ratings, scorer.sets["all",]
    answers, acceptable = _counts(ratings, ratings.final)
    leads = answers[ratings.ai_answer, np.arange(len(ratings.cases))] == answers.max(axis=0)

    def settled(for_ai: bool) -> float | None:
        outcome, rationale = (scorer.values[name].copy() for name in PARTS[:2])
        open_ = tied(answers)[ratings.case_of]
        outcome[open_], rationale[tied(acceptable)] = for_ai & leads[ratings.case_of][open_], for_ai
        changed = {"har_outcome": outcome, "har_rationale": rationale}
        return scorer.ee(everything, scorer.values | changed)

    first, final = ratings.first, ratings.final
    moved = (first.answer - final.answer, first.acceptable - final.acceptable)
    return Ties(
        answers=int(tied(answers).sum()),
        acceptable=int(tied(acceptable).sum()),
        ee_range=(settled(False), settled(True)),
        votes_changed=sum(int(np.count_nonzero(np.abs(each) > 0)) for each in moved),
        ee_first_round=scorer.ee(everything, item_values(ratings.before_adjudication())),
    )


def _sensitivity(parts: Sequence[float], weights: Weights) -> dict[str, dict[str, float | None]]:
    def grid(usual: Sequence[float], own: float) -> dict[str, float]:
        return {f"{each:.3g}": each for each in [*sorted([*usual, own]), own]}

    return {
        row: {
            column: defined(Weights(har_weight=har, outcome_weight=outcome).ee(*parts))
            for column, har in grid(_HAR_WEIGHTS, weights.har_weight).items()
        }
        for row, outcome in grid(_OUTCOME_WEIGHTS, weights.outcome_weight).items()
    }


def _method(
    scorer: _Scorer, at: int, groups: Mapping[str, Mapping[str, BoolArray]], targets: Targets
) -> Method:
    ratings, name = scorer.ratings, scorer.ratings.methods[at]
    among = ratings.method_of == at
    cases, first = ratings.case_of[among], ratings.first
    votes = (first.answer[cases], first.acceptable[among], first.post[among, :, 0])
    answers, acceptable = _counts(ratings, ratings.final)
    done = raters(votes[1].T)
    gaps: dict[str, float | None] = {}
    for column, own in groups.items():
        found = [scorer.ee(among & each[ratings.case_of]) for each in own.values()]
        known = [ee for ee in found if ee is not None]
        gaps[column] = max(known) - min(known) if len(known) > 1 else None
    subset = scorer.subset(("method", name) if len(ratings.methods) > 1 else ("all",))
    return Method(
        name=name,
        cases=subset.cases,
        figures=subset.figures,
        experts=int(np.count_nonzero((done > 0) & (2 * done * done.sum() >= done @ done))),
        cases_well_rated=int(np.all([raters(each) >= FEWEST_RATERS for each in votes], 0).sum()),
        ties=int(tied(answers)[cases].sum() + tied(acceptable)[among].sum()),
        answers=agreement(votes[0]),
        acceptable=agreement(votes[1]),
        gaps=gaps,
        reaches_e0=scorer.reaching("ee", targets.e0, among),
    )


def _split(scorer: _Scorer, column: str) -> Split:
    keys = [key for key in scorer.sets if key[:2] == ("group", column)]
    groups = tuple(scorer.subset(key, INDEX) for key in keys)
    return Split(
        groups=groups,
        cases_left_out=len(scorer.ratings.cases) - sum(group.cases for group in groups),
        gaps={name: gap for name in INDEX for gap in scorer.gaps(name, keys, most=1)},
    )


def _truth(scorer: _Scorer, followed: FloatArray) -> Truth:
    misled = followed[scorer.sets["truth", "AI wrong"]]
    return Truth(
        subsets=tuple(scorer.subset(key) for key in scorer.sets if key[0] == "truth"),
        differed=int(raters(misled).sum()),
        followed=int(np.nansum(misled)),
    )


def _items(ratings: Ratings, values: Values, targets: Targets) -> Iterator[Item]:
    def either(test: Callable[[FloatArray], BoolArray], said: Sitting) -> BoolArray:
        answers, acceptable = map(test, _counts(ratings, said))
        return answers[ratings.case_of] | acceptable

    ties, divided = either(tied, ratings.final), either(disputed, ratings.first)
    count, reached = raters(ratings.first.acceptable), _reaches(values["ee"], targets.e0)
    outcome = np.nan * ratings.weight if ratings.outcome is None else ratings.outcome
    for at, case in enumerate(ratings.case_of.tolist()):
        yield Item(
            **{name: defined(values[name][at]) for name in INDEX},
            case=ratings.cases[case],
            method=ratings.methods[ratings.method_of[at]],
            weight=ratings.weight[case],
            raters=int(count[at]),
            reaches_e0=None if np.isnan(reached[at]) else bool(reached[at]),
            tied=bool(ties[at]),
            divided=bool(divided[at]),
            ai_right=None
            if np.isnan(outcome[case])
            else bool(outcome[case] == ratings.ai_answer[case]),
        )


def _digest(ratings: Ratings) -> str:
    said = ratings.final
    arrays = (ratings.ai_answer, ratings.weight, said.answer, said.acceptable, said.pre, said.post)
    numbers = np.concatenate([np.nan_to_num(each, nan=-1).ravel() for each in arrays])
    return hashlib.sha256(numbers.round(9).astype("<f8").tobytes()).hexdigest()
