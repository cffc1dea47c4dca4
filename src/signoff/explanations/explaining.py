"""The three methods and the texts for some patients, and what the page shows of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.options import Seed
from signoff.base.records import RESULTS_FORMAT, Record, Share, now, versions
from signoff.explanations import texts
from signoff.explanations.attributions import Attributions, Scale, attribute
from signoff.explanations.counterfactuals import Counterfactuals
from signoff.explanations.dictionary import Entry
from signoff.explanations.faithfulness import Faithfulness, jittered, measure, top_count
from signoff.explanations.features import Feature
from signoff.explanations.local import Neighbourhood, Surrogates
from signoff.explanations.models import Model
from signoff.explanations.stand_in import Fidelity, reproduced
from signoff.tables.source import Progress

WITHHELD = "(withheld)"

_MOST_JUDGED = 100
_BARS = 6

Changes = dict[int, float] | None


class ExplainOptions(Record):
    threshold: Share
    samples: Annotated[int, Field(ge=100, le=100_000)]
    min_fidelity: Share
    seed: Seed


class Bar(Record):
    finding: str
    weight: float


class Change(Record):
    label: str
    before: str
    after: str


class Case(Record):
    """One patient on the page."""

    row: int  # from 1
    probability: float
    text: str
    reliable: bool  # if not, a stand-in fails for this patient, and nothing else is shown
    shap: tuple[Bar, ...]
    lime: tuple[Bar, ...]
    lime_r_squared: float
    changes: tuple[Change, ...] | None
    probability_after: float | None


class Explained(Record):
    """The contents of an explanation's results.json. It holds the rows of the patients shown."""

    format: int = RESULTS_FORMAT
    created: datetime
    title: str | None
    model: str
    stand_in: Fidelity | None
    patients: int
    unreliable: int  # those whom the stand-in does not reproduce
    unscored: int  # rows with no probability
    reference_rows: int
    features: tuple[Entry, ...]  # those that may be named
    withheld: int
    fixed: tuple[str, ...]
    method: str
    scale: Scale
    largest_gap: float  # between a probability and the one that its attributions add up to
    importance: tuple[Bar, ...]
    counterfactuals: int
    median_changes: float | None
    judged: int
    top: int
    faithfulness: tuple[Faithfulness, ...]
    cases: tuple[Case, ...]
    options: ExplainOptions
    versions: dict[str, str]


@dataclass(frozen=True)
class Subject:
    """A model, the patients to explain, and those that they are compared with."""

    model: Model
    features: Sequence[Feature]
    rows: FloatArray
    numbers: IntArray  # each one's row in the table, from 1
    reference: FloatArray
    free: BoolArray  # the features that a counterfactual may change
    stand_in: Fidelity | None = None
    told: FloatArray | None = None  # with a stand-in, the real model's probabilities
    unscored: int = 0


@dataclass(frozen=True)
class Found:
    """What the three methods give for some rows."""

    chance: FloatArray
    attributions: Attributions
    surrogates: Surrogates
    agreement: FloatArray
    changes: list[Changes]


@dataclass(frozen=True)
class Told:
    """For each patient: the probability, whether reasons can be given, and the text."""

    found: Found
    probability: FloatArray
    reliable: BoolArray
    texts: list[str]


def explain_rows(subject: Subject, options: ExplainOptions, progress: Progress) -> Told:
    found, threshold = _methods(subject, subject.rows, options, progress), options.threshold
    chance = found.chance if subject.told is None else subject.told
    reliable = reproduced(found.chance, chance, threshold)
    written = [
        texts.explanation(
            subject.features,
            row,
            found.attributions.values[at],
            found.changes[at],
            chance[at],
            threshold,
            stand_in=subject.stand_in is not None,
        )
        if reliable[at]
        else f"{texts.opening(chance[at], threshold)} The stand-in does not reproduce that, so no "
        "reason can be given."
        for at, row in enumerate(subject.rows)
    ]
    return Told(found, chance, reliable, written)


