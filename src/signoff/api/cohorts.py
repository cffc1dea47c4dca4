"""`signoff.cohort` and its result."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from signoff.base.errors import InputError, listed
from signoff.base.extras import need
from signoff.base.files import check_free, whole_file
from signoff.base.options import checked
from signoff.icu.building import DATABASES, Built, build
from signoff.icu.exclusions import PRESETS, Exclusions
from signoff.report.cohort_summary import cohort_summary
from signoff.tables.source import Progress, no_progress
from signoff.tables.writing import writer_for


@dataclass(frozen=True, repr=False)
class IcuCohort:
    """One row a stay, with the data dictionary that `explain` reads. It holds patient data."""

    table: pl.DataFrame
    dictionary: pl.DataFrame
    results: Built

    @property
    def flow(self) -> pl.DataFrame:
        """What each exclusion removed."""
        return pl.DataFrame([dict(step) for step in self.results.flow])

    @staticmethod
    def beside(table: Path, part: str) -> Path:
        return table.with_name(f"{Path(table.name.removesuffix('.gz')).stem}.{part}.csv")

    @staticmethod
    def paths(out: str | os.PathLike[str], *, overwrite: bool) -> list[Path]:
        """Those of the table, its dictionary and its flow, if they can be written."""
        writer_for(path := Path(out).expanduser(), all_text=False)
        paths = [path, *(IcuCohort.beside(path, each) for each in ("dictionary", "flow"))]
        for each in paths:
            check_free(each, overwrite=overwrite)
        return paths

    def save(self, out: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Write the table, and beside it NAME.dictionary.csv and NAME.flow.csv."""
        table, *others = paths = self.paths(out, overwrite=overwrite)
        with ExitStack() as drafts:
            for path, frame in zip(others, (self.dictionary, self.flow), strict=True):
                frame.write_csv(drafts.enter_context(whole_file(path)))
            writer_for(table, all_text=False, sheet="cohort")([self.table])
        return paths

    def __repr__(self) -> str:
        return cohort_summary(self.results)


def cohort(
    database: str,
    folder: str | os.PathLike[str],
    *,
    preset: str | None = None,
    single_admission: bool | None = None,
    first_stay: bool | None = None,
    sepsis: bool | None = None,
    min_age: float | None = None,
    max_age: float | None = None,
    min_hours: float | None = None,
    min_present: float | None = None,
    min_hospital: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    discharge_codes: bool = False,
    progress: Progress = no_progress,
) -> IcuCohort:
    """Build a first-day ICU cohort from a PhysioNet download. With no option, every stay is kept.

    Parameters
    ----------
    database, folder : 'mimic-iv', 'mimic-iii' or 'eicu'; and its files, as csv, csv.gz or Parquet.
    preset : the exclusions of 'yu' or 'med3pa'. Those given here come first.
    single_admission, first_stay : keep patients with one admission, or each one's first stay.
    sepsis : keep stays that meet Sepsis-3 in the first day.
    min_age, max_age, min_hours : in years, and hours in the ICU.
    min_present, min_hospital : the share of SAPS II's predictors, and the stays of a hospital.
    sample, seed : at most so many stays, at random.
    discharge_codes : add MIMIC's chronic conditions, marked as such. They leak the future.
    """
    given = {
        "single_admission": single_admission,
        "first_stay": first_stay,
        "sepsis": sepsis,
        "min_age": min_age,
        "max_age": max_age,
        "min_hours": min_hours,
        "min_present": min_present,
        "min_hospital": min_hospital,
        "sample": sample,
        "seed": seed,
    }
    if (source := DATABASES.get(str(database).lower())) is None:
        raise InputError(f"The database is {database!r}. It must be one of {listed(DATABASES)}.")
    if preset is not None and preset not in PRESETS:
        raise InputError(f"--preset is {preset!r}. The presets are {listed(PRESETS)}.")
    need("icu")
    given = {option: value for option, value in given.items() if value is not None}
    options = checked(Exclusions, **PRESETS.get(preset or "", {}) | given)
    return IcuCohort(*build(source, Path(folder).expanduser(), options, discharge_codes, progress))
