"""A certification in a few lines of plain text."""

from collections.abc import Sequence

from signoff.base.errors import counted, listed
from signoff.gate.results import Results
from signoff.report import export_wording, wording
from signoff.report.numbers import per_thousand, percent
from signoff.report.ruling_wording import ruling_lines
from signoff.stats.estimates import Estimate


def summary(results: Results, rare_groups: Sequence[str] = ()) -> str:
    """The certificate, what it costs or what would help, and the rows and columns used."""
    certified = results.certificate.certified
    verdict = "CERTIFIED." if certified else "NOT CERTIFIED: every row goes to review."
    promise = [
        f"{verdict} {wording.statement(results)}:",
        *(f"  - {each}" for each in wording.promises(results)),
        *wording.scope(results, rare_groups),
    ]
    middle = _cost(results) if certified else [] if wording.barred(results) else _advice(results)
    ruling = ruling_lines(results.provenance.panel)
    cautions = [
        f"Caution, {each.kind}: {each.rule} ({counted(each.error.total, 'automatic test row')})."
        for each in results.cautions
    ]
    hints = export_wording.hints(results.provenance.roles, results.table)
    return wording.paragraphs(
        results.title, promise, ruling, middle, cautions, hints, _inputs(results)
    )


def _cost(results: Results) -> list[str]:
    work = results.workload
    rows = work.automatic.total
    of_events = f" ({percent(work.missed.share)} of events)" if work.missed.total else ""

    def line(count: int, text: str) -> str:
        return f"{per_thousand(count, rows):>9}  {text}"

    def answers(name: str, error: Estimate) -> str:
        wrong = f", {percent(error.share)} wrong ({error.count:,} of {error.total:,})"
        return line(error.total, f'  answer "{name}"{wrong if error.total else ""}')

    return [
        f"Per 1,000 {wording.unit(results)}, on {rows:,} test rows:",
        line(work.automatic.count, "automatic"),
        answers("no", work.error_when_no),
        answers("yes", work.error_when_yes),
        line(rows - work.automatic.count, "reviewed"),
        line(work.error.count, f"errors ({percent(work.error.share)} of automatic)"),
        line(work.missed.count, f"missed events{of_events}"),
        wording.binding(results),
        *(
            f"Most clearly missed: {group.column} {group.value}, "
            f"{percent(group.missed.share)} of its {group.missed.total:,} events."
            for group in wording.most_missed(results)[:1]
        ),
    ]


def _advice(results: Results) -> list[str]:
    remedies = (f"  - {each}" for each in wording.remedies(results))
    return [wording.cause(results), *remedies, wording.PLANNING_ONLY]


def _inputs(results: Results) -> list[str]:
    roles = results.provenance.roles
    lines = [
        f"Event: {export_wording.event(roles)}. {export_wording.answer(roles, results.threshold)}",
        f"Confidence ({results.confidence}): {wording.score(results)}.",
        f"The gate uses {listed(results.columns_needed, most=60)}.",
    ]
    if results.columns_guarded:
        lines.append("A row unlike the fitting rows in any of those features goes to review.")
    if unused := [name for name in results.features if name not in results.columns_needed]:
        tried = any(attempt.confidence == "learned" for attempt in results.attempts)
        lines.append(f"{'Tried, and not' if tried else 'Not'} needed: {listed(unused, most=60)}.")
    return lines + export_wording.reading(roles, results.table) + wording.left_out(results.table)
