"""Checking users' options, with one message for the first that is wrong."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from signoff.base.errors import InputError
from signoff.base.records import Record

Delta = Annotated[float, Field(ge=1e-9, le=0.5)]
Threshold = Annotated[float, Field(ge=-1e30, le=1e30)] | Literal["youden"]
Seed = Annotated[int, Field(ge=0, le=2**63)]
PositiveShare = Annotated[float, Field(ge=1e-9, le=1)]


_EXPECTED = {
    "max_error": "a share above 0 and below 1, such as 0.1 for 10%",
    "max_missed": "a share above 0 and at most 1, such as 0.1 for 10%, or 1 for no limit",
    "delta": "a chance above 0 and at most 0.5, such as 0.05 for 95% confidence",
    "threshold": "a probability from 0 to 1, a value of --score, or 'youden'",
    "at": "a length of time with its unit, such as 24h, 90min or 2d",
    "window": "a length of time with its unit, such as 24h, 90min or 2d",
    "samples": "a whole number from 100 to 100,000",
    "min_fidelity": "an R² from 0 to 1",
    "caution": "true or false",
    "rate": "a share above 0 and at most 1, such as 0.95 for 95%",
    "lost_below": "a share from 0 to 1, such as 0.01 for 1% of the cohort",
    "seed": "a whole number from 0 to 2**63",
    "depth": "a whole number from 1 to 6",
    "trees": "a whole number from 1 to 1,000",
    "cases": "a whole number from 2 to 5,000",
    "retest": "a whole number, 0 or more",
    "calibration": "a whole number from 0 to 50",
    "aside": "a share above 0 and at most 1, such as 0.2 for 20% of the patients",
    "har_weight": "a share from 0 to 1",
    "outcome_weight": "a share from 0 to 1",
    "e0": "a number from 0 to 1",
    "eri_target": "a number from 0 to 1",
    "follow_up": "a length of time with its unit, such as 48h or 30d",
    "horizon": "a whole number, 100 or more",
    "false_alarm": "a chance above 0 and at most 0.5, such as 0.05",
    "audit": "a share above 0 and at most 1, such as 0.1 for 10% of the decisions",
    **dict.fromkeys(("min_age", "max_age", "min_hours"), "a number, 0 or more"),
    **dict.fromkeys(("min_hospital", "sample"), "a whole number above 0"),
    **dict.fromkeys(("splits", "explained"), "a whole number from 1 to 10,000"),
    "min_present": "a share from 0 to 1",
    "reach": "a number from -1 to 1",
}


def checked[R: Record](record: type[R], **given: Any) -> R:
    """A record of the user's options."""
    try:
        return record(**given)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        expected = _EXPECTED.get(name) or first.get("ctx", {}).get("expected", "a name")
        raise InputError(
            f"--{name.replace('_', '-')} is {given[name]!r}. It must be {expected}."
        ) from None
