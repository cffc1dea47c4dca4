"""Simulated populations with known truth, built so that a false certificate is as easy as can be.

A world is a finite list of rows, each with its true chance of an event. A run draws patients from
it with replacement, draws their outcomes, and certifies. The gate is then applied to the whole
list, which gives its true error and true missed share exactly.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import polars as pl

from signoff.gate.certification import select
from signoff.gate.options import SCORES, Options
from signoff.tables.cells import parse_column
from signoff.tables.intake import Intake, Stays
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles

BUDGET = 0.1
JUST_OVER = 0.1001
DELTA = 0.05
SIZE = 20_000


@dataclass(frozen=True)
class World:
    rows: pl.DataFrame  # `risk`, the user's own `sureness`, and features
    chance: np.ndarray
    patients: int = 1500
    options: dict = field(default_factory=dict)
    visits: np.ndarray | None = None  # how many rows each patient has
    shared: float = 1.0  # the chance that a row has its patient's outcome, and not one of its own
    roles: dict = field(default_factory=dict)

    def sample(self, rng):
        rows = self.draw(rng)
        return _as_timed_scores(rows, rng) if "intake" in self.roles else rows

    def draw(self, rng):
        drawn = rng.integers(SIZE, size=self.patients)
        event = rng.random(self.patients) < self.chance[drawn]
        if self.visits is None:
            return self.rows[drawn].with_columns(event=event)
        patient = np.repeat(np.arange(self.patients), self.visits[drawn])
        own = rng.random(len(patient)) < self.chance[drawn[patient]]
        event = np.where(rng.random(len(patient)) < self.shared, event[patient], own)
        return self.rows[drawn[patient]].with_columns(event=event, patient=patient)

    def breaks_a_budget(self, rule, budgets):
        verdicts = rule.decide({name: parse_column(self.rows[name]) for name in rule.columns})
        weight = np.ones(SIZE) if self.visits is None else self.visits
        automatic, events = weight * verdicts.automatic, weight * self.chance
        wrong = automatic * np.where(verdicts.prediction, 1 - self.chance, self.chance)
        groups = [np.ones(SIZE, bool)]
        if rule.within:
            groups += [(self.rows[rule.within] == c.group).to_numpy() for c in rule.cutoffs]
        return any(
            wrong[group].sum() > budgets.error * automatic[group].sum()
            or wrong[group & ~verdicts.prediction].sum() > budgets.missed * events[group].sum()
            for group in groups
        )


def _rows(risk, rng):
    return pl.DataFrame(
        {
            "risk": risk,
            "sureness": np.maximum(risk, 1 - risk) ** 0.5,
            "lab": rng.normal(size=SIZE),
            "site": rng.choice(list("ABCD"), SIZE),
        }
    )


def _by_error(error_at, rng, levels=None, **more):
    """Confidence falls with a row's rank from 0 to 1, and `error_at` gives the error there."""
    rank = rng.permutation(SIZE) / SIZE
    if levels:
        rank = np.floor(rank * levels) / levels
    confidence, yes = 0.995 - 0.3 * rank, rng.random(SIZE) < (0 if levels else 0.2)
    error = error_at(rank)
    options = {"max_missed": 1, **more.pop("options", {})}
    rows = _rows(np.where(yes, confidence, 1 - confidence), rng)
    return World(rows, np.where(yes, 1 - error, error), options=options, **more)


def _calibrated(mean, spread, rng, **more):
    risk = 1 / (1 + np.exp(-rng.normal(mean, spread, SIZE)))
    return World(_rows(risk, rng), risk, **more)


def _flat(rank):
    return np.full(SIZE, JUST_OVER)


def _dip(rank):
    """Over the budget at the top, under it from 22% to 40% of rows, then just over for good."""
    return np.array([0.16, 0.05, 0.141, JUST_OVER])[np.searchsorted([0.1, 0.3, 0.4], rank)]


def _frequent_are_harder(rng):
    visits = np.minimum(rng.zipf(2.6, SIZE), 20)
    harder = np.where(visits > 2, 1.6, 1.0)
    harder *= visits.sum() / (harder * visits).sum()
    return _by_error(lambda rank: JUST_OVER * harder, rng, visits=visits)


def _a_few_carry_many(rng):
    visits = np.where(np.arange(SIZE) % 500 == 0, 50, 1)
    rest = (JUST_OVER * visits.sum() - 0.6 * visits[visits > 1].sum()) / (visits == 1).sum()
    error = np.where(visits > 1, 0.6, rest)
    return _by_error(lambda rank: error, rng, levels=1, visits=visits, patients=600, shared=0)


