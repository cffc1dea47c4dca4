"""The sentences that the report and the terminal share."""

from collections.abc import Sequence

from signoff.base.errors import counted, listed
from signoff.base.records import FEWEST_NAMED
from signoff.gate.breakdown import Group
from signoff.gate.rate import bounds_of
from signoff.gate.results import Results
from signoff.report import export_wording
from signoff.report.numbers import exact, percent
from signoff.tables.loading import Inventory

_FEWEST_EVENTS = 10  # a group with fewer is not ranked


def unit(results: Results) -> str:
    """What one row is."""
    if results.certificate.unit == "stay":
        return "stays"
    return "predictions" if results.certificate.approximate else "patients"


def promises(results: Results) -> list[str]:
    """The budgets, in words."""
    certificate = results.certificate
    error = f"at most {exact(certificate.max_error)} of automatic answers are wrong"
    missed = (
        f'at most {exact(certificate.max_missed)} of all events are missed by an automatic "no"'
    )
    return [error, missed] if certificate.max_missed < 1 else [error]


def barred(results: Results) -> bool:
    """Whether a panel's result allowed no autonomy, so that no budget was tested."""
    return results.advice is not None and results.advice.cause == "panel"


def statement(results: Results) -> str:
    """The opening of the certificate, which the promises complete."""
    certificate, within = results.certificate, results.provenance.roles.within
    level = ("about " if certificate.approximate else "") + exact(1 - certificate.delta)
    if barred(results):
        return "The panel's result allows no autonomy, so there is no certificate that"
    if not certificate.certified:
        where = f" for any group of {within!r}" if within else ""
        return f"These rows do not show{where}, with {level} confidence, that"
    where = f", in each certified group of {within!r} at once" if within else ""
    return f"With {level} confidence, for new patients from the same population{where}"


def scope(results: Results, rare_groups: Sequence[str] = ()) -> list[str]:
    """What narrows or qualifies the certificate."""
    certificate, options = results.certificate, results.provenance.options
    within = results.provenance.roles.within
    notes = export_wording.population(results.provenance.roles)
    notes += export_wording.automatic(results.provenance.roles, *results.automatic_from)
    if certificate.max_missed == 1 and options.answers != "yes":
        notes.append("Missed events have no budget here: the gate may clear many of them.")
    if options.answers != "both":
        notes.append(f'Only "{options.answers}" answers can be automatic.')
    if certificate.approximate:
        notes.append(
            f"The certificate is approximate, because patients repeat: {certificate.test_rows:,} "
            f"test rows come from {certificate.test_patients:,} patients."
        )
    if within is None or barred(results):
        return notes
    leads = {
        "certified": f"Certified groups of {within!r}",
        "too small": "Too small to certify, so always reviewed",
        "not certified": "Tested and not certified, so always reviewed",
    }
    for status, lead in leads.items():
        if names := [str(test.group) for test in certificate.tests if test.status == status]:
            notes.append(f"{lead}: {listed(names, most=20)}.")
    if results.rare_groups:
        named = f": {listed(rare_groups, most=20)} (named in no file)" if rare_groups else ""
        notes.append(
            f"Too small to certify, with under {FEWEST_NAMED} patients, so always reviewed: "
            f"{counted(results.rare_groups, 'group')}{named}."
        )
    return notes


def binding(results: Results) -> str:
    """Which budget keeps the gate from being wider."""
    if rate := results.provenance.options.rate:
        bounds = bounds_of(results.certificate.tests)
        missed = f" and {exact(bounds.missed)} of events missed" if bounds.missed < 1 else ""
        return (
            f"The cutoff was fixed on fitting rows, for a declaration rate of {exact(rate)}. "
            f"The bounds there are {exact(bounds.error)} error{missed}."
        )
    tests = [test for test in results.certificate.tests if test.status == "certified"]
    names = {"max_error": "the error budget", "max_missed": "the budget for missed events"}
    binds = {budget: sum(test.binds == budget for test in tests) for budget in names}
    found = [budget for budget in names if binds[budget]]
    if not found:
        return "No budget binds: the gate is as wide as the cutoffs that were tested allow."
    if len(found) == 1 and binds[found[0]] == len(tests):
        return f"{names[found[0]].capitalize()} ({found[0]}) binds: it is what stops a wider gate."
    parts = [f"{names[b]} ({b}) binds in {counted(binds[b], 'group')}" for b in found]
    return ", and ".join(parts).capitalize() + "."


