"""`signoff.study_trust_gate`, `signoff.study_med3pa`, and their result."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import Field

from signoff.api.cohorts import IcuCohort
from signoff.api.inputs import configurable, refuse_mistakes
from signoff.api.outputs import Reported
from signoff.base.errors import InputError
from signoff.base.extras import need
from signoff.base.files import whole_folder
from signoff.base.options import Seed, checked
from signoff.base.records import Record
from signoff.explanations.semantic import MINILM, load_embedder
from signoff.icu.catalogue import lab_columns, saps_predictors
from signoff.report.study_summary import study_summary
from signoff.studies.med3pa import med3pa
from signoff.studies.med3pa_sets import Plan
from signoff.studies.results import Studied, StudyResults
from signoff.studies.sites import Named, read_sites
from signoff.studies.trust_gate import trust_gate
from signoff.tables.given import Label, Names, names_in
from signoff.tables.loading import load_cohort
from signoff.tables.names import name_key, split_names
from signoff.tables.reading import Table
from signoff.tables.roles import Roles
from signoff.tables.source import Progress, no_progress
from signoff.tables.writing import writer_for

File = str | os.PathLike[str]


class _Sizes(Record):
    splits: Annotated[int, Field(ge=1, le=10_000)]
    explained: Annotated[int, Field(ge=1, le=10_000)] = 1
    min_hospital: Annotated[int, Field(ge=1)] = 1
    seed: Seed


@dataclass(frozen=True, repr=False)
class Study(Reported):
    """A paper's study on your data. Printing it gives its findings; a notebook shows the report."""

    results: StudyResults
    predictions: dict[str, pl.DataFrame]  # for `certify` and `audit`; they hold patient data

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: table.frame() for name, table in self.results.tables.items()}

    def to_html(self) -> str:
        from signoff.report.page import render_study

        return render_study(self.results)

    def files(self, folder: Path) -> dict[Path, str]:
        tables = {folder / f"{name}.csv": frame.write_csv() for name, frame in self.tables.items()}
        return super().files(folder) | tables

    def save(self, folder: File, *, overwrite: bool = False) -> Path:
        """The report, each table as CSV, and a folder of prediction tables."""
        own = Path(folder).expanduser() / "predictions"
        with whole_folder(own, "*.parquet", overwrite=overwrite, keep=True) as draft:
            for at, (name, frame) in enumerate(self.predictions.items(), start=1):
                path = draft / f"{at:02}-{re.sub(r'\W+', '-', name)[:120]}.parquet"
                writer_for(path, all_text=False)([frame])
            return super().save(folder, overwrite=overwrite)

    def __repr__(self) -> str:
        return study_summary(self.results)


@configurable
def study_trust_gate(
    tables: Table | Sequence[Table] = None,
    *,
    outcome: Names = None,
    positive: Label | None = None,
    negative: Label | None = None,
    patient: str | None = None,
    site: str | None = None,
    features: Names = None,
    ignore: Names = None,
    labs: Names = None,
    dictionary: Table = None,
    splits: int = 1000,
    explained: int = 50,
    embedder: File = MINILM,
    seed: int = 0,
    title: str | None = None,
    encoding: str | None = None,
    config: File | None = None,
    progress: Progress = no_progress,
) -> Study:
    """Run the study of Yu et al.: three models, at and across sites, with its tables and figures.

    Parameters
    ----------
    tables : cohorts, or any tables with features and an outcome. Each is a site; the first is the
        primary one.
    outcome : the endpoints, the primary one first. By default `prolonged_stay` and `died`.
    site : a column whose values are the sites.
    labs : the columns that a stress test takes away. By default, a cohort's labs.
    dictionary : as for `explain`. By default, the one that was saved with the first cohort.
    splits, explained : the splits of Table 6, and the patients who give a model its E and S.
    """
    need("explain")
    sizes = checked(_Sizes, splits=splits, explained=explained, seed=seed)
    named = _named(names_in(outcome), positive, negative, patient, site, features, ignore)
    sites = read_sites(*_sources(tables, dictionary), named, (), encoding, sizes.seed)
    columns = [each.entry.column for each in sites[0].features]
    wanted = {
        *map(
            name_key, lab_columns() if labs is None else split_names(names_in(labs) or (), columns)
        )
    }
    places = [at for at, name in enumerate(columns) if name_key(name) in wanted]
    model = load_embedder(str(embedder))
    return _titled(
        trust_gate(sites, places, sizes.splits, sizes.explained, model, sizes.seed, progress), title
    )


