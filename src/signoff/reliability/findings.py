"""Everything that an audit found. Its report is drawn from this alone."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from signoff.base.options import Delta, PositiveShare, Seed, Threshold
from signoff.base.records import RESULTS_FORMAT, Record, Share
from signoff.reliability.alerts import Alerting
from signoff.reliability.med3pa import PaperOptions
from signoff.reliability.profiles import Profile
from signoff.stats.declaration import Metric
from signoff.stats.estimates import Estimate, Figure
from signoff.tables.loading import Inventory
from signoff.tables.roles import Roles

ScoreName = Literal["learned", "model", "distance", "ipc", "apc", "mpc"]
# One value for each declaration rate, from 1% to 100%. None is undefined.
ByRate = tuple[float | None, ...]


class AuditOptions(Record):
    delta: Delta
    threshold: Threshold
    confidence: ScoreName | None  # None: `mpc`, or `model` where there are no features
    rate: PositiveShare | None
    metric: Metric | None
    reach: Annotated[float, Field(ge=-1, le=1)] | None
    lost_below: Share
    paper: PaperOptions
    estimator: str | None  # the class of the user's own IPC
    seed: Seed


class Spotting(Record):
    """How well one score tells the model's right answers from its wrong ones."""

    score: ScoreName
    auc: Figure
    aurc: Figure
    reached: tuple[float, ...]  # its risk-coverage curve
    error: tuple[float, ...]


class Curve(Record):
    value: ByRate
    low: ByRate
    high: ByRate


class Curves(Record):
    """Metrics by declaration rate. With ties, the rate `reached` is above the one asked for."""

    rates: tuple[float, ...]
    reached: tuple[float, ...]
    kept: tuple[int, ...]
    metrics: dict[Metric, Curve]


class Change(Record):
    """A metric with every row and at the suggested rate, as in the paper's Table 1."""

    at_full: float | None
    at_rate: float | None
    relative: float | None


class Suggestion(Record):
    """The highest rate, if there is one, at which `metric` is best or is as good as `reach`."""

    metric: Metric
    reach: float | None
    rate: float | None
    changes: dict[Metric, Change]
    beyond_chance: bool  # the metric's whole band there is better than its value with every row


class TreeProfile(Record):
    """A node of the APC's tree, on the held-out rows. Parents come before their children."""

    rule: str
    step: str  # the condition that sets it apart from its sibling
    depth: int
    leaf: bool
    confidence: float
    kept: tuple[int, ...]
    metrics: dict[Metric, ByRate]
    lost_at: float | None  # the highest rate at which it is lost

    def __str__(self) -> str:
        return self.rule


class Errors(Record):
    """The model's errors in some held-out rows, beside those that its probabilities imply."""

    error: Estimate
    implied: float | None
    missed: Estimate  # events answered "no", among these rows' events


class ConfirmedProfile(Errors):
    """A profile, and what was confirmed of it. `str` gives its rule."""

    kind: Literal["weak", "hard", "errs often", "misses"]
    rule: str
    profile: Profile
    share: float  # of all rows; the other figures are of those that it was tested on
    p_value: float

    def __str__(self) -> str:
        return self.rule


class Comparison(Errors):
    """One group of a `by` column."""

    column: str
    value: str
    event_rate: Estimate
    mean_probability: float
    observed_to_expected: Figure
    review: Estimate
    error_when_kept: Estimate


class Findings(Record):
    """The contents of an audit's results.json. It names no group of under 30 patients."""

    format: int = RESULTS_FORMAT
    created: datetime
    title: str | None
    threshold: float
    confidence: ScoreName
    rate: float  # at which groups are compared, and the report opens
    depth: int
    overall: Errors
    profiles: tuple[ConfirmedProfile, ...]
    profiles_tested: int
    alerting: Alerting
    spotting: tuple[Spotting, ...]
    curves: Curves
    suggestion: Suggestion | None
    tree: tuple[TreeProfile, ...]
    groups: tuple[Comparison, ...]
    unshown: dict[str, int]  # each column's held-out rows in groups too small even to pool
    fitting_rows: int
    test_rows: int
    repeated: bool  # patients repeat, so the tests and intervals are approximate
    features: tuple[str, ...]
    table: Inventory
    roles: Roles
    options: AuditOptions
    versions: dict[str, str]
