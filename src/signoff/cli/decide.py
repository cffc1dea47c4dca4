"""`signoff decide`."""

from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from signoff.base.errors import InputError, counted
from signoff.base.files import write_texts
from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import chosen_options, progress_shown, say


@o.with_export(new=True)
def decide(
    context: typer.Context,
    gate: o.GateArgument = None,
    table: o.TableArgument = None,
    out: Annotated[
        Path | None, option("FILE", "A .csv, .csv.gz, .tsv, .parquet or .xlsx file, or a folder.")
    ] = None,
    db: Annotated[
        str | None, option("FILE|URL", "Log the decisions, and obey a suspension.")
    ] = None,
    who: o.Who = None,
    cluster: Annotated[str | None, option("ADDRESS", "A Dask scheduler, for Parquet.")] = None,
    as_of: Annotated[
        str | None, option("TIME", "When the stays' scores were exported. By default, now.")
    ] = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
    config: o.Config = None,
    **export: object,
) -> None:
    """Apply a gate to new patients, and write each row or stay with its decision."""
    from signoff.api.deciding import decide_file
    from signoff.base.settings import SETTINGS_FILE, settings_text
    from signoff.gate.gate import load_gate

    options = chosen_options(context)
    out, overwrite, json = (options.pop(name, False) for name in ("out", "overwrite", "json"))
    if not out:
        raise InputError("Name the file for the decisions with --out.")
    settings, text = Path(f"{Path(out)}.{SETTINGS_FILE}"), settings_text("decide", options)
    loaded = load_gate(options.pop("gate", None))
    with progress_shown() as progress:
        table = options.pop("table", None)
        tally = decide_file(loaded, table, out, overwrite=overwrite, progress=progress, **options)
    write_texts({settings: text}, overwrite=True)
    reasons = {name: dict(counts.most_common()) for name, counts in tally.reasons.items()}
    if json:
        counts = {"rows": tally.rows, "decisions": tally.decisions, "reasons": reasons}
        about = {
            "gate": loaded.checksum,
            "certified": loaded.certified,
            "renamed": tally.renamed,
            "notes": tally.notes,
        }
        say(dumps(counts | about, indent=1))
        return

    def line(name: str, count: int) -> str:
        return f"{count:>12,} {count / max(tally.rows, 1):>7.1%}  {name}"

    for old, new in tally.renamed.items():
        say(f"The table's column {old!r} is kept as {new!r}.")
    for note in tally.notes:
        say(note)
    say(f"Wrote {counted(tally.rows, loaded.certificate.unit)} to {out}. They hold patient data.")
    for decision, count in tally.decisions.items():
        say(line(decision, count))
        for reason, rows in reasons[decision].items():
            say(line(f"  {reason}", rows))
