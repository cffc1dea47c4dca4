"""`signoff monitor`."""

from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import BUDGET_NOT_MET, run_reported


@o.with_export(new=True)
def monitor(
    context: typer.Context,
    gate: o.GateArgument = None,
    table: o.TableArgument = None,
    db: Annotated[str | None, o.DB] = None,
    out: o.Out = None,
    follow_up: o.FollowUp = None,
    horizon: o.Horizon = None,
    false_alarm: o.FalseAlarm = None,
    date: Annotated[str | None, option("COLUMN", "When each row was decided.")] = None,
    as_of: Annotated[
        str | None, option("TIME", "When the table was made. By default, now.")
    ] = None,
    audited: Annotated[str | None, option("COLUMN", "Count only this random sample.")] = None,
    outcome: Annotated[
        str | None, option("COLUMN", "What happened. By default, the gate's.")
    ] = None,
    positive: o.Positive = None,
    negative: o.Negative = None,
    title: o.Title = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    config: o.Config = None,
    **export: object,
) -> None:
    """Watch a gate's budgets and drift, on a log or on a table."""
    from signoff import api

    if run_reported(api.monitor, api.Monitoring, context).alarm:
        raise typer.Exit(BUDGET_NOT_MET)
