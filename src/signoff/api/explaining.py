"""`signoff.explain` and its result."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import ValidationError

from signoff.api.inputs import configurable
from signoff.api.outputs import RESULTS_FILE, Reported
from signoff.base.errors import NO_ROWS, InputError
from signoff.base.extras import need
from signoff.base.options import checked
from signoff.explanations.exchange import Tables, as_tables
from signoff.explanations.explaining import Explained, ExplainOptions, explain_rows, summarise
from signoff.explanations.gathering import Earlier
from signoff.explanations.subject import MOST_ROWS, Asked, places_of, subject_of
from signoff.report.explain_summary import explain_summary
from signoff.tables.given import Label, Names, names_in
from signoff.tables.reading import Table, is_pandas
from signoff.tables.sheet import Sheet
from signoff.tables.source import Progress, no_progress

TABLE_FILES = ("explanations.csv", "attributions.csv", "counterfactuals.csv")

_USUALLY_SHOWN, _MOST_SHOWN = 6, 100


@dataclass(frozen=True, repr=False)
class Explanations(Reported):
    """Texts, attributions and counterfactuals. They hold patient data, but no identifier."""

    FILES = (*TABLE_FILES, *Reported.FILES)

    results: Explained
    tables: Tables
    pandas: bool

    @property
    def table(self) -> Any:
        """`row` (from 1), `probability`, `prediction`, `explanation` and `fidelity`."""
        return self._frame(self.tables.texts)

    @property
    def attributions(self) -> Any:
        """`(row)`, `(base)` and a column for each feature, which add up to the model's output."""
        return self._frame(self.tables.attributions)

    @property
    def counterfactuals(self) -> Any:
        """`row`, `column`, `before` and `after`. A row's changes together flip its answer."""
        return self._frame(self.tables.counterfactuals)

    def to_html(self) -> str:
        from signoff.report.page import render_explanations

        return render_explanations(self.results)

    def texts(self) -> tuple[str, ...]:
        tables = self.tables.texts, self.tables.attributions, self.tables.counterfactuals
        return *(each.write_csv() for each in tables), *super().texts()

    def _frame(self, frame: pl.DataFrame) -> Any:
        return frame.to_pandas() if self.pandas else frame

    def __repr__(self) -> str:
        return explain_summary(self.results)


@configurable
def explain(
    table: Table = None,
    *,
    model: Any = None,
    probability: str | None = None,
    outcome: str | None = None,
    rows: Any = None,
    show: Any = None,
    reference: Table = None,
    dictionary: Table = None,
    features: Names = None,
    ignore: Names = None,
    fixed: Names = None,
    positive: Label | None = None,
    patient: str | None = None,
    threshold: float = 0.5,
    samples: int = 5000,
    min_fidelity: float = 0.8,
    seed: int = 0,
    title: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    config: str | os.PathLike[str] | None = None,
    progress: Progress = no_progress,
) -> Explanations:
    """Explain each prediction by SHAP, LIME and a counterfactual, and in a short true text.

    Parameters
    ----------
    table : patients, with the model's features.
    model : an object with `predict_proba`, a function from a frame to probabilities, a LightGBM or
        XGBoost booster or its file, or 'package.module:name'.
    probability : with no model, the column of its predictions, to which a stand-in is fitted.
    rows, show : the rows to explain, and those for the page. They count from 1: '1-20,35'.
    reference : typical patients to compare with. By default, the table.
    dictionary : a table or mapping with each `column`'s `label`, `unit`, `low`, `high` and
        `sensitive`.
    features : the model's columns in its order, if it does not know them.
    outcome, ignore : columns that are not features.
    fixed : columns that no counterfactual may change, besides age, sex and the like. 'none' frees
        those.
    positive : the model's class that is the event, unless that is plain.
    patient, min_fidelity : for a stand-in, the patient's identifier and the least held-out R².
    samples : of the local surrogates.

    Examples
    --------
    >>> from signoff.studies.demo import simulated_cohort
    >>> def model(rows):
    ...     return (rows["age"] / 120).clip(0, 1)
    >>> table = simulated_cohort(100).select("age")
    >>> print(explain(table, model=model, rows=1, fixed="none").table["explanation"][0])
    ... # doctest: +ELLIPSIS
    The model gives a risk of 55.0% and answers yes. The risk is raised by age of 66. The answer ...
    """
    need("explain")
    options = checked(
        ExplainOptions, threshold=threshold, samples=samples, min_fidelity=min_fidelity, seed=seed
    )
    asked = Asked(
        model,
        probability,
        None if positive is None else str(positive),
        patient,
        names_in(features),
        [*filter(None, [outcome]), *(names_in(ignore) or ())],
        names_in(fixed),
        dictionary,
    )
    wanted = [*filter(None, [probability]), *(asked.features or ())]
    patients = Sheet.read(table, wanted, encoding, sheet)
    typical = None if reference is None else Sheet.read(reference, wanted, encoding, None)
    if not (count := len(patients.frame)):
        raise InputError(NO_ROWS)
    places = places_of(f"1-{count}" if rows is None else rows, "rows", count, MOST_ROWS)
    chosen = None if show is None else places_of(show, "show", count, _MOST_SHOWN)
    places = places if chosen is None else np.union1d(places, chosen)
    subject = subject_of(patients, typical, places, asked, options)
    told = explain_rows(subject, options, progress)
    by_risk = np.argsort(-told.probability, kind="stable")
    # Most patients have a low risk, so those shown are spread by risk and not by rank.
    risks = np.linspace(told.probability.max(), told.probability.min(), _USUALLY_SHOWN)
    nearest = np.abs(told.probability[by_risk] - risks[:, None]).argmin(axis=1)
    shown = by_risk if len(by_risk) <= _USUALLY_SHOWN else by_risk[np.unique(nearest)]
    if chosen is not None:
        shown = np.flatnonzero(np.isin(subject.numbers - 1, chosen))
    results = summarise(subject, told, shown.tolist(), options, title, progress)
    return Explanations(results, as_tables(subject, told, options.threshold), is_pandas(table))


def earlier_run(explanations: Explanations | str | os.PathLike[str] | None) -> Earlier | None:
    """What `explain` gave, from its result or its folder."""
    if explanations is None:
        return None
    if isinstance(explanations, Explanations):
        own = explanations.tables
        results, tables = explanations.results, [own.texts, own.attributions, own.counterfactuals]
    else:
        folder = Path(explanations).expanduser()
        tables = [folder / name for name in TABLE_FILES]  # type: ignore[misc]
        try:
            results = Explained.model_validate_json((folder / RESULTS_FILE).read_bytes())
        except OSError, ValidationError:
            raise InputError(
                f"{folder} is not a folder that explain wrote. Give the --out of that run."
            ) from None
    return Earlier(results, *(Sheet.read(each, [], "utf-8", None) for each in tables))
