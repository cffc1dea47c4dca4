"""`signoff audit`."""

from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import run_reported


@o.with_export()
def audit(
    context: typer.Context,
    table: o.TableArgument = None,
    outcome: o.Outcome = None,
    probability: o.Probability = None,
    score: o.Score = None,
    out: o.Out = None,
    by: o.By = None,
    metric: Annotated[
        str | None, option("NAME", "Suggest the rate at which it peaks: auc, sensitivity, npv...")
    ] = None,
    reach: Annotated[
        float | None, option("NUMBER", "Suggest the rate at which --metric is this good.")
    ] = None,
    rate: Annotated[
        float | None, option("SHARE", "The declaration rate at which to compare groups.")
    ] = None,
    confidence: Annotated[
        str | None, option("NAME", "Orders the curves: mpc, ipc, apc, learned, model or distance.")
    ] = None,
    threshold: o.Threshold = None,
    positive: o.Positive = None,
    negative: o.Negative = None,
    patient: o.Patient = None,
    features: o.Features = None,
    ignore: o.Ignore = None,
    ipc_target: Annotated[str | None, o.IPC_TARGET] = None,
    trees: o.Trees = 100,
    depth: o.Depth = None,
    mpc: o.Mpc = "minimum",
    lost_below: Annotated[
        float, option("SHARE", "A profile is lost when it keeps under this share of the cohort.")
    ] = 0.0,
    delta: Annotated[float, option("SHARE", "The accepted chance of any false profile.")] = 0.05,
    seed: o.Seed = 0,
    title: o.Title = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    config: o.Config = None,
    **export: object,
) -> None:
    """Find the patients for whom a model fails."""
    from signoff import api

    run_reported(api.audit, api.Audit, context)
