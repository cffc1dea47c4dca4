"""A gate: a rule with its certificate, kept as one JSON file."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, Self, Unpack

from pydantic import Field, ValidationError, model_validator

from signoff.base.errors import InputError
from signoff.base.files import write_texts
from signoff.base.records import GATE_FORMAT, Record
from signoff.gate.batch import Job, Tally, added_to, decide_file, decide_table
from signoff.gate.certificate import Budget, Certificate, Provenance
from signoff.gate.reference import Reference
from signoff.gate.rule import Rule
from signoff.tables.given import NewExport, roles_again
from signoff.tables.loading import open_tables
from signoff.tables.names import find_columns
from signoff.tables.reading import Table
from signoff.tables.source import Progress, no_progress

GATE_FILE = "gate.json"

_MOST_BYTES = 50_000_000


class Gate(Record):
    """Decides which predictions go ahead unreviewed. Made by `certify`, read by `load_gate`."""

    rule: Rule
    certificate: Certificate
    provenance: Provenance
    reference: tuple[Reference, ...]
    confidence: Reference | None = Field(default=None, exclude_if=lambda spread: spread is None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        passed = [(t.group, t.cutoff) for t in self.certificate.tests if t.status == "certified"]
        cutoffs = [(cutoff.group, cutoff.confidence) for cutoff in self.rule.cutoffs]
        if passed != cutoffs or self.certificate.certified != bool(cutoffs):
            raise ValueError("the cutoffs are not those that the certificate covers")
        roles = self.provenance.roles
        if (roles.intake, roles.output) != (self.rule.intake, self.rule.probability):
            raise ValueError("the rule does not read a table as the certification did")
        return self

    def __repr__(self) -> str:
        state = "certified" if self.certified else "not certified"
        return f"<Gate {self.checksum[:12]}: {state}, {self.rule.score.kind} confidence>"

    __str__ = __repr__

    @property
    def certified(self) -> bool:
        """Whether any row can be automatic."""
        return self.certificate.certified

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `decide` needs."""
        stays = self.rule.intake.stays
        timing = () if stays is None else (stays.encounter, stays.time)
        return tuple(dict.fromkeys((*timing, *self.rule.columns)))

    @property
    def known_columns(self) -> tuple[str, ...]:
        """Those, and the others whose spread it remembers."""
        return tuple(dict.fromkeys((*self.columns, *(each.column for each in self.reference))))

    @property
    def budgets(self) -> dict[Budget, float]:
        """Those that can be exceeded."""
        found: dict[Budget, float] = {"max_error": self.certificate.max_error}
        if self.certificate.max_missed < 1 and self.rule.answers != "yes":
            found["max_missed"] = self.certificate.max_missed
        return found

    @property
    def checksum(self) -> str:
        """The SHA-256 of the contents, which identifies the gate."""
        return _checksum(self._contents())

    def decide(
        self,
        table: Table,
        *,
        as_of: object = None,
        encoding: str | None = None,
        sheet: str | None = None,
        **export: Unpack[NewExport],
    ) -> Any:
        """The table's rows and columns, in order, plus five columns.

        They are `decision` ('accept', 'caution' or 'review'), `prediction` (0 or 1),
        `confidence`, `profile` (the rule of one that warrants a warning) and `reason`. An input
        column with one of these names is kept as `input_<name>`. A pandas frame comes back as
        one, and anything else as a polars frame.

        A gate for stays gives one row a stay. `as_of` is when the table was exported, by default
        now: a stay whose moment is later goes to review. docs/exports.md has the other options.
        """
        job = self.job(table, as_of=as_of, encoding=encoding, sheet=sheet, **export)
        return decide_table(job, added_to(job))

    def decide_file(
        self,
        table: Table,
        out: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        as_of: object = None,
        encoding: str | None = None,
        sheet: str | None = None,
        progress: Progress = no_progress,
        **export: Unpack[NewExport],
    ) -> Tally:
        """As `decide`, but streamed to a CSV, Parquet or xlsx file. Gives the counts."""
        job = self.job(table, as_of=as_of, encoding=encoding, sheet=sheet, **export)
        return decide_file(job, added_to(job, progress), Path(out), overwrite)

    def to_json(self, indent: int | None = 1) -> str:
        """The text of the gate's file."""
        contents = self._contents()
        return json.dumps({"checksum": _checksum(contents), **contents}, indent=indent) + "\n"

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the gate's file, whole or not at all."""
        write_texts({Path(path): self.to_json()}, overwrite=overwrite)

    def job(
        self,
        table: Table,
        *,
        as_of: object = None,
        encoding: str | None = None,
        sheet: str | None = None,
        **new: Unpack[NewExport],
    ) -> Job:
        """The open table, for the layers that decide in their own way."""
        roles, outcomes = roles_again(self.provenance.roles, new), new.get("outcomes")
        stored = self.provenance.roles
        source, other = open_tables(
            table, outcomes, roles, self.columns, encoding, sheet, stored=stored
        )
        if event_time := new.get("event_time"):
            find_columns([event_time], (other or source).names)
        when = None if as_of is None else str(as_of)
        return Job(self.rule, roles, self.columns, (table, outcomes), source, other, when)

    def _contents(self) -> dict[str, Any]:
        return {"format": GATE_FORMAT, "columns": self.columns, **self.model_dump(mode="json")}


def load_gate(path: str | os.PathLike[str] | None) -> Gate:
    """Read a gate from its file, or from the folder that holds `gate.json`. No code is run.

    A file that was damaged or edited is refused with `InputError`.
    """
    if path is None:
        raise InputError("Give the gate: as an argument, or as `gate` in the settings.")
    file = Path(path).expanduser()
    file = file / GATE_FILE if file.is_dir() else file
    try:
        with file.open("rb") as stream:
            return gate_from(stream.read(_MOST_BYTES), str(file))
    except OSError as error:
        raise InputError(f"Cannot read the gate {file}: {error.strerror}.") from None


def gate_from(text: str | bytes, file: str) -> Gate:
    """As `load_gate`, from the contents of `file`."""
    try:
        contents = json.loads(text)
    except ValueError, RecursionError:
        contents = None
    if not isinstance(contents, dict) or not {"format", "rule"} <= contents.keys():
        raise InputError(
            f"{file} is not a gate, or is cut short. Give the {GATE_FILE} that certify wrote."
        )
    if contents["format"] != GATE_FORMAT:
        raise InputError(
            f"{file} has format {contents['format']!r:.20}, and this signoff reads format "
            f"{GATE_FORMAT}. Upgrade signoff."
        )
    mend = "Restore it from a copy, or certify again."
    if contents.pop("checksum", None) != _checksum(contents):
        raise InputError(f"{file} was damaged or edited: its checksum does not match. {mend}")
    try:
        return Gate.model_validate({name: contents.get(name) for name in Gate.model_fields})
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "gate"
        raise InputError(f"{file} is not a valid gate ({place}: {first['msg']}). {mend}") from None


def _checksum(contents: dict[str, Any]) -> str:
    """Of the values and not the bytes, so line endings and indentation do no harm."""
    canonical = json.dumps(contents, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
