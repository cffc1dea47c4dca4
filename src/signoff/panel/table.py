"""From a plain table, with a row for each case and expert, to checked ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import NO_ROWS, InputError, listed
from signoff.panel.design import DIMENSIONS, OPTIONAL, RUBRIC
from signoff.panel.labels import YES_NO, checked_options, places_among
from signoff.panel.ratings import Ratings, Sitting
from signoff.tables.cells import as_text, keys_of, tidy
from signoff.tables.names import find_columns, name_key, split_names
from signoff.tables.sheet import Sheet

NEEDED = ("case", "expert", "ai_answer", "answer", "acceptable")
MEASURES = ("E", "faithfulness")
OWN_COLUMNS = (
    *NEEDED,
    *("method", "round", "retest", "weight", "outcome", "discipline", "safety", "seconds"),
    *MEASURES,
    *RUBRIC,
    *DIMENSIONS,
    *OPTIONAL,
)
ONE_METHOD = "explanation"
NO_GROUP = "(missing)"

_MOST_CELLS = 2_000_000  # items times experts
_MOST_EXPERTS = 1000
_MOST_METHODS = 20
MOST_BY = 10


@dataclass(frozen=True)
class _Rows:
    """Where each row of the table belongs."""

    cases: tuple[str, ...]
    experts: tuple[str, ...]
    case: IntArray
    expert: IntArray
    item: IntArray

    def about(self, row: int) -> str:
        return f"case {self.cases[self.case[row]]!r} and expert {self.experts[self.expert[row]]!r}"

    def refuse(self, wrong: BoolArray, message: str) -> None:
        if wrong.any():
            raise InputError(message.replace("{row}", self.about(int(wrong.argmax()))))

    def shared(self, name: str, values: FloatArray, unit: IntArray) -> FloatArray:
        """One value for each case, item or expert, on which its rows must agree."""
        found = np.full(unit.max() + 1, np.nan)
        np.fmax.at(found, unit, values)
        self.refuse(
            ~np.isnan(values) & ~np.isclose(values, found[unit], rtol=1e-6, atol=0),
            f"Column {name!r} changes between rows that must share it: see {{row}}.",
        )
        return found

    def matrix(self, values: FloatArray, rows: IntArray, unit: IntArray) -> FloatArray:
        """Cases or items by experts. Of an expert's values in `rows`, the last is kept."""
        found = np.full((unit.max() + 1, len(self.experts), *values.shape[1:]), np.nan)
        rows = rows[~np.isnan(values[rows]).any(axis=tuple(range(1, values.ndim)))][::-1]
        cell = unit[rows] * len(self.experts) + self.expert[rows]
        rows = rows[np.unique(cell, return_index=True)[1]]
        found[unit[rows], self.expert[rows]] = values[rows]
        return found


