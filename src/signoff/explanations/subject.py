"""From a user's table and model to what is explained. Their input is checked here."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from signoff.base.arrays import FloatArray, IntArray
from signoff.base.errors import InputError
from signoff.base.records import FEWEST_NAMED
from signoff.explanations.dictionary import entries_for
from signoff.explanations.explaining import ExplainOptions, Subject
from signoff.explanations.features import Feature, Form, as_matrix, in_fixed_order
from signoff.explanations.model_files import load_model
from signoff.explanations.models import adapted, coded_columns, known_names, library_of
from signoff.explanations.stand_in import check_not_derived, fit_stand_in
from signoff.explanations.texts import check_units
from signoff.tables.checks import check_numbers
from signoff.tables.cohort import probabilities
from signoff.tables.kinds import kind_of
from signoff.tables.names import find_columns, name_key, split_names, words_in
from signoff.tables.reading import Table
from signoff.tables.roles import NO_PATIENT, Roles
from signoff.tables.sheet import Sheet

MOST_ROWS, MOST_FEATURES = 100_000, 500

_UNCHANGING = re.compile(r"age(in)?(y|yrs?|years?)?|sex|gender|(fe)?male|race|ethnicity|height")


@dataclass(frozen=True)
class Asked:
    """The user's words for what to explain."""

    model: Any
    probability: str | None
    positive: str | None
    patient: str | None
    features: Sequence[str] | None
    ignore: Sequence[str]
    fixed: Sequence[str] | None
    dictionary: Table


def subject_of(
    table: Sheet, reference: Sheet | None, places: IntArray, asked: Asked, options: ExplainOptions
) -> Subject:
    """For the rows of `table` at `places`. With no `reference`, the table is its own."""
    if asked.model is None and asked.probability is None:
        raise InputError("Give the --model or, if you have only its predictions, --probability.")
    usual, given = reference or table, load_model(asked.model)
    if len(usual.frame) < FEWEST_NAMED:
        raise InputError(
            f"Patients are explained against at least {FEWEST_NAMED} others, and there are "
            f"{len(usual.frame)}. Give a table of typical patients with --reference."
        )
    names = feature_names(usual, asked, known_names(given))
    by_position = known_names(given) is None and (
        library_of(given) or hasattr(given, "n_features_in_")
    )
    told_apart = asked.features or asked.probability or all(map(str.isdigit, names))
    if by_position and not told_apart:
        raise InputError(
            "The model does not know its columns' names. List them in its order with --features."
        )
    entries = entries_for(names, asked.dictionary, usual.frame.columns)
    # The patient's identifier is hidden, whatever its name and values.
    entries = [
        e.model_copy(update={"sensitive": True})
        if name_key(e.column) == name_key(asked.patient or "")
        else e
        for e in entries
    ]
    features, matrices = as_matrix(
        [table, *filter(None, [reference])], entries, coded_columns(given)
    )
    check_units(features, matrices[-1])
    rows, typical = matrices[0][places], in_fixed_order(matrices[-1])
    free = free_features(features, asked.fixed, usual.frame.columns)
    told = None if asked.probability is None else probabilities_in(table, asked.probability)[places]

    if given is not None:
        form: Form = "polars" if isinstance(table.given, pl.DataFrame | pl.LazyFrame) else "pandas"
        model = adapted(given, features, form, asked.positive)
        _check_model(model(rows[:1000]), model(rows[:1000]), told)
        return Subject(model, features, rows, places + 1, typical, free)

    assert asked.probability is not None and told is not None
    chance = probabilities_in(usual, asked.probability)
    patient = np.zeros(len(chance))
    if named := asked.patient and asked.patient.lower() != NO_PATIENT:
        patient += usual.column(str(asked.patient)).levels().codes
    known = in_fixed_order(np.column_stack([matrices[-1], chance, patient])[~np.isnan(chance)])
    if asked.features is None:
        check_not_derived(features, known[:, :-2], known[:, -2])
    who = np.unique(known[:, -1], return_inverse=True)[1] if named else np.arange(len(known))
    model, fidelity = fit_stand_in(
        known[:, :-2],
        known[:, -2],
        who,
        features,
        options.threshold,
        options.min_fidelity,
        options.seed,
    )
    if not (scored := ~np.isnan(told)).any():
        raise InputError(
            "None of the rows to explain has a probability. Check --probability and --rows."
        )
    unscored = int(np.count_nonzero(~scored))
    numbers = places[scored] + 1
    return Subject(
        model, features, rows[scored], numbers, typical, free, fidelity, told[scored], unscored
    )