def _points(levels, rng, **roles):
    """Whole points, with an error just over the budget at every level."""
    points = rng.integers(levels, size=SIZE)
    yes = points >= 0.8 * levels
    rows = _rows(points / levels, rng).with_columns(risk=points)
    return World(
        rows,
        np.where(yes, 1 - JUST_OVER, JUST_OVER),
        options={"max_missed": 1, "threshold": 0.8 * levels},
        roles={"probability": None, "score": "risk", **roles},
    )


def _as_timed_scores(stays, rng):
    """`risk` is a stay's highest score by hour 6. Later ones give the outcome away, and so do
    those of further stays whose event comes sooner."""
    early = stays.sample(fraction=0.1, seed=0).with_columns(risk=pl.lit(9, pl.Int64), event=True)
    onset = np.append(rng.uniform(6.5, 12, len(stays)), rng.uniform(0, 6, len(early)))
    stays = pl.concat([stays, early]).with_columns(onset=onset).with_row_index("stay")
    risk = pl.col("risk")
    scores = {0: risk // 2, 3: risk, 6: risk // 3, 7: 9 * pl.col("event").cast(pl.Int64)}
    return pl.concat(stays.with_columns(hour=at, risk=score) for at, score in scores.items())


_STAYS = Intake(
    stays=Stays(encounter="stay", time="hour", event_time="onset", at="6h", time_unit="hours")
)

# Past what any method can do: three samples in ten hold none of the patients that matter.
BEYOND = {"one patient in 500 has 50 rows and 60% error": _a_few_carry_many}

WORLDS = {
    "flat": lambda rng: _by_error(_flat, rng),
    "not monotone": lambda rng: _by_error(_dip, rng),
    "heavy ties": lambda rng: _by_error(_flat, rng, levels=5),
    "rare events": lambda rng: _calibrated(-4.6, 1.2, rng, patients=4000),
    # The error and the missed share reach their budgets at nearly the same cutoff.
    "both bind": lambda rng: _calibrated(-1.2, 1.3, rng, options={"max_missed": 0.16}),
    "youden": lambda rng: _calibrated(
        -1.5, 1.5, rng, options={"max_missed": 1, "threshold": "youden"}
    ),
    "within": lambda rng: _by_error(_flat, rng, patients=2400, options={"within": "site"}),
    "rate 0.8": lambda rng: _calibrated(
        -1.5, 1.5, rng, options={"rate": 0.8, "max_error": 1, "max_missed": 1}
    ),
    "5 points": lambda rng: _points(5, rng),
    "20 points": lambda rng: _points(20, rng),
    "stays": lambda rng: _points(10, rng, intake=_STAYS),
    "repeated": _frequent_are_harder,
    "repeated, few patients": lambda rng: _by_error(
        _flat, rng, visits=rng.geometric(0.1, SIZE), patients=450, shared=0.5
    ),
    "repeated, missed": lambda rng: _calibrated(
        -2, 1.3, rng, visits=np.minimum(rng.zipf(2.6, SIZE), 20)
    ),
}


@cache
def world_named(name):
    return (WORLDS | BEYOND)[name](np.random.default_rng(2027))


def false_and_certified(name, confidence, method, runs, **overrides):
    """Of `runs` runs: how many gave a false certificate, and how many gave any.

    Every run has seed 0, as most users will.
    """
    world = world_named(name)
    given = {"max_error": BUDGET, "max_missed": BUDGET, "threshold": 0.5, **world.options}
    own = None if confidence in SCORES else confidence
    roles = {
        "outcome": "event",
        "probability": "risk",
        "patient": "none" if world.visits is None else "patient",
        "within": given.pop("within", None),
        "own_confidence": own,
        "features": ("lab", "site"),
    }
    roles = Roles(**roles | world.roles | overrides)
    options = Options(
        delta=DELTA,
        confidence=confidence,
        method=method,
        answers="both",
        seed=0,
        **given,
    )
    false = certified = 0
    for run in range(runs):
        loaded = load_cohort(world.sample(np.random.default_rng(run)), roles, seed=0)
        selection = select(loaded.cohort, loaded.roles, options)
        rule = selection.rules[selection.chosen]
        certified += bool(rule.cutoffs)
        false += bool(rule.cutoffs) and world.breaks_a_budget(rule, selection.budgets)
    return false, certified
