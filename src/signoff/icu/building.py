"""A cohort: its table, its data dictionary, and the account of how it was made."""

import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import polars as pl

from signoff.base.errors import InputError, listed
from signoff.base.records import RESULTS_FORMAT, Record, now, versions
from signoff.icu import exclusions
from signoff.icu.catalogue import CODED, severity, variables
from signoff.icu.eicu import EICU
from signoff.icu.extraction import extract
from signoff.icu.feeds import Database
from signoff.icu.files import opened
from signoff.icu.mimic import MIMIC_III, MIMIC_IV
from signoff.icu.scores import WORST, with_scores
from signoff.tables.source import Progress

DATABASES = {"mimic-iv": MIMIC_IV, "mimic-iii": MIMIC_III, "eicu": EICU}
IDENTITY = ("database", "stay_id", "patient_id", "hospital", "period")
OUTCOMES = ("prolonged_stay", "died")

_OLDEST = 90  # all three hide any age past 89
_WORDS = {"min": "lowest ", "max": "highest ", "mean": "average ", "sum": "", "any": ""}
_SCORES = {
    "saps2": "SAPS II",
    "saps2_probability": "probability of death by SAPS II",
    "sofa": "SOFA",
    "sepsis3": "Sepsis-3",
}
_Entry = tuple[str, str, str | None, float | None, float | None]


class Built(Record):
    format: int = RESULTS_FORMAT
    created: datetime
    versions: dict[str, str]
    database: str
    stays: int
    patients: int
    outcomes: dict[str, int]  # the stays with each
    unknown: dict[str, int]  # and those for which it is not recorded
    flow: tuple[exclusions.Step, ...]
    missing_tables: tuple[str, ...]
    absent: tuple[str, ...]  # columns that are empty, since no table feeds them
    coded: tuple[str, ...]  # columns from discharge codes


def build(
    database: Database,
    folder: Path,
    options: exclusions.Exclusions,
    coded: bool,
    progress: Progress,
) -> tuple[pl.DataFrame, pl.DataFrame, Built]:
    if coded and not any(feed.name == "code" for feed in database.feeds):
        raise InputError(f"{database.title} has no discharge codes. Leave out --discharge-codes.")
    with opened(folder) as download:
        lacking = [table for table in database.sepsis_tables if not download.has(table)]
        if options.sepsis and lacking:
            raise InputError(f"--sepsis needs the table {listed(lacking)}, which {folder} lacks.")
        found = extract(download, database, coded, progress)
    stays = found.stays.with_columns(
        pl.col("age").clip(0, _OLDEST).cast(pl.Int16),
        pl.col("patient_id").cast(pl.String),
        database=pl.lit(database.title),
        prolonged_stay=(pl.col("hours") > 72).cast(pl.Int8),
    )
    stays, flow = exclusions.apply(with_scores(stays, coded=coded, sepsis=not lacking), options)
    if not len(stays):
        steps = "; ".join(f"{each.step}: {each.stays:,}" for each in flow)
        raise InputError(f"No stay is left. {steps}. Ease an exclusion.")
    entries = list(_entries(coded))
    table = stays.select(*IDENTITY, *OUTCOMES[::-1], *(entry[0] for entry in entries))
    hidden = [(each, each, None, None, None) for each in IDENTITY]
    dictionary = pl.DataFrame(
        [*hidden, *entries], ["column", "label", "unit", "low", "high"], orient="row"
    )
    sensitive = (
        pl.when(pl.col("column").is_in(IDENTITY)).then(pl.lit("yes")).otherwise(pl.lit("no"))
    )
    return (
        table,
        dictionary.with_columns(sensitive=sensitive),
        Built(
            created=now(),
            versions=versions(),
            database=database.title,
            stays=len(table),
            patients=table["patient_id"].n_unique(),
            outcomes={each: int(table[each].cast(pl.Int64).sum()) for each in OUTCOMES},
            unknown={each: table[each].null_count() for each in OUTCOMES},
            flow=flow,
            missing_tables=tuple(found.missing_tables),
            absent=(*found.absent, *["sepsis3"] * bool(lacking)),
            coded=tuple(each for each in table.columns if each.endswith(CODED)),
        ),
    )


def repeats_others(column: str) -> bool:
    """Whether a cohort's column is made of its others, as a score is."""
    return column.removesuffix(CODED) in _SCORES or column.endswith((WORST, "_fio2_ventilated"))


def _entries(coded: bool) -> Iterator[_Entry]:
    def measured(column: str, label: str, name: str) -> _Entry:
        low, high = (
            float(e) if math.isfinite(e) else None
            for e in variables()[name].normal or (math.inf,) * 2
        )
        return column, label, variables()[name].unit, low, high

    yield "age", "age", "years", None, None
    yield from (
        (name, label, None, None, None)
        for name, label in (("sex", "sex"), ("admission", "type of admission"))
    )
    for each in variables().values():
        for column, summary in each.columns.items():
            yield measured(column, _WORDS[summary] + each.label, each.name)
    for column in severity()["saps2"]:
        if (name := column.removesuffix(WORST)) != column:
            yield measured(column, f"worst {variables()[name].label}", name)
    yield measured("pao2_fio2_ventilated", "lowest PaO2/FiO2 if ventilated", "pao2_fio2")
    yield from ((name, label, None, None, None) for name, label in _SCORES.items())
    if coded:
        labels = {name: each.label for name, each in variables().items() if "code" in each.matches}
        for name, label in (
            labels | {n: text for n, text in _SCORES.items() if "saps" in n}
        ).items():
            yield name + CODED, f"{label}, by discharge codes", None, None, None
