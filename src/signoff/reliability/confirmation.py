"""Profiles found on one part of the rows and confirmed on the other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, IntArray
from signoff.reliability.claims import Claim
from signoff.reliability.profiles import Profile
from signoff.reliability.scores import MOST_FITTING
from signoff.reliability.search import suggest, worth_of
from signoff.reliability.splits import Splits
from signoff.stats.procedures import holm
from signoff.tables.cohort import Cohort


@dataclass(frozen=True)
class Sought:
    """A claim about the cohort's rows, with its share of delta.

    If nothing in it was fitted, it may be sought `both_ways`: also found on the second part and
    tested on the first. A small group that is unlucky in one part is seldom so in both.
    """

    claim: Claim
    share: float
    both_ways: bool = False


@dataclass(frozen=True)
class Confirmed:
    """A claim that held for a profile."""

    claim: Claim
    profile: Profile
    members: BoolArray  # of the whole cohort
    tested: IntArray  # those of them that it was tested on
    p_value: float


def confirm(
    cohort: Cohort,
    first: Splits,
    sought: Sequence[Sought],
    delta: float,
    others: Sequence[Profile] = (),
) -> tuple[list[Confirmed], int]:
    """The confirmed claims, and how many were tested. Any is false with chance at most `delta`.

    The `first` part is the cohort's first rows. `others` are profiles from those rows, such as the
    tree's, which compete with the search's.
    """
    ahead, behind = slice(first.rows), slice(first.rows, None)
    forward = [(each.claim, each.share / (1 + each.both_ways)) for each in sought]
    confirmed, count = _one_way(cohort, first, ahead, behind, forward, delta, others)
    if backward := [(each.claim, each.share / 2) for each in sought if each.both_ways]:
        second = cohort.take(behind).split(MOST_FITTING)[0]
        searched = slice(first.rows, first.rows + len(second))
        more, tried = _one_way(cohort, Splits(second), searched, ahead, backward, delta, ())
        confirmed, count = confirmed + more, count + tried

    # The guarantee covers all of them, so any choice among them is safe.
    kept: list[Confirmed] = []
    for each in sorted(confirmed, key=lambda c: -worth_of(c.claim, c.profile, c.members)):
        known = np.any([other.members for other in kept if other.claim is each.claim], axis=0)
        if (each.members & known).sum() < 0.7 * each.members.sum():
            kept.append(each)
    order = [each.claim.name for each in sought]
    return sorted(kept, key=lambda each: order.index(each.claim.name)), count


def _one_way(
    cohort: Cohort,
    splits: Splits,
    searched: slice,
    held_out: slice,
    claims: Sequence[tuple[Claim, float]],
    delta: float,
    others: Sequence[Profile],
) -> tuple[list[Confirmed], int]:
    """Holm's procedure at the claims' shares of delta, weighted by what the search saw."""
    columns, rows = cohort.take(searched).columns, np.arange(len(cohort))[held_out]
    patient = None if cohort.patient is None else cohort.patient[held_out]
    tested, weights = [], []
    for claim, share in claims:
        suggested = suggest(splits, columns, claim.take(searched), others)
        # Past some point a profile passes at any level, and more of delta would be wasted on it.
        promise = np.minimum(list(suggested.values()), 15) ** 3
        weights += list(share * promise / promise.sum())
        for profile in suggested:
            members = profile.holds(cohort.columns)
            p_value = claim.take(held_out).p_value(members[held_out], patient)
            tested.append(Confirmed(claim, profile, members, rows[members[held_out]], p_value))
    level = delta * sum(share for _, share in claims)
    passed = holm(np.array([each.p_value for each in tested]), np.array(weights), level)
    return [each for each, passes in zip(tested, passed, strict=True) if passes], len(tested)
