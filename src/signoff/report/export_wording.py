"""The sentences that say how an export was read."""

import shlex

from signoff.base.errors import counted
from signoff.tables.loading import Inventory
from signoff.tables.roles import Roles


def event(roles: Roles) -> str:
    """What an event is."""
    if roles.outcome is not None and not roles.timed_outcome:
        return f"{roles.outcome} = {roles.positive}"
    stays = roles.intake.stays
    return f"a time in {stays.event_time}" if stays else "a row in the outcomes file"


def answer(roles: Roles, threshold: float) -> str:
    side = "less" if roles.intake.lower_is_worse else "more"
    fitted = " Its probability was fitted to that score." if roles.score else ""
    return f'The model answers "yes" when {roles.output} is {threshold:.12g} or {side}.{fitted}'


def automatic(roles: Roles, no: float | None, yes: float | None) -> list[str]:
    """A gate in the score's own units."""
    sides = ("more", "less") if roles.intake.lower_is_worse else ("less", "more")
    parts = [
        f'"{name}" at about {score:g} or {side}'
        for name, score, side in zip(("no", "yes"), (no, yes), sides, strict=True)
        if score is not None
    ]
    return [f"In the units of {roles.output}, automatic is {', and '.join(parts)}."] * bool(parts)


def population(roles: Roles) -> list[str]:
    """What one row is, when it is decided, and whom that is not for."""
    lines = []
    if stays := roles.intake.stays:
        worst = "lowest" if roles.intake.lower_is_worse else "highest"
        which, window = worst if stays.per == "max" else stays.per, stays.window
        if stays.at is None:
            span = f"in the {window} before" if window else "before"
            lines.append(
                f"The unit is a whole stay, by its {which} score. In a stay with an event, only "
                f"scores {span} the event count."
            )
        else:
            lines.append(
                f"The unit is a stay, decided {stays.at} after its first score, by its {which} "
                "score up to then, if it has had no event yet."
                + (f" An event counts if it comes within {window} of that." if window else "")
            )
    if excluded := roles.intake.exclude:
        lines.append(f"It is not for patients with {', or '.join(map(str, excluded))}.")
    return lines


def reading(roles: Roles, table: Inventory) -> list[str]:
    """What was rolled up, joined and taken as missing."""
    lines = []
    if table.scores is not None:
        lines.append(f"{counted(table.scores, 'row')} made {counted(table.rows, 'stay')}.")
    if left := table.unmatched:
        taken = ", taken as having no event" if roles.events_only and left.table else ""
        lines.append(
            f"Not matched on {' and '.join(link.ours for link in roles.on)}: "
            f"{counted(left.table, table.unit)} of the table{taken}, and "
            f"{counted(left.outcomes, 'key')} of the outcomes file."
        )
    if roles.intake.missing:
        lines.append(f"Taken as missing: {', '.join(map(str, roles.intake.missing))}.")
    return lines


def hints(roles: Roles, table: Inventory) -> list[str]:
    """What may make the figures look better than they are, and the option that mends it."""
    lines = [
        f"Check: {roles.output} holds {value}, apart from all other scores. If it means that there "
        f"is none, add --missing {value}."
        for value in table.sentinels
    ]
    if roles.events_only and table.unmatched and (lost := table.unmatched.outcomes):
        lines.append(
            f"Check: the table has no row for {counted(lost, 'key')} of the outcomes file. If any "
            "is one of its patients under another key, that event is taken for none."
        )
    return lines + [
        f"Check: none of the {counted(each.rows, table.unit)} with {each.column} = {each.value} "
        "has the event. If they cannot have it, they flatter the model: add "
        f"--exclude {shlex.quote(f'{each.column}={each.value}')}."
        for each in table.eventless
    ]
