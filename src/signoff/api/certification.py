"""`signoff.certify` and its result."""

import html
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from signoff.base.files import write_texts
from signoff.gate.candidates import named_groups
from signoff.gate.certification import certify_cohort
from signoff.gate.gate import GATE_FILE, Gate
from signoff.gate.options import SCORES, Answers, Method, Options, checked
from signoff.gate.results import Results
from signoff.reliability.leaks import check_leaks
from signoff.report.summary import summary
from signoff.tables.loading import Roles, load_cohort
from signoff.tables.reading import Table
from signoff.tables.source import Progress, no_progress

RESULTS_FILE, REPORT_FILE = "results.json", "report.html"
SAVED_FILES = (GATE_FILE, RESULTS_FILE, REPORT_FILE)

Label = str | int | float | bool


@dataclass(frozen=True, repr=False)
class Certification:
    """A gate and the evidence for it. Printing it gives a summary; a notebook shows the report."""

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

    def to_json(self) -> str:
        """The text of results.json."""
        return self.results.model_dump_json(indent=1) + "\n"

    def to_html(self) -> str:
        """The report: one page that needs no network and runs no script."""
        from signoff.report.page import render_report

        return render_report(self.results)

    def files(self, folder: Path) -> dict[Path, str]:
        """The files that `save` writes, with their texts."""
        texts = (self.gate.to_json(), self.to_json(), self.to_html())
        return {folder / name: text for name, text in zip(SAVED_FILES, texts, strict=True)}

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write gate.json, results.json and report.html, and give the report's path.

        An earlier run's files are replaced only with `overwrite`.
        """
        folder = Path(folder).expanduser()
        write_texts(self.files(folder), overwrite=overwrite)
        return folder / REPORT_FILE

    def __repr__(self) -> str:
        return summary(self.results, self.rare_groups)

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        style = "width:100%;height:40rem;border:0"
        return f'<iframe title="signoff report" sandbox style="{style}" srcdoc="{page}"></iframe>'


def certify(
    table: Table,
    *,
    outcome: str,
    probability: str,
    max_error: float,
    max_missed: float | None = None,
    delta: float = 0.05,
    threshold: float | Literal["youden"] = 0.5,
    positive: Label | None = None,
    negative: Label | None = None,
    patient: str | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    confidence: str = "auto",
    method: Method = "fallback",
    answers: Answers = "both",
    within: str | None = None,
    seed: int = 0,
    title: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    progress: Progress = no_progress,
) -> Certification:
    """Find the widest gate whose budgets hold for new patients, with probability 1 - `delta`.

    The rows must be a random sample of the patients that the gate will see, and none that the
    model was trained on. docs/method.md has the proof.

    Parameters
    ----------
    table : a path (CSV, gzip, Parquet, xlsx), or a polars or pandas frame; one row a prediction.
    outcome, probability : the columns with what happened, and with the model's probability of it.
    max_error : the highest share of wrong answers among automatic ones.
    max_missed : the highest share of all events answered "no" automatically. By default
        `max_error`; 1 lifts it.
    delta : the accepted chance of a false certificate.
    threshold : the prediction is yes from this probability up. 'youden' fits it.
    positive, negative : the outcome's labels, unless they are 0/1, -1/1, true/false or yes/no.
    patient : the patient's identifier, if patients repeat; 'none' if they only seem to.
    features, ignore : the only columns to learn from, or columns to leave out.
    confidence : 'model', 'calibrated', 'learned', 'auto' (the wider gate of model and learned),
        or a column that is higher where the prediction is more likely to be right.
    method : 'fallback', or 'bonferroni' for that of Yu et al.
    answers : which answers may be automatic: 'both', 'no' or 'yes'.
    within : a column in each of whose groups the budgets must hold.
    seed : decides which rows fit and which test. Trying several voids the guarantee.
    title : a heading for the report.
    encoding, sheet : for a CSV file whose encoding is not detected, or a workbook of many tables.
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
    options = checked(
        Options,
        max_error=max_error,
        max_missed=max_error if max_missed is None else max_missed,
        delta=delta,
        threshold=threshold,
        confidence=confidence,
        method=method,
        answers=answers,
        seed=seed,
    )
    roles = checked(
        Roles,
        outcome=outcome,
        probability=probability,
        positive=None if positive is None else str(positive),
        negative=None if negative is None else str(negative),
        patient=patient,
        within=within,
        own_confidence=None if confidence in SCORES else confidence,
        features=[features] if isinstance(features, str) else features,
        ignore=[ignore] if isinstance(ignore, str) else () if ignore is None else ignore,
    )
    loaded = load_cohort(
        table, roles, seed=options.seed, encoding=encoding, sheet=sheet, progress=progress
    )
    check_leaks(
        loaded.cohort, loaded.unvouched, 0.5 if options.threshold == "youden" else options.threshold
    )
    progress("Certifying", 0.0)
    gate, results = certify_cohort(loaded, options, title)
    rare = named_groups(loaded.cohort, loaded.roles.within, rare=True)
    return Certification(gate, results, tuple(map(str, rare)))
