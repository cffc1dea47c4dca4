"""A study's tables as sites: matrices of the same features, with outcomes and patients."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import NO_ROWS, InputError, listed
from signoff.base.records import FEWEST_NAMED
from signoff.explanations.dictionary import entries_for
from signoff.explanations.features import Feature, as_input, as_matrix
from signoff.explanations.subject import MOST_FEATURES
from signoff.icu.building import IDENTITY, OUTCOMES, repeats_others
from signoff.icu.catalogue import CODED
from signoff.reliability.leaks import check_leaks
from signoff.studies.patients import check_unnamed, keys_of, shuffled
from signoff.tables.cells import Column, as_text, parse_column, tidy
from signoff.tables.checks import check_repeats
from signoff.tables.cohort import Cohort
from signoff.tables.kinds import kind_of
from signoff.tables.names import find_columns, name_key, split_names
from signoff.tables.outcomes import missing_words, read_outcomes
from signoff.tables.reading import Table
from signoff.tables.roles import NO_PATIENT, Roles
from signoff.tables.sheet import Sheet

RISK, PATIENT = "risk", "patient_id"

_MOST_SITES = 20


@dataclass(frozen=True)
class Named:
    """Which column is what. None is a cohort's usual one."""

    outcomes: Sequence[str] | None
    positive: str | None
    negative: str | None
    patient: str | None
    site: str | None
    features: Sequence[str] | None
    ignore: Sequence[str]
    labels: Sequence[str] = ()  # further columns to keep as text, where a table has them


@dataclass(frozen=True)
class Site:
    """Patients are shuffled. A patient's rows are together, and shuffled too."""

    name: str
    features: Sequence[Feature]
    matrix: FloatArray
    events: Mapping[str, FloatArray]  # 1, 0 or NaN
    patient: IntArray  # one number for a patient, in every site
    texts: pl.DataFrame  # the patient's identifier, and any `labels`

    def __len__(self) -> int:
        return len(self.patient)

    @property
    def patients(self) -> int:
        return len(np.unique(self.patient))

    @property
    def firsts(self) -> BoolArray:
        """Each patient's first row."""
        return np.asarray(np.diff(self.patient, prepend=-1) != 0)

    def take(self, rows: IntArray | BoolArray, name: str | None = None) -> Site:
        rows = np.arange(len(self))[rows]
        events = {outcome: each[rows] for outcome, each in self.events.items()}
        return Site(
            name or self.name,
            self.features,
            self.matrix[rows],
            events,
            self.patient[rows],
            self.texts[rows],
        )

    def known(self, outcome: str) -> Site:
        return self.take(~np.isnan(self.events[outcome]))

    def split(self, share: float) -> tuple[Site, Site]:
        first = self.firsts.cumsum() <= round(share * self.patients)
        return self.take(first), self.take(~first)

    def without(self, other: Site) -> Site:
        return self.take(~np.isin(self.patient, other.patient))

    def rarer(self, outcome: str) -> int:
        """The rows of the rarer class."""
        return min(int(np.count_nonzero(self.events[outcome] == each)) for each in (0, 1))

    def predictions(self, outcome: str, risk: FloatArray) -> pl.DataFrame:
        """The table that `certify` and `audit` take."""
        names = [each.entry.column for each in self.features]
        plain = [replace(each, dtype=None) for each in self.features]
        own = {outcome: self.events[outcome].astype(np.int8), RISK: risk}
        frame: pl.DataFrame = as_input(self.matrix, plain, names, "polars")
        return pl.DataFrame([self.texts[PATIENT], *frame.get_columns()]).with_columns(**own)


