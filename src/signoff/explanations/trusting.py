"""From scored texts to a trust run's results, and to its table."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, IntArray
from signoff.base.errors import InputError
from signoff.base.records import now, versions
from signoff.explanations.analyses import Trusted, behaviour
from signoff.explanations.comparisons import compare
from signoff.explanations.explaining import ExplainOptions
from signoff.explanations.rule import TrustRule
from signoff.explanations.scoring import (
    Scores,
    Texts,
    Trust,
    example,
    fault_counts,
    illustrations,
    spreads_of,
)
from signoff.reliability.scores import confidence_from
from signoff.tables.loading import Loaded, load_cohort
from signoff.tables.names import renames_for
from signoff.tables.roles import Roles
from signoff.tables.sheet import Sheet

_FEWEST_PATIENTS = 100
_MOST_EXAMPLES = 10


def analyse(
    table: Sheet,
    given: Texts,
    scores: Scores,
    roles: Roles,
    rule: TrustRule,
    options: ExplainOptions,
    sources: Sequence[str],
    title: str | None,
) -> Trust:
    everyone = _trusted(given, scores, options.threshold)
    scored = np.flatnonzero(~np.isnan(everyone.probability))
    left_out = {"no text": len(table.frame) - len(given.texts)}
    left_out["no probability"] = len(given.texts) - len(scored) if len(scored) else 0
    comparisons, cases = None, ()
    if roles.outcome is not None:
        if not len(scored):
            raise InputError("To judge the rule by --outcome, give the --probability too.")
        loaded = _with_outcomes(
            table, given.places[scored], everyone.take(scored), roles, options.seed
        )
        cohort, left_out = loaded.cohort, left_out | loaded.inventory.rows_left_out
        assert cohort.place is not None
        which: IntArray = scored[cohort.place]
        rows = everyone.take(which)
        right: BoolArray = (rows.probability >= options.threshold) == cohort.event
        cut = len(cohort.split(cohort.patients // 2)[0])
        comparisons = compare(rows, right, cohort.patient, cut, rule)
        cases = illustrations(given, scores, rows, which, right, rule)  # type: ignore[assignment]
    faulty = [at for at, faults in enumerate(scores.faults) if faults]
    return Trust(
        created=now(),
        title=title,
        rule=rule,
        threshold=options.threshold,
        texts=len(given.texts),
        rows_left_out={why: count for why, count in left_out.items() if count},
        has_attributions=any(facts.attributions is not None for facts in given.facts),
        has_fidelity=given.fidelity is not None,
        spreads=spreads_of(scores),
        claims=int(scores.claims.sum()),
        unread_numbers=scores.unread,
        unchecked_texts=int(np.count_nonzero(scores.claims == 0)),
        faulty_texts=len(faulty),
        faults=fault_counts(scores),
        examples=tuple(example(given, scores, at) for at in faulty[:_MOST_EXAMPLES]),
        behaviour=behaviour(everyone.take(scored), rule) if len(scored) else None,
        comparisons=comparisons,
        illustrations=cases,
        sources=tuple(sources),
        versions=versions(),
    )


def scored_table(
    frame: pl.DataFrame,
    given: Texts,
    scores: Scores,
    rule: TrustRule,
    threshold: float,
    with_text: bool,
    with_probability: bool,
) -> pl.DataFrame:
    """Every row of the table. One with no text has no scores, so a gate on T would review it."""
    rows = _trusted(given, scores, threshold)
    added: dict[str, object] = {"explanation": given.texts} if with_text else {}
    if not np.isnan(rows.probability).all():
        added |= {"probability": rows.probability} if with_probability else {}
        added |= {"C": rows.C, "T": rows.score(rule).round(9), "margin": rows.margin(rule).round(9)}
    faults = ["; ".join(fault for _, fault in each) or None for each in scores.faults]
    added |= {**scores.parts, "claims": scores.claims, "faults": pl.Series(faults, dtype=pl.String)}
    ours = pl.DataFrame(added, nan_to_null=True)
    place = np.full(len(frame), len(ours))
    place[given.places] = np.arange(len(ours))
    return frame.rename(renames_for(frame.columns, ours.columns)).hstack(
        pl.concat([ours, ours.clear(1)])[place]
    )


def _trusted(given: Texts, scores: Scores, threshold: float) -> Trusted:
    chance = np.array([facts.probability for facts in given.facts])
    return Trusted(
        chance, confidence_from(chance, chance >= threshold), scores.parts["E"], scores.parts["S"]
    )


def _with_outcomes(
    table: Sheet, places: IntArray, rows: Trusted, roles: Roles, seed: int
) -> Loaded:
    """Read the outcomes, and check and shuffle the patients, as every other command does."""
    names = "(probability)", "(E)", "(S)"
    frame = table.frame[places].with_columns(
        map(pl.Series, names, (rows.probability, rows.E, rows.S), strict=True)
    )
    loaded = load_cohort(
        frame, roles.model_copy(update={"probability": names[0], "features": names[1:]}), seed=seed
    )
    if loaded.cohort.patients < _FEWEST_PATIENTS:
        raise InputError(
            f"Judging the rule by outcomes needs {_FEWEST_PATIENTS} patients with a text, and "
            f"there are {loaded.cohort.patients}. Explain more, or leave out --outcome."
        )
    return loaded