def read_ratings(
    sheet: Sheet,
    by: Sequence[str],
    cutoffs: Mapping[str, int],
    options: Sequence[str] | None = None,
) -> Ratings:
    """docs/panel.md lists the columns. `cutoffs` may have one for `acceptable` itself."""
    find_columns(NEEDED, sheet.frame.columns)
    if not len(sheet.frame):
        raise InputError(NO_ROWS)
    by = split_names(by, sheet.frame.columns)
    options = checked_options(options or _options(sheet, by))
    (case, cases), (expert, experts) = _names(sheet, "case"), _names(sheet, "expert")
    method, methods = np.zeros(len(case), int), (ONE_METHOD,)
    if sheet.own("method"):
        method, methods = _names(sheet, "method")  # type: ignore[assignment]
    items, item = np.unique(case * len(methods) + method, return_inverse=True)
    if len(items) * len(experts) > _MOST_CELLS or len(experts) > _MOST_EXPERTS:
        raise InputError(
            f"There are {len(items):,} explanations and {len(experts):,} experts. The limits are "
            f"{_MOST_EXPERTS:,} experts, and {_MOST_CELLS:,} for the two multiplied."
        )
    if len(methods) > _MOST_METHODS or len(by) > MOST_BY:
        raise InputError(
            f"The limits are {_MOST_METHODS} methods, and {MOST_BY} columns in --by. Score them "
            "in parts."
        )
    rows = _Rows(cases, experts, case, expert, item)

    def labels(name: str, among: Sequence[str], hint: str = "") -> FloatArray:
        return places_among(sheet, name, among, hint) if sheet.own(name) else np.zeros(len(case))

    hint = " Each needs its pre_ and post_ column."
    ai_answer = rows.shared("ai_answer", labels("ai_answer", options, hint), case)
    rows.refuse(np.isnan(ai_answer)[case], "There is no 'ai_answer' for {row}.")
    if "acceptable" in cutoffs:
        points = _numbers(sheet, rows, "acceptable", 1, 5)
        acceptable = np.where(np.isnan(points), np.nan, points >= cutoffs["acceptable"])
    else:
        acceptable = labels("acceptable", YES_NO, " For ratings from 1 to 5, give --cutoff.")
    pre, post = (_probabilities(sheet, rows, when, options) for when in ("pre", "post"))
    lone = np.isnan(pre + post)
    scales = {
        name: _numbers(sheet, rows, name, 1, 5)
        for name in (*RUBRIC, *DIMENSIONS, *OPTIONAL)
        if sheet.own(name)
    }
    scales |= {"safety": labels("safety", YES_NO)} if sheet.own("safety") else {}
    scales |= {"seconds": _numbers(sheet, rows, "seconds", 0, 1e9)} if sheet.own("seconds") else {}
    said = Sitting(
        labels("answer", options, hint),
        acceptable,
        np.where(lone, np.nan, pre),
        np.where(lone, np.nan, post),
        {name: values for name, values in scales.items() if not np.isnan(values).all()},
    )
    first, final, retest = _sittings(sheet, rows, said, labels("retest", YES_NO) == 1)
    weight: FloatArray = np.ones(len(cases))
    if sheet.own("weight"):
        weight = rows.shared("weight", _numbers(sheet, rows, "weight", 1e-9, 1e12), case)
        rows.refuse(np.isnan(weight)[case], "There is no 'weight' for {row}.")
    outcome = None
    if sheet.own("outcome"):
        outcome = rows.shared("outcome", labels("outcome", options), case)
    return Ratings(
        options=options,
        cases=cases,
        methods=methods,
        experts=experts,
        case_of=items // len(methods),
        method_of=items % len(methods),
        ai_answer=ai_answer.astype(int),
        weight=weight,
        first=first,
        final=final,
        retest=retest,
        outcome=None if outcome is None or np.isnan(outcome).all() else outcome,
        groups={name: _shared_names(sheet, rows, name, case) for name in by},
        measures={
            name: rows.shared(name, _numbers(sheet, rows, name, -1e12, 1e12), item)
            for name in MEASURES
            if sheet.own(name)
        },
        disciplines=tuple(_shared_names(sheet, rows, "discipline", expert))
        if sheet.own("discipline")
        else None,
        cutoffs={name: cutoffs[name] for name in RUBRIC if name in cutoffs},
    )


def _sittings(
    sheet: Sheet, rows: _Rows, said: Sitting, retest: BoolArray
) -> tuple[Sitting, Sitting, Sitting | None]:
    number = np.ones(len(retest))
    if sheet.own("round"):
        number = np.nan_to_num(_numbers(sheet, rows, "round", 1, 100), nan=1)
    keys = pl.DataFrame({"a": rows.item, "b": rows.expert, "c": number, "d": retest})
    rows.refuse(
        keys.is_duplicated().to_numpy(),
        "There are two rows for {row}. Keep one, or tell them apart in a column 'method', "
        "'round' or 'retest'.",
    )

    def sitting(among: BoolArray) -> Sitting:
        chosen = np.flatnonzero(among)[np.argsort(number[among], kind="stable")]
        return Sitting(
            rows.matrix(said.answer, chosen, rows.case),
            rows.matrix(said.acceptable, chosen, rows.item),
            rows.matrix(said.pre, chosen, rows.item),
            rows.matrix(said.post, chosen, rows.item),
            {name: rows.matrix(values, chosen, rows.item) for name, values in said.scales.items()},
        )

    opening = (number == 1) & ~retest
    if not opening.any():
        raise InputError(
            "No row is of round 1 and not a retest. Check the columns round and retest."
        )
    first, voted = sitting(opening), sitting(~retest)
    rows.refuse(
        opening & (np.abs(said.answer - first.answer[rows.case, rows.expert]) > 0),
        "There are two answers for {row}. An expert's own answer comes before any explanation.",
    )
    final = replace(first, answer=voted.answer, acceptable=voted.acceptable)
    return first, final, sitting(retest) if retest.any() else None


