"""From a user's table to a cohort. Input is checked here, once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, IntArray
from signoff.base.errors import InputError, counted, listed
from signoff.base.records import Record
from signoff.tables.cells import MISSING, Column, join_columns, parse_column
from signoff.tables.cohort import Cohort, probabilities, shuffled_order
from signoff.tables.kinds import Kind, holds_numbers, kind_of
from signoff.tables.names import find_columns, name_key, suggestion
from signoff.tables.outcomes import Labels, missing_words, read_outcomes
from signoff.tables.reading import Table, marked_batches, open_table
from signoff.tables.repeats import likely_patient_columns
from signoff.tables.source import Progress, Source, no_progress

NO_PATIENT = "none"

_NOT_A_FEATURE: dict[Kind, str] = {
    "identifier": "looks like an identifier",
    "date": "holds dates or times",
    "free text": "holds free text",
    "quantity": "holds numbers with units or other text",
    "constant": "is the same in every row",
    "empty": "is empty",
}


class Roles(Record):
    """Which column is what."""

    outcome: str
    probability: str
    positive: str | None = None
    negative: str | None = None
    patient: str | None = None
    within: str | None = None
    own_confidence: str | None = None
    features: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    by: tuple[str, ...] = ()

    def single(self) -> dict[str, str]:
        """The roles that one column fills, and that column."""
        roles = ("outcome", "probability", "patient", "within", "own_confidence")
        named = {role: name for role in roles if (name := getattr(self, role)) is not None}
        if named.get("patient", "").lower() == NO_PATIENT:
            del named["patient"]
        return named


class Inventory(Record):
    """What the table held, and everything that was left out, with the reason."""

    rows: int
    rows_left_out: dict[str, int]
    columns_left_out: dict[str, str]
    unreadable: dict[str, int]  # cells with a word, in each column that is used as numbers
    data_hash: str


@dataclass(frozen=True)
class Loaded:
    """A cohort, its roles as the table spells them, and the columns that nobody has vouched for."""

    cohort: Cohort
    roles: Roles
    inventory: Inventory
    unvouched: Mapping[str, Column]


def load_cohort(
    table: Table,
    roles: Roles,
    *,
    seed: int,
    encoding: str | None = None,
    sheet: str | None = None,
    progress: Progress = no_progress,
) -> Loaded:
    """Read, check and shuffle a table of predictions and outcomes."""
    source = open_table(table, list(roles.single().values()), encoding=encoding, sheet=sheet)
    return load_source(source, roles, seed=seed, progress=progress)


def load_source(
    source: Source,
    roles: Roles,
    *,
    seed: int,
    progress: Progress,
    usual_labels: Labels = (None, None),
) -> Loaded:
    """As `load_cohort`. With a gate's `usual_labels` for the outcome, one class is enough."""
    roles = _as_spelled(roles, source.names)
    named = roles.single()
    columns = _read_columns(source, roles, usual_labels, progress)
    total = len(columns[roles.outcome])
    if total == 0:
        raise InputError("The table has a header but no rows.")

    progress("Checking", 0.0)
    outcomes = read_outcomes(
        roles.outcome, columns.pop(roles.outcome), roles.positive, roles.negative, usual_labels
    )
    left_out = {
        "no outcome": outcomes.empty,
        f"outcome is neither {outcomes.positive!r} nor {outcomes.negative!r}": outcomes.other,
    }
    kept = ~(outcomes.empty | outcomes.other)
    if "patient" in named:
        left_out["no patient identifier"] = kept & columns[named["patient"]].empty
        kept &= ~left_out["no patient identifier"]
    event = outcomes.event[kept]
    if not len(event) or (usual_labels[0] is None and event.all() == event.any()):
        raise InputError(f"Too few rows name a patient in {roles.patient!r}: one class is left.")
    if not kept.all():
        _take_in_place(columns, kept)
    _check_probability(roles.probability, columns[roles.probability])
    if roles.own_confidence:
        _check_confidence(roles.own_confidence, columns[roles.own_confidence])

    spoken_for = {name for role, name in named.items() if role != "within"}
    kinds = {name: kind_of(name, columns[name]) for name in columns if name not in spoken_for}
    if roles.patient is None:
        _check_repeats({name: columns[name] for name in kinds}, kinds, event)
    features, unused = _choose_features(roles, kinds, columns)

    patient = columns[named["patient"]].levels().codes if "patient" in named else None
    if patient is not None and patient.max() + 1 == len(patient):
        patient = None  # nobody repeats, so the exact certificate applies
    in_use = dict.fromkeys(roles.by, False)  # with whether it is read as numbers
    in_use |= {name: kind == "number" for name, kind in features.items()}
    in_use |= {
        named[role]: role != "within" for role in ("within", "own_confidence") if role in named
    }
    order, patient, data_hash = shuffled_order(
        probabilities(columns[roles.probability]),
        event,
        {name: (columns[name], numeric) for name, numeric in in_use.items()},
        columns[roles.own_confidence].numbers if roles.own_confidence else None,
        patient,
        seed,
    )
    _take_in_place(columns, order)

    unvouched = [
        name
        for name in in_use
        if name not in (*(roles.features or ()), *roles.by, roles.probability)
    ]
    if roles.features is None:  # a date of death is no feature, but shows what the table may hold
        unvouched += [name for name in kinds if name not in roles.ignore]
    return Loaded(
        Cohort(
            {name: columns[name] for name in (roles.probability, *in_use)},
            roles.probability,
            features,
            event[order],
            patient,
        ),
        roles.model_copy(update={"positive": outcomes.positive, "negative": outcomes.negative}),
        Inventory(
            rows=total,
            rows_left_out={why: int(rows.sum()) for why, rows in left_out.items() if rows.any()},
            columns_left_out=unused,
            unreadable={
                name: count
                for name, numeric in {roles.probability: True, **in_use}.items()
                if numeric and (count := int(columns[name].unreadable.sum()))
            },
            data_hash=data_hash,
        ),
        {name: columns[name] for name in unvouched},
    )


