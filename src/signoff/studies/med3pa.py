"""The study of Lefebvre et al. (MED3pa), on any sites."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.errors import InputError, listed
from signoff.base.records import FEWEST_NAMED, now, versions
from signoff.stats.metrics import roc
from signoff.studies.evaluations import DEPTH, METRICS, Evaluation
from signoff.studies.illustration import illustrate
from signoff.studies.med3pa_findings import findings_of
from signoff.studies.models import FEWEST_OF_A_CLASS, fit_model
from signoff.studies.results import Studied, StudyResults, Table
from signoff.studies.simulated_example import simulated_example
from signoff.studies.sites import PATIENT, RISK, Site
from signoff.tables.loading import Loaded, load_cohort
from signoff.tables.roles import Roles
from signoff.tables.source import Progress

INTERNAL, TEMPORAL = "Internal", "Temporal"

_FEWEST_AUDITED, _FEWEST_ILLUSTRATED = 100, 450  # patients
_MOST_HOSPITALS = 30

Row = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    period: str
    later: str | None
    hospital: str
    min_hospital: int
    splits: int
    seed: int


def med3pa(sites: Sequence[Site], other: Loaded | None, plan: Plan, progress: Progress) -> Studied:
    """The first site trains. `other` is a table of predictions for the illustration."""
    outcome, notes = next(iter(sites[0].events)), list[str]()
    train, sets = _sets([site.known(outcome) for site in sites], outcome, plan, notes)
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
            _described([train, *sets], outcome),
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


def _sets(
    sites: Sequence[Site], outcome: str, plan: Plan, notes: list[str]
) -> tuple[Site, list[Site]]:
    """The training rows, and the sets to judge on: internal first."""

    def enough(site: Site) -> bool:
        return site.patients >= _FEWEST_AUDITED and site.rarer(outcome) >= FEWEST_OF_A_CLASS

    home, sets = sites[0], []
    periods = home.texts.get_column(plan.period, default=None)
    if periods is not None and len(names := periods.filter(periods != "").unique().sort()) > 1:
        start = plan.later or str(
            periods.filter(periods != "").sort()[int(0.55 * len(periods.filter(periods != "")))]
        )
        start = names[1] if start == names[0] and not plan.later else start
        late = (periods >= start).to_numpy()
        early, later = home.take(~late), home.take(late, TEMPORAL).without(home.take(~late))
        if enough(later) and enough(early.split(0.5)[1]):
            home, sets = early, [later]
            notes.append(f"Temporal validation is on the periods from {start} on.")
        else:
            notes.append(
                f"There are too few patients before {start}, or after, for a temporal validation."
            )
    elif plan.later is not None:
        raise InputError(
            f"--later needs two or more values in column {plan.period!r}. Check --period."
        )
    train, internal = home.split(0.5)
    if not enough(internal) or train.rarer(outcome) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"The first table trains the model, and {home.name} has {home.patients:,} patients. It "
            f"needs {2 * _FEWEST_AUDITED}, and {3 * FEWEST_OF_A_CLASS} or so of each outcome. "
            "Put a larger one first."
        )
    for site in (each.without(train) for each in sites[1:]):
        own = []
        if plan.hospital in site.texts and (names := site.texts[plan.hospital]).n_unique() > 1:
            sizes = (
                names.rename("name").value_counts().sort("count", "name", descending=[True, False])
            )
            large = [
                name
                for name, size in sizes.head(_MOST_HOSPITALS).rows()
                if size >= plan.min_hospital
            ]
            own = [site.take((names == n).to_numpy(), f"{site.name}, hospital {n}") for n in large]
            if not own:
                notes.append(
                    f"No hospital of {site.name} has {plan.min_hospital} stays, so they are "
                    "taken together."
                )
        sets += own or [site]
    if small := [each.name for each in sets if not enough(each)]:
        notes.append(f"Too few patients or events to judge: {listed(small)}.")
    named = (
        train.take(np.arange(len(train)), "Training"),
        internal.take(np.arange(len(internal)), INTERNAL),
    )
    return named[0], [named[1], *filter(enough, sets)]


def _described(sets: Sequence[Site], outcome: str) -> Iterator[Row]:
    def share(values: FloatArray, level: int, few: int = FEWEST_NAMED) -> str:
        hit = values[~np.isnan(values)] == level
        if not len(hit):
            return "not recorded"
        return f"{hit.mean():.1%}" if hit.sum() >= few else "few" if hit.any() else "0%"

    def spread(values: FloatArray) -> str:
        if len(known := values[~np.isnan(values)]) < FEWEST_NAMED:
            return "few" if len(known) else "not recorded"
        mean, sd = (f"{float(f'{each:.3g}'):,g}" for each in (known.mean(), known.std()))
        gaps = 1 - len(known) / len(values)
        return f"{mean} ({sd})" + f"; {gaps:.0%} missing" * (gaps > 0.005)

    def row(label: str, cells: Iterable[str]) -> Row:
        return {"Variable": label} | dict(zip((each.name for each in sets), cells, strict=True))

    yield row("Rows", (f"{len(each):,}" for each in sets))
    yield row(outcome, (share(each.events[outcome], 1, 0) for each in sets))
    for at, feature in enumerate(sets[0].features):
        label, columns = feature.entry.label, [each.matrix[:, at] for each in sets]
        if feature.levels is None and not feature.flag:
            yield row(", ".join(filter(None, [label, feature.entry.unit])), map(spread, columns))
            continue
        for code, level in enumerate(feature.levels) if feature.levels else [(1, "yes")]:
            if sum(np.count_nonzero(each == code) for each in columns) >= FEWEST_NAMED:
                yield row(f"{label}: {level}", (share(each, code) for each in columns))


def _metrics(each: Evaluation) -> Iterator[Row]:
    for rate in dict.fromkeys((1.0, each.suggested)):
        found = {label: each.at(metric, rate) for metric, label in METRICS.items()}
        yield {"Set": each.name, "Rate %": rate} | found


def _changes(each: Evaluation) -> Row:
    found = {f"{label} %": each.change(m, each.suggested) for m, label in METRICS.items()}
    return {"Set": each.name, "Rate %": each.suggested} | found
