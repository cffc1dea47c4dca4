"""The study of Lefebvre et al. (MED3pa), on any sites."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from signoff.base.records import now, versions
from signoff.stats.metrics import roc
from signoff.studies.descriptive import described
from signoff.studies.evaluations import DEPTH, METRICS, Evaluation
from signoff.studies.illustration import illustrate
from signoff.studies.med3pa_findings import findings_of
from signoff.studies.med3pa_sets import TEMPORAL, Plan, sets_of
from signoff.studies.models import fit_model
from signoff.studies.results import Studied, StudyResults, Table
from signoff.studies.simulated_example import simulated_example
from signoff.studies.sites import PATIENT, RISK, Site
from signoff.tables.loading import Loaded, load_cohort
from signoff.tables.roles import Roles
from signoff.tables.source import Progress

_FEWEST_ILLUSTRATED = 450  # patients

Row = dict[str, Any]


def med3pa(sites: Sequence[Site], other: Loaded | None, plan: Plan, progress: Progress) -> Studied:
    """The first site trains. `other` is a table of predictions for the illustration."""
    outcome, notes = next(iter(sites[0].events)), list[str]()
    train, sets = sets_of([site.known(outcome) for site in sites], outcome, plan, notes)
    progress("Training", 0.0)
    fitted = fit_model("boosting", train, outcome, plan.seed, neighbours=True)
    threshold = roc(fitted.held_out, train.events[outcome] == 1).youden()
    example, found = simulated_example(plan.seed), []
    for at, each in enumerate(sets):
        progress(f"Auditing {each.name}", at / len(sets))
        table = each.predictions(outcome, fitted.predict(each.matrix))
        found.append(Evaluation.of(each.name, table, outcome, threshold, plan.seed))
    everyone, rng = [example.evaluation, *found], np.random.default_rng(plan.seed)
    spotting, means = [], []
    for at, one in enumerate(everyone):
        aucs = []
        for split in range(plan.splits):
            progress(f"Splitting {one.name}", (at + split / plan.splits) / len(everyone))
            aucs.append(one.spotting(rng))
        known = [each for each in aucs if not np.isnan(each["ipc"])]
        by_score = {
            name: np.array([float(each[name]) for each in known] or [np.nan]) for name in aucs[0]
        }
        means.append({str(name): float(each.mean()) for name, each in by_score.items()})
        spotting.append(
            {"Set": one.name}
            | {k: v for n, e in by_score.items() for k, v in ((n, e.mean()), (f"{n}, SD", e.std()))}
        )

    progress("Illustrating", 0.0)
    largest, shown = max(found, key=lambda each: each.cohort.patients), None
    private = "The paper's one-year data are private, so its illustration is run on"
    if other is not None:
        shown = illustrate(other, "youden", plan.seed)
        notes.append(f"{private} a table of {other.roles.outcome}, with Youden's threshold.")
    elif largest.cohort.patients >= _FEWEST_ILLUSTRATED:
        roles = Roles(
            outcome=outcome,
            probability=RISK,
            patient=PATIENT,
            features=tuple(largest.cohort.features),
        )
        shown = illustrate(load_cohort(largest.table, roles, seed=plan.seed), threshold, plan.seed)
        notes.append(f"{private} the set {largest.name}. Give another table with --illustration.")
    tables = {
        "descriptive": Table.of(
            "The patients",
            described([train, *sets], outcome),
            "Mean (SD), or the share of those recorded. A value that few patients have is not "
            "shown.",
        ),
        "metrics": Table.of(
            "With every patient, and at the suggested rate",
            (row for each in found for row in _metrics(each)),
            "The rate is that of 70% or more with the highest AUC. As in the paper, it is "
            "chosen on these same rows, which flatters it.",
        ),
        "changes": Table.of(
            "Table 1. The change at the suggested rate",
            map(_changes, found),
            "Each is relative to the metric with every patient.",
        ),
        "profiles": Table.of(
            "Profiles",
            (row for each in everyone for row in each.profiles()),
            f"The leaves of each set's APC, a tree of depth {DEPTH}, on held-out rows.",
        ),
        "spotting": Table.of(
            "AUC for spotting the model's errors",
            spotting,
            f"Over {plan.splits} splits in halves. distance is the paper's baseline; model and "
            "learned are signoff's.",
        ),
    }
    if shown is not None:
        tables["illustration"] = Table.of(
            "Figure 6. A patient for each decision", shown.rows, shown.note
        )
    temporal = next((each for each in found if each.name == TEMPORAL), None)
    external = [each for each in found[1:] if each is not temporal]
    results = StudyResults(
        created=now(),
        versions=versions(),
        study="med3pa",
        notes=(
            f"A boosted model of {outcome} was trained on {train.patients:,} patients of "
            f"{sites[0].name}, with {len(train.features)} features, nearest-neighbour imputation "
            f"and out-of-fold isotonic calibration. Youden's threshold there is {threshold:.3g}. "
            "None of them is in another set.",
            "In each set, half the patients fit the confidence scores, and the other half judge.",
            *notes,
        ),
        findings=tuple(findings_of(example, found[0], temporal, external, means[1:], shown)),
        tables=tables,
        plots={"simulated": example.plots, "curves": tuple(each.plot() for each in found)},
    )
    return Studied(results, {each.name: each.table for each in everyone})


def _metrics(each: Evaluation) -> Iterator[Row]:
    for rate in dict.fromkeys((1.0, each.suggested)):
        found = {label: each.at(metric, rate) for metric, label in METRICS.items()}
        yield {"Set": each.name, "Rate %": rate} | found


def _changes(each: Evaluation) -> Row:
    found = {f"{label} %": each.change(m, each.suggested) for m, label in METRICS.items()}
    return {"Set": each.name, "Rate %": each.suggested} | found