def summarise(
    subject: Subject,
    told: Told,
    shown: Sequence[int],
    options: ExplainOptions,
    title: str | None,
    progress: Progress,
) -> Explained:
    """Judge the methods on a sample, and describe the patients at the places `shown`."""
    progress("Judging", 0.0)
    found, features = told.found, subject.features
    attributions = found.attributions
    changes = [
        len(each) for each, ok in zip(found.changes, told.reliable, strict=True) if each and ok
    ]
    labels = [feature.entry.label for feature in features]
    return Explained(
        created=now(),
        title=title,
        model=type(subject.model.given).__name__,
        stand_in=subject.stand_in,
        patients=len(subject.rows),
        unreliable=int(np.count_nonzero(~told.reliable)),
        unscored=subject.unscored,
        reference_rows=len(subject.reference),
        features=tuple(feature.entry for feature in features if not feature.hidden),
        withheld=sum(feature.hidden for feature in features),
        fixed=tuple(
            f.entry.label
            for f, free in zip(features, subject.free, strict=True)
            if not (free or f.hidden)
        ),
        method=attributions.method,
        scale=attributions.scale,
        largest_gap=np.abs(attributions.probabilities() - found.chance).max(),
        importance=_bars(features, labels, np.abs(attributions.values).mean(axis=0), 12),
        counterfactuals=len(changes),
        median_changes=np.median(changes) if changes else None,
        judged=min(len(subject.rows), _MOST_JUDGED),
        top=top_count(len(features)),
        faithfulness=_judge(subject, found, options),
        cases=tuple(_case(subject, told, at) for at in shown),
        options=options,
        versions=versions(),
    )


def _methods(
    subject: Subject, rows: FloatArray, options: ExplainOptions, progress: Progress
) -> Found:
    model, features, reference = subject.model, subject.features, subject.reference
    chance = model(rows)
    attributions = attribute(
        model, rows, chance, reference, options.seed, partial(progress, "Attributing")
    )
    near = Neighbourhood(model, features, reference, options.samples, options.seed)
    surrogates = near.fit(rows, chance, partial(progress, "Fitting surrogates"))
    search = Counterfactuals(model, features, reference, subject.free, options.threshold)
    changes = search.find(rows, chance, partial(progress, "Seeking counterfactuals"))
    return Found(chance, attributions, surrogates, near.agreement(rows, surrogates), changes)


def _judge(subject: Subject, found: Found, options: ExplainOptions) -> tuple[Faithfulness, ...]:
    """On patients spread evenly by risk. For stability, the methods also get another seed."""
    count = min(len(subject.rows), _MOST_JUDGED)
    evenly = ((np.arange(count) + 0.5) * len(subject.rows) / count).astype(int)
    at = np.argsort(found.chance, kind="stable")[evenly]
    rows, yes = subject.rows[at], found.chance[at] >= options.threshold
    measured = np.array(
        [
            feature.levels is None and len(np.unique(values[~np.isnan(values)])) > 20
            for feature, values in zip(subject.features, subject.reference.T, strict=True)
        ]
    ) & np.array([str(f.dtype).lower()[:3] not in ("int", "uin") for f in subject.features])
    reseeded = options.model_copy(update={"seed": options.seed + 1})
    near = jittered(rows, subject.reference, measured, options.seed)
    again = _methods(subject, near, reseeded, lambda step, done: None)

    def supports(each: Found, places: IntArray) -> list[FloatArray]:
        sign, changed = np.where(yes, 1, -1)[:, None], np.zeros(rows.shape)
        for row, place in zip(changed, places, strict=True):
            row[list(each.changes[place] or ())] = 1
        return [
            sign * each.attributions.values[places],
            sign * each.surrogates.weights[places],
            changed,
        ]

    pairs = zip(supports(found, at), supports(again, np.arange(count)), strict=True)
    by_method = dict(zip(("SHAP", "LIME", "counterfactual"), pairs, strict=True))
    return measure(subject.model, rows, yes, subject.reference, by_method, options.seed)


def _case(subject: Subject, told: Told, at: int) -> Case:
    features, row, found, ok = subject.features, subject.rows[at], told.found, told.reliable[at]
    findings = [texts.finding(feature, value) for feature, value in zip(features, row, strict=True)]
    changes, after, moved = None, None, row.copy()
    if ok and (new := found.changes[at]):
        moved[list(new)] = list(new.values())
        after = subject.model(moved[None])[0]
        changes = tuple(
            Change(
                label=features[each].entry.label,
                before=texts.value_of(features[each], row[each]),
                after=texts.value_of(features[each], value, exact=True),
            )
            for each, value in new.items()
        )
    return Case(
        row=subject.numbers[at],
        probability=told.probability[at],
        text=told.texts[at],
        reliable=ok,
        shap=_bars(features, findings, found.attributions.values[at], _BARS * ok),
        lime=_bars(features, findings, found.surrogates.weights[at], _BARS * ok),
        lime_r_squared=found.surrogates.r_squared[at],
        changes=changes,
        probability_after=after,
    )


def _bars(
    features: Sequence[Feature], names: Sequence[str], weights: FloatArray, most: int
) -> tuple[Bar, ...]:
    """The largest, with all hidden features as one."""
    hidden = np.array([feature.hidden for feature in features])
    bars = [(names[at], weights[at]) for at in np.flatnonzero(~hidden).tolist()]
    bars = sorted([*bars, (WITHHELD, weights[hidden].sum())], key=lambda bar: -abs(bar[1]))
    return tuple(Bar(finding=name, weight=weight) for name, weight in bars[:most] if weight)
