"""The monitor's findings in words: for the dashboard, its report, and the terminal."""

from signoff.base.errors import counted, listed
from signoff.gate.certificate import Budget
from signoff.gate.reference import Shift
from signoff.live.findings import Monitored, Part, Test
from signoff.live.state import Notice, Running, Watch
from signoff.report import wording
from signoff.report.numbers import clock, exact, percent
from signoff.report.validation_summary import BUDGET_NAMES
from signoff.tables.times import duration

_CHANGES = {
    "watch": "Monitor's settings",
    "shadow": "Shadow mode",
    "live": "Went live",
    "suspend": "Suspended",
    "resume": "Resumed",
    "alarm": "Alarm",
}


def headline(results: Monitored) -> str:
    found = "a budget is exceeded" if results.alarm else "no alarm"
    if not results.alarm and not results.overall.counts["counted"]:
        found = "no outcome is counted yet"
    if results.mode == "suspended":
        return "Suspended" + f": {found}" * results.alarm
    lead = {"live": "Live: ", "shadow": "In shadow mode: ", None: ""}[results.mode]
    return (lead + found).capitalize()


def name_of(test: Test) -> str:
    return BUDGET_NAMES[test.budget] + ("" if test.group is None else f", in {test.group}")


def budget_names(results: Monitored) -> list[str]:
    return [{"max_error": "Error", "max_missed": "Missed"}[name] for name in results.budgets]


def state(results: Monitored) -> list[str]:
    lines = []
    if notice := results.suspension:
        lines.append(_suspended(notice))
    elif results.mode == "shadow":
        lines.append("Every decision goes to review. The figures are of what the gate would do.")
    if not results.budgets:
        lines.append("This gate is not certified, so nothing is automatic and no budget is tested.")
    for test in results.tests:
        if test.status == "alarm":
            when = f", of {clock(test.time)}" if test.time else ""
            limit, unit = (
                exact(results.budgets[test.budget]),
                "entry" if results.mode else "decision",
            )
            lines.append(
                f"{name_of(test)}: over {limit}. The alarm came at {unit} {test.entry:,}{when}."
            )
    return lines


def promise(watch: Watch) -> str:
    after = "at once"
    if duration(watch.follow_up or "0h"):
        after = f"after {watch.follow_up}"
    sample = f" A random {exact(watch.audit)} of new decisions are audited." * (watch.audit < 1)
    return (
        "While the budgets hold for independent patients, the chance of an alarm in "
        f"{watch.horizon:,} counted outcomes is at most {exact(watch.false_alarm)}. A decision "
        f"is counted {after}, and as right while its outcome is overdue.{sample}"
    )


def warnings(results: Monitored) -> list[str]:
    lines, counts = [], results.overall.counts
    if warned := [name_of(test).lower() for test in results.tests if test.status == "warning"]:
        stated = duration(results.watch.follow_up or "0h")
        lines.append(
            f"Overdue: {counts['overdue']:,} of {counted(counts['counted'], 'outcome')}. If they "
            f"went against the model, a budget is exceeded ({'; '.join(warned[:4])}). Send them"
            + (". " if stated else ", or say with --follow-up how long they take. ")
            + "Until then the alarm is slower."
        )
    if drifted := [each.column for each in results.shifts if each.beyond_chance]:
        lines.append(f"Recent patients differ from those certified, in {listed(drifted)}.")
    return lines


def bounds(part: Part, budget: Budget) -> str:
    """The rate if every overdue outcome went for the model, and against it."""
    n = part.counts
    hits, size, against = n["wrong"], n["judged"], (for_ := n["automatic_overdue"])
    if budget == "max_missed":
        hits, size, against = n["missed"], n["events"], n["cleared_overdue"]
        for_ = n["overdue"] - against
    if not for_ + against:
        return "none overdue"
    best, worst = hits / max(size + for_, 1), (hits + against) / max(size + against, 1)
    return f"{percent(best)} to {percent(worst)}"


def shown_shifts(results: Monitored) -> list[Shift]:
    """The largest, and always those of the confidence and the automatic share."""
    return [each for at, each in enumerate(results.shifts) if at < 8 or each.column[0] == "("]


def overrides(results: Monitored) -> str:
    n = results.overall.counts
    if not n["reviewed"]:
        return "No reviewer's answer is logged."
    text = (
        f"Reviewers answered {counted(n['reviewed'], 'case')}, and overrode the model in "
        f"{n['overrides']:,} ({percent(n['overrides'] / n['reviewed'])})."
    )
    if known := n["overrides_known"]:
        text += (
            f" Of {known:,} with a counted outcome, they were right in {n['overrides_right']:,}."
        )
    return text


def change(notice: Notice) -> str:
    return _CHANGES.get(notice.kind, f"Gate {notice.gate[:12]} took over")


def monitor_summary(results: Monitored) -> str:
    n = results.overall.counts
    work = [
        f"{counted(n['decisions'], 'decision')}, {n['automatic']:,} automatic by the gate. "
        f"Outcomes counted: {n['counted']:,}, with {n['overdue']:,} overdue.",
        *(
            f"{BUDGET_NAMES[name]}: {percent(rate.share)} of {rate.total:,} known, against "
            f"{exact(results.budgets[name])} ({bounds(results.overall, name)})."
            for name, rate in results.overall.rates.items()
        ),
    ]
    if results.mode:
        work.append(f"Waiting for review: {results.waiting:,}. {overrides(results)}")
    top = [f"{headline(results)}.", *state(results)]
    return wording.paragraphs(results.title, top, warnings(results), work, [promise(results.watch)])


def running_lines(running: Running) -> list[str]:
    mode = {"shadow": "in shadow mode"}.get(running.mode, running.mode)
    lines = [f"Gate {running.gate[:12]} is {mode}." if running.gate else "The log has no gate yet."]
    if running.suspension:
        lines.append(_suspended(running.suspension))
    elif running.alarm:
        lines.append("A budget is exceeded. The monitor is set only to warn.")
    return lines


def _suspended(notice: Notice) -> str:
    return f"Suspended at {clock(notice.time)} by {notice.who}: {notice.why} All go to review."
