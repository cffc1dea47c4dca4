"""A committee's policy, and what it made of a panel's result. A gate records both."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from signoff.base.records import Record, Share
from signoff.gate.options import Options
from signoff.stats.estimates import Figure

FEWEST_RATERS = 3  # for each case and method
LEAST_KAPPA = 0.6


class Band(Record):
    """The budgets where the lower end of E_e's interval is `ee_from` or more."""

    ee_from: Share
    max_error: Annotated[float, Field(ge=1e-9, lt=1)]
    max_missed: Annotated[float, Field(ge=1e-9, le=1)] | None = None  # by default `max_error`

    @property
    def missed(self) -> float:
        return self.max_missed or self.max_error


class Policy(Record):
    """The contents of a policy file."""

    format: Literal[1] = 1
    name: str
    example: bool = False
    min_cases: Annotated[int, Field(ge=2)]
    min_experts: Annotated[int, Field(ge=FEWEST_RATERS)]
    min_kappa: Annotated[float, Field(ge=LEAST_KAPPA, le=1)] = LEAST_KAPPA
    max_gap: Share | None = None
    har_weight: Share = 0.6
    outcome_weight: Share = 0.7
    method: str | None = None
    band: Annotated[tuple[Band, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        for low, high in pairwise(sorted(self.band, key=lambda band: band.ee_from)):
            if low.ee_from == high.ee_from:
                raise ValueError(f"two bands start at {low.ee_from}")
            if low.max_error > high.max_error or low.missed > high.missed:
                raise ValueError(f"the band from {low.ee_from} allows more than a higher one")
        return self


class Ruling(Record):
    """With any `reasons` there is no autonomy, and no `band`."""

    policy: Policy
    study: str  # a digest of its ratings
    simulated: bool
    method: str  # the explanations that were judged
    ee: Figure
    cases: int
    experts: int
    kappa_answers: float | None
    kappa_acceptable: float | None
    gaps: dict[str, float | None]  # the widest in E_e, by column; None if it has too few cases
    band: Band | None
    reasons: tuple[str, ...]
    patients_aside: int | None = None  # of those in the certificate's table

    def applied_to(self, options: Options) -> Options:
        """The stricter of each budget. With no autonomy the lowest band's stand in the report."""
        band = self.band or min(self.policy.band, key=lambda band: band.ee_from)
        budgets = {
            "max_error": min(options.max_error, band.max_error),
            "max_missed": min(options.max_missed, band.missed),
        }
        return options.model_copy(update=budgets)
