"""What can be claimed of a profile, and the test of it on rows that did not suggest it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.reliability.scores import confidence_from
from signoff.stats.estimates import rate_among
from signoff.tables.cohort import Cohort

ClaimName = Literal["weak", "hard", "misses", "over budget"]

FAR_MORE = 1.5


@dataclass(frozen=True)
class Claim:
    """That a profile's rows `among` have more hits than `factor` times those `expected`.

    If it `stands_out`, they must also have more, for what was expected, than the other rows: what
    is true of everyone says nothing of a profile.
    """

    name: ClaimName
    among: BoolArray
    hit: BoolArray
    expected: FloatArray
    factor: float = 1.0
    stands_out: bool = True

    def take(self, rows: slice) -> Claim:
        return replace(
            self, among=self.among[rows], hit=self.hit[rows], expected=self.expected[rows]
        )

    def p_value(self, members: BoolArray, patient: IntArray | None) -> float:
        """The larger of the two p-values, so both parts are confirmed at no further cost."""
        inside = self.among & members
        rate, expected = rate_among(self.hit, inside, patient), self.expected[inside].sum()
        allowed = self.factor * expected
        # Rows differ in risk. From one above the mean, the binomial tail is the heaviest that they
        # can have (Hoeffding 1956).
        if rate.hits[0] < allowed + 1:
            return 1.0
        own = float(rate.p_above(allowed / rate.size[0])[0])
        if not self.stands_out:
            return own
        of_all = rate_among(members, self.among & self.hit, patient)
        return max(
            own,
            float(
                of_all.p_above(
                    float(expected) / max(float(self.expected[self.among].sum()), 1e-300)
                )[0]
            ),
        )


def implied_errors(probability: FloatArray, threshold: float) -> FloatArray:
    """The chance that each prediction is wrong, by the model's own probability."""
    return 1 - confidence_from(probability, probability >= threshold)


def weak_claim(cohort: Cohort, threshold: float) -> Claim:
    """The model errs far more than its own probabilities imply."""
    probability = cohort.probability
    wrong = (probability >= threshold) != cohort.event
    implied = np.nan_to_num(implied_errors(probability, threshold))
    return Claim("weak", ~np.isnan(probability), wrong, implied, FAR_MORE)


def rate_claim(
    name: ClaimName, among: BoolArray, hit: BoolArray, rate: float, factor: float = 1.0
) -> Claim:
    """The share of hits is above a fixed rate."""
    return Claim(name, among, hit, np.full(len(hit), rate), factor)
