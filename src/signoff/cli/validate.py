"""`signoff validate`."""

from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import BUDGET_NOT_MET, run_reported


@o.with_export(new=True)
def validate(
    context: typer.Context,
    gate: o.GateArgument = None,
    table: o.TableArgument = None,
    out: o.Out = None,
    by: o.By = None,
    date: Annotated[str | None, option("COLUMN", "Show each period of these dates.")] = None,
    period: Annotated[
        str | None, option("month|quarter|year", "By default, by the dates' span.")
    ] = None,
    outcome: Annotated[
        str | None, option("COLUMN", "What happened. By default, the gate's.")
    ] = None,
    positive: o.Positive = None,
    negative: o.Negative = None,
    patient: o.Patient = None,
    delta: Annotated[
        float | None,
        option("SHARE", "The accepted chance of any false alarm. By default, the gate's."),
    ] = None,
    title: o.Title = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    config: o.Config = None,
    **export: object,
) -> None:
    """Test a gate's budgets on new rows, by site and period."""
    from signoff import api

    if run_reported(api.validate, api.Validation, context).violated:
        raise typer.Exit(BUDGET_NOT_MET)
