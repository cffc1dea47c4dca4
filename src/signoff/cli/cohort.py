"""`signoff cohort`."""

from pathlib import Path
from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import chosen_options, progress_shown, say


def cohort(
    context: typer.Context,
    database: Annotated[
        str, typer.Argument(metavar="mimic-iv|mimic-iii|eicu", help="Which it is.")
    ],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The download from PhysioNet.")],
    out: Annotated[Path, option("FILE", "A .csv, .csv.gz, .tsv, .parquet or .xlsx file.")],
    preset: Annotated[str | None, option("yu|med3pa", "That paper's exclusions.")] = None,
    single_admission: Annotated[bool | None, typer.Option(help="Only patients with one.")] = None,
    first_stay: Annotated[bool | None, typer.Option(help="Only each patient's first.")] = None,
    sepsis: Annotated[bool | None, typer.Option(help="Only Sepsis-3 in the first day.")] = None,
    min_age: Annotated[float | None, option("YEARS", "No one younger.")] = None,
    max_age: Annotated[float | None, option("YEARS", "No one older. Past 89, all are 90.")] = None,
    min_hours: Annotated[float | None, option("HOURS", "No shorter stay.")] = None,
    min_present: Annotated[float | None, option("SHARE", "Of the SAPS II predictors.")] = None,
    min_hospital: Annotated[int | None, option("NUMBER", "No hospital with fewer stays.")] = None,
    sample: Annotated[int | None, option("NUMBER", "At most so many stays, at random.")] = None,
    seed: Annotated[int, option("NUMBER", "Decides the sample.")] = 0,
    discharge_codes: Annotated[
        bool, typer.Option("--discharge-codes", help="Add conditions from them. They leak.")
    ] = False,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """Build a first-day ICU cohort from MIMIC-IV, MIMIC-III or eICU."""
    from signoff import api

    options = {
        n: v for n, v in chosen_options(context).items() if n not in ("out", "overwrite", "json")
    }
    api.IcuCohort.paths(out, overwrite=overwrite)  # refuse before the work, not after
    with progress_shown() as progress:
        result = api.cohort(**options, progress=progress)
    table, dictionary, flow = result.save(out, overwrite=overwrite)
    say(result.results.model_dump_json(indent=1) if json else f"{result}\n")
    say(f"Wrote {table}, which holds patient data, with {dictionary} and {flow}.", aside=json)
