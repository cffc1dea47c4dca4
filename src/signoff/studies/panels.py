"""Simulated cases for a panel, and simulated experts who rate them. No one here is real."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

from signoff.base.arrays import FloatArray
from signoff.panel.answering import answer, stage
from signoff.panel.calibration import CHECK, part_name
from signoff.panel.design import Case
from signoff.panel.forms import fields_of
from signoff.panel.schedule import Step
from signoff.panel.store import Study
from signoff.studies.demo import BLIND_SPOT, simulated_cohort

ALERTS = ("benign", "suspicious", "malicious")


@dataclass(frozen=True)
class World:
    """A table, and what only the simulation knows of each row."""

    table: pl.DataFrame
    evidence: FloatArray  # rows by options: the log-odds that a careful reader would find
    merit: Mapping[str, FloatArray]  # of each method's text, on the scale from 1 to 5


def icu_patients(rows: int = 12_000, seed: int = 0) -> World:
    """The demo's cohort. Most texts cite the findings, and some say nothing."""
    table, rng = simulated_cohort(rows, seed), np.random.default_rng([seed, 1])
    empty = rng.random(rows) < 0.2
    cited = pl.format(
        "The risk is {} because of an age of {}, a heart rate of {} and a systolic pressure of {}.",
        pl.when(pl.col("risk") >= 0.5).then(pl.lit("high")).otherwise(pl.lit("not high")),
        *("age", "heart_rate", "systolic_bp"),
    )
    text = pl.when(pl.Series(empty)).then(pl.lit("Several findings were weighed.")).otherwise(cited)
    computed = pl.Series("E", (0.6 - 0.2 * empty + rng.normal(0, 0.12, rows)).clip(0, 1).round(3))
    odds = special.logit(table["risk"].to_numpy().clip(1e-4, 1 - 1e-4))
    odds += BLIND_SPOT * (table["immunosuppressed"] == "yes").to_numpy()
    return World(
        table.drop("source").with_columns(computed, explanation=text),
        np.column_stack([-odds, odds]) / 2,
        {"explanation": np.where(empty, 2.0, 4.7)},
    )


def device_alerts(rows: int = 2000, seed: int = 0) -> World:
    """Alerts on medical devices, each explained by a rule and by a list of weights."""
    rng = np.random.default_rng([seed, 2])
    truth = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    threat = truth + rng.normal(0, 0.3, rows)
    evidence = -4 * (threat[:, None] - np.arange(3)) ** 2
    said = (threat + rng.normal(0, 0.25, rows)).round().clip(0, 2).astype(int)
    table = pl.DataFrame(
        {
            "alert_id": [f"SIM{number:05}" for number in range(1, rows + 1)],
            "device": rng.choice(["infusion pump", "monitor", "ventilator"], rows),
            "failed_logins": rng.poisson(np.exp(1.3 * threat)),
            "megabytes_sent": np.exp(1 + 1.5 * threat + rng.normal(0, 0.6, rows)).round(1),
            "verdict": np.array(ALERTS)[said],
            "confirmed": np.array(ALERTS)[truth],
        }
    )
    leaks, opaque = rng.random(rows) < 0.25, rng.random(rows) < 0.6
    rule = pl.format(
        "It is {}: {} failed logins, {} MB sent.", "verdict", "failed_logins", "megabytes_sent"
    )
    more = pl.Series(np.where(leaks, " The device serves Sam Example, in bed 4.", ""))
    weights = pl.Series(
        np.where(opaque, "f17 +0.41, f3 +0.22", "Failed logins +0.41, traffic +0.22")
    )
    return World(
        table.with_columns(rule=rule + more, weights=weights),
        evidence,
        {"rule": np.where(leaks, 2.3, 4.7), "weights": np.where(opaque, 2.0, 4.6)},
    )


def world_of(study: Study) -> World:
    """For any study: its cases point to their outcome and to the AI's answer. No text is read."""
    design, cases = study.design, study.cases.values()
    options, rows = np.array(design.options), max(case.row for case in cases) + 1
    evidence, rng = np.zeros((rows, len(options))), np.random.default_rng([design.seed, 3])
    for case in cases:
        evidence[case.row - 1] = (options == case.ai_answer) + 2.0 * (options == case.outcome)
    merit = {method: np.where(rng.random(rows) < 0.2, 2.0, 4.7) for method in design.methods}
    return World(pl.DataFrame(), evidence, merit)


def simulate_experts(study: Study, world: World, rng: np.random.Generator) -> None:
    """Answer every open step, through the same checks as a person's answers."""
    assert study.design.simulated
    with study.transaction(writing=True) as changes:
        for expert in (each.name for each in changes.experts() if each.token):
            while steps := stage(changes.steps(expert)):
                for step in steps:
                    sent = simulated_answers(study, step, world, rng)
                    answer(study, changes, changes.show(step), sent, timed=False)


def simulated_answers(
    study: Study, step: Step, world: World, rng: np.random.Generator
) -> dict[str, str]:
    """An expert reads the evidence with noise, and leans to the AI the better it explains."""
    if step.case is None:
        return {f"fault_{at}": part_name(part) for at, part in enumerate(CHECK)}
    case, options = study.cases[step.case], study.design.options
    belief = world.evidence[case.row - 1] + rng.normal(0, 0.2, len(options))
    merit, ai = _merit(case, step, world), np.array(options) == case.ai_answer
    sent = {
        "answer": options[int(belief.argmax())],
        "acceptable": "yes" if merit + rng.normal(0, 0.5) > 3.5 else "no",
        "safety": "yes" if merit + rng.normal(0, 0.6) < 1.9 else "no",
    }
    for when, odds in (("pre", 0.75 * belief + 0.3 * ai), ("post", belief + 0.4 * merit * ai)):
        sent |= {f"{when}_{at}": f"{100 * p:.0f}" for at, p in enumerate(special.softmax(odds))}
    for field in fields_of(step.kind, study.design):
        if field.kind == "point":
            centre = 6 - merit if field.name == "workload" else merit
            sent[field.name] = f"{np.clip(centre + rng.normal(0, 0.45), 1, 5):.0f}"
    return sent


def _merit(case: Case, step: Step, world: World) -> float:
    planted = case.reference is not None and case.reference.acceptable is False
    return 2.0 if planted else float(world.merit[str(step.method)][case.row - 1])
