"""A study by xlsx workbook, a stage at a time. Each holds only what its expert may see now."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from signoff.base.errors import InputError
from signoff.base.files import check_free, whole_file
from signoff.panel.answering import answer, stage
from signoff.panel.forms import fields_of
from signoff.panel.store import Study
from signoff.panel.views import View, view_of
from signoff.tables.workbook import book_at

_KEY, _LISTS = "Step", "Choices"
_FIELD = re.compile(r"\[(\w+)\]$")
_HEADER_ROW = 2
_MOST_BYTES = 50_000_000


def export_stage(study: Study, folder: Path, *, overwrite: bool) -> dict[str, Path]:
    """Write the next workbook of each expert who has something to do."""
    paths = {}
    with study.transaction(writing=True) as changes, ExitStack() as drafts:
        for number, expert in enumerate(changes.experts(), start=1):
            own = changes.steps(expert.name)
            if expert.token is None or not (steps := stage(own)):
                continue
            first = steps[-1]
            part = "repeats" if first.retest else "cases" if first.phase == "main" else first.phase
            again = f"-{first.round}" * (first.round > 1)
            name = re.sub(r"\W+", "-", expert.name)[:40].strip("-")
            done = sum(step.response is not None for step in own)
            path = folder / f"{number}-{name}-{done:03}-{part}{again}.xlsx"
            check_free(path, overwrite=overwrite)
            views = [view_of(study, step, own) for step in steps]
            _write(drafts.enter_context(whole_file(path, private=True)), expert.name, views)
            paths[expert.name] = path
            for step in steps:
                changes.show(step)
    return paths


def import_workbooks(study: Study, paths: Sequence[Path]) -> tuple[int, int]:
    """Lock all that is filled in or, on any error, nothing. Counts those locked, and blank."""
    locked = blank = 0
    with study.transaction(writing=True) as changes:
        active = {expert.name for expert in changes.experts() if expert.token}
        for path in paths:
            steps, seen = {step.key: step for step in changes.steps()}, set()
            for where, key, sent in _filled(path):
                try:
                    if key not in steps:
                        raise InputError(
                            f"Its {_KEY} cell is changed, or is of another study. Restore it "
                            "from the exported file."
                        )
                    if key in seen:
                        raise InputError("It is a copy of another row. Delete it.")
                    if (step := steps[key]).expert not in active:
                        raise InputError(
                            f"The link of {step.expert!r} is revoked. Leave it out, or run "
                            "`panel link`."
                        )
                    seen.add(key)
                    fields = fields_of(step.kind, study.design)
                    if fields and not any(sent.get(field.name) for field in fields):
                        blank += step.response is None
                    else:
                        locked += answer(study, changes, step, sent, timed=False)
                except InputError as error:
                    raise InputError(f"{path}, {where}: {error} Nothing was imported.") from None
            if not seen:
                raise InputError(
                    f"{path} is not a workbook that `panel export` wrote. Leave it out."
                )
    return locked, blank


def _write(path: Path, expert: str, views: Sequence[View]) -> None:
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        plain = {"text_wrap": True, "valign": "top", "border": 1, "border_color": "#D8DDE3"}
        styles = {
            "cell": book.add_format(plain),
            "head": book.add_format(plain | {"bold": True, "bg_color": "#EEF4F9"}),
            "input": book.add_format(plain | {"bg_color": "#FFF8DC", "num_format": "@"}),
        }
        sheets = {view.heading: None for view in views}
        sheets = {heading: book.add_worksheet(heading) for heading in sheets}
        lists = book.add_worksheet(_LISTS)
        lists.hide()
        for at, (heading, sheet) in enumerate(sheets.items()):
            alike = [view for view in views if view.heading == heading]
            _write_sheet(sheet, lists, 100 * at, expert, alike, styles)


def _write_sheet(
    sheet: Any, lists: Any, spare: int, expert: str, views: Sequence[View], styles: dict[str, Any]
) -> None:
    """Only `write_string` is used, so that no text becomes a formula or a link."""
    import xlsxwriter.utility

    fields = views[0].fields
    advice = " ".join(dict.fromkeys(field.heading for field in fields if field.heading))
    todo = f"Fill in the yellow cells. {advice}" if fields else "Read this."
    sheet.write_string(0, 0, f"For {expert}. The question: {views[0].question}")
    sheet.write_string(1, 0, f"{todo} What you send back is locked.")
    rows = [_shown(view) for view in views]
    widths = []
    for column, (label, _) in enumerate(rows[0]):
        widths.append(min(max(12, 2 + max(len(row[column][1]) for row in rows)), 90))
        sheet.set_column(column, column, widths[-1])
        sheet.write_string(_HEADER_ROW, column, label, styles["head"])
    for at, row in enumerate(rows, start=_HEADER_ROW + 1):
        lines = 1
        for column, (_, text) in enumerate(row):
            sheet.write_string(at, column, text, styles["cell"])
            lines = max(lines, sum(1 + len(part) // widths[column] for part in text.split("\n")))
        sheet.set_row(at, min(15 * lines + 4, 409))
    first, last = _HEADER_ROW + 1, _HEADER_ROW + len(rows)
    for column, field in enumerate(fields, start=len(widths)):
        sheet.set_column(column, column, 24)
        label = f"{field.label}{' (optional)' * field.optional} [{field.name}]"
        sheet.write_string(_HEADER_ROW, column, label, styles["head"])
        for at in range(first, last + 1):
            sheet.write_blank(at, column, None, styles["input"])
        if field.kind != "chance":
            place = spare + column - len(widths)
            for at, choice in enumerate(field.choices):
                lists.write_string(at, place, choice)
            cells = xlsxwriter.utility.xl_range_abs(0, place, len(field.choices) - 1, place)
            rule = {"validate": "list", "source": f"={_LISTS}!{cells}"}
            sheet.data_validation(first, column, last, column, rule)
    sheet.set_row(_HEADER_ROW, 80 if fields else 32)
    sheet.freeze_panes(first, 2)


def _shown(view: View) -> list[tuple[str, str]]:
    more = {
        "The AI's answer": view.ai_answer,
        "The AI's explanation": view.explanation,
        "Notes": "\n".join(view.notes),
    }
    told = [(label, text) for label, text in more.items() if text]
    return [(_KEY, view.key), ("Place", view.place), *view.facts, *told]


def _filled(path: Path) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each row's place, its step's key, and its cells by field."""
    if path.is_file() and path.stat().st_size > _MOST_BYTES:
        raise InputError(
            f"{path} is over {_MOST_BYTES // 10**6} MB: it is no panel's workbook. Give one that "
            "`panel export` wrote."
        )
    with book_at(path) as book:
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    for name, frame in sheets.items():
        header: list[str] = []
        for number, row in enumerate(frame.iter_rows(), start=1):
            cells = [(cell or "").strip() for cell in row]
            if not header:
                header = cells if _KEY in cells else []
            elif any(cells):
                named = zip(map(_FIELD.search, header), cells, strict=True)
                sent = {match[1]: cell for match, cell in named if match}
                yield f"sheet {name!r}, row {number}", cells[header.index(_KEY)], sent
