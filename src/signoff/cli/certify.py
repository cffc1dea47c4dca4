"""`signoff certify`."""

from pathlib import Path
from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import BUDGET_NOT_MET, run_reported


@o.with_export()
def certify(
    context: typer.Context,
    table: o.TableArgument = None,
    outcome: o.Outcome = None,
    probability: o.Probability = None,
    score: o.Score = None,
    max_error: Annotated[
        float | None, option("SHARE", "Wrong answers among automatic ones, at most: 0.1 is 10%.")
    ] = None,
    out: o.Out = None,
    max_missed: Annotated[
        float | None,
        option("SHARE", "Events cleared as 'no', among all, at most. By default --max-error."),
    ] = None,
    panel: Annotated[
        Path | None, option("STUDY", "Take the budgets from this panel's result.")
    ] = None,
    policy: o.Policy = None,
    rate: Annotated[
        float | None, option("SHARE", "Fix this automatic share, and certify the bounds there.")
    ] = None,
    delta: Annotated[float, option("SHARE", "The accepted chance of a false certificate.")] = 0.05,
    threshold: o.Threshold = None,
    positive: o.Positive = None,
    negative: o.Negative = None,
    patient: o.Patient = None,
    within: Annotated[
        str | None, option("COLUMN", "The budgets must hold in each of its groups.")
    ] = None,
    features: o.Features = None,
    ignore: o.Ignore = None,
    confidence: Annotated[
        str,
        option("NAME", "auto, model, calibrated, learned, distance, ipc, apc, mpc, or a column."),
    ] = "auto",
    method: Annotated[str, option("NAME", "fallback, or bonferroni (Yu et al.).")] = "fallback",
    answers: Annotated[str, option("both|no|yes", "Which answers may be automatic.")] = "both",
    caution: Annotated[
        bool, typer.Option(help="Warn of automatic rows in confirmed profiles.")
    ] = True,
    ipc_target: Annotated[str, o.IPC_TARGET] = "sigmoid",
    trees: o.Trees = 100,
    depth: o.Depth = None,
    mpc: o.Mpc = "minimum",
    seed: o.Seed = 0,
    title: o.Title = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    config: o.Config = None,
    **export: object,
) -> None:
    """Certify a gate from a table of predictions and outcomes."""
    from signoff import api

    if not run_reported(api.certify, api.Certification, context).certified:
        raise typer.Exit(BUDGET_NOT_MET)
