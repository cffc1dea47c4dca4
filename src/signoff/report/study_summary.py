"""A study in words: its headline, its cells, and a few lines of plain text."""

from signoff.report import wording
from signoff.studies.results import Cell, Finding, StudyResults

PAPERS = {"trust-gate": "Yu et al.", "med3pa": "Lefebvre et al. (MED3pa)"}


def verdict(finding: Finding) -> str:
    return {True: "reproduced", False: "not reproduced", None: "not tested"}[finding.reproduced]


def headline(results: StudyResults) -> str:
    tested = [each.reproduced for each in results.findings if each.reproduced is not None]
    return (
        f"Of {len(tested)} findings of {PAPERS[results.study]}, {sum(tested)} are reproduced here"
    )


def cell(value: Cell, heading: str) -> str:
    if value is None or isinstance(value, str):
        return "\N{EN DASH}" if value is None else value
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.1f}" if heading.endswith("%") or abs(value) >= 5 else f"{value:.3f}"


def study_summary(results: StudyResults) -> str:
    lines = [
        f"{verdict(each):<16}{each.claim}\n{'':<16}Paper: {each.paper}. Here: {each.ours}."
        for each in results.findings
    ]
    return wording.paragraphs(results.title, [f"{headline(results)}."], results.notes, lines)
