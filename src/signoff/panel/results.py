"""All that is said of a panel: the contents of its results.json."""

from datetime import datetime
from typing import Literal

from signoff.base.records import RESULTS_FORMAT, Record, Share
from signoff.gate.ruling import Ruling
from signoff.panel.consistency import Agreement, Repeat, Safety, Scale
from signoff.panel.weights import Weights
from signoff.stats.estimates import Figure

INDEX = ("har_outcome", "har_rationale", "har", "eri", "ee")

Tier = Literal["low", "moderate", "high"]


class Targets(Record):
    e0: Share
    eri_target: Share


class Index(Record):
    """None is undefined, as an open tie leaves it."""

    har_outcome: float | None
    har_rationale: float | None
    har: float | None
    eri: float | None
    ee: float | None


class Item(Index):
    """A case with one explanation."""

    case: str
    method: str
    weight: float
    raters: int
    reaches_e0: bool | None
    tied: bool
    divided: bool  # in the first round, a vote's leader had under two thirds
    ai_right: bool | None


class Subset(Record):
    """Some of the items, with the index and each of `quantities.py` that was asked."""

    name: str
    cases: int
    figures: dict[str, Figure]


class Gap(Record):
    """The interval allows for the number of pairs that it was picked from."""

    higher: str
    lower: str
    size: Figure


class Split(Record):
    """The groups of one column, and the widest gap in each part of the index."""

    groups: tuple[Subset, ...]
    cases_left_out: int  # in groups too small to show, even pooled
    gaps: dict[str, Gap]


class Method(Subset):
    """One method's explanations, with all that a policy asks of them."""

    experts: int  # who gave at least half as many ratings as is usual
    cases_well_rated: int
    ties: int
    answers: Agreement
    acceptable: Agreement
    gaps: dict[str, float | None]  # the widest in E_e, by column; None with under two groups
    reaches_e0: float | None


class Ties(Record):
    """`ee_range` is E_e if every open tie went against the AI, and for it."""

    answers: int
    acceptable: int
    ee_range: tuple[float | None, float | None]
    votes_changed: int  # in adjudication
    ee_first_round: float | None


class Discipline(Record):
    name: str
    experts: int
    agrees: float | None  # own answers that are the AI's
    accepts: float | None
    eri: float | None


class Correlation(Record):
    """Over the cases of one method."""

    method: str
    measure: str
    rating: str
    cases: int
    pearson: Figure
    pearson_p: float
    spearman: float
    spearman_p: float


class Truth(Record):
    """Of the `differed` own answers that were not a wrong AI's, `followed` went over to it."""

    subsets: tuple[Subset, ...]  # where the outcome is known, the AI right, and the AI wrong
    differed: int
    followed: int


class PanelResults(Index):
    format: int = RESULTS_FORMAT
    created: datetime
    versions: dict[str, str]
    data_hash: str
    title: str | None = None
    simulated: bool = False
    unfinished: int = 0  # experts with steps still to do
    shown: tuple[str, ...] = ()  # the columns that a study's experts saw
    options: tuple[str, ...]
    cases: int
    experts: int
    ratings: int
    weighted: bool  # whether the sample is stratified
    cutoffs: dict[str, int]
    weights: Weights
    targets: Targets
    tier: Tier | None
    tier_of_lower_end: Tier | None
    figures: dict[str, Figure]
    reaches_e0: float | None
    reaches_eri: float | None
    median_seconds: float | None
    ties: Ties
    sensitivity: dict[str, dict[str, float | None]]  # E_e by lambda, then by w_H
    answers: Agreement
    acceptable: Agreement
    scales: dict[str, Scale]
    retest: dict[str, Repeat]
    safety: Safety | None
    methods: tuple[Method, ...]
    method_gaps: tuple[Gap, ...]  # in E_e
    splits: dict[str, Split]
    disciplines: tuple[Discipline, ...]
    correlations: tuple[Correlation, ...]
    truth: Truth | None
    items: tuple[Item, ...]
    ruling: Ruling | None = None
