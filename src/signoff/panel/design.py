"""What is fixed when a study is made: its question, its scales and its cases."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from signoff.base.records import Record

# An explanation is acceptable to an expert who rates every one of these at its cutoff or above.
RUBRIC = {
    "coherent": "It makes sense to someone in my field.",
    "not_misleading": "It points to nothing irrelevant, and misstates nothing.",
    "actionable": "It helps me decide what to do.",
    "minimum_disclosure": "It gives away no more about the person than it must.",
    "true_to_model": "It fits the answer that the AI gave.",
}
# The seven ratings of Yu et al.
DIMENSIONS = {
    "evidence_linkage": "It cites this case's own findings.",
    "reasoning_coherence": "It leads step by step from findings to a conclusion.",
    "clinical_specificity": "Its terms and details are precise.",
    "conciseness": "It says enough, and is quick to read.",
    "counterfactual_reasoning": "It says what is uncertain, or what would change the answer.",
    "model_fidelity": "It reflects what the model used, and is no generic excuse.",
    "overall_utility": "On the whole it is useful for the decision.",
}
OPTIONAL = {
    "usefulness": "I would want this explanation in my daily work.",
    "workload": "This case took a lot of effort.",
}

USUAL_CUTOFF = 4

Point = Annotated[int, Field(ge=1, le=5)]
Kind = Literal["text", "attributions", "counterfactual"]
KINDS: tuple[Kind, ...] = ("text", "attributions", "counterfactual")
Phase = Literal["calibration", "main", "adjudication"]
StepKind = Literal[
    "lesson", "answer", "before", "after", "rationale", "check", "reanswer", "reaccept"
]


class Design(Record):
    created: datetime
    title: str | None
    question: str
    options: tuple[str, ...]
    outcome: str | None
    threshold: float | None  # from this probability up, the AI gave the second option
    methods: dict[str, Kind]
    cutoffs: dict[str, Point]  # for each part of the rubric
    dimensions: bool  # whether to ask for those of Yu et al.
    shown: tuple[str, ...]  # the columns that experts see
    hidden: dict[str, str]  # the others, with the reason
    groups: dict[str, dict[str, int]]  # how many cases, by column and group
    stratify: str | None
    patients: int  # in the table
    patients_aside: int
    rows: int
    rows_eligible: int  # with an answer and every explanation
    simulated: bool
    seed: int


class Explanation(Record):
    """One method's text for a case, with any figures that were computed for it."""

    text: str
    measures: dict[str, float] = Field(default_factory=dict)


class Reference(Record):
    """What a calibration case teaches."""

    rationale: str
    acceptable: bool | None = None  # None if there is no key


class Expert(Record):
    name: str
    discipline: str
    token: str | None = Field(default=None, repr=False)  # of their link; None once it is revoked


class Case(Record):
    """`facts` are labels with values. Only they, the AI's answer and one text are ever shown."""

    name: str
    row: int  # of the table, from 1
    facts: tuple[tuple[str, str], ...]
    ai_answer: str
    ai_probability: float | None = None
    explanations: dict[str, Explanation]
    outcome: str | None = None
    weight: float = 1.0
    groups: dict[str, str] = Field(default_factory=dict)
    reference: Reference | None = None  # a calibration case has one
    round: int = 1  # of calibration
