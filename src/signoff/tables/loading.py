"""From a user's table to a cohort. Input is checked here, once."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, IntArray
from signoff.base.errors import InputError
from signoff.base.records import FEWEST_NAMED, Record
from signoff.tables import checks
from signoff.tables.aside import Aside, held_first
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort, probabilities, shuffled_order
from signoff.tables.gathering import Gathered, gather
from signoff.tables.joining import Unmatched
from signoff.tables.kinds import Kind, holds_numbers, kind_of
from signoff.tables.names import find_columns, name_key
from signoff.tables.outcomes import EMPTY, EVENT, OTHER, Labels
from signoff.tables.reading import Table, open_table
from signoff.tables.roles import Roles, as_spelled
from signoff.tables.source import Progress, Source, no_progress
from signoff.tables.stays import Leads

_NOT_A_FEATURE: dict[Kind, str] = {
    "identifier": "looks like an identifier",
    "date": "holds dates or times",
    "free text": "holds free text",
    "quantity": "holds numbers with units or other text",
    "constant": "is the same in every row",
    "empty": "is empty",
}


class Inventory(Record):
    """What the table held, and everything that was left out, with the reason."""

    rows: int  # or stays, if there are `scores`
    scores: int | None
    unmatched: Unmatched | None
    rows_left_out: dict[str, int]
    events_left_out: dict[str, int]  # among those rows
    columns_left_out: dict[str, str]
    unreadable: dict[str, int]  # cells with a word, in each column that is used as numbers
    sentinels: tuple[int, ...]  # scores that look as if they meant "none"
    eventless: tuple[checks.Eventless, ...]
    data_hash: str

    @property
    def unit(self) -> str:
        return "row" if self.scores is None else "stay"


@dataclass(frozen=True)
class Loaded:
    """A cohort, its roles as the table spells them, and the columns that nobody has vouched for."""

    cohort: Cohort
    roles: Roles
    inventory: Inventory
    unvouched: Mapping[str, Column]
    leads: Leads | None
    held: int = 0  # the cohort's first patients, whom a panel set aside


def open_tables(
    table: Table,
    outcomes: Table,
    roles: Roles,
    wanted: Sequence[str],
    encoding: str | None,
    sheet: str | None,
    *,
    stored: Roles | None = None,
) -> tuple[Source, Source | None]:
    """The table and any outcomes file. A gate's `stored` sentinels may name absent columns."""
    source, other = open_table(table, wanted, encoding=encoding, sheet=sheet), None
    if outcomes is not None:
        theirs = [*(link.theirs for link in roles.on), *roles.of_outcome]
        other = open_table(outcomes, theirs, encoding=encoding)
    new = {*roles.intake.missing} - {*(stored.intake.missing if stored else ())}
    names = {name_key(name): name for each in (other, source) if each for name in each.names}
    find_columns(sorted(each.column for each in new if each.column), list(names.values()))
    return source, other


def load_cohort(
    table: Table,
    roles: Roles,
    *,
    seed: int,
    outcomes: Table = None,
    encoding: str | None = None,
    sheet: str | None = None,
    progress: Progress = no_progress,
    aside: Aside | None = None,
) -> Loaded:
    """Read, check and shuffle a table of predictions, with its outcomes."""
    wanted = list(roles.single().values())
    source, other = open_tables(table, outcomes, roles, wanted, encoding, sheet)
    return load_source(source, other, roles, seed=seed, progress=progress, aside=aside)


