"""`signoff certify`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from signoff.base.files import check_free
from signoff.cli.shared import (
    NOT_CERTIFIED,
    Encoding,
    Json,
    Overwrite,
    Sheet,
    TableArgument,
    progress_shown,
    say,
)


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text)


def certify(
    context: typer.Context,
    table: TableArgument,
    outcome: Annotated[str, _column("What happened.")],
    probability: Annotated[str, _column("The model's probability of the event.")],
    max_error: Annotated[
        float,
        Option(metavar="SHARE", help="Wrong answers among automatic ones, at most: 0.1 is 10%."),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write gate.json, results.json and report.html here."),
    ] = None,
    max_missed: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Events answered 'no' automatically, among all events, at most. "
            "1 lifts it.  [default: --max-error]",
        ),
    ] = None,
    delta: Annotated[
        float, Option(metavar="SHARE", help="The accepted chance of a false certificate.")
    ] = 0.05,
    threshold: Annotated[
        str, Option(metavar="NUMBER|youden", help="The prediction is yes from this probability up.")
    ] = "0.5",
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The outcome that is the event.")
    ] = None,
    negative: Annotated[
        str | None, Option(metavar="LABEL", help="The outcome that is no event.")
    ] = None,
    patient: Annotated[str | None, _column("The patient's identifier, or 'none'.")] = None,
    within: Annotated[str | None, _column("The budgets must hold in each of its groups.")] = None,
    features: Annotated[
        list[str] | None, _column("Learn from these alone. Repeat it, or use commas.")
    ] = None,
    ignore: Annotated[
        list[str] | None, _column("Leave these out. Repeat it, or use commas.")
    ] = None,
    confidence: Annotated[
        str, Option(metavar="NAME", help="auto, model, calibrated, learned, or a column.")
    ] = "auto",
    method: Annotated[
        str, Option(metavar="NAME", help="fallback, or bonferroni (Yu et al.).")
    ] = "fallback",
    answers: Annotated[
        str, Option(metavar="both|no|yes", help="Which answers may be automatic.")
    ] = "both",
    seed: Annotated[int, Option(help="Decides which rows fit and which test.")] = 0,
    title: Annotated[str | None, Option(help="A heading for the report.")] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Certify a gate from a table of predictions and outcomes."""
    from signoff.api import certification

    if out:  # refuse before the work, not after
        for name in certification.SAVED_FILES:
            check_free(out.expanduser() / name, overwrite=overwrite)
    options = {k: v for k, v in context.params.items() if k not in ("out", "overwrite", "json")}
    options["features"] = features or None
    with progress_shown() as progress:
        result = certification.certify(**options, progress=progress)
    report = result.save(out, overwrite=overwrite) if out else None

    say(result.to_json().rstrip() if json else f"{result}\n")
    if report is None:
        say("Nothing was saved. Add --out DIR to keep the gate and the report.", aside=json)
    else:
        say(f"Report: {report}\nGate:   {report.with_name('gate.json')}", aside=json)
    if not result.certified:
        raise typer.Exit(NOT_CERTIFIED)
