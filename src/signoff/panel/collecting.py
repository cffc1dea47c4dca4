"""A study's locked answers as a plain table, which is then read like anyone's."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from signoff.panel.design import DIMENSIONS, OPTIONAL, RUBRIC, Expert
from signoff.panel.ratings import Ratings
from signoff.panel.schedule import Step
from signoff.panel.store import Study
from signoff.panel.table import MEASURES, OWN_COLUMNS, read_ratings
from signoff.tables.names import renames_for
from signoff.tables.sheet import Sheet


def ratings_table(
    study: Study, steps: Sequence[Step], experts: Sequence[Expert], *, practice: bool = False
) -> pl.DataFrame:
    """A row for each case, expert and round in which something was said, or each in `practice`."""
    design, discipline = study.design, {each.name: each.discipline for each in experts}
    groups = group_columns(study)
    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    for step in (step for step in steps if (step.phase == "calibration") == practice):
        if step.response is None or step.case is None or step.kind == "rationale":
            continue
        case, said = study.cases[step.case], dict(step.response)
        row = rows.setdefault(
            (step.case, step.expert, step.round, step.retest),
            {
                **{groups[name]: group or None for name, group in case.groups.items()},
                **case.explanations[str(step.method)].measures,
                **case.model_dump(include={"row", "ai_answer", "outcome", "weight"}),
                "case": case.name,
                "expert": step.expert,
                "discipline": discipline[step.expert],
                "method": step.method,
                "round": step.round if step.phase == "adjudication" else 1,
                "retest": "yes" if step.retest else "no",
                "spent": 0.0,
            },
        )
        row["spent"] = None if None in (step.seconds, row["spent"]) else row["spent"] + step.seconds
        if step.kind == "after":
            passes = all(said[part] >= cutoff for part, cutoff in design.cutoffs.items())
            said["acceptable"] = "yes" if passes else "no"
            said["seconds"] = row["spent"] and round(row["spent"], 1)
        row |= said
    names = {
        f"{when}_{at}": f"{when}_{option}"
        for when in ("pre", "post")
        for at, option in enumerate(design.options)
    }
    texts = (
        "case",
        "expert",
        "discipline",
        "method",
        "retest",
        "ai_answer",
        "answer",
        "acceptable",
    )
    points = (*RUBRIC, *(DIMENSIONS if design.dimensions else ()), *OPTIONAL, "round", "row")
    schema = {
        **dict.fromkeys(texts, pl.String),
        **dict.fromkeys(names, pl.Float64),
        **dict.fromkeys(points, pl.Int64),
        **dict.fromkeys(("safety", "outcome", *groups.values()), pl.String),
        **dict.fromkeys(("seconds", "weight", *MEASURES), pl.Float64),
    }
    frame = pl.DataFrame(list(rows.values()), schema).rename(names)
    return frame.drop(name for name in MEASURES if frame[name].null_count() == len(frame))


def group_columns(study: Study) -> dict[str, str]:
    """The name in that table of each --by column."""
    taken = [*OWN_COLUMNS, "row", "spent"]
    taken += [name for name in study.design.groups if name.lower().startswith(("pre_", "post_"))]
    return {name: name for name in study.design.groups} | renames_for(
        list(study.design.groups), taken
    )


def ratings_of(study: Study, table: pl.DataFrame) -> Ratings:
    by = list(group_columns(study).values())
    sheet = Sheet.read(table, [], None, None)
    return read_ratings(sheet, by, study.design.cutoffs, study.design.options)
