"""A panel's ratings as matrices of items by experts. An item is a case with one explanation."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from signoff.base.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Sitting:
    """What was said in one pass over the items. NaN is where an expert said nothing."""

    answer: FloatArray  # cases by experts, since it comes before any explanation; an option's place
    acceptable: FloatArray  # 0 or 1
    pre: FloatArray  # items by experts by options; there only if `post` is
    post: FloatArray
    scales: dict[str, FloatArray] = field(default_factory=dict)  # also `safety` and `seconds`


@dataclass(frozen=True)
class Ratings:
    options: tuple[str, ...]
    cases: tuple[str, ...]
    methods: tuple[str, ...]
    experts: tuple[str, ...]
    case_of: IntArray  # for each item
    method_of: IntArray
    ai_answer: IntArray  # for each case
    weight: FloatArray
    first: Sitting
    final: Sitting  # the first, with each vote as it stood after adjudication
    retest: Sitting | None = None
    outcome: FloatArray | None = None  # for each case, an option's place
    groups: dict[str, list[str]] = field(default_factory=dict)  # each case's, by column
    measures: dict[str, FloatArray] = field(default_factory=dict)  # computed, for each item
    disciplines: tuple[str, ...] | None = None
    cutoffs: dict[str, int] = field(default_factory=dict)

    def before_adjudication(self) -> Ratings:
        return replace(self, final=self.first)


def entropy(probabilities: FloatArray) -> FloatArray:
    """Shannon's, in bits, along the last axis.

    >>> entropy(np.array([0.05, 0.10, 0.20, 0.65])).round(6)
    np.float64(1.416642)
    """
    return np.asarray(special.entr(probabilities).sum(axis=-1) / np.log(2))


def tallies(votes: FloatArray, options: int, copies: FloatArray | None = None) -> FloatArray:
    """The votes for each option (first axis) on each row, each expert counting `copies` times."""
    copies = np.ones(votes.shape[1]) if copies is None else copies
    return np.stack([copies @ (1.0 * (votes == option)).T for option in range(options)])


def consensus(counts: FloatArray) -> FloatArray:
    """From `tallies`: the option with most votes, or NaN if there is a tie or no vote."""
    alone = np.count_nonzero(counts == counts.max(axis=0), axis=0) == 1
    return np.where(alone, counts.argmax(axis=0), np.nan)


def tied(counts: FloatArray) -> BoolArray:
    return np.asarray(np.isnan(consensus(counts)) & (counts.sum(axis=0) > 0))


def disputed(counts: FloatArray) -> BoolArray:
    """Whether the leading option has under two thirds of the votes, as in every tie."""
    return np.asarray(3 * counts.max(axis=0) < 2 * counts.sum(axis=0))
