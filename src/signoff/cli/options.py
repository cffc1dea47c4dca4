"""The options that several commands take, so that each has one name and one description."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def option(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text)


TableArgument = Annotated[
    Path, Argument(metavar="TABLE", help="A CSV (also gzipped), Parquet or xlsx file.")
]
GateArgument = Annotated[Path, Argument(metavar="GATE", help="The gate.json that certify wrote.")]

Outcome = Annotated[str, option("COLUMN", "What happened.")]
Probability = Annotated[str, option("COLUMN", "The model's probability of the event.")]
Threshold = Annotated[
    str, option("NUMBER|youden", "The prediction is yes from this probability up.")
]
Positive = Annotated[str | None, option("LABEL", "The outcome that is the event.")]
Negative = Annotated[str | None, option("LABEL", "The outcome that is no event.")]
Patient = Annotated[str | None, option("COLUMN", "The patient's identifier, or 'none'.")]
Features = Annotated[
    list[str] | None, option("COLUMN", "Learn from these alone. Repeat it, or use commas.")
]
Ignore = Annotated[list[str] | None, option("COLUMN", "Leave these out. Repeat it, or use commas.")]
By = Annotated[
    list[str] | None, option("COLUMN", "Show each of its groups. Repeat it, or use commas.")
]

Trees = Annotated[int, option("NUMBER", "Trees in the IPC's forest.")]
Depth = Annotated[
    int | None, option("1..6", "Of the profile tree. By default, by cross-validation.")
]
Mpc = Annotated[str, option("minimum|mean", "How the MPC mixes the IPC and the APC.")]
IPC_TARGET = option("NAME", "What the IPC learns: sigmoid, continuous or binary.")

Seed = Annotated[int, option("NUMBER", "Decides which rows fit and which test.")]
Title = Annotated[str | None, option("TEXT", "A heading for the report.")]
Encoding = Annotated[str | None, option("NAME", "The CSV file's encoding, if not detected.")]
Sheet = Annotated[str | None, option("NAME", "The workbook's sheet, if several could be it.")]
Out = Annotated[Path | None, option("DIR", "Write the report and the other files here.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier run's files.")]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