def feature_names(
    table: Sheet, asked: Asked, known: Sequence[str] | None, *, any_size: bool = False
) -> list[str]:
    """Those that the model knows, or else the user's, or else all measurements and categories.

    A table of `any_size` may be so small that a feature is constant, empty or all distinct.
    """
    columns = table.frame.columns
    named = None if asked.features is None else split_names(asked.features, columns)
    if known is not None and named is not None and len(named) != len(known):
        raise InputError(
            f"The model has {len(known)} features, and --features names {len(named)}. List them "
            "all, in its order."
        )
    if known is not None and (named is None or {*map(name_key, named)} == {*map(name_key, known)}):
        names = find_columns(known, columns)
    elif named is not None:
        names = named
    else:
        patient = [asked.patient] * ((asked.patient or NO_PATIENT).lower() != NO_PATIENT)
        others = split_names(filter(None, [asked.probability, *patient, *asked.ignore]), columns)
        kinds = ("number", "category", *(("constant", "empty", "identifier") if any_size else ()))
        names = [
            name
            for name in columns
            if name not in others and kind_of(name, table.column(name)) in kinds
        ]
    if not (0 if any_size else 1) <= len(names) <= MOST_FEATURES:
        raise InputError(
            f"There are {len(names):,} features, and there must be 1 to {MOST_FEATURES}. Name "
            "them with --features."
        )
    return names


def places_of(wanted: Any, option: str, rows: int, most: int) -> IntArray:
    """From row numbers, which count from 1, to places. Text may hold ranges: '1-20,35'."""
    one = isinstance(wanted, str) or not isinstance(wanted, Iterable)
    spans = []
    for part in ",".join(map(str, [wanted] if one else wanted)).split(","):
        found = re.fullmatch(r"\s*(\d+)(?:\s*-\s*(\d+))?\s*", part)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]) <= rows:
            raise InputError(
                f"--{option} has {part!r}. It takes rows from 1 to {rows:,}, such as 1-20,35."
            )
        spans.append(np.arange(int(found[1]) - 1, int(found[2] or found[1])))
    if len(places := np.unique(np.concatenate(spans))) > most:
        raise InputError(
            f"That is {len(places):,} rows, and the limit is {most:,}. Use --{option}."
        )
    return places


def free_features(
    features: Sequence[Feature], fixed: Sequence[str] | None, columns: Sequence[str]
) -> Any:
    """Age, sex and the like are held as well as those named, unless 'none' is among them."""
    usual = fixed is None or (bool(fixed) and "none" not in fixed)
    named = {*map(name_key, split_names([n for n in fixed or () if n != "none"], columns))}

    def held(feature: Feature) -> bool:
        words = words_in(f"{feature.entry.column} {feature.entry.label}")
        unchanging = usual and any(map(_UNCHANGING.fullmatch, words))
        return feature.hidden or unchanging or name_key(feature.entry.column) in named

    return np.array([not held(feature) for feature in features])


def probabilities_in(table: Sheet, name: str) -> FloatArray:
    check_numbers(Roles(probability=name), {name: (column := table.column(name))})
    return probabilities(column)


def _check_model(ours: FloatArray, again: FloatArray, told: FloatArray | None) -> None:
    if np.abs(ours - again).max() > 1e-6:
        raise InputError(
            "The model gives two probabilities for one patient. Turn off its randomness."
        )
    if told is not None and np.mean(np.abs(ours - told[: len(ours)]) > 0.01) > 0.01:
        raise InputError(
            "The model does not give the table's probabilities. Check --features and its order, "
            "and --positive; or leave out --probability."
        )
