"""Each row's explanation by each method: a column of texts, or what `explain` gave."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray
from signoff.base.errors import InputError, listed
from signoff.explanations.dictionary import Entry
from signoff.explanations.exchange import BASE, ROW, places_in, texts_in
from signoff.explanations.explaining import WITHHELD
from signoff.explanations.gathering import Earlier
from signoff.explanations.texts import number, with_unit
from signoff.panel.design import KINDS, Explanation, Kind
from signoff.tables.cells import Column, as_text, parse_column
from signoff.tables.sheet import Sheet

NOT_RECORDED = "not recorded"

_MEASURES = {"E": ("E",), "faithfulness": ("faithfulness", "fidelity", "E_fidelity")}
_MOST_LISTED = 6
_OTHER_TABLE = "The explanations are not of these rows. Give the table as it was explained."


@dataclass(frozen=True)
class Method:
    kind: Kind
    has: BoolArray
    of: Callable[[int], Explanation]


def fact(entry: Entry, column: Column, row: int) -> str:
    """A cell as an expert reads it."""
    if column.codes is not None and column.codes[row] >= 0:
        return str(column.words[int(column.codes[row])])
    value = float(column.numbers[row])
    return NOT_RECORDED if np.isnan(value) else with_unit(number(value), entry.unit, value)


def from_columns(sheet: Sheet, names: Sequence[str]) -> dict[str, Method]:
    """With one column, `E` and `faithfulness` are its measures; with several, `<column>_E`."""

    def method(name: str) -> Method:
        texts, has = texts_in(sheet.frame[name])
        measures = _measures(sheet, [f"{name}_", *[""] * (len(names) == 1)])
        return Method("text", has, lambda row: _explanation(texts[row], measures, row))

    return {name: method(name) for name in names}


def explained_answers(
    earlier: Earlier, rows: int, own: FloatArray | None, threshold: float | None
) -> FloatArray:
    """The probabilities that were explained, which the table's `own` must match."""
    places, chance = places_in(earlier.texts, "row", rows), np.full(rows, np.nan)
    chance[places] = earlier.texts.column("probability").numbers
    if own is not None and (np.abs(own - chance) > 0.005).any():
        raise InputError(_OTHER_TABLE)
    if threshold not in (None, explained := earlier.results.options.threshold):
        raise InputError(f"The explanations are for --threshold {explained:g}. Leave it out.")
    return chance


def from_explain(
    sheet: Sheet, earlier: Earlier, wanted: Sequence[str] | None, entry: Callable[[str], Entry]
) -> dict[str, Method]:
    """A row that a method failed on says so, and stays in: experts would meet such rows too."""
    if odd := sorted(set(wanted or ()) - set(KINDS)):
        raise InputError(f"--methods has {listed(odd)}. The methods are {listed(KINDS)}.")
    rows = len(sheet.frame)
    place = np.full(rows, -1)
    place[places_in(earlier.texts, "row", rows)] = np.arange(len(earlier.texts.frame))
    shares_row = places_in(earlier.attributions, ROW, rows)
    changes = earlier.counterfactuals.frame.with_columns(
        pl.Series("row", places_in(earlier.counterfactuals, "row", rows))
    )
    for (name,), each in changes.group_by("column"):
        then = parse_column(each["before"]).numbers
        now = sheet.column(name).numbers[each["row"].to_numpy()]
        if (np.abs(now - then) > 1e-4 * np.abs(now)).any():
            raise InputError(_OTHER_TABLE)
    names = [name for name in earlier.attributions.frame.columns if name not in (ROW, BASE)]
    shares = np.column_stack([earlier.attributions.column(name).numbers for name in names])
    fidelity = np.append(earlier.texts.column("fidelity").numbers, np.nan)[place]
    measures = _measures(sheet, [""]) | {"faithfulness": fidelity}

    def finding(name: str, row: int) -> str:
        if name == WITHHELD:
            return "Details that are withheld"
        cell = parse_column(sheet.frame[sheet.own(name) or name][row : row + 1], sheet.mark(name))
        return f"{entry(name).label} ({fact(entry(name), cell, 0)})"

    def attributions(row: int) -> str:
        own = shares[shares_row == row].ravel()
        lines = [
            f"{own[at]:+.2g}: {finding(names[at], row)} {'raises' if own[at] > 0 else 'lowers'} "
            "the risk"
            for at in np.argsort(-np.abs(own), kind="stable")[:_MOST_LISTED]
            if own[at]
        ]
        return "\n".join(lines) or "No reliable attribution was found."

    def counterfactual(row: int) -> str:
        own = changes.filter(pl.col("row") == row)
        after = parse_column(own["after"])
        lines = [
            f"- {finding(name, row)} were {fact(entry(name), after, at)}"
            for at, name in enumerate(own["column"])
        ]
        if not lines:
            return "No change was found that gives the other answer."
        return "\n".join(["The answer would change if, all at once:", *lines])

    texts = as_text(earlier.texts.frame["explanation"])
    made: dict[Kind, Callable[[int], Explanation]] = {
        "text": lambda row: _explanation(texts[int(place[row])], measures, row),
        "attributions": lambda row: _explanation(
            attributions(row), {"faithfulness": fidelity}, row
        ),
        "counterfactual": lambda row: Explanation(text=counterfactual(row)),
    }
    return {
        kind: Method(kind, place >= 0, made[kind]) for kind in KINDS if kind in (wanted or ["text"])
    }


def _measures(sheet: Sheet, prefixes: Sequence[str]) -> dict[str, FloatArray]:
    found = {}
    for measure, names in _MEASURES.items():
        if own := [p + name for p in prefixes for name in names if sheet.own(p + name)]:
            found[measure] = sheet.column(own[0]).numbers
    return found


def _explanation(text: str, measures: dict[str, FloatArray], row: int) -> Explanation:
    known = {name: float(each[row]) for name, each in measures.items() if not np.isnan(each[row])}
    return Explanation(text=text, measures=known)
