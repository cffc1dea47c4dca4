"""Explanations as tables: what `explain` writes, and what `trust` reads from it or a vendor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError
from signoff.explanations.explaining import WITHHELD, Subject, Told
from signoff.explanations.features import Feature
from signoff.explanations.grounding import Facts
from signoff.explanations.scoring import LONGEST_TEXT, Texts
from signoff.tables.cells import MISSING, as_text
from signoff.tables.names import name_key
from signoff.tables.sheet import Sheet

ROW, BASE = "(row)", "(base)"


@dataclass(frozen=True)
class Tables:
    """Rows are numbered from 1, as in the table that was explained."""

    texts: pl.DataFrame
    attributions: pl.DataFrame
    counterfactuals: pl.DataFrame


def as_tables(subject: Subject, told: Told, threshold: float) -> Tables:
    found, features, ok = told.found, subject.features, told.reliable
    values, hidden = found.attributions.values, np.array([feature.hidden for feature in features])
    shares = {f.entry.column: values[:, at] for at, f in enumerate(features) if not f.hidden}
    shares |= {WITHHELD: values[:, hidden].sum(axis=1)} if hidden.any() else {}
    changes = [
        (
            int(number),
            features[at].entry.column,
            _cell(features[at], row[at]),
            _cell(features[at], new),
        )
        for number, row, each, reliable in zip(
            subject.numbers, subject.rows, found.changes, ok, strict=True
        )
        for at, new in (each or {}).items()
        if reliable
    ]
    schema = {"row": pl.Int64, "column": pl.String, "before": pl.String, "after": pl.String}
    texts = {
        "row": subject.numbers,
        "probability": told.probability,
        "prediction": (told.probability >= threshold).astype(np.int8),
        "explanation": told.texts,
        "fidelity": found.agreement.round(4) * ok,
    }
    return Tables(
        pl.DataFrame(texts),
        pl.DataFrame({ROW: subject.numbers, BASE: found.attributions.base, **shares}).filter(ok),
        pl.DataFrame(changes, schema, orient="row"),
    )


def _cell(feature: Feature, value: float) -> str:
    if feature.levels is None:
        return np.format_float_positional(value, trim="-")
    return str(feature.levels[int(value)])


def texts_of(
    features: Sequence[Feature],
    matrix: FloatArray,
    cells: pl.Series,
    probability: FloatArray,
    attributions: Sheet | None,
    counterfactuals: Sheet | None,
    fidelity: FloatArray | None,
) -> Texts:
    """For each row of the table that has a text. The arrays have a value for every row."""
    texts, has = texts_in(cells)
    places = np.flatnonzero(has)
    shares = None if attributions is None else _attributions(attributions, features, len(matrix))
    changes = None if counterfactuals is None else _changes(counterfactuals, features, len(matrix))
    facts = [
        Facts(
            matrix[at],
            probability[at],
            None if shares is None or np.isnan(shares[at]).all() else shares[at],
            None if changes is None else changes.get(at, {}),
        )
        for at in places.tolist()
    ]
    return Texts(
        features,
        places,
        texts[places].to_list(),
        facts,
        None if fidelity is None else fidelity[places],
    )


def texts_in(cells: pl.Series) -> tuple[pl.Series, BoolArray]:
    """A column's texts, and which rows have one."""
    texts = as_text(cells).fill_null("").str.strip_chars()
    has = ~texts.str.to_lowercase().is_in(list(MISSING)).to_numpy()
    if not has.any():
        raise InputError(f"Column {cells.name!r} holds no text. Check --text.")
    if (lengths := texts.str.len_chars().to_numpy()).max() > LONGEST_TEXT:
        raise InputError(
            f"The text of row {lengths.argmax() + 1:,} is over {LONGEST_TEXT:,} characters. "
            "Shorten it."
        )
    return texts, has


def places_in(table: Sheet, name: str, rows: int) -> IntArray:
    """From a column of row numbers."""
    numbers = table.column(name).numbers
    if not ((numbers >= 1) & (numbers <= rows)).all():
        raise InputError(
            f"The explanations are of rows that the table, with its {rows:,}, does not have. "
            "Give the table that was explained."
        )
    return np.asarray(numbers - 1, int)


def _attributions(table: Sheet, features: Sequence[Feature], rows: int) -> FloatArray:
    names = {name_key(name) for name in table.frame.columns}
    if ROW not in names and len(table.frame) != rows:
        raise InputError(
            f"There are {len(table.frame):,} rows of attributions for the table's {rows:,}. Give "
            f"one for each, or number them in a column {ROW!r}."
        )
    places = places_in(table, ROW, rows) if ROW in names else np.arange(rows)
    known = [at for at, feature in enumerate(features) if name_key(feature.entry.column) in names]
    if not known:
        raise InputError(
            "The attributions have no column named after a feature of the table. Name each as "
            "in the table."
        )
    shares = np.full((rows, len(features)), np.nan)
    for at in known:
        column = table.column(name := features[at].entry.column)
        if column.unreadable.any():
            raise InputError(
                f"In row {column.unreadable.argmax() + 1:,} of the attributions, {name!r} is not a "
                "number. Write each as a plain one, such as -0.12."
            )
        shares[places, at] = column.numbers
    return shares


def _changes(table: Sheet, features: Sequence[Feature], rows: int) -> dict[int, dict[int, float]]:
    where = {name_key(feature.entry.column): at for at, feature in enumerate(features)}
    changes: dict[int, dict[int, float]] = {}
    cells = table.frame["column"], as_text(table.frame["after"]), table.column("after").numbers
    for place, name, text, number in zip(
        places_in(table, "row", rows).tolist(), *cells, strict=True
    ):
        if (at := where.get(name_key(name))) is not None:
            levels = list(map(str, features[at].levels or ()))
            code = levels.index(text) if text in levels else np.nan
            changes.setdefault(place, {})[at] = number if features[at].levels is None else code
    return changes
