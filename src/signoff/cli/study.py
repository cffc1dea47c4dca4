"""`signoff study`: the papers' studies on your data."""

from pathlib import Path
from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import allow_all_imports, run_reported

Tables = Annotated[
    list[Path] | None,
    typer.Argument(metavar="TABLE...", help="Cohorts, or tables of features. The first leads."),
]
Site = Annotated[str | None, option("COLUMN", "Its values are the sites. By default, the tables.")]

app = typer.Typer(no_args_is_help=True, help="Run a paper's study on cohorts, or on any table.")


@app.command("trust-gate")
def trust_gate(
    context: typer.Context,
    tables: Tables = None,
    out: o.Out = None,
    outcome: Annotated[
        list[str] | None, option("COLUMN", "The endpoints. By default prolonged_stay and died.")
    ] = None,
    positive: o.Positive = None,
    negative: o.Negative = None,
    patient: o.Patient = None,
    site: Site = None,
    features: o.Features = None,
    ignore: o.Ignore = None,
    labs: Annotated[list[str] | None, option("COLUMN", "Those that a stress test removes.")] = None,
    dictionary: o.Dictionary = None,
    splits: Annotated[int, option("NUMBER", "Of Table 6.")] = 1000,
    explained: Annotated[int, option("NUMBER", "Patients for a model's E and S.")] = 50,
    embedder: o.Embedder = "all-MiniLM-L6-v2",
    seed: o.Seed = 0,
    title: o.Title = None,
    encoding: o.Encoding = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    config: o.Config = None,
) -> None:
    """Yu et al.: the trust rule and certified thresholds, for three models."""
    allow_all_imports()
    from signoff import api

    run_reported(api.study_trust_gate, api.Study, context)


@app.command()
def med3pa(
    context: typer.Context,
    tables: Tables = None,
    out: o.Out = None,
    outcome: Annotated[str, option("COLUMN", "What happened.")] = "died",
    positive: o.Positive = None,
    negative: o.Negative = None,
    patient: o.Patient = None,
    site: Site = None,
    features: o.Features = None,
    ignore: o.Ignore = None,
    dictionary: o.Dictionary = None,
    period: Annotated[
        str | None, option("COLUMN", "Years, numbers or dates. By default `period`.")
    ] = None,
    later: Annotated[str | None, option("VALUE", "The first period that is held back.")] = None,
    hospital: Annotated[str | None, option("COLUMN", "By default `hospital`.")] = None,
    min_hospital: Annotated[int, option("NUMBER", "The stays of one that is judged apart.")] = 225,
    splits: Annotated[int, option("NUMBER", "For the comparison of scores.")] = 100,
    illustration: Annotated[Path | None, option("FILE", "Predictions, for Figure 6.")] = None,
    illustration_outcome: o.Outcome = None,
    illustration_probability: Annotated[str, option("COLUMN", "Its model's probability.")] = "risk",
    illustration_patient: o.Patient = None,
    illustration_ignore: o.Ignore = None,
    seed: o.Seed = 0,
    title: o.Title = None,
    encoding: o.Encoding = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    config: o.Config = None,
) -> None:
    """Lefebvre et al.: MED3pa in internal, temporal and external validation."""
    allow_all_imports()
    from signoff import api

    run_reported(api.study_med3pa, api.Study, context)
