"""`signoff log`: checking a log, reading it, and adding what happened."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from signoff.base.errors import counted
from signoff.cli import options as o
from signoff.cli.gate import say_state
from signoff.cli.options import option
from signoff.cli.shared import BUDGET_NOT_MET, opened_log, progress_shown, say

if TYPE_CHECKING:
    from signoff.live.feedback import Taken

WithIds = Annotated[Path, typer.Argument(metavar="TABLE", help="It has each decision's `id`.")]

app = typer.Typer(no_args_is_help=True, help="Verify or export a log, and add outcomes to it.")


@app.command()
def verify(
    db: o.Db = o.USUAL_DB,
    head: Annotated[
        str | None, option("HEAD", "A head, or an id, that was kept elsewhere.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Check that no entry was edited, removed or moved."""
    with opened_log(db) as log, progress_shown() as progress:
        found = log.verify(head, progress=progress)
    text = f"BROKEN. {found.problem}" if found.problem else f"Intact. Entries: {found.entries:,}."
    label = "Sound up to" if found.problem else "Keep this head elsewhere, for the next --head"
    say(found.model_dump_json(indent=1) if json else f"{text}\n{label}: {found.head}")
    if not found.intact:
        raise typer.Exit(BUDGET_NOT_MET)


@app.command()
def export(
    out: Annotated[Path, option("FILE", "A .csv, .csv.gz, .tsv, .parquet or .xlsx file.")],
    db: o.Db = o.USUAL_DB,
    since: Annotated[str | None, option("TIME", "Only decisions from then on, in UTC.")] = None,
    due: Annotated[bool, typer.Option("--due", help="Only those with an overdue outcome.")] = False,
    sample: Annotated[int | None, option("NUMBER", "So many at random, as for a panel.")] = None,
    seed: Annotated[int, option("NUMBER", "Decides the sample.")] = 0,
    overwrite: o.Overwrite = False,
) -> None:
    """Write a row for each decision, with its outcome and its review."""
    with opened_log(db) as log, progress_shown() as progress:
        rows = log.export(
            out,
            since=since,
            due=due,
            sample=sample,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    say(f"Wrote {counted(rows, 'decision')} to {out}. They hold patient data.")


@app.command()
def outcomes(
    table: WithIds,
    db: o.Db = o.USUAL_DB,
    outcome: Annotated[str | None, option("COLUMN", "By default `outcome`, or the gate's.")] = None,
    who: o.Who = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Log what happened, and run the monitor."""
    with opened_log(db) as log:
        _say_taken(
            log.add_outcomes(table, outcome=outcome, who=who, encoding=encoding, sheet=sheet)
        )
        say_state(log)
        if log.status().alarm:
            raise typer.Exit(BUDGET_NOT_MET)


@app.command()
def reviews(
    table: WithIds,
    db: o.Db = o.USUAL_DB,
    answer: Annotated[str, option("COLUMN", "The reviewers' answers.")] = "answer",
    who: o.Who = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Log reviewers' answers."""
    with opened_log(db) as log:
        _say_taken(log.add_reviews(table, answer=answer, who=who, encoding=encoding, sheet=sheet))


def _say_taken(taken: Taken) -> None:
    say(f"New: {taken.new:,}. Corrected: {taken.corrected:,}. Known already: {taken.repeated:,}.")
