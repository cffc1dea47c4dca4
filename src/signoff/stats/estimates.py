"""A share, or any figure, with its 95% interval."""

import math
from typing import SupportsFloat

from signoff.base.arrays import BoolArray, IntArray
from signoff.base.records import Record
from signoff.stats.binomial import Rate
from signoff.stats.counts import rate_of


class Estimate(Record):
    """`count` of `total` rows, with a 95% interval. The share is undefined if there is no row."""

    count: int
    total: int
    share: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, rate: Rate) -> Estimate:
        """From a rate whose arrays have one entry."""
        count, total = int(rate.hits[0]), int(rate.size[0])
        if not total:
            return cls(count=0, total=0, share=None, low=None, high=None)
        low, high = rate.lower(0.025)[0], rate.upper(0.025)[0]
        return cls(count=count, total=total, share=count / total, low=low, high=high)


class Figure(Record):
    """A value with a 95% interval. None is undefined."""

    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, value: float, low: float = math.nan, high: float = math.nan) -> Figure:
        """From numbers that are NaN where they are undefined."""
        return cls(value=defined(value), low=defined(low), high=defined(high))


def defined(value: SupportsFloat) -> float | None:
    """A number to store: None for NaN."""
    return float(value) if math.isfinite(value) else None


def rate_among(hit: BoolArray, among: BoolArray | IntArray, patient: IntArray | None) -> Rate:
    """The share of hits among some rows, as a rate that can be tested."""
    return rate_of(hit[among], None if patient is None else patient[among])


def estimate(hit: BoolArray, among: BoolArray | IntArray, patient: IntArray | None) -> Estimate:
    """The share of hits among some rows."""
    return Estimate.of(rate_among(hit, among, patient))
