"""`signoff demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from signoff.cli.options import Json, Overwrite
from signoff.cli.shared import say


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path(
        "signoff-demo"
    ),
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Certify a gate on a simulated cohort with a planted blind spot."""
    from signoff.api import demonstration

    result = demonstration.demo(out, overwrite=overwrite)
    table, gate = out / demonstration.DEMO_TABLE, out / "gate.json"

    def command(*words: object) -> str:
        return "  " + shlex.join(["signoff", *map(str, words)])

    columns = ("--outcome", "died", "--probability", "risk")
    budget = ("--max-error", demonstration.DEMO_BUDGET)
    lines = [
        "The blind spot: the simulated model gives immunosuppressed patients far too low a risk.",
        "Repeat the run, or add --confidence model to see a gate that does not learn of it:",
        command(
            "certify", table, *columns, *budget, "--title", "Simulated", "--out", out / "again"
        ),
        "Apply the gate:",
        command("decide", gate, table, "--out", out / "decisions.csv"),
        f"\nReport: {(out / 'report.html').resolve()}",
    ]
    say(result.to_json().rstrip() if json else f"{result}\n")
    say("\n".join(lines), aside=json)
