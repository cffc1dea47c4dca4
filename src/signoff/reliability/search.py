"""A beam search for short rules under which a claim looks true. It suggests; it proves nothing."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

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
_MOST_ODDS = 2.0

_Rule = tuple[int, ...]  # conditions, as indices of `Splits`


def suggest(
    splits: Splits, columns: Mapping[str, Column], claim: Claim, others: Sequence[Profile] = ()
) -> dict[Profile, float]:
    """A few profiles worth testing, with their worth: from the search, and from `others`.

    Each must look true even without the rows of those before it.
    """
    if not len(splits) or not (claim.among & claim.hit).any():
        return {}
    search = _Search(splits, claim)
    found = [
        reduce(Profile.narrowed, map(splits.condition, rule), Profile()) for rule in search.run()
    ]
    pool = {profile: profile.holds(columns) for profile in (*found, *others) if profile.conditions}
    chosen: dict[Profile, float] = {}
    left, weights = np.ones(splits.rows, bool), _weights(claim)
    while pool and len(chosen) < _MOST_SUGGESTED:
        worth = {
            profile: _profile_worth(claim, profile, weights @ (rows & left), weights @ left)
            for profile, rows in pool.items()
        }
        best = max(pool, key=worth.__getitem__)
        if worth[best] < _PROMISING:
            break
        chosen[best] = worth[best]
        left &= ~pool.pop(best)
    return chosen


def worth_of(claim: Claim, profile: Profile, members: BoolArray) -> float:
    """How well a profile with these members suits a claim, allowing for its length."""
    return _profile_worth(claim, profile, _weights(claim) @ members, _weights(claim).sum(axis=1))


def _profile_worth(claim: Claim, profile: Profile, sums: FloatArray, totals: FloatArray) -> float:
    gaps = sum(condition.or_missing for condition in profile.conditions)
    return _worth(_evidence(claim, sums, totals), len(profile.conditions)) - _PER_GAP * gaps


def _worth(evidence: FloatArray, conditions: int) -> float:
    further = conditions - 1
    return float(evidence * _KEPT_PER_CONDITION**further - _PER_CONDITION * further)


def _weights(claim: Claim) -> FloatArray:
    return np.array([claim.among, claim.among & claim.hit, claim.among * claim.expected])


def _guide(claim: Claim, sums: FloatArray, totals: FloatArray) -> FloatArray:
    """Evidence of beating the other rows. One condition of a pair seldom meets the claim alone."""
    return _excess(sums[1], totals[1], sums[2] / max(totals[2], 1e-300), _MOST_ODDS * claim.factor)


def _evidence(claim: Claim, sums: FloatArray, totals: FloatArray) -> FloatArray:
    size, hits, expected = sums
    own = _excess(hits, size, claim.factor * expected / np.maximum(size, 1), _MOST_ODDS)
    return np.minimum(own, _guide(claim, sums, totals)) if claim.stands_out else own


class _Search:
    def __init__(self, splits: Splits, claim: Claim) -> None:
        self.splits, self.claim = splits, claim
        self.weights = np.vstack([splits.patients, _weights(claim)])
        self.totals = self.weights[1:].sum(axis=1)

    def run(self) -> list[_Rule]:
        beam: list[_Rule] = [()]
        scores: dict[_Rule, float] = {}
        for _ in range(_LONGEST):
            ahead: dict[_Rule, float] = {}
            for rule in beam:
                direct, guide = self._extensions(rule)
                scores[(*rule, int(direct.argmax()))] = _worth(
                    np.asarray(direct.max()), len(rule) + 1
                )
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
        patients, *sums = self.splits.sums(rows, self.weights)
        # A condition that keeps, or leaves out, under 30 patients would point at them.
        fewer = np.minimum(patients, self.splits.patients[rows].sum() - patients)
        cost = np.where(fewer >= FEWEST_NAMED, _PER_GAP * self.splits.or_missing, np.inf)
        direct, guide = (f(self.claim, np.array(sums), self.totals) for f in (_evidence, _guide))
        return direct - cost, guide - cost

    def _refined(self, rule: _Rule) -> _Rule:
        """Choose each condition again, now that the others are known."""
        for _ in range(len(rule) if len(rule) > 1 else 0):
            direct, _ = self._extensions(rule[1:])
            rule = (*rule[1:], int(direct.argmax()) if np.isfinite(direct.max()) else rule[0])
        return rule

    def _rows(self, rule: _Rule) -> BoolArray:
        return reduce(np.logical_and, map(self.splits.holds, rule), np.ones(self.splits.rows, bool))


def _excess(hits: FloatArray, size: FloatArray, rate: FloatArray, most_odds: float) -> FloatArray:
    """The binomial log-likelihood ratio of `hits` against `rate`; negative if they are fewer.

    The alternative is at most `most_odds` times the odds. Without that limit the search would
    trim a large bad group down to its very worst corner.
    """
    rate = np.clip(rate, 1e-9, 1 - 1e-9)
    worst = most_odds * rate / (1 + (most_odds - 1) * rate)
    seen = np.clip(hits / np.maximum(size, 1e-9), 1e-9, worst)
    ratio = hits * np.log(seen / rate) + (size - hits) * np.log((1 - seen) / (1 - rate))
    return np.asarray(np.where(seen > rate, ratio, -ratio))
