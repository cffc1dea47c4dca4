"""The options of a certification."""

from typing import Literal

from signoff.base.options import Delta, PositiveShare, Seed, Threshold
from signoff.base.records import Record
from signoff.reliability.med3pa import PaperOptions
from signoff.stats.procedures import Budgets

Answers = Literal["both", "no", "yes"]
Method = Literal["fallback", "bonferroni"]

SCORES = ("auto", "model", "calibrated", "learned", "distance", "ipc", "apc", "mpc")


class Options(Record):
    """What to certify, and how. A budget of 1 allows anything."""

    max_error: PositiveShare
    max_missed: PositiveShare
    delta: Delta
    threshold: Threshold
    confidence: str
    method: Method
    answers: Answers
    seed: Seed
    rate: PositiveShare | None = None
    caution: bool = True
    paper: PaperOptions = PaperOptions()

    @property
    def budgets(self) -> Budgets:
        """The budgets to test. A gate that never answers "no" cannot miss an event."""
        return Budgets(self.max_error, 1.0 if self.answers == "yes" else self.max_missed)
