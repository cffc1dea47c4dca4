"""`signoff panel score`."""

from pathlib import Path
from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import BUDGET_NOT_MET, run_reported


def score(
    context: typer.Context,
    study: Annotated[
        Path | None, typer.Argument(metavar="STUDY", help="A study, or a table of ratings.")
    ] = None,
    out: o.Out = None,
    policy: o.Policy = None,
    har_weight: Annotated[float | None, option("SHARE", "w_H. By default 0.6.")] = None,
    outcome_weight: Annotated[float | None, option("SHARE", "Lambda. By default 0.7.")] = None,
    costs: Annotated[
        str | None, option("ERROR,EXPLANATION", "Set w_H from the costs of the two failures.")
    ] = None,
    compare: Annotated[
        list[str] | None, option("A/B=TIMES", "Or from comparisons, such as har/eri=2.")
    ] = None,
    e0: Annotated[float, option("NUMBER", "The E_e that a case should reach.")] = 0.7,
    eri_target: Annotated[float, option("NUMBER", "The ERI that a case should reach.")] = 0.6,
    by: o.By = None,
    cutoff: Annotated[
        int | None, option("2..5", "The lowest yes, if a table's `acceptable` is from 1 to 5.")
    ] = None,
    title: o.Title = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    config: o.Config = None,
) -> None:
    """Compute Ethical Explainability, and the experts' agreement."""
    from signoff import api

    ruling = run_reported(api.score_panel, api.PanelScore, context).results.ruling
    if ruling is not None and ruling.band is None:
        raise typer.Exit(BUDGET_NOT_MET)
