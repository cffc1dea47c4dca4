"""`signoff.certify` and its result."""

import os
from dataclasses import dataclass
from typing import Literal, Unpack

from signoff.api.inputs import check_threshold, configurable, refuse_mistakes, threshold_for
from signoff.api.outputs import Reported
from signoff.api.panel_scoring import File, ruling_for
from signoff.base.errors import InputError
from signoff.base.options import checked
from signoff.gate.candidates import named_groups
from signoff.gate.certification import certify_cohort
from signoff.gate.gate import GATE_FILE, Gate
from signoff.gate.options import SCORES, Answers, Method, Options
from signoff.gate.results import Results
from signoff.reliability.med3pa import Mix, PaperOptions, Target
from signoff.report.summary import summary
from signoff.tables.given import Export, Label, Names, roles_from
from signoff.tables.loading import load_cohort
from signoff.tables.reading import Table
from signoff.tables.source import Progress, no_progress


@dataclass(frozen=True, repr=False)
class Certification(Reported):
    """A gate and the evidence for it. Printing it gives a summary; a notebook shows the report."""

    FILES = (GATE_FILE, *Reported.FILES)

    gate: Gate
    results: Results
    rare_groups: tuple[str, ...]  # of `within`: under 30 patients, so named here and in no file

    @property
    def certified(self) -> bool:
        """False if nothing could be certified. The gate then sends every row to review."""
        return self.gate.certified

    @property
    def automatic_share(self) -> float:
        """The share of the test rows that the gate lets through."""
        return self.results.workload.automatic.share or 0.0

    def to_html(self) -> str:
        from signoff.report.page import render_report

        return render_report(self.results)

    def texts(self) -> tuple[str, ...]:
        return self.gate.to_json(), *super().texts()

    def __repr__(self) -> str:
        return summary(self.results, self.rare_groups)


@configurable
def certify(
    table: Table = None,
    *,
    outcome: str | None = None,
    probability: str | None = None,
    score: str | None = None,
    max_error: float | None = None,
    max_missed: float | None = None,
    panel: File | None = None,
    policy: File | None = None,
    delta: float = 0.05,
    threshold: float | Literal["youden"] | None = None,
    positive: Label | None = None,
    negative: Label | None = None,
    patient: str | None = None,
    features: Names = None,
    ignore: Names = None,
    confidence: str = "auto",
    method: Method = "fallback",
    answers: Answers = "both",
    within: str | None = None,
    rate: float | None = None,
    caution: bool = True,
    ipc_target: Target = "sigmoid",
    trees: int = 100,
    depth: int | None = None,
    mpc: Mix = "minimum",
    seed: int = 0,
    title: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    config: str | os.PathLike[str] | None = None,
    progress: Progress = no_progress,
    **export: Unpack[Export],
) -> Certification:
    """Find the widest gate whose budgets hold for new patients, with probability 1 - `delta`.

    The rows must be a random sample of the patients that the gate will see, and none that the
    model was trained on. docs/method.md has the proof.

    Parameters
    ----------
    table : a path (CSV, gzip, Parquet, xlsx), or a polars or pandas frame; one row a prediction.
    outcome, probability : the columns with what happened, and with the model's probability of it.
    score : in place of `probability`, any ordered score. `threshold` is then required.
    max_error : the highest share of wrong answers among automatic ones.
    max_missed : the highest share of all events answered "no" automatically. By default
        `max_error`; 1 lifts it.
    panel, policy : a study, and the committee's file that makes budgets of its result, or allows
        no autonomy. The two budgets above can then only be stricter. See docs/panel.md.
    delta : the accepted chance of a false certificate.
    threshold : the prediction is yes from this up, by default 0.5. 'youden' fits it.
    positive, negative : the outcome's labels, unless they are 0/1, -1/1, true/false or yes/no.
    patient : the patient's identifier, if patients repeat; 'none' if they only seem to.
    features, ignore : the only columns to learn from, or columns to leave out.
    confidence : 'model', 'calibrated', 'learned', 'auto' (the wider gate of model and learned),
        'distance', 'ipc', 'apc', 'mpc', or a column that is higher where the prediction is more
        likely to be right.
    method : 'fallback', or 'bonferroni' for that of Yu et al.
    answers : which answers may be automatic: 'both', 'no' or 'yes'.
    within : a column in each of whose groups the budgets must hold.
    rate : fix this automatic share on fitting rows, and certify the bounds that hold there.
        The budgets are then optional.
    caution : warn of automatic rows in profiles that are confirmed weak or over `max_error`.
    ipc_target, trees, depth, mpc : how to fit 'ipc', 'apc' and 'mpc', as in `audit`.
    seed : decides which rows fit and which test. Trying several voids the guarantee.
    title : a heading for the report.
    encoding, sheet : for a CSV file whose encoding is not detected, or a workbook of many tables.
    config : a TOML file of these options. Those given here come first.
    export : `lower_is_worse`, `missing`, `exclude`; `outcomes`, `on`, `events_only`; `encounter`,
        `time`, `event_time`, `per`, `at`, `window`, `time_unit`, `date_order`. See docs/exports.md.
    progress : called with the name of each step, and the share of it that is done.

    Returns
    -------
    A `Certification`. Failing to certify is a result, with advice; bad input is an `InputError`.

    Examples
    --------
    >>> import numpy as np, polars as pl
    >>> risk = np.random.default_rng(0).beta(1, 6, 3000)
    >>> table = pl.DataFrame({"risk": risk, "died": np.random.default_rng(1).random(3000) < risk})
    >>> result = certify(table, outcome="died", probability="risk", max_error=0.1)
    >>> result.gate.decide(pl.DataFrame({"risk": [0.01, 0.4]}))["decision"].to_list()
    ['accept', 'review']
    """
    if max_error is None and rate is None and panel is None and policy is None:
        raise InputError("Give the budget with --max-error, or a declaration rate with --rate.")
    if max_error == 1:
        raise InputError("--max-error is 1. It must be a share below 1, such as 0.01 for 1%.")
    if rate is not None and method == "bonferroni":
        raise InputError(
            "--rate fixes one cutoff, so --method bonferroni has none to choose. Leave out one "
            "of them."
        )
    max_error = 1.0 if max_error is None else max_error
    options = checked(
        Options,
        max_error=max_error,
        max_missed=max_error if max_missed is None else max_missed,
        rate=rate,
        caution=caution,
        paper=checked(PaperOptions, ipc_target=ipc_target, trees=trees, depth=depth, mpc=mpc),
        delta=delta,
        threshold=threshold_for(threshold, score),
        confidence=confidence,
        method=method,
        answers=answers,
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
        within=within,
        own_confidence=None if options.confidence in SCORES else options.confidence,
        features=features,
        ignore=ignore,
    )
    if roles.intake.stays and roles.intake.stays.at is None:
        raise InputError(
            "A gate decides each stay at one moment. Say how long after its first score with "
            "--at, such as --at 24h. To look at whole stays, use audit."
        )
    ruling = aside = None
    if panel is not None or policy is not None:
        ruling, aside = ruling_for(panel, policy, roles, options.threshold)
        options = ruling.applied_to(options)
    loaded = load_cohort(
        table,
        roles,
        seed=options.seed,
        outcomes=export.get("outcomes"),
        encoding=encoding,
        sheet=sheet,
        progress=progress,
        aside=aside,
    )
    refuse_mistakes(loaded, options.threshold)
    progress("Certifying", 0.0)
    gate, results = certify_cohort(loaded, options, title, ruling)
    rare = named_groups(loaded.cohort, loaded.roles.within, rare=True)
    return Certification(gate, results, tuple(map(str, rare)))
