"""Which column is what, and how the user's tables spell it."""

from collections.abc import Sequence

from signoff.base.errors import InputError
from signoff.base.records import Record
from signoff.tables.intake import Intake
from signoff.tables.joining import Link
from signoff.tables.names import find_columns, name_key, split_names, suggestion

NO_PATIENT = "none"

_MAY_SHARE = (
    {"probability", "own_confidence"},
    {"score", "own_confidence"},
    {"patient", "encounter"},
    {"outcome", "event_time"},
)


class Roles(Record):
    """There is a `probability` or a `score`. With `events_only` there may be no `outcome`."""

    outcome: str | None = None
    probability: str | None = None
    score: str | None = None
    positive: str | None = None
    negative: str | None = None
    patient: str | None = None
    within: str | None = None
    own_confidence: str | None = None
    features: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    on: tuple[Link, ...] = ()
    events_only: bool = False
    intake: Intake = Intake()

    @property
    def output(self) -> str:
        """The column that the model wrote."""
        return self.probability or self.score or ""

    @property
    def of_outcome(self) -> list[str]:
        """The columns that say what happened, and when."""
        named = self.single()
        return list(dict.fromkeys(named[r] for r in ("outcome", "event_time") if r in named))

    @property
    def timed_outcome(self) -> bool:
        """Whether having an event time is what makes an event."""
        stays = self.intake.stays
        if stays is None or self.outcome is None:
            return stays is not None and not self.on
        return name_key(self.outcome) == name_key(stays.event_time)

    def single(self) -> dict[str, str]:
        """The roles that one column fills, and that column."""
        roles = ("outcome", "probability", "score", "patient", "within", "own_confidence")
        named = {role: name for role in roles if (name := getattr(self, role)) is not None}
        if named.get("patient", "").lower() == NO_PATIENT:
            del named["patient"]
        if stays := self.intake.stays:
            named |= stays.model_dump(include={"encounter", "time", "event_time"})
        return named


def as_spelled(roles: Roles, ours: Sequence[str], theirs: Sequence[str] | None) -> Roles:
    """The roles with each column as the table spells it, or else the outcomes file (`theirs`)."""
    names = [*ours, *borrowed(roles, ours, theirs or ())]
    keys = {name_key(name) for name in names}

    def one(name: str) -> str:
        return find_columns([name], names)[0]

    def several(given: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(split_names(given, names), key=name_key))

    if roles.own_confidence is not None and name_key(roles.own_confidence) not in keys:
        raise InputError(
            f"--confidence is {roles.own_confidence!r}. It must be a score, such as 'model' or "
            f"'learned', or a column. {suggestion([roles.own_confidence], names)}"
        )
    given = roles.single()
    mine = {"probability", "score", "encounter", "time"}
    spelled: dict[str, str] = {}
    if theirs is not None:
        find_columns([given[role] for role in given if role in mine], ours)
        told = [role for role in ("outcome", "event_time") if role in given]
        found = find_columns([given[role] for role in told], theirs, "The outcomes file")
        spelled = dict(zip(told, found, strict=True))
    rest = {role: name for role, name in given.items() if role not in spelled}
    spelled |= dict(zip(rest, find_columns(rest.values(), names), strict=True))

    intake, stays = roles.intake, roles.intake.stays
    of_stays: dict[str, str] = {
        r: spelled.pop(r) for r in ("encounter", "time", "event_time") if r in spelled
    }
    spelled_intake = {
        "stays": stays and stays.model_copy(update=of_stays),
        "exclude": tuple(e.model_copy(update={"column": one(e.column)}) for e in intake.exclude),
    }
    roles = roles.model_copy(
        update={
            **spelled,
            "features": None if roles.features is None else several(roles.features),
            "ignore": several(roles.ignore),
            "by": several(roles.by),
            "on": spelled_links(roles.on, ours, theirs) if theirs is not None else (),
            "intake": intake.model_copy(update=spelled_intake),
        }
    )
    _check_distinct(roles)
    return roles


def spelled_links(
    on: Sequence[Link], ours: Sequence[str], theirs: Sequence[str]
) -> tuple[Link, ...]:
    left = find_columns([link.ours for link in on], ours)
    right = find_columns([link.theirs for link in on], theirs, "The outcomes file")
    return tuple(Link(ours=a, theirs=b) for a, b in dict.fromkeys(zip(left, right, strict=True)))


def borrowed(roles: Roles, ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """The columns that only the outcomes file has. One that lists only events lends none."""
    taken = {name_key(name) for name in ours}
    return [] if roles.events_only else [name for name in theirs if name_key(name) not in taken]


def _check_distinct(roles: Roles) -> None:
    def option(role: str) -> str:
        return "--" + role.removeprefix("own_").replace("_", "-")

    seen: dict[str, str] = {}
    for role, name in roles.single().items():
        if name in seen and {role, seen[name]} not in _MAY_SHARE:
            raise InputError(
                f"Column {name!r} is given as both {option(seen[name])} and {option(role)}. "
                "It can be only one."
            )
        seen[name] = role
    personal = ("outcome", "event_time", "patient", "encounter")
    for name in roles.by:
        if seen.get(name) in personal:
            raise InputError(
                f"Column {name!r} is {option(seen[name])}, so it cannot make groups. Choose "
                "another."
            )
    for each in roles.intake.exclude:
        if seen.get(each.column) in personal:
            raise InputError(
                f"Column {each.column!r} is {option(seen[each.column])}, so it cannot be in "
                "--exclude. That is for a kind of patient, known at decision time."
            )
    for name in roles.features or ():
        if name in roles.ignore or seen.get(name, "within") not in ("within", "own_confidence"):
            other = "--ignore" if name in roles.ignore else option(seen[name])
            raise InputError(f"Column {name!r} is given as {other}. Take it out of --features.")
