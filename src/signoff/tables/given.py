"""From the options that describe an export, as users give them, to roles."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from signoff.base.errors import InputError
from signoff.base.options import checked
from signoff.tables.intake import Exclusion, Intake, Per, Sentinel, Stays
from signoff.tables.joining import Link
from signoff.tables.reading import Table
from signoff.tables.roles import Roles
from signoff.tables.times import DateOrder, TimeUnit

Label = str | int | float | bool
Names = str | Iterable[str] | None
# 'COLUMN=VALUE', several of those, or a mapping from each column to one value or several.
Pairs = Label | Iterable[Label] | Mapping[str, Label | Iterable[Label]] | None


class NewExport(TypedDict, total=False):
    """What may differ between the export that made a gate and a later one. See docs/exports.md."""

    outcomes: Table
    on: Pairs
    events_only: bool | None
    missing: Pairs
    event_time: str | None
    time_unit: TimeUnit | None
    date_order: DateOrder | None


class Export(NewExport, total=False):
    """How to take a vendor's export. See docs/exports.md."""

    lower_is_worse: bool
    exclude: Pairs
    encounter: str | None
    time: str | None
    per: Per | None
    at: str | None
    window: str | None


def roles_from(export: Export, **given: Any) -> Roles:
    """Labels may be of any type, and a list of columns may be a single name."""
    options = _options(export, Export)
    if (given.get("probability") is None) == (given.get("score") is None):
        raise InputError("Name the model's column with either --probability or --score.")
    if options.get("lower_is_worse") and given.get("score") is None:
        raise InputError(
            "--lower-is-worse describes a --score, not a --probability. Leave it out, or use "
            "--score."
        )
    exclude = []
    for column, value in pairs_in(options.get("exclude")):
        if column is None:
            raise InputError(f"--exclude is {value!r}. It must be COLUMN=VALUE.")
        exclude.append(Exclusion(column=column, value=value))
    intake = checked(
        Intake,
        lower_is_worse=options.get("lower_is_worse", False),
        exclude=tuple(sorted(set(exclude), key=str)),
        stays=_stays(options),
    )
    roles = _updated(Roles(intake=intake), options, given)
    if "on" in options and "outcomes" not in options:
        raise InputError("--on ties the table to another file. Name that file with --outcomes.")
    if roles.outcome is None and not (roles.events_only and (roles.on or intake.stays)):
        raise InputError(
            "Name the column that says what happened with --outcome. If a row of --outcomes, or an "
            "--event-time, is itself the event, say --events-only."
        )
    return roles


def roles_again(stored: Roles, export: NewExport, **given: Any) -> Roles:
    """A gate's roles, with what is given for its new rows."""
    options = _options(export, NewExport)
    if ("outcomes" in options) != bool(stored.on):  # what was said of one layout is not of another
        stored = stored.model_copy(update={"on": (), "events_only": stored.outcome is None})
    if stays := stored.intake.stays:
        fields = {name: options[name] for name in Stays.model_fields if name in options}
        intake = stored.intake.model_copy(update={"stays": checked(Stays, **dict(stays) | fields)})
        stored = stored.model_copy(update={"intake": intake})
    return _updated(stored, options, given)


def names_in(given: Names) -> list[str] | None:
    """One name or several as a list."""
    if given is None:
        return None
    return (
        [str(given)]
        if isinstance(given, str) or not isinstance(given, Iterable)
        else [*map(str, given)]
    )


def _options(export: Mapping[str, Any], kind: type) -> dict[str, Any]:
    if unknown := export.keys() - kind.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return {name: value for name, value in export.items() if value is not None}


def _updated(roles: Roles, options: Mapping[str, Any], given: dict[str, Any]) -> Roles:
    given = {name: value for name, value in given.items() if value is not None}
    for name in given.keys() & {"features", "ignore", "by"}:
        given[name] = names_in(given[name])
    for name in given.keys() & {"positive", "negative"}:
        given[name] = str(given[name])
    intake, stays = roles.intake, roles.intake.stays
    if "outcomes" in options:
        on = [Link(ours=ours or key, theirs=key) for ours, key in pairs_in(options.get("on"))]
        by_stay = [Link(ours=stays.encounter, theirs=stays.encounter)] if stays else []
        given["on"] = on or roles.on or by_stay
        if not given["on"]:
            raise InputError("Name the column that ties --outcomes to the table with --on.")
    missing = {Sentinel(column=name, value=text) for name, text in pairs_in(options.get("missing"))}
    given["intake"] = intake.model_copy(
        update={"missing": tuple(sorted({*intake.missing, *missing}, key=str))}
    )
    given["events_only"] = options.get("events_only", roles.events_only)
    return checked(Roles, **dict(roles) | given)


def _stays(options: Mapping[str, Any]) -> Stays | None:
    fields = {name: options[name] for name in Stays.model_fields if name in options}
    if not fields.keys() - {"date_order"}:
        return None
    if absent := [name for name in ("encounter", "time", "event_time") if name not in fields]:
        raise InputError(
            "Rolling scores up to one row a stay takes --encounter, --time and --event-time. "
            f"Add --{' and --'.join(absent).replace('_', '-')}."
        )
    return checked(Stays, **fields)


def pairs_in(given: Any) -> list[tuple[str | None, str]]:
    """Each value with its column, or with None."""

    def several(values: Any) -> list[str]:
        one = isinstance(values, str) or not isinstance(values, Iterable)
        return [str(value).strip() for value in ([values] if one else values)]

    if isinstance(given, Mapping):
        return [(str(name), value) for name in given for value in several(given[name])]
    parts = (text.partition("=") for text in several(() if given is None else given))
    return [(name.strip(), value.strip()) if sign else (None, name) for name, sign, value in parts]
