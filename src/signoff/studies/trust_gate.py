"""The study of Yu et al., on any sites."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.errors import InputError
from signoff.base.records import now, versions
from signoff.explanations.analyses import behaviour
from signoff.explanations.comparisons import compare
from signoff.studies import trust_tables as tables
from signoff.studies.results import Studied, StudyResults, Table
from signoff.studies.scenarios import MOST_PRIMARY, quality, runs_of
from signoff.studies.sites import Site
from signoff.studies.trust_findings import findings_of
from signoff.tables.source import Progress

_PAPER_E, _PAPER_S = 0.374, 0.666  # the means of section 3.1
_CAPTIONS = {
    "table1": (
        "Table 1. With and without the trust rule",
        "h is the share of deferred errors that a reviewer catches.",
    ),
    "table2": (
        "Table 2. Every scenario and model",
        "c_min is the cutoff on C that the model's mean E and S imply.",
    ),
    "table3": (
        "Table 3. Other forms of the score, at equal coverage",
        "On the half of the primary rows that fitted nothing.",
    ),
    "table4": ("Table 4. Without S", "The first row has each patient's own E and S."),
    "stress": (
        "Missing data",
        "Values are lost at random, and imputed. Each patient keeps their E and S.",
    ),
    "table6": (
        "Table 6. Certified thresholds",
        "One random half of the held-out patients certifies, at 95%, and the other judges. Ranges "
        "hold 95% of the splits. The judging half is a sample too, so a true certificate can be "
        "over its budget there; on both halves together, that should happen in at most 5%. "
        "signoff's test is planned on the training rows' out-of-fold predictions.",
    ),
    "table6_scenarios": (
        "Certified thresholds in every scenario",
        "As Table 6, with a fifth of the splits.",
    ),
}


def trust_gate(
    sites: Sequence[Site],
    labs: Sequence[int],
    splits: int,
    explained: int,
    embedder: Any,
    seed: int,
    progress: Progress,
) -> Studied:
    notes: list[str] = []
    runs = list(runs_of(sites, explained, embedder, seed, notes, progress))
    if not runs:
        raise InputError(
            " ".join(notes) + " A site needs 100 patients, and about 15 of each outcome."
        )
    progress("Explaining the primary model", 0.0)
    first = runs[0]
    test = first.test.take(np.arange(min(len(first.test), MOST_PRIMARY)))
    E, S = quality(first.fitted, first.train, test.matrix, embedder, seed)
    primary = replace(first, test=test, probability=first.probability[: len(test)], E=E, S=S)
    unmoved = primary.rows.passed(tables.RULE).mean()
    primary, *runs = (
        replace(run, E=_moved(run.E, E, _PAPER_E), S=_moved(run.S, S, _PAPER_S))
        for run in (primary, *runs)
    )
    patient = test.firsts.cumsum() if test.patients < len(test) else None
    found = compare(primary.rows, ~primary.wrong, patient, len(test.split(0.5)[0]), tables.RULE)
    seen, rng = behaviour(primary.rows, tables.RULE), np.random.default_rng(seed)
    rows: dict[str, list[tables.Row]] = {
        "table1": list(tables.deployment(primary, found)),
        "table2": [tables.scenario(run) for run in runs],
        "table3": list(tables.formulations(found)),
        "table4": [tables.ablation(primary) | {"Scenario": "Primary"}, *map(tables.ablation, runs)],
        "stress": list(tables.stress(primary, labs, rng)),
        "table6": list(tables.certificates(primary, splits, seed)),
        "table6_scenarios": [],
    }
    for at, run in enumerate(runs):
        progress("Certifying", at / len(runs))
        rows["table6_scenarios"] += [
            run.label | row for row in tables.certificates(run, max(splits // 5, 1), seed)
        ]
    notes = [
        f"Sites: {'; '.join(f'{s.name}, {len(s):,} rows' for s in sites)}. Features: "
        f"{len(test.features)}.",
        f"The primary model is logistic regression for {first.outcome} at {test.name}. It is "
        f"judged on {len(test):,} held-out rows, each with its own E and S, and Table 6 has "
        f"{splits:,} splits.",
        "Each model is trained on 70% of a site's patients, with median imputation and out-of-fold "
        "isotonic calibration, and judged on the others and at each other site. Its E and S are "
        f"their means over up to {explained} held-out patients, on the texts that explain writes.",
        f"These texts have a mean E of {E.mean():.2f} and S of {S.mean():.2f}, on signoff's own "
        f"scales, at which the default rule passes {unmoved:.0%}. So that it gates as in the "
        "paper, every E and S is moved by the constants that give the primary model the paper's "
        f"means, {_PAPER_E} and {_PAPER_S}.",
        *notes,
        *[
            "The default rule gives every primary row the same decision, so three findings are "
            "not tested."
        ]
        * (len({*primary.rows.passed(tables.RULE)}) == 1),
        *["No lab column is known, so the loss of the labs was not tried. Name them with --labs."]
        * (not labs),
    ]
    results = StudyResults(
        created=now(),
        versions=versions(),
        study="trust-gate",
        notes=tuple(notes),
        findings=tuple(findings_of(primary, seen, found, rows)),
        tables={
            name: Table.of(_CAPTIONS[name][0], each, _CAPTIONS[name][1])
            for name, each in rows.items()
        },
        behaviour=seen,
        comparisons=found,
    )
    names = (f"{r.outcome} {r.kind} {r.train.name} to {r.test.name}" for r in runs)
    predictions = (run.test.predictions(run.outcome, run.probability) for run in runs)
    return Studied(results, dict(zip(names, predictions, strict=True)))


def _moved(values: FloatArray, primary: FloatArray, mean: float) -> FloatArray:
    return np.asarray((values - primary.mean() + mean).clip(0, 1))