def read_sites(
    tables: Sequence[Table],
    dictionary: Table,
    named: Named,
    usual_features: Sequence[str],
    encoding: str | None,
    seed: int,
) -> list[Site]:
    """A site for each table, or each value of `named.site`. `usual_features` are a cohort's."""
    if not tables:
        raise InputError("Give one or more cohorts, or tables with features and an outcome.")
    sheets = [Sheet.read(each, named.outcomes or (), encoding, None) for each in tables]
    first = sheets[0]
    if not all(len(each.frame) for each in sheets):
        raise InputError(NO_ROWS)
    outcomes = split_names(
        named.outcomes or [n for n in OUTCOMES if first.own(n)], first.frame.columns
    )
    if not outcomes:
        raise InputError("Name the column that says what happened with --outcome.")
    patient = named.patient or (PATIENT if first.own(PATIENT) else None)
    names = _feature_names(
        sheets, named, [*outcomes, patient, named.site, *named.labels], usual_features
    )
    features, matrices = _folded(
        *as_matrix(sheets[::-1], entries_for(names, dictionary, first.frame.columns))
    )
    sites, numbers = [], dict[tuple[str, str], int]()
    # Two databases may give one number to two people. Any other tables may share patients.
    built = all(each.own(name) for each in sheets for name in IDENTITY)
    if patient is None:
        check_unnamed(sheets, outcomes)
    for at, (sheet, matrix) in enumerate(zip(sheets, matrices[::-1], strict=True)):
        events = {name: _events(sheet, name, named) for name in outcomes}
        source = _texts(sheet, "database")[0] if built else ""
        labels = [n for n in (patient, named.site, *named.labels) if n and sheet.own(n)]
        ties = (_texts(sheet, name).rank("dense").to_numpy() for name in labels)
        order = np.lexsort([*ties, *events.values(), *matrix.T])  # so that the file's has no say
        keys = ids = pl.Series([f"{at + 1}-{place + 1}" for place in order.argsort()])
        if patient and patient.lower() != NO_PATIENT:
            ids, keys = _texts(sheet, patient), keys_of(sheet, patient)
        elif patient is None:
            columns = {n: sheet.column(n) for n in sheet.frame.columns if n not in outcomes}
            kinds = {name: kind_of(name, column) for name, column in columns.items()}
            check_repeats(Roles(), columns, kinds, events[outcomes[0]] == 1, None)
        who = np.array([numbers.setdefault((source, key), len(numbers)) for key in keys[order]])
        mixed = shuffled(who, np.column_stack([matrix, *events.values()])[order], seed)
        texts = {PATIENT: ids, **{n: _texts(sheet, n) for n in named.labels if sheet.own(n)}}
        site = Site(
            source or _name_of(tables[at], at),
            features,
            matrix,
            events,
            who[order.argsort()],
            pl.DataFrame(texts),
        )
        site = site.take(order := order[mixed])
        if named.features is None:
            _check_leaks(site, {name: sheet.column(name).take(order) for name in names})
        if named.site is None:
            sites.append(site)
            continue
        values = _texts(sheet, named.site)[order]
        for value in values.filter(values != "").unique().sort()[: _MOST_SITES + 1]:
            part = site.take((values == value).to_numpy(), f"{named.site} {value}")
            small = part.patients < FEWEST_NAMED
            sites.append(replace(part, name=f"small site {len(sites) + 1}") if small else part)
    if not 0 < len(sites) <= _MOST_SITES:
        raise InputError(f"There must be 1 to {_MOST_SITES} sites. Check --site, or merge some.")
    alike = len({site.name for site in sites}) < len(sites)
    return [
        replace(s, name=f"{s.name} ({at})") if alike else s for at, s in enumerate(sites, start=1)
    ]


def _feature_names(
    sheets: Sequence[Sheet], named: Named, roles: Sequence[str | None], usual: Sequence[str]
) -> list[str]:
    first = sheets[0]
    taken = {name_key(name) for name in (*roles, RISK, PATIENT) if name}
    if named.features is not None:
        names = split_names(named.features, first.frame.columns)
        if twice := [name for name in names if name_key(name) in taken]:
            raise InputError(f"{listed(twice)} cannot be a feature. Take it out of --features.")
    else:
        taken |= {*OUTCOMES, *map(name_key, split_names(named.ignore, first.frame.columns))}
        names = first.frame.columns
        if all(map(first.own, IDENTITY)):
            names = list(usual) or [n for n in names if n not in IDENTITY and not repeats_others(n)]
        names = [
            name
            for name in find_columns(names, first.frame.columns)
            if name_key(name) not in taken
            and not name_key(name).endswith(CODED)
            and all(each.own(name) for each in sheets)
            and any(kind_of(name, each.column(name)) in ("number", "category") for each in sheets)
        ]
    if not 0 < len(names) <= MOST_FEATURES:
        raise InputError(
            f"The tables share {len(names):,} features, and need 1 to {MOST_FEATURES}. Name them "
            "with --features."
        )
    return names


def _folded(
    features: list[Feature], matrices: list[FloatArray]
) -> tuple[list[Feature], list[FloatArray]]:
    """With one level for all spellings of a value. The study's own models know no other."""
    for at, feature in enumerate(features):
        if feature.levels:
            levels = parse_column(pl.Series([str(each) for each in feature.levels])).levels()
            features[at] = replace(feature, levels=tuple(levels.labels), dtype=None)
            codes = np.append(np.where(levels.codes < 0, np.nan, levels.codes), np.nan)
            for matrix in matrices:
                matrix[:, at] = codes[np.nan_to_num(matrix[:, at], nan=-1).astype(int)]
    return features, matrices


def _events(sheet: Sheet, name: str, named: Named) -> FloatArray:
    column = sheet.column(name, missing_words(named.positive, named.negative))
    return read_outcomes(name, column, named.positive, named.negative, (None, None)).events


def _texts(sheet: Sheet, name: str) -> pl.Series:
    [own] = find_columns([name], sheet.frame.columns)
    return tidy(as_text(sheet.frame[own])).str.replace(r"^(\d+)\.0$", "$1").fill_null("")


def _name_of(table: Table, at: int) -> str:
    is_path = isinstance(table, str | os.PathLike)
    return Path(table).name.partition(".")[0] if is_path else f"table {at + 1}"  # type: ignore[arg-type]


def _check_leaks(site: Site, columns: Mapping[str, Column]) -> None:
    for event in site.events.values():
        known = ~np.isnan(event)
        flat = {"": Column(np.full(known.sum(), np.nanmean(event)))}
        own = {name: column.take(known) for name, column in columns.items()}
        check_leaks(Cohort(flat, "", {}, event[known] == 1, None), own, 0.5)
