"""`signoff explain`."""

from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import allow_all_imports, run_reported


def explain(
    context: typer.Context,
    table: o.TableArgument = None,
    model: o.Model = None,
    probability: Annotated[
        str | None, option("COLUMN", "With no --model: its predictions, to fit a stand-in to.")
    ] = None,
    outcome: Annotated[str | None, option("COLUMN", "What happened: never a feature.")] = None,
    out: o.Out = None,
    rows: Annotated[str | None, option("1-20,35", "The rows to explain. By default, all.")] = None,
    show: Annotated[str | None, option("1-5,35", "The rows to show on the page.")] = None,
    reference: o.Reference = None,
    dictionary: o.Dictionary = None,
    features: o.ModelFeatures = None,
    ignore: o.Ignore = None,
    fixed: Annotated[
        list[str] | None, option("COLUMN", "Never changed, as age and sex; 'none' frees those.")
    ] = None,
    positive: o.Positive = None,
    patient: o.Patient = None,
    threshold: Annotated[float, option("NUMBER", "The answer is yes from this up.")] = 0.5,
    samples: Annotated[int, option("NUMBER", "For the local surrogates.")] = 5000,
    min_fidelity: Annotated[float, option("SHARE", "The least held-out R² of a stand-in.")] = 0.8,
    seed: o.Seed = 0,
    title: o.Title = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    config: o.Config = None,
) -> None:
    """Explain each prediction by three methods, and in a short true text."""
    allow_all_imports()
    from signoff import api

    run_reported(api.explain, api.Explanations, context)
