"""From a table to all that a new study holds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from signoff.base.errors import NO_ROWS, InputError, listed
from signoff.base.options import PositiveShare
from signoff.base.records import Record, now
from signoff.explanations.dictionary import entries_for
from signoff.explanations.exchange import texts_in
from signoff.explanations.gathering import Earlier
from signoff.gate.ruling import FEWEST_RATERS
from signoff.panel import sampling
from signoff.panel.blinding import check_blind, choose_shown
from signoff.panel.calibration import ROUNDS, as_references
from signoff.panel.design import Case, Design, Expert, Point, Reference
from signoff.panel.labels import YES_NO, is_yes_no, means_yes, places_among
from signoff.panel.material import Material, Named, given, groups_in, read_answers, read_methods
from signoff.panel.methods import from_columns
from signoff.panel.schedule import Step, calibration_steps, main_steps
from signoff.panel.table import MOST_BY
from signoff.tables.aside import Aside, digests
from signoff.tables.kinds import kind_of
from signoff.tables.names import find_columns, split_names, words_in
from signoff.tables.reading import Table
from signoff.tables.sheet import Sheet

_USUAL_GROUPS = {"sex", "gender", "race", "ethnicity", "age"}
_MOST_REFERENCES = 50
_MOST_RATINGS = 100_000


class Plan(Record):
    """The size and the wording of a study, as the user gave them."""

    cases: Annotated[int, Field(ge=2, le=5000)]
    retest: Annotated[int, Field(ge=0)] | None
    calibration: Annotated[int, Field(ge=0, le=_MOST_REFERENCES)]
    aside: PositiveShare | None
    cutoffs: dict[str, Point]
    dimensions: bool
    question: str | None
    title: str | None
    simulated: bool


@dataclass(frozen=True)
class Contents:
    design: Design
    aside: Aside
    experts: Sequence[Expert]
    cases: Sequence[Case]
    steps: Sequence[Step]


def make_study(
    sheet: Sheet,
    named: Named,
    plan: Plan,
    experts: Sequence[Expert],
    earlier: Earlier | None,
    dictionary: Table,
    references: Sheet | None,
) -> Contents:
    """Only the part that is set aside has a say in which cases are drawn, and in their groups."""
    names = sheet.frame.columns
    if not len(sheet.frame):
        raise InputError(NO_ROWS)
    named = named.model_copy(update={"text": tuple(split_names(named.text, names))})
    entries = dict(zip(names, entries_for(names, dictionary, names), strict=True))
    answers = read_answers(sheet, named, earlier)
    methods = read_methods(sheet, named, earlier, lambda n: entries[find_columns([n], names)[0]])
    retests = min(5, plan.cases // 2) if plan.retest is None else plan.retest
    _check_size(plan, retests, len(experts), len(methods))
    columns = {name: sheet.column(name) for name in names}
    kinds = {name: kind_of(name, column) for name, column in columns.items()}
    shown, hidden = choose_shown(named, kinds, entries, answers)
    material = Material(answers, [(entries[name], columns[name]) for name in shown], methods)
    patient = sampling.patient_column(named, columns, kinds, answers)
    stable, eligible = sampling.stable_columns(named, kinds, shown), material.eligible
    drawn = 0 if references else ROUNDS * plan.calibration
    aside, held, who, rng = sampling.set_aside(
        columns, stable, patient, material, plan.cases + drawn, plan.aside, named
    )
    if named.features is None:
        shuffled = rng.spawn(1)[0].permutation(np.flatnonzero(~np.isnan(answers.ai)))
        check_blind({name: columns[name] for name in shown}, answers, shuffled)

    teaching, pool = sampling.apart(held[eligible[held]], who, drawn, rng)
    by = [n for n in names if _USUAL_GROUPS & {*words_in(n)} and kinds[n] in ("number", "category")]
    by = by[:MOST_BY] if named.by is None else split_names(filter(given, named.by), names)
    if len(by) > MOST_BY:
        raise InputError(f"--by has {len(by)} columns. The limit is {MOST_BY}.")
    stratify = find_columns(filter(None, [named.stratify]), names)
    group = {n: groups_in(n, columns[n], kinds[n] == "number", pool) for n in (*by, *stratify)}
    strata = [*map(group[stratify[0]], pool.tolist())] if stratify else [""] * len(pool)
    if stratify and stratify == find_columns(filter(None, [named.probability]), names):
        strata = [*map(str, answers.ai[pool])]
    rows, weights = sampling.draw(pool, strata, plan.cases)
    mixed = rng.permutation(len(rows))  # or retests would favour the commonest stratum
    cases = [
        material.case(row, str(at)).model_copy(
            update={"weight": weight, "groups": {name: group[name](row) for name in by}}
        )
        for at, (row, weight) in enumerate(
            zip(rows[mixed].tolist(), weights[mixed].tolist(), strict=True), start=1
        )
    ]
    if references is None:
        plain = [material.case(row, f"R{at}") for at, row in enumerate(teaching.tolist(), start=1)]
        taught = as_references(plain, plan.calibration)
    else:
        taught = _own_references(references, named, material)

    design = Design(
        created=now(),
        title=plan.title,
        question=plan.question or _question(named, answers.options),
        outcome=given(named.outcome),
        threshold=answers.threshold,
        options=answers.options,
        methods={name: method.kind for name, method in methods.items()},
        cutoffs=plan.cutoffs,
        dimensions=plan.dimensions,
        shown=tuple(shown),
        hidden=hidden,
        groups={name: dict(Counter(c.groups[name] for c in cases).most_common()) for name in by},
        stratify=stratify[0] if stratify else None,
        patients=int(who.max()) + 1,
        patients_aside=len(np.unique(who[held])),
        rows=len(eligible),
        rows_eligible=int(eligible.sum()),
        simulated=plan.simulated,
        seed=named.seed,
    )
    people = [expert.name for expert in experts]
    steps = [*calibration_steps(taught, people, 1), *main_steps(cases, people, retests, rng)]
    return Contents(design, aside, experts, [*cases, *taught], steps)


def _question(named: Named, options: Sequence[str]) -> str:
    if (outcome := given(named.outcome)) is None or not is_yes_no(options):
        return "Which is right?"
    outcome = outcome.replace("_", " ")
    if named.positive is not None and not means_yes(named.positive):
        return f"Will {outcome!r} be {named.positive}?"
    if named.positive is None and named.negative is not None:
        return f"Will {outcome!r} be other than {named.negative}?"
    return f"{outcome[0].upper()}{outcome[1:]}: yes or no?"


def _check_size(plan: Plan, retests: int, experts: int, methods: int) -> None:
    if experts < FEWEST_RATERS * methods:
        raise InputError(
            f"Each case needs {FEWEST_RATERS} experts for each explanation, and none may see two. "
            f"That takes {FEWEST_RATERS * methods} in --experts, and there are {experts}."
        )
    if 2 * retests > plan.cases:
        raise InputError(f"--retest is {retests}. It can be at most half of --cases.")
    if experts * plan.cases > _MOST_RATINGS or experts > 1000 or methods > 20:
        raise InputError(
            f"The limits are 20 methods, 1,000 experts, and "
            f"{_MOST_RATINGS:,} for experts times --cases. Ask for fewer."
        )


def _own_references(sheet: Sheet, named: Named, usual: Material) -> list[Case]:
    """A committee's vignettes: the table's columns, an `explanation` and a `rationale`."""
    shown = [entry.column for entry, _ in usual.shown]
    texts = {m: m if sheet.own(m) else "explanation" for m in usual.methods}
    said = named.answer or named.probability or "ai_answer"
    wanted = [*shown, said, *texts.values(), "rationale"]
    own = dict(zip(wanted, find_columns(wanted, sheet.frame.columns, "--reference"), strict=True))
    if not 0 < len(sheet.frame) <= _MOST_REFERENCES:
        raise InputError(f"--reference must have 1 to {_MOST_REFERENCES} rows.")
    options = usual.answers.options
    roles: Mapping[str, object] = {"outcome": None, "options": options}
    roles = {**roles, "answer": None if said == named.probability else said}
    material = replace(
        usual,
        answers=read_answers(sheet, named.model_copy(update=roles), None),
        shown=[(entry, sheet.column(entry.column)) for entry, _ in usual.shown],
        methods={m: from_columns(sheet, [own[t]])[own[t]] for m, t in texts.items()},
    )
    rationales, told = texts_in(sheet.frame[own["rationale"]])
    if not (whole := material.eligible & told).all():
        needs = listed(dict.fromkeys([said, *texts.values(), "rationale"]))
        raise InputError(
            f"Row {whole.argmin() + 1} of --reference lacks one of {needs}. Fill it in."
        )
    theirs, ours = (digests([column for _, column in m.shown]) for m in (material, usual))
    if len(np.unique(ours)) > 0.9 * len(ours) and (twins := np.isin(theirs, ours)).any():
        raise InputError(
            f"Row {twins.argmax() + 1} of --reference is also in the table, so it could be rated "
            "or tested. Use patients from elsewhere, or made-up ones."
        )
    key = np.full(len(told), np.nan)
    key = places_among(sheet, "acceptable", YES_NO) if sheet.own("acceptable") else key
    return [
        material.case(row, f"R{row + 1}").model_copy(
            update={
                "reference": Reference(
                    rationale=rationales[row],
                    acceptable=None if np.isnan(key[row]) else key[row] > 0,
                )
            }
        )
        for row in range(len(told))
    ]