def load_source(
    source: Source,
    other: Source | None,
    roles: Roles,
    *,
    seed: int,
    progress: Progress,
    gate_labels: Labels | None = None,
    aside: Aside | None = None,
) -> Loaded:
    """As `load_cohort`. For a gate's new rows, give its labels: one class is then enough."""
    roles = as_spelled(roles, source.names, other.names if other else None)
    found = gather(source, other, roles, gate_labels or (None, None), progress)
    progress("Checking", 0.0)
    columns, named, status = found.columns, roles.single(), found.outcomes.status
    kept, left_out = _population(found, roles, fresh=gate_labels is None)
    event = status[kept] == EVENT
    held = (
        None
        if aside is None
        else aside.rows_in(columns, found.outcomes.events, roles.probability, seed)[kept]
    )
    if not kept.all():
        _take_in_place(columns, kept)
    checks.check_numbers(roles, columns)

    spoken_for = {name for role, name in named.items() if role != "within"}
    kinds = {name: kind_of(name, columns[name]) for name in columns if name not in spoken_for}
    if roles.patient is None:
        place = None if found.place is None else found.place[kept]
        checks.check_repeats(roles, {name: columns[name] for name in kinds}, kinds, event, place)
    features, unused = _choose_features(roles, kinds, columns, found.borrowed)
    if found.rolled and roles.features is None:
        checks.check_length_of_stay({n: columns[n] for n in features}, found.rolled.length[kept])

    patient = columns[named["patient"]].levels().codes if "patient" in named else None
    if patient is not None and patient.max() + 1 == len(patient):
        patient = None  # nobody repeats, so the exact certificate applies
    excluding = [each.column for each in roles.intake.exclude]
    in_use = dict.fromkeys([*roles.by, *excluding], False)  # with whether it is read as numbers
    in_use |= {name: kind == "number" for name, kind in features.items()}
    in_use |= {
        named[role]: role != "within" for role in ("within", "own_confidence") if role in named
    }
    sign = -1 if roles.intake.lower_is_worse else 1
    reading = (lambda column: sign * column.numbers) if roles.score else probabilities
    order, patient, data_hash = shuffled_order(
        reading(columns[roles.output]),
        event,
        {name: (columns[name], numeric) for name, numeric in in_use.items()},
        columns[roles.own_confidence].numbers if roles.own_confidence else None,
        patient,
        seed,
    )
    first = 0
    if held is not None:
        order, patient, first = held_first(order, patient, held)
    _take_in_place(columns, order)
    cohort = Cohort(
        {name: columns[name] for name in (roles.output, *in_use)},
        roles.output,
        features,
        event[order],
        patient,
        reading,
        np.flatnonzero(kept)[order],
    )

    vouched = (*(roles.features or ()), *roles.by, roles.output)
    unvouched = [n for n in in_use if n not in vouched and (n in features or n not in excluding)]
    if roles.features is None:  # a date of death is no feature, but shows what the table may hold
        unvouched += [name for name in kinds if name not in (*roles.ignore, *found.borrowed)]
    exclude = tuple(
        each.model_copy(update={"gaps": bool(columns[each.column].empty.any())})
        for each in roles.intake.exclude
    )
    as_found = {
        "positive": found.outcomes.positive,
        "negative": found.outcomes.negative,
        "intake": roles.intake.model_copy(update={"exclude": exclude}),
    }
    rows_left_out, events_left_out = _counts(left_out, status, {each.reason for each in exclude})
    inventory = Inventory(
        rows=len(status),
        scores=found.scores,
        unmatched=found.unmatched,
        rows_left_out=rows_left_out,
        events_left_out=events_left_out,
        columns_left_out=unused,
        unreadable={
            name: count
            for name, numeric in {roles.output: True, **in_use}.items()
            if numeric and (count := int(columns[name].unreadable.sum()))
        },
        sentinels=checks.likely_sentinels(columns[roles.output]) if roles.score else (),
        eventless=checks.eventless(cohort) if gate_labels is None else (),
        data_hash=data_hash,
    )
    unvouched_columns = {name: columns[name] for name in unvouched}
    return Loaded(
        cohort,
        roles.model_copy(update=as_found),
        inventory,
        unvouched_columns,
        found.rolled.leads if found.rolled else None,
        first,
    )