@configurable
def study_med3pa(
    tables: Table | Sequence[Table] = None,
    *,
    outcome: str = "died",
    positive: Label | None = None,
    negative: Label | None = None,
    patient: str | None = None,
    site: str | None = None,
    features: Names = None,
    ignore: Names = None,
    dictionary: Table = None,
    period: str | None = None,
    later: str | None = None,
    hospital: str | None = None,
    min_hospital: int = 225,
    splits: int = 100,
    illustration: Table = None,
    illustration_outcome: str | None = None,
    illustration_probability: str = "risk",
    illustration_patient: str | None = None,
    illustration_ignore: Names = None,
    seed: int = 0,
    title: str | None = None,
    encoding: str | None = None,
    config: File | None = None,
    progress: Progress = no_progress,
) -> Study:
    """Run the study of Lefebvre et al.: MED3pa in a simulation, and in three kinds of validation.

    Parameters
    ----------
    tables, site : as for `study_trust_gate`. The first site trains the model, and the others are
        external. A cohort's features are by default the 17 predictors of SAPS II.
    period, later : a column of years or dates, by default `period`; and its first value that is
        kept for temporal validation. By default that is about the last 45% of the rows.
    hospital, min_hospital : by default `hospital`. Each with so many stays is judged apart.
    splits : for the comparison of confidence scores.
    illustration : a table of predictions for the clinical illustration, with its columns in the
        four options that follow. By default, the study's own largest set.
    """
    need("explain")
    sizes = checked(_Sizes, splits=splits, min_hospital=min_hospital, seed=seed)
    labels = (period or "period", hospital or "hospital")
    named = _named([outcome], positive, negative, patient, site, features, ignore, labels)
    sites = read_sites(
        *_sources(tables, dictionary), named, saps_predictors(), encoding, sizes.seed
    )
    for name, where in ((period, sites[:1]), (hospital, sites[1:] or sites)):
        if name is not None and not any(name in each.texts for each in where):
            raise InputError(
                f"There is no column {name!r} where it is needed. The first table gives "
                "--period, and the others --hospital."
            )
    other = None
    if illustration is not None:
        if illustration_outcome is None:
            raise InputError("Name the outcome of --illustration with --illustration-outcome.")
        roles = Roles(
            outcome=illustration_outcome,
            probability=illustration_probability,
            patient=illustration_patient,
            ignore=tuple(names_in(illustration_ignore) or ()),
        )
        refuse_mistakes(other := load_cohort(illustration, roles, seed=sizes.seed), 0.5)
    plan = Plan(
        labels[0], later and str(later), labels[1], sizes.min_hospital, sizes.splits, sizes.seed
    )
    return _titled(med3pa(sites, other, plan, progress), title)


def _named(
    outcomes: Sequence[str] | None,
    positive: Label | None,
    negative: Label | None,
    patient: str | None,
    site: str | None,
    features: Names,
    ignore: Names,
    labels: Sequence[str] = (),
) -> Named:
    yes, no = (None if label is None else str(label) for label in (positive, negative))
    return Named(
        outcomes, yes, no, patient, site, names_in(features), names_in(ignore) or (), labels
    )


def _sources(tables: Table | Sequence[Table], dictionary: Table) -> tuple[list[Table], Table]:
    """The tables, and the dictionary that was given or that came with the first cohort."""
    given = list(tables) if isinstance(tables, list | tuple) else [] if tables is None else [tables]
    if dictionary is None and given and isinstance(given[0], IcuCohort):
        dictionary = given[0].dictionary
    elif dictionary is None and given and isinstance(given[0], str | os.PathLike):
        beside = IcuCohort.beside(Path(given[0]).expanduser(), "dictionary")
        dictionary = beside if beside.is_file() else None
    return [each.table if isinstance(each, IcuCohort) else each for each in given], dictionary


def _titled(studied: Studied, title: str | None) -> Study:
    return Study(studied.results.model_copy(update={"title": title}), studied.predictions)
