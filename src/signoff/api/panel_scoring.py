"""`signoff.score_panel` and its result."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from signoff.api.inputs import configurable
from signoff.api.outputs import Reported
from signoff.base.errors import InputError
from signoff.base.options import checked
from signoff.gate.ruling import Ruling
from signoff.panel.collecting import ratings_of, ratings_table
from signoff.panel.coordinating import status_of
from signoff.panel.design import RUBRIC
from signoff.panel.given import read_cutoffs
from signoff.panel.policy import read_policy, ruling_on
from signoff.panel.results import PanelResults, Targets
from signoff.panel.scoring import score
from signoff.panel.store import Study, is_study
from signoff.panel.table import NEEDED, read_ratings
from signoff.panel.weights import Weights, weights_from
from signoff.report.panel_summary import panel_summary
from signoff.tables.aside import Aside
from signoff.tables.given import Names, names_in
from signoff.tables.names import name_key
from signoff.tables.reading import Table
from signoff.tables.roles import Roles
from signoff.tables.sheet import Sheet
from signoff.tables.source import Progress, no_progress

File = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class PanelScore(Reported):
    """What a panel found. Printing it gives a summary; a notebook shows the report."""

    results: PanelResults

    @property
    def cases(self) -> pl.DataFrame:
        """A row for each case and method: its HAR, ERI and E_e, against E0."""
        frame = pl.DataFrame([dict(item) for item in self.results.items], infer_schema_length=None)
        return frame.select("case", "method", pl.exclude("case", "method"))

    def to_html(self) -> str:
        from signoff.report.page import render_panel

        return render_panel(self.results)

    def __repr__(self) -> str:
        return panel_summary(self.results)


@configurable
def score_panel(
    study: Table = None,
    *,
    policy: File | None = None,
    har_weight: float | None = None,
    outcome_weight: float | None = None,
    costs: str | Sequence[float] | None = None,
    compare: Names = None,
    e0: float = 0.7,
    eri_target: float = 0.6,
    by: Names = None,
    cutoff: int | None = None,
    title: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    config: File | None = None,
    progress: Progress = no_progress,
) -> PanelScore:
    """Compute Ethical Explainability, with the experts' agreement and the five ethical domains.

    Parameters
    ----------
    study : a study, or a table with a row for each case and expert. docs/panel.md has its columns.
    policy : a committee's policy file, to see what it rules. It then sets the two weights.
    har_weight, outcome_weight : the paper's w_H and lambda, by default 0.6 and 0.7.
    costs : in place of `har_weight`, the costs of a wrong decision and of a poor explanation.
    compare : or how many times more one thing matters than another, such as 'har/eri=2'.
    e0, eri_target : what each case's E_e and ERI should reach.
    by, cutoff : for a table, its columns of groups, and the lowest yes if `acceptable` is rated
        from 1 to 5. A study fixed both when it was made.

    Examples
    --------
    >>> table = pl.DataFrame({
    ...     "case": 1, "expert": ["a", "b", "c"], "ai_answer": "yes", "answer": "yes",
    ...     "acceptable": "no", "pre_no": 50, "pre_yes": 50, "post_no": 0, "post_yes": 100})
    >>> round(score_panel(table).results.ee, 2)
    0.82
    """
    if study is None:
        raise InputError("Give a study, or a table of ratings.")
    rules = None if policy is None else read_policy(Path(policy))
    if rules is not None:
        if (har_weight, outcome_weight, costs, compare) != (None,) * 4:
            raise InputError("The policy sets the weights. Leave out the options that set them.")
        har_weight, outcome_weight = rules.har_weight, rules.outcome_weight
    amounts = [costs] if isinstance(costs, str) else costs
    weights = weights_from(har_weight, outcome_weight, amounts, names_in(compare))
    targets = checked(Targets, e0=e0, eri_target=eri_target)
    progress("Scoring", 0.0)
    if is_study(study):
        if by is not None or cutoff is not None:
            raise InputError(
                "A study's --by and --cutoff were fixed when it was made. Leave them out."
            )
        results = _of_study(Study(study), weights, targets)  # type: ignore[arg-type]
    else:
        cutoffs = read_cutoffs(cutoff)
        cutoffs |= {} if cutoff is None else {"acceptable": cutoffs[min(RUBRIC)]}
        table = Sheet.read(study, NEEDED, encoding, sheet)
        results = score(read_ratings(table, names_in(by) or (), cutoffs), weights, targets)
    ruling = rules and ruling_on(results, rules)
    return PanelScore(
        results.model_copy(update={"title": title or results.title, "ruling": ruling})
    )


def ruling_for(
    panel: File | None, policy: File | None, roles: Roles, threshold: float | str
) -> tuple[Ruling, Aside]:
    """For `certify`: what the policy rules, and the patients who must stay out of the test."""
    if panel is None or policy is None:
        raise InputError(
            "--panel and --policy go together: the policy makes a budget of a study. Give both."
        )
    if not is_study(panel):
        raise InputError(
            "--panel must be a study that `panel new` made, since only that knows which patients "
            "to keep out of the test. To see what a policy makes of a table, use `panel score`."
        )
    design = (study := Study(panel)).design
    if len(design.options) > 2:
        raise InputError(f"The panel chose among {len(design.options)} answers. A gate has two.")
    if design.outcome and roles.outcome and name_key(design.outcome) != name_key(roles.outcome):
        raise InputError(
            f"The panel judged predictions of {design.outcome!r}, not of {roles.outcome!r}. If "
            "they are the same, name the column as it was."
        )
    if roles.probability and design.threshold not in (None, threshold):
        raise InputError(
            f"The panel judged the answers at --threshold {design.threshold:g}. Use that."
        )
    ruling = score_panel(panel, policy=policy).results.ruling
    assert ruling is not None
    return ruling, study.aside


def _of_study(study: Study, weights: Weights, targets: Targets) -> PanelResults:
    with study.transaction() as changes:
        steps, experts = changes.steps(), changes.experts()
    table = ratings_table(study, steps, experts)
    if table["acceptable"].is_null().all():
        raise InputError(
            f"No case of {study.path.name} is rated yet. `panel status` shows what is next."
        )
    results, design = score(ratings_of(study, table), weights, targets), study.design
    about = {"title": design.title, "simulated": design.simulated, "shown": design.shown}
    unfinished = len(status_of(study, steps, experts).unfinished)
    return results.model_copy(update=about | {"unfinished": unfinished})