def _population(
    found: Gathered, roles: Roles, *, fresh: bool
) -> tuple[BoolArray, dict[str, BoolArray]]:
    """The rows to keep, and the others under the first reason that each meets."""
    outcomes, status = found.outcomes, found.outcomes.status
    outside = found.rolled.outside if found.rolled else {}
    inside = ~np.any([np.zeros(len(status), bool), *outside.values()], axis=0)
    reasons = {why: rows & inside for why, rows in roles.intake.excluded(found.columns).items()}
    for why, rows in outside.items():
        reasons[why] = rows | reasons.get(why, False)
    for each in roles.intake.exclude if fresh else ():
        vouched = each.column in (roles.features or ())
        excluded = status[reasons[each.reason]]
        checks.check_exclusion(each, found.columns[each.column], excluded, vouched=vouched)
    if found.place is not None and not roles.events_only:
        reasons["not in the outcomes file"] = found.place < 0
    reasons["no outcome"] = status == EMPTY
    reasons[f"outcome is neither {outcomes.positive!r} nor {outcomes.negative!r}"] = status == OTHER
    if patient := roles.single().get("patient"):
        reasons["no patient identifier"] = found.columns[patient].empty
    kept = np.ones(len(status), bool)
    for why, rows in reasons.items():
        reasons[why] = rows & kept
        kept &= ~rows
    event = status[kept] == EVENT
    if not len(event) or (fresh and event.all() == event.any()):
        gone = "; ".join(f"{rows.sum():,}: {why}" for why, rows in reasons.items() if rows.any())
        raise InputError(
            f"Of {len(status):,} {'rows' if found.scores is None else 'stays'}, "
            + (
                f"{len(event):,} can be used, and hold one class only"
                if len(event)
                else "none can be used"
            )
            + (f". Left out were {gone}." if gone else ".")
        )
    return kept, reasons


def _counts(
    left_out: Mapping[str, BoolArray], status: IntArray, exclusions: Collection[str]
) -> tuple[dict[str, int], dict[str, int]]:
    """Rows and events by reason. An exclusion of nobody is shown; one of a few is not named."""
    rows: Counter[str] = Counter()
    events: Counter[str] = Counter()
    for why, among in left_out.items():
        count = int(among.sum())
        if why in exclusions and 0 < count < FEWEST_NAMED:
            rows["excluded"] += count
        elif count or why in exclusions:
            rows[why], events[why] = count, int((status[among] == EVENT).sum())
    return dict(rows), {why: events[why] for why in rows}


def _take_in_place(columns: dict[str, Column], rows: BoolArray | IntArray) -> None:
    for name in columns:  # one at a time, so the table is never in memory twice
        columns[name] = columns[name].take(rows)


def _choose_features(
    roles: Roles,
    kinds: Mapping[str, Kind],
    columns: Mapping[str, Column],
    borrowed: Collection[str],
) -> tuple[dict[str, Kind], dict[str, str]]:
    """The features with their kinds, and the other columns with the reason."""
    features: dict[str, Kind] = {}
    unused = {}
    for name, kind in sorted(kinds.items(), key=lambda each: name_key(each[0])):
        if name in roles.ignore:
            unused[name] = "is in --ignore"
        elif roles.features is not None and name not in roles.features:
            unused[name] = "is not in --features"
        elif roles.features is None and name in borrowed:
            unused[name] = "is in the outcomes file; name it in --features if it is known in time"
        elif roles.features is None and name in (link.ours for link in roles.on):
            unused[name] = "is the key of the outcomes file"
        elif roles.features is None and name_key(name) in ("died", "prolonged_stay"):
            unused[name] = "is another outcome; name it in --features if it is known in time"
        elif roles.features is None and name_key(name).endswith("_discharge_coded"):
            unused[name] = "is from discharge codes; name it in --features if it is known in time"
        elif roles.features is None and name == "period" and {"database", "saps2"} <= {*kinds}:
            unused[name] = "is a cohort's period, which may be known only at discharge"
        elif kind not in _NOT_A_FEATURE:
            features[name] = kind
        elif roles.features is not None and kind != "empty":
            features[name] = "number" if holds_numbers(columns[name]) else "category"
        else:
            unused[name] = _NOT_A_FEATURE[kind]
    other_uses = (roles.within, *roles.by, *(each.column for each in roles.intake.exclude))
    return features, {name: why for name, why in unused.items() if name not in other_uses}
