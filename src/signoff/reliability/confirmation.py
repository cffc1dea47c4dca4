"""Profiles found on one part of the rows and confirmed on the other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray
from signoff.reliability.claims import Claim, ClaimName, rank_weights
from signoff.reliability.profiles import Profile
from signoff.reliability.search import suggest
from signoff.reliability.splits import Splits
from signoff.stats.procedures import holm
from signoff.tables.cohort import Cohort


@dataclass(frozen=True)
class Confirmed:
    """A claim that held for a profile, with its members among the test rows."""

    claim: ClaimName
    profile: Profile
    members: BoolArray
    p_value: float


def confirm(
    fitting: Cohort,
    splits: Splits,
    test: Cohort,
    claims: Sequence[tuple[Claim, float]],
    delta: float,
    others: Sequence[Profile] = (),
) -> tuple[list[Confirmed], int]:
    """The confirmed claims, and how many were tested. Any is false with chance at most `delta`.

    Each claim comes with its share of `delta`, and covers the fitting rows and then the test rows.
    `others` are profiles from elsewhere, such as the tree, that compete with the search's.
    """
    cut = len(fitting)
    suggested = [
        suggest(splits, fitting.columns, claim.take(slice(cut)), others) for claim, _ in claims
    ]
    tested = []
    for (claim, _), profiles in zip(claims, suggested, strict=True):
        held_out = claim.take(slice(cut, None))
        for profile in profiles:
            members = profile.holds(test.columns)
            tested.append(
                Confirmed(claim.name, profile, members, held_out.p_value(members, test.patient))
            )
    weights = rank_weights([len(each) for each in suggested], [share for _, share in claims])
    passed = holm(np.array([each.p_value for each in tested]), weights, delta)
    return [each for each, passes in zip(tested, passed, strict=True) if passes], len(tested)
