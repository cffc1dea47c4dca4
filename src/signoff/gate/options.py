"""The options of a certification, checked once."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, ValidationError

from signoff.base.errors import InputError
from signoff.base.records import Record
from signoff.stats.procedures import Budgets

Answers = Literal["both", "no", "yes"]
Method = Literal["fallback", "bonferroni"]

SCORES = ("auto", "model", "calibrated", "learned")

_Inside = Annotated[float, Field(ge=1e-9, lt=1)]
_R = TypeVar("_R", bound=Record)

_EXPECTED = {
    "max_error": "a share above 0 and below 1, such as 0.1 for 10%",
    "max_missed": "a share above 0 and at most 1, such as 0.1 for 10%, or 1 for no limit",
    "delta": "a chance above 0 and at most 0.5, such as 0.05 for 95% confidence",
    "threshold": "a probability from 0 to 1, or 'youden'",
    "answers": "'both', 'no' or 'yes'",
    "method": "'fallback' or 'bonferroni'",
    "seed": "a whole number from 0 to 2**63",
}


class Options(Record):
    """What to certify, and how."""

    max_error: _Inside
    max_missed: Annotated[float, Field(ge=1e-9, le=1)]
    delta: Annotated[float, Field(ge=1e-9, le=0.5)]
    threshold: Annotated[float, Field(ge=0, le=1)] | Literal["youden"]
    confidence: str
    method: Method
    answers: Answers
    seed: Annotated[int, Field(ge=0, le=2**63)]

    @property
    def budgets(self) -> Budgets:
        """The budgets to test. A gate that never answers "no" cannot miss an event."""
        return Budgets(self.max_error, 1.0 if self.answers == "yes" else self.max_missed)


def checked(record: type[_R], **given: Any) -> _R:
    """A record of the user's options, or one message about the first that is wrong."""
    try:
        return record(**given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise InputError(
            f"--{name.replace('_', '-')} is {given[name]!r}. "
            f"It must be {_EXPECTED.get(name, 'the name of a column')}."
        ) from None
