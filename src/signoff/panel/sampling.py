"""Setting a random part of the patients aside, and drawing a study's cases from it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from signoff.base.arrays import FloatArray, IntArray
from signoff.base.errors import InputError, counted
from signoff.panel.blinding import of_signoff
from signoff.panel.material import Answers, Material, Named, given
from signoff.tables.aside import Aside, digests, row_digests
from signoff.tables.cells import Column
from signoff.tables.checks import check_repeats
from signoff.tables.kinds import Kind, names_a_patient
from signoff.tables.names import find_columns, name_key
from signoff.tables.roles import Roles

_USUAL_SHARE = 0.2
_FEWEST_IN_STRATUM = 2


def patient_column(
    named: Named, columns: Mapping[str, Column], kinds: Mapping[str, Kind], answers: Answers
) -> str | None:
    """The one that was named, or else one that is clearly an identifier and never repeats."""
    if name := given(named.patient):
        [name] = find_columns([name], list(columns))
        if (blank := columns[name].empty).any():
            raise InputError(f"Column {name!r} is blank in row {blank.argmax() + 1:,}. Fill it in.")
        return name
    others = {n: c for n, c in columns.items() if name_key(n) not in map(name_key, named.text)}
    if named.patient is None:
        known = answers.ai if answers.outcome is None else answers.outcome
        check_repeats(Roles(), others, kinds, known == 1, None)
    for name, column in others.items():
        if names_a_patient(name, column) and len(column.levels().keys) == len(column):
            return name
    return None


def stable_columns(named: Named, kinds: Mapping[str, Kind], shown: Sequence[str]) -> list[str]:
    """Those by which a row is known again: what the model saw and said, with nothing added."""
    ours = {name_key(name) for name in (named.outcome or "", *named.text, *named.ignore)}
    features = [
        name
        for name, kind in kinds.items()
        if kind in ("number", "category") and name_key(name) not in ours and not of_signoff(name)
    ]
    said = find_columns(filter(None, [named.answer, named.probability]), list(kinds))
    return sorted({*features, *shown, *said}, key=name_key)


def set_aside(
    columns: Mapping[str, Column],
    stable: Sequence[str],
    patient: str | None,
    material: Material,
    needed: int,
    share: float | None,
    named: Named,
) -> tuple[Aside, IntArray, IntArray, np.random.Generator]:
    """The part, its rows in random order, each row's patient, and the generator to go on with.

    Its size is fixed before it is drawn, so it is a simple random sample of the patients.
    """
    answers, eligible = material.answers, material.eligible
    event = answers.outcome if len(answers.options) == 2 else None
    rows = row_digests([columns[name] for name in stable], event)
    keys = rows if patient is None else digests([columns[patient]], exact=True)
    rng = np.random.default_rng([named.seed, int(rows.sum())])
    order = rng.permutation(np.lexsort((keys, rows)))
    who = order.argsort() if patient is None else np.unique(keys, return_inverse=True)[1]
    patients, usable = int(who.max()) + 1, len(np.unique(who[eligible]))
    if usable < needed:
        raise InputError(
            f"The study needs {needed:,} patients with an answer and every explanation, for its "
            f"cases and calibration. The table has {usable:,}. Lower --cases or --calibration."
        )
    share = share or min(max(_USUAL_SHARE, (2 * needed + 10) / usable), 1)
    held = rng.permutation(patients)[who] < math.ceil(round(share * patients, 6))
    said = {name_key(name or "") for name in (named.answer, named.probability)}
    features = tuple(name for name in stable if name_key(name) not in said)
    looks = digests([columns[name] for name in features]) if features else rows
    aside = Aside(
        patient=patient,
        columns=tuple(stable),
        with_outcome=event is not None,
        table=int(rows.sum()),
        rows=rows[held],
        keys=keys[held],
        probability=(np.nan * answers.ai if answers.probability is None else answers.probability)[
            held
        ],
        features=features if len(np.unique(looks)) >= 0.99 * len(looks) else (),
        looks=looks[held],
    )
    return aside, order[held[order]], who, rng


def apart(
    pool: IntArray, who: IntArray, count: int, rng: np.random.Generator
) -> tuple[IntArray, IntArray]:
    """A row each of `count` random patients, and the rows of all other patients."""
    _, first = np.unique(who[pool], return_index=True)
    chosen = pool[rng.permutation(first)[:count]]
    return chosen, pool[~np.isin(who[pool], who[chosen])]


def draw(pool: IntArray, strata: Sequence[str], cases: int) -> tuple[IntArray, FloatArray]:
    """From a shuffled pool, as many from each stratum as evenly as can be, with their weights.

    A case's weight is its stratum's rows in the pool over those drawn, scaled to a mean of 1.
    """
    if len(pool) < cases:
        raise InputError(
            f"Set aside: {counted(len(pool), 'row')}, for {cases:,} cases. Raise --aside."
        )
    names, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    if _FEWEST_IN_STRATUM * len(names) > cases:
        raise InputError(
            f"--stratify makes {len(names):,} strata, and each needs {_FEWEST_IN_STRATUM} of the "
            f"{cases:,} cases. Choose a column with fewer values."
        )
    by_stratum = np.argsort(stratum, kind="stable")
    turn = np.empty(len(pool), int)
    turn[by_stratum] = np.arange(len(pool)) - np.repeat(sizes.cumsum() - sizes, sizes)
    chosen = np.sort(np.lexsort((stratum, turn))[:cases])
    weights = (sizes / np.bincount(stratum[chosen]))[stratum[chosen]]
    return pool[chosen], weights / weights.mean()
