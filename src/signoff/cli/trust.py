"""`signoff trust`."""

from pathlib import Path
from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import allow_all_imports, run_reported


def trust(
    context: typer.Context,
    table: o.TableArgument = None,
    text: Annotated[str | None, option("COLUMN", "Anyone's explanations.")] = None,
    explanations: o.Explanations = None,
    probability: o.Probability = None,
    outcome: o.Outcome = None,
    out: o.Out = None,
    attributions: Annotated[
        Path | None, option("FILE", "For --text: a column a feature, and a row a patient.")
    ] = None,
    model: o.Model = None,
    reference: o.Reference = None,
    dictionary: o.Dictionary = None,
    features: o.ModelFeatures = None,
    ignore: o.Ignore = None,
    positive: o.Positive = None,
    negative: o.Negative = None,
    patient: o.Patient = None,
    threshold: Annotated[
        float | None, option("NUMBER", "The answer is yes from this up: 0.5, or as explained.")
    ] = None,
    alpha: Annotated[float, option("SHARE", "The weight of C.")] = 0.60,
    beta: Annotated[float, option("SHARE", "The weight of E.")] = 0.24,
    gamma: Annotated[float, option("SHARE", "The weight of S.")] = 0.16,
    theta: Annotated[float, option("SHARE", "The threshold on T at E = 1.")] = 0.5,
    kappa: Annotated[float, option("SHARE", "How much higher it is at E = 0.")] = 0.2,
    embedder: o.Embedder = "all-MiniLM-L6-v2",
    lexicon: Annotated[Path | None, option("FILE", "Your own word lists.")] = None,
    guidelines: Annotated[Path | None, option("FILE", "Your own guideline statements.")] = None,
    seed: o.Seed = 0,
    title: o.Title = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    config: o.Config = None,
) -> None:
    """Check and score explanations, and analyse the trust rule."""
    allow_all_imports()
    from signoff import api

    run_reported(api.trust, api.TrustAnalysis, context)
