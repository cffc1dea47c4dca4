"""Texts to their scores and faults, and everything that a trust report is drawn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.records import RESULTS_FORMAT, Record
from signoff.explanations.analyses import Behaviour, Trusted
from signoff.explanations.comparisons import Comparisons
from signoff.explanations.features import Feature
from signoff.explanations.grounding import Checker, Facts, Kind
from signoff.explanations.lexicon import Guidelines, Lexicon
from signoff.explanations.quality import E_WEIGHTS, Quality
from signoff.explanations.rule import TrustRule
from signoff.explanations.semantic import S_WEIGHTS, semantic_parts
from signoff.tables.source import Progress

LONGEST_TEXT = 20_000  # characters


@dataclass(frozen=True)
class Texts:
    """Explanations, each with what is known of its patient."""

    features: Sequence[Feature]
    places: IntArray  # in the table
    texts: Sequence[str]
    facts: Sequence[Facts]
    fidelity: FloatArray | None


@dataclass(frozen=True)
class Scores:
    parts: dict[str, FloatArray]  # E and S, and their parts as E_evidence and so on
    claims: IntArray
    unread: int  # numbers that belong to no known finding
    faults: list[list[tuple[Kind, str]]]  # each with its kind


class Spread(Record):
    name: str
    weight: float | None
    mean: float
    sd: float


class Example(Record):
    """A patient's text. `faults` say what is true instead."""

    row: int
    text: str
    faults: tuple[str, ...]


class Illustration(Example):
    """The patient nearest the median margin, of the `count` with this decision and result."""

    passed: bool
    right: bool
    count: int
    probability: float
    figures: dict[str, float]  # C, E, S, T and the threshold


class Trust(Record):
    """The contents of a trust run's results.json. It holds a few patients' texts."""

    format: int = RESULTS_FORMAT
    created: datetime
    title: str | None
    rule: TrustRule
    threshold: float
    texts: int
    rows_left_out: dict[str, int]
    has_attributions: bool
    has_fidelity: bool
    spreads: tuple[Spread, ...]
    claims: int
    unread_numbers: int
    unchecked_texts: int  # those in which nothing could be checked
    faulty_texts: int
    faults: dict[str, int]
    examples: tuple[Example, ...]
    behaviour: Behaviour | None  # None with no probability
    comparisons: Comparisons | None  # None with no outcome
    illustrations: tuple[Illustration, ...]
    sources: tuple[str, ...]
    versions: dict[str, str]


def score_texts(
    given: Texts, embedder: Any, lexicon: Lexicon, guidelines: Guidelines, progress: Progress
) -> Scores:
    checker, quality = Checker(given.features, lexicon), Quality(given.features, lexicon)
    unread = 0
    of_e, claims, faults, values = [], [], [], []
    for at, (text, facts) in enumerate(zip(given.texts, given.facts, strict=True)):
        progress("Checking texts", at / len(given.texts))
        grounded = checker.check(text, facts)
        fidelity = 0.0 if given.fidelity is None else float(given.fidelity[at])
        of_e.append(quality.parts(text, grounded, facts, fidelity))
        unread += len(grounded.claims.strays)
        claims.append(len(grounded.checked))
        faults.append(list(dict.fromkeys((v.kind, v.fault) for v in grounded.checked if v.fault)))
        true = {
            said.columns
            for said, verdicts in zip(grounded.claims.mentions, grounded.verdicts, strict=True)
            if any(each.kind == "number" and not each.fault for each in verdicts)
        }
        values.append(len(true))
    tick = partial(progress, "Embedding")
    of_s = semantic_parts(given.texts, values, embedder, lexicon, guidelines, tick)
    parts = {}
    for name, weights, found in (("E", E_WEIGHTS, np.array(of_e)), ("S", S_WEIGHTS, of_s)):
        parts[name] = (found @ list(weights.values())).round(9).clip(0, 1)
        parts |= {f"{name}_{part}": values for part, values in zip(weights, found.T, strict=True)}
    return Scores(parts, np.array(claims), unread, faults)


def spreads_of(scores: Scores) -> tuple[Spread, ...]:
    weights = {f"E_{k}": v for k, v in E_WEIGHTS.items()} | {
        f"S_{k}": v for k, v in S_WEIGHTS.items()
    }
    return tuple(
        Spread(
            name=name, weight=weights.get(name), mean=float(values.mean()), sd=float(values.std())
        )
        for name, values in scores.parts.items()
    )


def fault_counts(scores: Scores) -> dict[str, int]:
    """How many texts have each kind."""
    kinds = Counter(kind for each in scores.faults for kind in sorted({kind for kind, _ in each}))
    return {str(kind): count for kind, count in kinds.most_common()}


def example(given: Texts, scores: Scores, at: int) -> Example:
    faults = tuple(fault for _, fault in scores.faults[at])
    return Example(row=given.places[at] + 1, text=given.texts[at], faults=faults)


def illustrations(
    given: Texts, scores: Scores, rows: Trusted, which: IntArray, right: BoolArray, rule: TrustRule
) -> tuple[Illustration, ...]:
    """The paper's four cases (section 3.7). `rows` are the texts at `which`."""
    margin, passed, found = rows.margin(rule), rows.passed(rule), []
    figures = {"C": rows.C, "E": rows.E, "S": rows.S, "T": rows.score(rule)}
    figures["threshold"] = rule.threshold(rows.E)
    for passes, correct in ((False, True), (False, False), (True, True), (True, False)):
        if len(among := np.flatnonzero((passed == passes) & (right == correct))):
            at = among[np.abs(margin[among] - np.median(margin[among])).argmin()]
            found.append(
                Illustration(
                    **dict(example(given, scores, which[at])),
                    passed=passes,
                    right=correct,
                    count=len(among),
                    probability=rows.probability[at],
                    figures={name: values[at] for name, values in figures.items()},
                )
            )
    return tuple(found)
