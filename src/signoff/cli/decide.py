"""`signoff decide`."""

from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from signoff.base.errors import counted
from signoff.cli.shared import Encoding, Json, Overwrite, Sheet, TableArgument, progress_shown, say


def decide(
    gate: Annotated[Path, typer.Argument(metavar="GATE", help="The gate.json that certify wrote.")],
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
    reasons = dict(tally.reasons.most_common())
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
    for reason, count in reasons.items():
        say(line(f"  {reason}", count))
