"""The options that several commands take, so that each has one name and one description."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def option(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text)


TableArgument = Annotated[
    Path | None, Argument(metavar="TABLE", help="A CSV (also gzipped), Parquet or xlsx file.")
]
GateArgument = Annotated[
    Path | None, Argument(metavar="GATE", help="The gate.json that certify wrote.")
]

Outcome = Annotated[str | None, option("COLUMN", "What happened.")]
Probability = Annotated[str | None, option("COLUMN", "The model's probability of the event.")]
Score = Annotated[str | None, option("COLUMN", "Any ordered score, in place of --probability.")]
Threshold = Annotated[
    str | None,
    option("NUMBER|youden", "The prediction is yes from this up. For a probability, 0.5."),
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

Model = Annotated[
    str | None, option("FILE|MODULE:NAME", "A LightGBM or XGBoost file, or a model to import.")
]
ModelFeatures = Annotated[
    list[str] | None, option("COLUMN", "The model's columns, in order. Repeat it, or use commas.")
]
Reference = Annotated[
    Path | None, option("FILE", "Typical patients to compare with. By default, the table.")
]
Explanations = Annotated[Path | None, option("DIR", "Or the folder that explain wrote.")]
Embedder = Annotated[str, option("NAME|DIR", "The model for S.")]
Dictionary = Annotated[
    Path | None, option("FILE", "Each column's label, unit, low, high and sensitive.")
]

Policy = Annotated[Path | None, option("FILE", "The committee's rules for a panel's result.")]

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
Config = Annotated[Path | None, option("FILE", "Take the options not given here from this TOML.")]

USUAL_DB = "signoff.db"
DB = option("FILE|URL", "The log: a SQLite file, or a postgresql:// URL.")
Db = Annotated[str, DB]
Who = Annotated[str | None, option("NAME", "For the log. By default, your user name.")]
Host = Annotated[str, option("ADDRESS", "By default, this machine alone.")]
Port = Annotated[int, option("NUMBER", "0 takes any free port.")]
FollowUp = Annotated[str | None, option("DURATION", "When an outcome is due, such as 30d.")]
Audit = Annotated[float | None, option("SHARE", "Want outcomes of only so many, at random.")]
Horizon = Annotated[int | None, option("NUMBER", "The outcomes that --false-alarm is for: 100000.")]
FalseAlarm = Annotated[float | None, option("SHARE", "The accepted chance of one: 0.05.")]
OnAlarm = Annotated[str | None, option("suspend|warn", "By default, suspend.")]

_NEW_EXPORT = {
    "outcomes": (Path, option("FILE", "Outcomes, from another file.")),
    "on": (list[str], option("KEY", "The column that ties them to the table, or OURS=THEIRS.")),
    "events_only": (bool, Option("--events-only", help="No record of an outcome means no event.")),
    "missing": (list[str], option("VALUE", "It means 'none', such as -1; or COLUMN=VALUE.")),
    "event_time": (str, option("COLUMN", "When a stay's event came.")),
    "time_unit": (str, option("NAME", "Of times that are numbers: minutes, hours, days...")),
    "date_order": (str, option("dmy|mdy", "Where the dates do not show which.")),
}
_EXPORT = {
    "lower_is_worse": (bool, Option("--lower-is-worse", help="Yes is --threshold or less.")),
    "exclude": (list[str], option("COLUMN=VALUE", "Patients whom the gate is not for.")),
    "encounter": (str, option("COLUMN", "The stay's identifier: roll its scores up to one row.")),
    "time": (str, option("COLUMN", "When each score was given.")),
    "per": (str, option("first|last|max", "Which of a stay's scores counts. max is the worst.")),
    "at": (str, option("DURATION", "Decide so long after a stay's first score, such as 24h.")),
    "window": (str, option("DURATION", "Count an event only if it comes within so long.")),
    **_NEW_EXPORT,
}


def with_export(*, new: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options that describe an export or, for a gate's `new` rows, a few."""

    def extended(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = signature(command).parameters.values()
        for name, (kind, info) in (_NEW_EXPORT if new else _EXPORT).items():
            hint = Annotated[kind | None, info]  # type: ignore[valid-type]
            own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint))
        command.__signature__ = Signature(own)  # type: ignore[attr-defined]
        return command

    return extended
