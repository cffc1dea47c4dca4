"""The scenarios of Yu et al.: three models for each site and endpoint, tried at every site."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray
from signoff.explanations.analyses import Trusted
from signoff.explanations.exchange import as_tables, texts_of
from signoff.explanations.explaining import ExplainOptions, Subject, explain_rows
from signoff.explanations.lexicon import Guidelines, Lexicon, read_data
from signoff.explanations.models import Model
from signoff.explanations.scoring import score_texts
from signoff.explanations.subject import free_features
from signoff.reliability.scores import confidence_from
from signoff.studies.models import FEWEST_OF_A_CLASS, KINDS, Fitted, Kind, fit_model
from signoff.studies.sites import Site
from signoff.tables.sheet import Sheet
from signoff.tables.source import Progress, no_progress

TRAINING_SHARE = 0.7
MOST_PRIMARY = 1000  # held-out rows that get an E and an S of their own

_FEWEST_TESTED = 30
_SAMPLES = 1000  # of a local surrogate


@dataclass(frozen=True)
class Run:
    """One model on one site's rows. Its `E` and `S` are one mean, or a value for each row."""

    outcome: str
    kind: Kind
    train: Site
    fitted: Fitted
    test: Site
    probability: FloatArray
    E: FloatArray
    S: FloatArray

    @property
    def internal(self) -> bool:
        return self.train.name == self.test.name

    @property
    def event(self) -> BoolArray:
        return np.asarray(self.test.events[self.outcome] == 1)

    @property
    def wrong(self) -> BoolArray:
        return np.asarray((self.probability >= 0.5) != self.event)

    @property
    def rows(self) -> Trusted:
        chance = self.probability
        every = (np.broadcast_to(each, chance.shape) for each in (self.E, self.S))
        return Trusted(chance, confidence_from(chance, chance >= 0.5), *every)

    @property
    def label(self) -> dict[str, Any]:
        where = (
            f"{self.train.name}, internal"
            if self.internal
            else f"{self.train.name} to {self.test.name}"
        )
        return {"Scenario": where, "Endpoint": self.outcome, "Model": KINDS[self.kind]}


def runs_of(
    sites: Sequence[Site],
    explained: int,
    embedder: Any,
    seed: int,
    notes: list[str],
    progress: Progress,
) -> Iterator[Run]:
    """What cannot be run is told in `notes`."""
    pairs = list(product(sites, sites[0].events))
    for at, (site, outcome) in enumerate(pairs):
        train, held_out = site.known(outcome).split(TRAINING_SHARE)
        tests = [held_out, *(s.known(outcome).without(train) for s in sites if s is not site)]
        tests = [test for test in tests if test.patients >= _FEWEST_TESTED and test.rarer(outcome)]
        if train.rarer(outcome) < FEWEST_OF_A_CLASS or not tests or tests[0] is not held_out:
            notes.append(
                f"No model of {outcome} was trained at {site.name}: it has too few patients or "
                "events."
            )
            continue
        for place, kind in enumerate(KINDS):
            progress(
                f"{KINDS[kind]} for {outcome} at {site.name}",
                (at + place / len(KINDS)) / len(pairs),
            )
            fitted = fit_model(kind, train, outcome, seed)
            E, S = quality(fitted, train, held_out.matrix[:explained], embedder, seed)
            for test in tests:
                yield Run(
                    outcome,
                    kind,
                    train,
                    fitted,
                    test,
                    fitted.predict(test.matrix),
                    E.mean(keepdims=True),
                    S.mean(keepdims=True),
                )


def quality(
    fitted: Fitted, train: Site, rows: FloatArray, embedder: Any, seed: int
) -> tuple[FloatArray, FloatArray]:
    """E and S of the texts that `explain` writes for these rows."""
    # What the model never saw, it cannot give as a reason.
    used = np.flatnonzero(~np.isnan(train.matrix).all(axis=0))
    features, rows, width = (
        [train.features[at] for at in used.tolist()],
        rows[:, used],
        len(train.features),
    )

    def widened(matrix: FloatArray) -> FloatArray:
        if len(used) == width:
            return matrix
        whole = np.full((len(matrix), width), np.nan)
        whole[:, used] = matrix
        return whole

    model, free = Model(None, widened, fitted.predict), free_features(features, None, [])
    subject = Subject(
        model, features, rows, np.arange(1, len(rows) + 1), train.matrix[:, used], free
    )
    options = ExplainOptions(threshold=0.5, samples=_SAMPLES, min_fidelity=0, seed=seed)
    told = explain_rows(subject, options, no_progress)
    tables = as_tables(subject, told, options.threshold)
    shares, changes = (
        Sheet.read(each, [], None, None) for each in (tables.attributions, tables.counterfactuals)
    )
    fidelity = np.nan_to_num(told.found.agreement).clip(0, 1)
    texts = texts_of(
        features, rows, pl.Series(told.texts), told.probability, shares, changes, fidelity
    )
    words, statements = read_data(Lexicon, None), read_data(Guidelines, None)
    parts = score_texts(texts, embedder, words, statements, no_progress).parts
    return parts["E"], parts["S"]
