"""What a table's columns must be like, and what is worth pointing out in them."""

import difflib
from collections.abc import Mapping

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError, counted, listed
from signoff.base.records import FEWEST_NAMED, Record
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort
from signoff.tables.intake import Exclusion
from signoff.tables.kinds import SMALL_CATEGORY, Kind, names_a_patient
from signoff.tables.outcomes import EMPTY, EVENT
from signoff.tables.repeats import likely_patient_columns
from signoff.tables.roles import Roles

_EVENTS_DUE = 10  # chance alone gives none of so many once in 20,000
_USUAL_SENTINELS = (-9999, -999, -99, -9, -1, 99, 999, 9999)


class Eventless(Record):
    """A large category in which nobody had the event."""

    column: str
    value: str
    rows: int


def check_numbers(roles: Roles, columns: Mapping[str, Column]) -> None:
    """The model's column, and any confidence of the user's own, hold what they should."""
    name, column = roles.output, columns[roles.output]
    numbers = column.numbers[~np.isnan(column.numbers)]
    if len(numbers) <= np.count_nonzero(column.unreadable):
        found = listed(column.take(column.unreadable).levels().labels, most=3) or "nothing"
        wanted, option = ("numbers", "score") if roles.score else ("probabilities", "probability")
        raise InputError(f"Column {name!r} holds {found}, not {wanted}. Check --{option}.")
    if not roles.score and (outside := int(np.count_nonzero((numbers < 0) | (numbers > 1)))):
        raise InputError(
            f"Column {name!r} runs from {numbers.min():.12g} to {numbers.max():.12g}, with "
            f"{counted(outside, 'row')} outside 0 to 1. If these are points or percentages, give "
            "the column as --score, with a --threshold in its units. If a value means that there "
            "is none, name it with --missing."
        )
    if name := roles.own_confidence or "":
        column = columns[name]
        if np.count_nonzero(~np.isnan(column.numbers)) <= np.count_nonzero(column.unreadable):
            raise InputError(
                f"Column {name!r} does not hold numbers. --confidence needs a number that is "
                "higher where the prediction is more likely to be right."
            )


def check_repeats(
    roles: Roles,
    columns: Mapping[str, Column],
    kinds: Mapping[str, Kind],
    event: BoolArray,
    place: IntArray | None,
) -> None:
    """Refuse rows that seem to share a patient. Those with one key of an outcomes file do."""
    found = likely_patient_columns(columns, kinds, event)
    if place is not None and np.bincount(place[place >= 0]).max(initial=0) > 1:
        found[roles.on[0].ours] = len(np.unique(place[place >= 0]))
    if found:
        each = "; ".join(
            f"{name!r} has {counted(n, 'distinct value')}" for name, n in found.items()
        )
        stays = "" if roles.intake.stays else " For many scores a stay, see --encounter."
        raise InputError(
            f"Patients seem to repeat: in {len(event):,} rows, {each}. Taking their rows as "
            "independent could give a false certificate. Name the patient's identifier with "
            f"--patient, or say --patient none if every row is another patient.{stays}"
        )


def check_exclusion(
    exclusion: Exclusion, column: Column, status: IntArray, *, vouched: bool
) -> None:
    """Refuse one that names a patient, drops events, or is misspelt. `status` is of its rows."""
    if names_a_patient(exclusion.column, column):
        raise InputError(
            f"--exclude is for a kind of patient, and a gate stores it. {exclusion.column!r} is an "
            "identifier: remove those rows from the table instead."
        )
    events, known = np.count_nonzero(status == EVENT), np.count_nonzero(status != EMPTY)
    if not vouched and events >= max(_EVENTS_DUE, 0.9 * known):
        raise InputError(
            f"Nearly all rows with --exclude {exclusion} have the event. If that is written after "
            "the outcome, excluding them would give a false certificate. If it really is known at "
            "decision time, list the column in --features."
        )
    words = column.take(column.unreadable).levels().labels.head(0 if len(status) else 5000)
    spelled = {word.lower(): word for word in words}
    near = difflib.get_close_matches(exclusion.value.lower(), spelled, 1, 0.8)
    if near and near != [exclusion.value.lower()]:
        raise InputError(f"No row has --exclude {exclusion}. Did you mean {spelled[near[0]]!r}?")


def check_length_of_stay(features: Mapping[str, Column], length: FloatArray) -> None:
    """Refuse a feature that follows how long each stay was scored, which comes after the moment."""
    for name, column in features.items():
        both = pl.DataFrame({"a": column.numbers, "b": length}).head(50_000).drop_nans()
        if len(both) >= 100 and both.select(pl.corr("a", "b", method="spearman")).item() > 0.9:
            raise InputError(
                f"Column {name!r} follows the length of the stay, which is not known at the "
                "moment. Leave it out (--ignore) or, if it is known by then, list it in --features."
            )


def likely_sentinels(score: Column) -> tuple[int, ...]:
    """Values such as -1 or 999 that stand apart from all other scores."""
    found, numbers = [], score.numbers[~np.isnan(score.numbers)]
    for value in _USUAL_SENTINELS:
        rest = numbers[numbers != value]
        if 0 < len(rest) < len(numbers) and (rest.min() >= 0 > value or value > 1.5 * rest.max()):
            found.append(value)
    return tuple(found)


def eventless(cohort: Cohort) -> tuple[Eventless, ...]:
    """Among the features' categories, largest first. Such patients flatter any gate."""
    found = []
    for name, kind in cohort.features.items():
        column = cohort.columns[name]
        if kind == "number" and len(np.unique(column.numbers[:1000])) > SMALL_CATEGORY:
            continue
        levels = column.levels()
        count = len(levels.keys)
        rows, events = (
            np.bincount(levels.codes + 1, w, count + 1)[1:] for w in (None, cohort.event)
        )
        if (none := (events == 0) & (rows * cohort.event.mean() >= _EVENTS_DUE)).any():
            patients = cohort.patients_by(levels.codes, count)
            none &= (patients >= FEWEST_NAMED) & (patients * cohort.event.mean() >= _EVENTS_DUE)
            found += [
                Eventless(column=name, value=levels.labels[at], rows=rows[at])
                for at in np.flatnonzero(none).tolist()
            ]
    return tuple(sorted(found, key=lambda each: -each.rows)[:10])
