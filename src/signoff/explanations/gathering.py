"""Texts to score, with all that is known of their patients: from `explain`, a model or a vendor."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from signoff.base.errors import InputError
from signoff.explanations.attributions import attribute
from signoff.explanations.dictionary import entries_for
from signoff.explanations.exchange import places_in, texts_of
from signoff.explanations.explaining import Explained, ExplainOptions
from signoff.explanations.features import as_matrix
from signoff.explanations.local import Neighbourhood
from signoff.explanations.scoring import Texts
from signoff.explanations.subject import (
    MOST_ROWS,
    Asked,
    feature_names,
    probabilities_in,
    subject_of,
)
from signoff.tables.names import find_columns
from signoff.tables.sheet import Sheet
from signoff.tables.source import Progress


@dataclass(frozen=True)
class Earlier:
    """What `explain` gave."""

    results: Explained
    texts: Sheet
    attributions: Sheet
    counterfactuals: Sheet


def gather_texts(
    table: Sheet,
    text: str | None,
    earlier: Earlier | None,
    attributions: Sheet | None,
    reference: Sheet | None,
    asked: Asked,
    options: ExplainOptions,
    progress: Progress,
) -> Texts:
    """From the column `text`, or else from an `earlier` run."""
    if not 0 < (rows := len(table.frame)) <= (MOST_ROWS if earlier is None else rows):
        raise InputError(f"The table has {rows:,} rows, and there must be 1 to {MOST_ROWS:,}.")
    if sum(each is not None for each in (earlier, attributions, asked.model)) > 1:
        raise InputError("Give only one of --explanations, --attributions and --model.")
    chance = np.full(rows, np.nan)
    if asked.probability is not None:
        chance = probabilities_in(table, asked.probability)
    if earlier is not None:
        return _from_earlier(table, earlier, chance)

    [name] = find_columns([str(text)], table.frame.columns)
    if asked.model is None:
        names = feature_names(table, asked, None, any_size=True)
        features, [matrix] = as_matrix(
            [table], entries_for(names, asked.dictionary, table.frame.columns)
        )
        return texts_of(features, matrix, table.frame[name], chance, attributions, None, None)

    progress("Attributing", 0.0)
    subject = subject_of(table, reference, np.arange(rows), asked, options)
    model, features, matrix = subject.model, list(subject.features), subject.rows
    chance = model(matrix)
    shares = attribute(model, matrix, chance, subject.reference, options.seed).values
    near = Neighbourhood(model, features, subject.reference, options.samples, options.seed)
    fidelity = near.agreement(matrix, near.fit(matrix, chance))
    given = texts_of(features, matrix, table.frame[name], chance, None, None, fidelity)
    facts = [
        replace(f, attributions=shares[at]) for f, at in zip(given.facts, given.places, strict=True)
    ]
    return replace(given, facts=facts)


def _from_earlier(table: Sheet, earlier: Earlier, told: np.ndarray) -> Texts:
    rows = len(table.frame)
    places = places_in(earlier.texts, "row", rows)
    chance, fidelity = np.full(rows, np.nan), np.zeros(rows)
    chance[places] = earlier.texts.column("probability").numbers
    fidelity[places] = np.nan_to_num(earlier.texts.column("fidelity").numbers).clip(0, 1)
    if (np.abs(chance - told) > 0.01).sum() > 0.01 * len(places):
        raise InputError(
            "The explanations are of other probabilities. Give the table that was explained."
        )
    [name] = find_columns(["explanation"], earlier.texts.frame.columns, "The explanations")
    cells = pl.repeat(None, rows, dtype=pl.String, eager=True).scatter(
        places, earlier.texts.frame[name]
    )
    features, [matrix] = as_matrix([table], earlier.results.features)
    features = [replace(feature, hidden=False) for feature in features]
    return texts_of(
        features, matrix, cells, chance, earlier.attributions, earlier.counterfactuals, fidelity
    )
