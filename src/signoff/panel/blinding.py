"""Which columns experts see. None may give away the outcome, or the AI's answer."""

import re
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from signoff.base.arrays import FloatArray, IntArray
from signoff.base.errors import InputError, listed
from signoff.explanations.dictionary import Entry
from signoff.gate.decided import ADDED
from signoff.panel.labels import label_key
from signoff.panel.material import Answers, Named, given
from signoff.reliability.leaks import find_leaks
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort
from signoff.tables.kinds import SMALL_CATEGORY, Kind, holds_numbers
from signoff.tables.names import find_columns, name_key, split_names, words_in

_MOST_SHOWN = 300
_IN_ORDER = 0.995  # of the pairs of rows with different answers
_OURS = {*ADDED, "explanation", "fidelity", "faithfulness", "margin", "claims", "faults"}
_SCORED = re.compile(r"[CEST]|[ES]_[a-z_]+|.*_(E|faithfulness|fidelity)")  # by `trust`
_OF_A_MODEL = {"prob", "proba", "probability", "pred", "predicted", "prediction", "confidence"}
_OF_A_MODEL |= {"logit", "shap", "explanation", "ai"}
_OF_RISK = re.compile(r"(model_)?risk(_(pct|percent|score|band|group|level))?")


def of_signoff(name: str) -> bool:
    """Whether another command may have added this column."""
    return name_key(name) in _OURS or bool(_SCORED.fullmatch(name))


def choose_shown(
    named: Named, kinds: Mapping[str, Kind], entries: Mapping[str, Entry], answers: Answers
) -> tuple[list[str], dict[str, str]]:
    """The columns to show, and the others with the reason."""
    names = list(kinds)
    roles: dict[str, list[str | None]] = {
        "is the outcome": [given(named.outcome)],
        "is the AI's answer": [named.answer, named.probability],
        "is an explanation": list(named.text),
    }
    barred = {n: why for why in roles for n in find_columns(filter(None, roles[why]), names)}
    if named.features is not None:
        shown = split_names(named.features, names)
        for name in set(shown) & barred.keys():
            raise InputError(f"Column {name!r} {barred[name]}. Take it out of --features.")
        hidden = {name: barred.get(name, "is not in --features") for name in names}
    elif named.outcome is None:
        raise InputError(
            "Experts must not see what happened. Name that column with --outcome, or say "
            "--outcome none if the table has none, or list what they may see in --features."
        )
    else:
        ignored = split_names(named.ignore, names)
        patient = find_columns(filter(None, [given(named.patient)]), names)
        options = {label_key(option) for option in answers.options}
        hidden = {}
        for name in names:
            words = words_in(name)
            reasons = {
                barred.get(name, ""): name in barred,
                "is in --ignore": name in ignored,
                "is sensitive": entries[name].sensitive,
                "is an identifier": name in patient or kinds[name] == "identifier",
                "looks like a model's output": of_signoff(name)
                or bool(_OF_RISK.fullmatch(name_key(name)))
                or bool(_OF_A_MODEL.intersection(words))
                or (len(words) == 2 and words[0] in ("p", "score") and words[1] in options),
                "is no measurement or category": kinds[name] not in ("number", "category"),
            }
            if why := next(filter(reasons.get, reasons), None):
                hidden[name] = why
        shown = [name for name in names if name not in hidden]
    if not 0 < len(shown) <= _MOST_SHOWN:
        raise InputError(
            f"Experts would see {len(shown):,} columns, and there must be 1 to {_MOST_SHOWN}. "
            "List them in --features. A column of case notes is shown only if it is named there."
        )
    return shown, {name: why for name, why in hidden.items() if name not in shown}


def check_blind(columns: Mapping[str, Column], answers: Answers, shuffled: IntArray) -> None:
    """Refuse a column that settles either. `shuffled` is the rows with an answer, in any order."""
    found = {"the AI's answer": [n for n, c in columns.items() if _sets(c, answers.ai, shuffled)]}
    if answers.outcome is not None:
        rows, leaks = shuffled[~np.isnan(answers.outcome[shuffled])], set()
        taken = {name: column.take(rows) for name, column in columns.items()}
        for option in range(len(answers.options) == 2, len(answers.options)):
            event, chance = answers.outcome[rows] == option, 0.25 + (answers.ai[rows] == option) / 2
            chance = chance if answers.probability is None else answers.probability[rows]
            if event.any() != event.all():
                leaks |= {
                    *find_leaks(Cohort({"": Column(chance)}, "", {}, event, None), taken, 0.5)
                }
        found = {"the outcome": sorted(leaks), **found}
    for what, names in found.items():
        if names:
            raise InputError(
                f"{listed(names)} would give {what} away, which experts must not see at first. "
                "Leave it out (--ignore) or, if a clinician would know it at that time, list all "
                "that they see in --features."
            )


def _sets(column: Column, ai: FloatArray, rows: IntArray) -> bool:
    """Whether each value, or each range of values, always comes with one answer."""
    column, ai = column.take(rows[:20_000]), ai[rows[:20_000]]
    kinds, codes = len(np.unique(ai)), column.levels().codes
    if kinds < 2 or np.sort(np.unique(ai, return_counts=True)[1])[-2] < 5:
        return False
    if codes.max() < min(SMALL_CATEGORY, len(ai) / 10):
        return len(np.unique(codes * 100 + ai)) == len(np.unique(codes))
    known = ~np.isnan(column.numbers)
    if not holds_numbers(column) or len(options := np.unique(ai[known])) < kinds:
        return False
    # Rounding blurs the cut, so it is enough that the answers are nearly always in order.
    numbers, ai = column.numbers[known], ai[known]
    ranked = sorted(options, key=lambda option: np.median(numbers[ai == option]))
    for low, high in pairwise(ranked):
        lower, higher = np.sort(numbers[ai == low]), numbers[ai == high]
        below = lower.searchsorted(higher) + lower.searchsorted(higher, "right")
        if below.mean() / 2 < _IN_ORDER * len(lower):
            return False
    return True
