"""A validation in words: the sentences of its report, and a few lines of plain text."""

from collections import Counter

from signoff.base.errors import counted
from signoff.gate.certificate import Budget
from signoff.gate.validation import Check, Part, Validated, Verdict
from signoff.report import export_wording, wording
from signoff.report.numbers import exact, percent

BUDGET_NAMES = {"max_error": "Error among automatic answers", "max_missed": "Events missed"}

_MOST_LINES = 10


def headline(results: Validated) -> str:
    if results.seen_before:
        found = headline(results.model_copy(update={"seen_before": False}))
        return f"{found}, but these are the rows that the gate was certified on: no new evidence"
    if results.verdict != "violated":
        return {"holds": "The budgets hold overall"}.get(results.verdict, "Not enough evidence yet")
    parts = violating(results)
    if parts[0].column is None:
        return "Violated overall"
    return f"Violated in {name_of(parts[0]) if len(parts) == 1 else f'{len(parts)} groups'}"


def violating(results: Validated) -> list[Part]:
    return [p for p in results.parts if any(c.verdict == "violated" for c in p.checks.values())]


def name_of(part: Part) -> str:
    return "all rows" if part.column is None else f"{part.column} {part.value}"


def verdict(check: Check) -> str:
    if check.verdict != "not enough evidence":
        return check.verdict
    lacking = "too near the budget to tell" if check.rate.total else "none to judge"
    if check.rows_needed is not None:
        lacking = f"about {check.rows_needed:,} more rows"
    return f"not enough evidence yet ({lacking})"


def finding(results: Validated, part: Part, budget: Budget) -> str:
    check, allowed = part.checks[budget], exact(getattr(results.certificate, budget))
    seen = f"{percent(check.rate.share)} ({check.rate.count:,} of {check.rate.total:,})"
    return f"{BUDGET_NAMES[budget]}: {seen} against {allowed}: {verdict(check)}"


def tallies(results: Validated) -> list[str]:
    """How each column's groups fared. A group has the worst of its verdicts."""
    lines = []
    for column in dict.fromkeys([*(part.column for part in results.parts[1:]), *results.unshown]):
        order: tuple[Verdict, ...] = ("violated", "not enough evidence", "holds")
        worst = Counter(
            min((check.verdict for check in part.checks.values()), key=order.index)
            for part in results.parts
            if part.column == column
        )
        counts = [f"{name} in {worst[name]:,}" for name in order if worst[name]]
        if unshown := results.unshown.get(str(column)):
            counts.append(f"{counted(unshown, 'row')} in groups too small to show")
        lines.append(f"By {column}: {'; '.join(counts)}.")
    return lines


def validation_summary(results: Validated) -> str:
    everyone, *_ = results.parts
    top = [
        f"{headline(results)}. {counted(everyone.automatic.total, results.table.unit)}, "
        f"{percent(everyone.automatic.share)} automatic.",
        *(f"  {finding(results, everyone, budget)}" for budget in everyone.checks),
    ]
    violations = [
        f"  {name_of(part)}. {finding(results, part, budget)}"
        for part in results.parts[1:]
        for budget, check in part.checks.items()
        if check.verdict == "violated"
    ]
    if len(violations) > _MOST_LINES:
        violations[_MOST_LINES:] = [f"  and {len(violations) - _MOST_LINES:,} more in the report"]
    retests = [
        f"Profile {each.rule}: {'still' if each.confirmed else 'not confirmed as'} {each.kind}."
        for each in results.retests
    ]
    shifted = [
        f"Shifted: {each.column} ({each.band}: {percent(each.before)} of patients, "
        f"now {percent(each.now)})."
        for each in results.shifts
        if each.beyond_chance
    ]
    left_out = export_wording.reading(results.roles, results.table)
    left_out += wording.left_out(results.table.model_copy(update={"columns_left_out": {}}))
    return wording.paragraphs(
        results.title, top, tallies(results) + violations, retests, shifted[:5], left_out
    )
