"""`signoff.audit` and its result."""

import os
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import polars as pl

from signoff.api.inputs import check_threshold, configurable, refuse_mistakes, threshold_for
from signoff.api.outputs import Reported
from signoff.base.errors import InputError
from signoff.base.options import checked
from signoff.reliability.auditing import Scorer, audit_cohort
from signoff.reliability.estimator import is_classifier
from signoff.reliability.findings import AuditOptions, ConfirmedProfile, Findings, ScoreName
from signoff.reliability.med3pa import Mix, PaperOptions, Target
from signoff.report.audit_summary import audit_summary
from signoff.stats.declaration import Metric
from signoff.tables.given import Export, Label, Names, roles_from
from signoff.tables.loading import load_cohort
from signoff.tables.reading import Table, is_pandas, open_table, parsed_batches
from signoff.tables.source import Progress, no_progress


@dataclass(frozen=True, repr=False)
class Audit(Reported):
    """For whom a model fails. Printing it gives a summary; a notebook shows the report."""

    results: Findings
    scorer: Scorer

    @property
    def weak_profiles(self) -> list[ConfirmedProfile]:
        """Where the model errs far more than it implies. `str` of each is its rule."""
        return [each for each in self.results.profiles if each.kind == "weak"]

    @property
    def hard_profiles(self) -> list[ConfirmedProfile]:
        """Where the model errs often, and says so."""
        return [each for each in self.results.profiles if each.kind == "hard"]

    def confidence(self, table: Table) -> Any:
        """A column for each score: `learned`, `model`, `distance`, `ipc`, `apc` and `mpc`.

        Give rows that the audit did not fit on. Each is scored as it is, with no joining or rolling
        up. A pandas frame comes back as one, with its index.
        """
        needed = (self.scorer.probability, *self.scorer.features)
        batches = parsed_batches(
            open_table(table, needed), needed, self.results.roles.intake.blanked
        )
        scores = pl.concat(
            pl.DataFrame(self.scorer(columns), nan_to_null=True) for _, columns, _ in batches
        )
        pandas: Any = table
        return scores.to_pandas().set_axis(pandas.index) if is_pandas(table) else scores

    def members(self, profile: ConfirmedProfile, table: Table) -> Any:
        """Which rows of a table are in a profile, as an array of booleans."""
        needed = profile.profile.columns
        batches = parsed_batches(
            open_table(table, needed), needed, self.results.roles.intake.blanked
        )
        return pl.concat(
            pl.Series(profile.profile.holds(columns)) for _, columns, _ in batches
        ).to_numpy()

    def to_html(self) -> str:
        from signoff.report.page import render_audit

        return render_audit(self.results)

    def __repr__(self) -> str:
        return audit_summary(self.results)


@configurable
def audit(
    table: Table = None,
    *,
    outcome: str | None = None,
    probability: str | None = None,
    score: str | None = None,
    threshold: float | Literal["youden"] | None = None,
    positive: Label | None = None,
    negative: Label | None = None,
    patient: str | None = None,
    features: Names = None,
    ignore: Names = None,
    by: Names = None,
    confidence: ScoreName | None = None,
    rate: float | None = None,
    metric: Metric | None = None,
    reach: float | None = None,
    ipc: Any = None,
    ipc_target: Target | None = None,
    trees: int = 100,
    depth: int | None = None,
    mpc: Mix = "minimum",
    lost_below: float = 0.0,
    delta: float = 0.05,
    seed: int = 0,
    title: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    config: str | os.PathLike[str] | None = None,
    progress: Progress = no_progress,
    **export: Unpack[Export],
) -> Audit:
    """Find the patients for whom a model fails, by MED3pa (Lefebvre et al.) and confirmed profiles.

    Half the patients fit the scores and suggest profiles. Every figure is from the other half.
    Arguments not listed here are those of `certify`.

    Parameters
    ----------
    by : columns whose groups to compare, such as sex or hospital.
    confidence : the score that orders the curves: 'mpc' by default, or 'model' with no features.
    rate : the declaration rate at which groups are compared: the suggested one, or else 0.9.
    metric, reach : suggest the rate at which `metric` peaks or, with `reach`, is that good.
    ipc : a scikit-learn regressor or classifier, in place of the forest of `trees` trees.
    ipc_target : 'sigmoid' (the default), 'continuous', or 'binary' (that of a classifier).
    depth : of the profile tree, from 1 to 6. By default it is chosen by cross-validation.
    mpc : the 'minimum' or the 'mean' of IPC and APC.
    lost_below : a profile is lost when its kept rows are under this share of the cohort, or none.
    delta : the accepted chance that any confirmed profile is false.

    Examples
    --------
    >>> from signoff.studies.demo import simulated_cohort
    >>> found = audit(simulated_cohort(3000), outcome="died", probability="risk")
    >>> "immunosuppressed is yes" in str(found.weak_profiles[0])
    True
    """
    classifies = ipc is not None and is_classifier(ipc)
    if classifies and ipc_target not in (None, "binary"):
        raise InputError(f"A classifier cannot learn ipc_target={ipc_target!r}. Use a regressor.")
    if reach is not None and metric is None:
        raise InputError("--reach is a value for a metric. Name the metric with --metric.")
    target = ipc_target or ("binary" if classifies else "sigmoid")
    options = checked(
        AuditOptions,
        delta=delta,
        threshold=threshold_for(threshold, score),
        confidence=confidence,
        rate=rate,
        metric=metric.lower().replace(" ", "_").replace("-", "_")
        if isinstance(metric, str)
        else metric,
        reach=reach,
        lost_below=lost_below,
        paper=checked(PaperOptions, ipc_target=target, trees=trees, depth=depth, mpc=mpc),
        estimator=None if ipc is None else type(ipc).__name__,
        seed=seed,
    )
    check_threshold(options.threshold, score)
    roles = roles_from(
        export,
        score=score,
        outcome=outcome,
        probability=probability,
        positive=positive,
        negative=negative,
        patient=patient,
        features=features,
        ignore=ignore,
        by=by,
    )
    loaded = load_cohort(
        table,
        roles,
        seed=options.seed,
        outcomes=export.get("outcomes"),
        encoding=encoding,
        sheet=sheet,
        progress=progress,
    )
    refuse_mistakes(loaded, options.threshold)
    scorer, findings = audit_cohort(loaded, options, ipc, title, progress)
    return Audit(findings, scorer)
