"""What a table offers a study: the facts, answers and explanations of each row, checked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError
from signoff.base.options import Seed
from signoff.base.records import Record, Share
from signoff.explanations.dictionary import Entry
from signoff.explanations.gathering import Earlier
from signoff.explanations.subject import probabilities_in
from signoff.panel.design import Case
from signoff.panel.labels import (
    YES_NO,
    checked_options,
    is_yes_no,
    label_key,
    means_yes,
    places_among,
)
from signoff.panel.methods import Method, explained_answers, fact, from_columns, from_explain
from signoff.tables.cells import Column
from signoff.tables.groups import is_age
from signoff.tables.kinds import SMALL_CATEGORY, is_whole
from signoff.tables.names import find_columns, name_key
from signoff.tables.outcomes import missing_words, read_outcomes
from signoff.tables.sheet import Sheet


class Named(Record):
    """Which column is what, as the user said it."""

    answer: str | None = None
    options: tuple[str, ...] | None = None
    probability: str | None = None
    threshold: Share | None = None
    outcome: str | None = None
    positive: str | None = None
    negative: str | None = None
    patient: str | None = None
    text: tuple[str, ...] = ()
    methods: tuple[str, ...] | None = None
    features: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    by: tuple[str, ...] | None = None
    stratify: str | None = None
    seed: Seed = 0


@dataclass(frozen=True)
class Answers:
    """For each row, places among the options. NaN is where there is none."""

    options: tuple[str, ...]
    ai: FloatArray
    probability: FloatArray | None
    outcome: FloatArray | None
    threshold: float | None  # on the probability


@dataclass(frozen=True)
class Material:
    answers: Answers
    shown: Sequence[tuple[Entry, Column]]
    methods: Mapping[str, Method]

    @property
    def eligible(self) -> BoolArray:
        """The rows with the AI's answer and every explanation."""
        has = [~np.isnan(self.answers.ai), *(method.has for method in self.methods.values())]
        return np.asarray(np.all(has, axis=0))

    def case(self, row: int, name: str) -> Case:
        answers = self.answers
        outcome = np.nan if answers.outcome is None else answers.outcome[row]
        return Case(
            name=name,
            row=row + 1,
            facts=tuple((entry.label, fact(entry, column, row)) for entry, column in self.shown),
            ai_answer=answers.options[int(answers.ai[row])],
            ai_probability=None if answers.probability is None else answers.probability[row],
            explanations={name: method.of(row) for name, method in self.methods.items()},
            outcome=None if np.isnan(outcome) else answers.options[int(outcome)],
        )


def given(name: str | None) -> str | None:
    """A column's name, unless the user said that there is none."""
    return None if name is None or name.lower() == "none" else name


def read_answers(sheet: Sheet, named: Named, earlier: Earlier | None) -> Answers:
    """From a column of answers, or one of probabilities, or what `explain` gave."""
    if named.answer is not None and (named.probability is not None or earlier is not None):
        raise InputError("With --answer, leave out --probability and --explanations.")
    outcome = given(named.outcome)
    if named.answer is not None:
        options = named.options or _options(sheet, named.answer, outcome, named.positive)
        options, chance, cut = _event_last(checked_options(options), named), None, None
        ai = places_among(sheet, named.answer, options, " List them all in --options.")
    else:
        options = _event_last(checked_options(named.options or YES_NO), named)
        if len(options) > 2:
            raise InputError("A probability gives two --options: the one for no, then for yes.")
        chance = None if named.probability is None else probabilities_in(sheet, named.probability)
        if earlier is not None:
            chance = explained_answers(earlier, len(sheet.frame), chance, named.threshold)
        if chance is None:
            raise InputError("Give the AI's answers with --answer, or with --probability.")
        cut = earlier.results.options.threshold if earlier else named.threshold
        cut = 0.5 if cut is None else cut
        ai = np.where(np.isnan(chance), np.nan, chance >= cut)
    if outcome is None:
        return Answers(options, ai, chance, None, cut)
    if named.answer is not None and (named.positive is None or not is_yes_no(options)):
        hint = " If they are not the same kind of thing, say --outcome none and --ignore it."
        return Answers(options, ai, chance, places_among(sheet, outcome, options, hint), cut)
    column = sheet.column(outcome, missing_words(named.positive, named.negative))
    read = read_outcomes(outcome, column, named.positive, named.negative, (None, None))
    return Answers(options, ai, chance, read.events, cut)


def read_methods(
    sheet: Sheet, named: Named, earlier: Earlier | None, entry: Callable[[str], Entry]
) -> dict[str, Method]:
    if named.methods is not None and earlier is None:
        raise InputError("--methods chooses among those of --explanations. Give that folder.")
    methods = {} if earlier is None else from_explain(sheet, earlier, named.methods, entry)
    roles = {name_key(n) for n in (named.outcome, named.answer, named.probability) if n}
    if taken := [name for name in named.text if name_key(name) in roles]:
        raise InputError(
            f"Column {taken[0]!r} is the outcome or the answer. Take it out of --text."
        )
    own = from_columns(sheet, find_columns(named.text, sheet.frame.columns))
    if not methods and not own:
        raise InputError("Give the explanations: a column with --text, or --explanations.")
    if both := methods.keys() & own.keys():
        raise InputError(f"Two methods are called {min(both)!r}. Rename the column.")
    return methods | own


def groups_in(name: str, column: Column, numeric: bool, pool: IntArray) -> Callable[[int], str]:
    """A row's group: its value or, of a measurement, its side of the median of the `pool`."""
    numbers = column.numbers[pool][~np.isnan(column.numbers[pool])]
    coded = is_whole(numbers) and not is_age(name)  # such as a race or a ward, by its number
    if not numeric or len(np.unique(numbers)) <= (SMALL_CATEGORY if coded else 6):
        levels = column.levels()
        return lambda row: levels.labels[int(levels.codes[row])] if levels.codes[row] >= 0 else ""
    middle = float(f"{np.median(numbers):.3g}")
    sides = {True: f"under {middle:g}", False: f"{middle:g} and over"}
    return lambda row: "" if np.isnan(column.numbers[row]) else sides[column.numbers[row] < middle]


def _event_last(options: tuple[str, ...], named: Named) -> tuple[str, ...]:
    """Of two options, the one for the event comes second: as its label shows, or else as given."""
    if len(options) > 2:
        return options
    first, second = map(label_key, options)
    positive, negative = (each and label_key(each) for each in (named.positive, named.negative))
    turned = (
        means_yes(options[0]) if is_yes_no(options) else first == positive or second == negative
    )
    return options[::-1] if turned else options


def _options(sheet: Sheet, answer: str, outcome: str | None, positive: str | None) -> Sequence[str]:
    """The AI's answers and, unless those are yes and no, any further outcomes."""
    found = sheet.column(answer).levels()
    if is_yes_no(found.labels[:3].to_list()):
        return YES_NO
    labels = dict(zip(found.keys[:100], found.labels[:100], strict=True))
    if outcome is not None and positive is None:
        more = sheet.column(outcome).levels()
        if labels.keys() & set(more.keys[:100]):
            labels = dict(zip(more.keys[:100], more.labels[:100], strict=True)) | labels
    return [labels[key] for key in sorted(labels)]
