"""`signoff decide`."""

from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from signoff.base.errors import counted
from signoff.cli.options import Encoding, GateArgument, Json, Overwrite, Sheet, TableArgument
from signoff.cli.shared import progress_shown, say


def decide(
    gate: GateArgument,
    table: TableArgument,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .csv, .csv.gz, .tsv, .parquet or .xlsx file.")
    ],
    encoding: Encoding = None,
    sheet: Sheet = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Apply a gate to new patients, and write each row with its decision."""
    from signoff.gate.gate import load_gate

    loaded = load_gate(gate)
    with progress_shown() as progress:
        tally = loaded.decide_file(
            table, out, overwrite=overwrite, encoding=encoding, sheet=sheet, progress=progress
        )
    reasons = {name: dict(counts.most_common()) for name, counts in tally.reasons.items()}
    if json:
        counts = {"rows": tally.rows, "decisions": tally.decisions, "reasons": reasons}
        about = {"gate": loaded.checksum, "certified": loaded.certified, "renamed": tally.renamed}
        say(dumps(counts | about, indent=1))
        return

    def line(name: str, count: int) -> str:
        return f"{count:>12,} {count / max(tally.rows, 1):>7.1%}  {name}"

    for old, new in tally.renamed.items():
        say(f"The table's column {old!r} is kept as {new!r}.")
    say(f"Wrote {counted(tally.rows, 'row')} to {out}. They hold patient data.")
    for decision, count in tally.decisions.items():
        say(line(decision, count))
        for reason, rows in reasons[decision].items():
            say(line(f"  {reason}", rows))