def most_missed(results: Results) -> list[Group]:
    """Each column's most missed group, if it is missed more than everyone is; surest first."""
    overall = results.workload.missed.share or 0
    worst: dict[str, Group] = {}
    for group in sorted(results.groups, key=lambda group: -(group.missed.low or 0)):
        if group.missed.total >= _FEWEST_EVENTS and (group.missed.share or 0) > overall:
            worst.setdefault(group.column, group)
    return list(worst.values())


def cause(results: Results) -> str:
    """Why nothing was certified."""
    advice, certificate = results.advice, results.certificate
    assert advice is not None
    lowest = percent(advice.lowest_error)
    where = "" if advice.group is None else f"Group {advice.group!r} came nearest. "
    if advice.cause == "error" and results.confidence == "column":
        lowest += " (is the confidence column higher where the model is right?)"
    return (
        where
        + {
            "rate": "At this declaration rate, the bounds are above the budgets.",
            "small groups": f"No group has {FEWEST_NAMED} patients.",
            "no eligible rows": "No test row could be automatic at any cutoff that was tried.",
            "error": f"There are too many errors: even at the best cutoff the error was {lowest}.",
            "missed": "Wherever the error was low enough, too many events were missed.",
            "unclear": (
                f"No cutoff kept within the budgets, but with {counted(advice.rows, 'test row')} "
                "that may be chance."
            ),
            "too few rows": (
                f"The error was as low as {lowest} at the best cutoff, but "
                f"{counted(advice.rows, 'test row')} cannot show that the budget holds."
            ),
            "too few events": (
                f"With {counted(advice.events, 'event')} in the test rows, there are too few to "
                f"show that at most {exact(certificate.max_missed)} are missed."
            ),
        }[advice.cause]
    )


def remedies(results: Results) -> list[str]:
    """What would help."""
    advice = results.advice
    assert advice is not None
    budget = "No budget is supported by these rows."
    if advice.max_error is not None:
        budget = (
            "The tightest budget that these rows support is "
            f"--max-error {advice.max_error:g} --max-missed {advice.max_missed:g}."
        )
    rows = "More rows are unlikely to help with the budget you asked for."
    if advice.cause == "small groups":
        rows = "Merge the groups, or leave out --within."
    elif advice.cause == "rate":
        rows = "A lower --rate may keep the budgets; with no --rate, the widest gate is found."
    elif advice.cause == "unclear":
        rows = "These rows cannot tell how many the budget you asked for needs. Try twice as many."
    elif advice.rows_needed is not None:
        first = ", for the first group to pass" if results.provenance.roles.within else ""
        rows = (
            f"The budget you asked for needs about {advice.rows_needed:,} rows like these{first}."
        )
    return [budget, rows]


PLANNING_ONLY = "These are planning figures. A new certificate must confirm them on new rows."


def unreadable(table: Inventory) -> list[str]:
    """Cells that held a word where a number belongs."""
    cells = [f"{counted(n, 'cell')} of {name!r}" for name, n in table.unreadable.items()]
    return [f"Not a number, so taken as missing: {', '.join(cells)}."] if cells else []


SCORES = {
    "model": "the model's own probability of the answer it gave",
    "calibrated": "the model's probability of the answer it gave, recalibrated on fitting rows",
    "learned": "the chance that the answer is right, learned from the probability and features",
    "distance": "how far the probability is from the threshold",
    "ipc": "a forest's estimate of how right the model is, from the features alone",
    "apc": "the mean of the forest's estimates in the patient's profile",
    "mpc": "the forest's estimate for the patient, mixed with that for their profile",
}


def score(results: Results) -> str:
    """What the confidence is."""
    own = f"the table's column {results.provenance.roles.own_confidence!r}"
    if results.confidence == "model" and results.provenance.roles.score:
        return "the fitted probability of the answer that the model gave"
    return SCORES.get(results.confidence, own)


def rows_left_out(table: Inventory) -> list[str]:
    lines = []
    for why, rows in table.rows_left_out.items():
        events = f", {n:,} with the event" if (n := table.events_left_out[why]) else ""
        lines.append(f"Left out: {counted(rows, table.unit)}{events} ({why}).")
    return lines


def left_out(table: Inventory) -> list[str]:
    """The rows, columns and cells that were not used, with the reasons."""
    lines = rows_left_out(table)
    for why in dict.fromkeys(table.columns_left_out.values()):
        names = [name for name, reason in table.columns_left_out.items() if reason == why]
        lines.append(f"Left out: {listed(names, most=20)} ({why}).")
    return lines + unreadable(table)


def paragraphs(title: str | None, *parts: Sequence[str]) -> str:
    """Lines as plain text."""
    return "\n\n".join("\n".join(lines) for lines in ([title] if title else [], *parts) if lines)
