"""A beam search for short rules under which a claim looks true. It suggests; it proves nothing."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
from scipy import special

from signoff.base.arrays import BoolArray, FloatArray
from signoff.base.records import FEWEST_NAMED
from signoff.reliability.claims import Claim
from signoff.reliability.profiles import Profile
from signoff.reliability.splits import Splits
from signoff.tables.cells import Column

_LONGEST = 3  # conditions
_WIDTH = 10
_MOST_SUGGESTED = 5
# A longer rule must be better by this much, in log-likelihood and as a share of it.
_PER_CONDITION = 3.0
_KEPT_PER_CONDITION = 0.9
_PER_GAP = 1.5  # for "or missing"
_PROMISING = 2.0

_Rule = tuple[int, ...]  # conditions, as indices of `Splits`


def suggest(
    splits: Splits, columns: Mapping[str, Column], claim: Claim, others: Sequence[Profile] = ()
) -> list[Profile]:
    """A few profiles worth testing, best first: from the search, and from `others`.

    Each must look true even without the rows of those before it.
    """
    if not len(splits) or not (claim.among & claim.hit).any():
        return []
    search = _Search(splits, claim)
    found = [
        reduce(Profile.narrowed, map(splits.condition, rule), Profile()) for rule in search.run()
    ]
    pool = {profile: profile.holds(columns) for profile in (*found, *others) if profile.conditions}
    chosen: list[Profile] = []
    left = np.ones(splits.rows, bool)
    while pool and len(chosen) < _MOST_SUGGESTED:
        totals = search.weights @ left
        worth = {
            profile: _worth(search.evidence(search.weights @ (rows & left), totals), len(profile.conditions))
            - _PER_GAP * sum(condition.or_missing for condition in profile.conditions)
            for profile, rows in pool.items()
        }
        best = max(pool, key=worth.__getitem__)
        if worth[best] < _PROMISING:
            break
        chosen.append(best)
        left &= ~pool.pop(best)
    return chosen


def _worth(evidence: FloatArray, conditions: int) -> float:
    further = conditions - 1
    return float(evidence * _KEPT_PER_CONDITION**further - _PER_CONDITION * further)


class _Search:
    def __init__(self, splits: Splits, claim: Claim) -> None:
        self.splits, self.claim = splits, claim
        among = claim.among
        self.weights = np.array([splits.patients, among, among & claim.hit, among * claim.expected])
        self.totals = self.weights.sum(axis=1)

    def evidence(self, sums: FloatArray, totals: FloatArray, *, guide: bool = False) -> FloatArray:
        """The log-likelihood ratio for the claim or, as a `guide`, for beating the other rows.

        The guide matters because one condition of a pair seldom meets the claim alone.
        """
        patients, size, hits, expected = sums
        score = _excess(hits, totals[2], expected / max(totals[3], 1e-300))
        if not guide:
            allowed = self.claim.factor * expected / np.maximum(size, 1)
            score = np.minimum(score, _excess(hits, size, allowed))
        return np.where(patients >= FEWEST_NAMED, score, -np.inf)

    def run(self) -> list[_Rule]:
        beam: list[_Rule] = [()]
        scores: dict[_Rule, float] = {}
        for _ in range(_LONGEST):
            ahead: dict[_Rule, float] = {}
            for rule in beam:
                direct, guide = self._extensions(rule)
                scores[(*rule, int(direct.argmax()))] = _worth(direct.max(), len(rule) + 1)
                # The best condition of each feature, so that the beam is not one idea ten times.
                order = np.argsort(-guide, kind="stable")
                firsts = np.sort(np.unique(self.splits.feature[order], return_index=True)[1])
                for index in order[firsts[:_WIDTH]].tolist():
                    if guide[index] > 0:
                        ahead[tuple(sorted((*rule, index)))] = guide[index]
            beam = sorted(ahead, key=ahead.__getitem__, reverse=True)[:_WIDTH]
        best = sorted(
            (r for r in scores if np.isfinite(scores[r])), key=scores.__getitem__, reverse=True
        )
        # The best of each length is refined, as a longer rule often wins only by mending a shorter.
        leaders = {len(rule): rule for rule in reversed(best)}
        return [*map(self._refined, dict.fromkeys([*leaders.values(), *best[:2]])), *best]

    def _extensions(self, rule: _Rule) -> tuple[FloatArray, FloatArray]:
        """The evidence, and the guide, for the rule with each further condition."""
        rows = self._rows(rule)
        sums = self.splits.sums(rows, self.weights)
        # A condition that leaves out under 30 patients would point at them.
        narrows = sums[0] <= self.splits.patients[rows].sum() - FEWEST_NAMED
        cost = np.where(narrows, _PER_GAP * self.splits.or_missing, np.inf)
        return self.evidence(sums, self.totals) - cost, self.evidence(
            sums, self.totals, guide=True
        ) - cost

    def _refined(self, rule: _Rule) -> _Rule:
        """Choose each condition again, now that the others are known."""
        for _ in range(len(rule) if len(rule) > 1 else 0):
            direct, _ = self._extensions(rule[1:])
            rule = (*rule[1:], int(direct.argmax()) if np.isfinite(direct.max()) else rule[0])
        return rule

    def _rows(self, rule: _Rule) -> BoolArray:
        return reduce(np.logical_and, map(self.splits.holds, rule), np.ones(self.splits.rows, bool))


def _excess(hits: FloatArray, size: FloatArray, rate: FloatArray) -> FloatArray:
    """The binomial log-likelihood ratio of `hits` against `rate`; negative if they are fewer."""
    due = np.clip(rate, 1e-9, 1 - 1e-9) * np.maximum(size, 1e-9)
    ratio = special.rel_entr(np.maximum(hits, 0), due)
    ratio += special.rel_entr(np.maximum(size - hits, 0), np.maximum(size - due, 1e-12))
    return np.asarray(np.where(hits > due, ratio, -ratio))