def _options(sheet: Sheet, others: Sequence[str]) -> list[str]:
    found: dict[str, dict[str, str]] = {"pre": {}, "post": {}}
    for name in sheet.frame.columns:
        when, _, option = name_key(name).partition("_")
        if when in found and option and name not in others:
            found[when][option] = name.strip()[len(when) :].strip(" _")
    for when, other in (("pre", "post"), ("post", "pre")):
        if lone := sorted(found[when].keys() - found[other].keys()):
            raise InputError(
                f"The table has '{when}_{lone[0]}' and no '{other}_{lone[0]}'. Add it."
            )
    if len(found["pre"]) < 2:
        raise InputError(
            "The table needs the columns pre_<option> and post_<option> for each of two or more "
            f"options. Its columns are {listed(sheet.frame.columns, most=40)}."
        )
    return list(found["pre"].values())


def _probabilities(sheet: Sheet, rows: _Rows, when: str, options: Sequence[str]) -> FloatArray:
    scores = np.column_stack([_numbers(sheet, rows, f"{when}_{o}", 0, 100) for o in options])
    blank, total = np.isnan(scores), np.nansum(scores, axis=1)
    given = ~blank.all(axis=1)
    rows.refuse(given & (total == 0), f"The {when}_ columns are all 0 for {{row}}.")
    rows.refuse(
        given & blank.any(axis=1) & ~np.isclose(total, 1) & ~np.isclose(total, 100),
        f"Some {when}_ columns are blank for {{row}}. Fill in all of them, or none.",
    )
    return np.asarray(np.nan_to_num(scores) / np.where(given, total, np.nan)[:, None])


def _numbers(sheet: Sheet, rows: _Rows, name: str, low: float, high: float) -> FloatArray:
    column = sheet.column(name)
    numbers = column.numbers
    if high == 100 and low == 0:  # scores are shared out, so 5% must stand beside 95 as 5
        marked = as_text(sheet.frame[sheet.own(name) or name]).str.contains("%").fill_null(False)
        numbers = np.where(marked.to_numpy(), (100 * numbers).round(9), numbers)
    wanted = f"a number from {low:g} to {high:g}" if high <= 100 else "a number"
    rows.refuse(
        column.unreadable | (numbers < low) | (numbers > high),
        f"Column {name!r} must hold {wanted}{' above 0' * (0 < low < 1)}: see {{row}}.",
    )
    return numbers


def _spelled(sheet: Sheet, name: str) -> tuple[IntArray, tuple[str, ...]]:
    """Each row's place among the distinct names, or -1. Case and spaces do not matter."""
    texts = tidy(as_text(sheet.frame[sheet.own(name) or name])).str.replace(r"^(\d+)\.0+$", "$1")
    rows = pl.DataFrame({"key": keys_of(texts), "text": texts})
    names = rows.filter(pl.col("key") != "").group_by("key").agg(pl.col("text").min())
    names = names.sort(
        pl.col("key").str.replace_all(r"\d+", ""), pl.col("key").str.len_chars(), "key"
    )
    codes = rows["key"].replace_strict(names["key"], np.arange(len(names)), default=-1)
    return codes.cast(pl.Int64).to_numpy(), tuple(names["text"])


def _names(sheet: Sheet, name: str) -> tuple[IntArray, tuple[str, ...]]:
    codes, names = _spelled(sheet, name)
    if (codes < 0).any():
        raise InputError(
            f"Column {name!r} is blank in row {codes.argmin() + 1:,}. Fill it in, or remove it."
        )
    return codes, names


def _shared_names(sheet: Sheet, rows: _Rows, name: str, unit: IntArray) -> list[str]:
    codes, names = _spelled(sheet, name)
    places = rows.shared(name, np.where(codes < 0, np.nan, codes), unit)
    return [NO_GROUP if np.isnan(place) else names[int(place)] for place in places]