def _as_spelled(roles: Roles, names: Sequence[str]) -> Roles:
    """The same roles with the table's own spelling of each column."""
    keys = {name_key(name) for name in names}

    def several(given: Sequence[str]) -> tuple[str, ...]:
        # "a,b" is two columns, unless it is the name of one.
        parts = [
            p for name in given for p in ([name] if name_key(name) in keys else name.split(","))
        ]
        return tuple(sorted(set(find_columns(parts, names)), key=name_key))

    if roles.own_confidence is not None and name_key(roles.own_confidence) not in keys:
        raise InputError(
            f"--confidence is {roles.own_confidence!r}. It must be a score, such as 'model' or "
            f"'learned', or a column. {suggestion([roles.own_confidence], names)}"
        )
    named = dict(zip(roles.single(), find_columns(roles.single().values(), names), strict=True))
    features = None if roles.features is None else several(roles.features)
    ignore, by = several(roles.ignore), several(roles.by)
    seen: dict[str, str] = {}
    for role, name in named.items():
        if name in seen and {role, seen[name]} != {"probability", "own_confidence"}:
            raise InputError(
                f"Column {name!r} is given as both --{seen[name]} and "
                f"--{role.removeprefix('own_')}. It can be only one."
            )
        seen[name] = role
    for name in by:
        if seen.get(name) in ("outcome", "patient"):
            raise InputError(f"Column {name!r} is the {seen[name]}, so it cannot make groups.")
    for name in features or ():
        if name in ignore or seen.get(name) in ("outcome", "probability", "patient"):
            other = "ignore" if name in ignore else seen[name]
            raise InputError(f"Column {name!r} is given as --{other}. Take it out of --features.")
    return roles.model_copy(update={**named, "features": features, "ignore": ignore, "by": by})


def _read_columns(
    source: Source, roles: Roles, usual: Labels, progress: Progress
) -> dict[str, Column]:
    missing = {roles.outcome: missing_words(roles.positive, roles.negative, *usual)}
    parts: dict[str, list[Column]] = {name: [] for name in source.names}
    for frame, marks, done in marked_batches(source):
        progress("Reading", done)
        for name, cells in zip(source.names, frame.iter_columns(), strict=True):
            parts[name].append(
                parse_column(cells, marks.get(name, "."), missing=missing.get(name, MISSING))
            )
    return {name: join_columns(parts.pop(name)) for name in sorted(source.names, key=name_key)}


def _take_in_place(columns: dict[str, Column], rows: BoolArray | IntArray) -> None:
    for name in columns:  # one at a time, so the table is never in memory twice
        columns[name] = columns[name].take(rows)


def _check_probability(name: str, column: Column) -> None:
    numbers = column.numbers[~np.isnan(column.numbers)]
    if len(numbers) <= np.count_nonzero(column.unreadable):
        found = listed(column.take(column.unreadable).levels().labels, most=3) or "nothing"
        raise InputError(f"Column {name!r} holds {found}, not probabilities. Check --probability.")
    if outside := int(np.count_nonzero((numbers < 0) | (numbers > 1))):
        raise InputError(
            f"Column {name!r} runs from {numbers.min():.12g} to {numbers.max():.12g}, with "
            f"{counted(outside, 'row')} outside 0 to 1. If these are percentages, divide them by "
            "100 or write them with a % sign. If a value means that there is none, leave it blank."
        )


def _check_confidence(name: str, column: Column) -> None:
    if np.count_nonzero(~np.isnan(column.numbers)) <= np.count_nonzero(column.unreadable):
        raise InputError(
            f"Column {name!r} does not hold numbers. --confidence needs a number that is higher "
            "where the prediction is more likely to be right."
        )


def _check_repeats(
    columns: Mapping[str, Column], kinds: Mapping[str, Kind], event: BoolArray
) -> None:
    if found := likely_patient_columns(columns, kinds, event):
        each = "; ".join(
            f"{name!r} has {counted(n, 'distinct value')}" for name, n in found.items()
        )
        raise InputError(
            f"Patients seem to repeat: in {len(event):,} rows, {each}. Taking their rows as "
            "independent could give a false certificate. Name the patient's identifier with "
            "--patient, or say --patient none if every row is another patient."
        )


def _choose_features(
    roles: Roles, kinds: Mapping[str, Kind], columns: Mapping[str, Column]
) -> tuple[dict[str, Kind], dict[str, str]]:
    """The features with their kinds, and the other columns with the reason."""
    features: dict[str, Kind] = {}
    unused = {}
    for name, kind in kinds.items():
        if name in roles.ignore:
            unused[name] = "is in --ignore"
        elif roles.features is not None and name not in roles.features:
            unused[name] = "is not in --features"
        elif kind not in _NOT_A_FEATURE:
            features[name] = kind
        elif roles.features is not None and kind != "empty":
            features[name] = "number" if holds_numbers(columns[name]) else "category"
        else:
            unused[name] = _NOT_A_FEATURE[kind]
    return features, {n: why for n, why in unused.items() if n not in (roles.within, *roles.by)}
