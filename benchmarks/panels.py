"""Simulated panels: whether E_e's interval covers and certificates hold; the ICC's speed."""

import time
from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.common import on_all_cores, print_header, print_row, runs_wanted
from signoff.gate.certification import select
from signoff.gate.options import Options
from signoff.panel.given import read_experts
from signoff.panel.index import item_values, means, resampled_means, shares_of, with_index
from signoff.panel.making import Plan, make_study
from signoff.panel.material import Named
from signoff.panel.ratings import Ratings, Sitting
from signoff.panel.weights import Weights
from signoff.stats.agreement import bootstrap_icc, fleiss_kappa
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles
from signoff.tables.sheet import Sheet

CASES = 50


@dataclass(frozen=True)
class World:
    """Cases differ with a spread of 1. The others are the spreads of experts and of noise."""

    options: int = 2
    noise: float = 0.45
    leaning: float = 0.25  # experts differ in what they answer and accept
    swayed: float = 0.3  # and in how far an explanation moves them
    quality: float = 0.6  # how good the AI and its explanations are
    sure: float = 0.8  # how sure experts are beforehand
    missing: float = 0.0
    rare_weight: float = 1.0  # of half the cases, in a stratified sample


WORLDS = {
    "usual": World(),
    "kappa near 0.4": World(noise=0.65, leaning=0.35),
    "three options": World(options=3),
    "experts lean apart": World(noise=0.25, leaning=0.6),
    "experts are swayed unevenly": World(swayed=0.9),
    "experts alike": World(noise=0.1, leaning=0.0, swayed=0.0),
    "a nearly perfect AI": World(noise=0.25, leaning=0.1, swayed=0.1, quality=1.9),
    "nearly sure beforehand": World(sure=2.5),
    "a fifth missing": World(missing=0.2),
    "stratified, 1 to 6": World(rare_weight=1 / 6),
}


def simulated_panel(world, experts, rng, cases=CASES):
    shape, options = (cases, experts), world.options
    rare = np.arange(cases) % 2 * (world.rare_weight < 1)
    signs = rng.normal(size=(cases, 1, options))
    guess = (
        signs[:, 0] + rng.normal(size=(cases, options)) * (1 + rare[:, None]) * 0.3 / world.quality
    )
    seen = signs + world.leaning * rng.normal(size=(experts, options))
    seen = seen + world.noise * rng.normal(size=(*shape, options))
    merit = world.quality - rare[:, None] + rng.normal(size=(cases, 1))
    felt = merit + world.leaning * rng.normal(size=experts) + world.noise * rng.normal(size=shape)
    push = (0.5 + 0.3 * felt) * np.exp(world.swayed * rng.normal(size=experts))
    before = world.sure * seen
    after = before + push[..., None] * np.eye(options)[guess.argmax(axis=1)][:, None]
    gaps = np.where(rng.random(shape) < world.missing, np.nan, 0)
    pre, post = (
        np.exp(x - x.max(axis=-1, keepdims=True)) + gaps[..., None] for x in (before, after)
    )
    said = Sitting(
        seen.argmax(axis=-1) + gaps,
        (felt > 0) + gaps,
        *(each / each.sum(axis=-1, keepdims=True) for each in (pre, post)),
    )
    return Ratings(
        options=tuple("abc"[:options]),
        cases=tuple(map(str, range(cases))),
        methods=("text",),
        experts=tuple(map(str, range(experts))),
        case_of=np.arange(cases),
        method_of=np.zeros(cases, int),
        ai_answer=guess.argmax(axis=1),
        weight=np.where(rare, world.rare_weight, 1.0),
        first=said,
        final=said,
    )


def coverage(name, experts, runs):
    """The mean kappa and width, and how often the interval covers, and lies wholly too high."""
    rng, everyone = np.random.default_rng([experts, *name.encode()]), np.ones(CASES, bool)

    def panels(count):
        return (simulated_panel(WORLDS[name], experts, rng) for _ in range(count))

    expected = np.mean(
        [
            with_index(means(item_values(each), shares_of(each, everyone)), Weights())["ee"]
            for each in panels(4 * runs)
        ]
    )
    found = []
    for each in panels(runs):
        ee = resampled_means(each, everyone[None], Weights(), {}, rng).figure("ee", 0)
        kappa = fleiss_kappa(each.first.answer)
        found.append((kappa, ee.high - ee.low, ee.low <= expected <= ee.high, expected < ee.low))
    return np.mean(found, axis=0)


def false_certificates(only_cases, runs):
    """The error is just over the budget, and half of the panel's cases are errors."""
    false, experts = 0, read_experts("a=x,b=x,c=x")
    roles = Roles(outcome="event", probability="risk", patient="none")
    options = Options(
        max_error=0.1,
        max_missed=1,
        delta=0.05,
        threshold=0.5,
        confidence="model",
        method="fallback",
        answers="both",
        seed=0,
    )
    named = Named(
        outcome="event", probability="risk", text=("why",), features=("age",), stratify="event"
    )
    plan = Plan(
        cases=50,
        retest=0,
        calibration=0,
        aside=0.3,
        cutoffs={},
        dimensions=False,
        question=None,
        title=None,
        simulated=True,
    )
    for run in range(runs):
        rng = np.random.default_rng(run)
        columns = {"risk": rng.uniform(0, 0.2, 800), "event": rng.random(800) < 0.102}
        table = pl.DataFrame(columns | {"age": rng.normal(size=800), "why": "Simulated."})
        study = make_study(
            Sheet.read(table, [], None, None), named, plan, experts, None, None, None
        )
        if only_cases:
            table = table.filter(~pl.int_range(1, 801).is_in([case.row for case in study.cases]))
        loaded = load_cohort(table, roles, seed=0, aside=None if only_cases else study.aside)
        false += bool(select(loaded.cohort, loaded.roles, options, loaded.held).rules[0].cutoffs)
    return false / runs


def icc_speed():
    import pandas as pd
    import pingouin

    rng = np.random.default_rng(0)
    ratings = (3 + rng.normal(size=(CASES, 1)) + rng.normal(0, 0.7, (CASES, 5))).round().clip(1, 5)
    start = time.perf_counter()
    bootstrap_icc(ratings, 2000, rng)
    ours, start = time.perf_counter() - start, time.perf_counter()
    item, rater = np.indices(ratings.shape).reshape(2, -1)
    for _ in range(2000):
        drawn = ratings[rng.integers(CASES, size=CASES)].ravel()
        table = pd.DataFrame({"item": item, "rater": rater, "rating": drawn})
        pingouin.intraclass_corr(table, "item", "rater", "rating")
    theirs = time.perf_counter() - start
    print(f"\n2,000 ICCs: {ours:.4f} s, and {theirs:.1f} s in pingouin: {theirs / ours:,.0f}x")


if __name__ == "__main__":
    runs = runs_wanted(__doc__, 1000)
    jobs = [(name, experts, runs) for name in WORLDS for experts in (5, 10)]
    print_header("World", "Experts", "Kappa", "Width", "Covered", "Lower end too high")
    for job, (kappa, width, *shares) in zip(jobs, on_all_cores(coverage, jobs), strict=True):
        print_row(*job[:2], f"{kappa:.2f}", f"{width:.2f}", *(f"{s:.1%}" for s in shares))
    ours, theirs = on_all_cores(false_certificates, [(False, runs), (True, runs)])
    print(f"\nFalse certificates: {ours:.1%}, and {theirs:.1%} if only the cases are dropped")
    icc_speed()
