"""MED3pa on one table of predictions: its audit, its curves, and its scores over many splits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from signoff.base.arrays import FloatArray
from signoff.reliability.auditing import SCORE_NAMES, Scorer, audit_cohort, fit_scorer
from signoff.reliability.findings import AuditOptions, Findings, ScoreName
from signoff.reliability.med3pa import PaperOptions
from signoff.reliability.splits import Splits
from signoff.stats.declaration import Metric
from signoff.stats.spotting import areas_of
from signoff.studies.results import Plot
from signoff.studies.sites import PATIENT, RISK
from signoff.tables.cohort import Cohort
from signoff.tables.loading import load_cohort
from signoff.tables.roles import Roles
from signoff.tables.source import no_progress

METRICS: dict[Metric, str] = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
}
DEPTH = 3  # of the profile tree; fixed, so that no split's rows choose it for another


@dataclass(frozen=True)
class Evaluation:
    name: str
    table: pl.DataFrame
    cohort: Cohort
    scorer: Scorer
    findings: Findings

    @classmethod
    def of(
        cls, name: str, table: pl.DataFrame, outcome: str, threshold: float, seed: int
    ) -> Evaluation:
        features = tuple(table.drop(PATIENT, outcome, RISK).columns)
        roles = Roles(outcome=outcome, probability=RISK, patient=PATIENT, features=features)
        loaded = load_cohort(table, roles, seed=seed)
        unset = dict.fromkeys(("rate", "reach", "estimator"))
        own = {
            "confidence": "mpc",
            "metric": "auc",
            "paper": PaperOptions(depth=DEPTH),
            "seed": seed,
        }
        options = AuditOptions.model_validate(
            {"delta": 0.05, "threshold": threshold, "lost_below": 0} | unset | own
        )
        return cls(
            name, table, loaded.cohort, *audit_cohort(loaded, options, None, None, no_progress)
        )

    @property
    def suggested(self) -> float:
        """The declaration rate, of 70% or more, at which the AUC is highest."""
        rates = [rate for rate in self.findings.curves.rates[::-1] if rate >= 0.7]
        return max(rates, key=lambda rate: self.at("auc", rate) or 0)

    def at(self, metric: Metric, rate: float) -> float | None:
        curves = self.findings.curves
        return curves.metrics[metric].value[curves.rates.index(rate)]

    def change(self, metric: Metric, rate: float) -> float | None:
        full, there = self.at(metric, 1.0), self.at(metric, rate)
        return None if not full or there is None else there / full - 1

    def plot(self) -> Plot:
        curves = self.findings.curves
        series = {
            label: [
                (x, y)
                for x, y in zip(curves.reached, curves.metrics[m].value, strict=True)
                if x >= 0.1
            ]
            for m, label in METRICS.items()
        }
        return Plot.of(self.name, "Declaration rate", "", "line", series)

    def profiles(self) -> Iterator[dict[str, Any]]:
        for node in self.findings.tree:
            if node.leaf:
                yield {
                    "Set": self.name,
                    "Profile": node.rule,
                    "APC": node.confidence,
                    "Rows": node.kept[-1],
                    **{METRICS[m]: each[-1] for m, each in node.metrics.items() if m in METRICS},
                    "Lost at %": node.lost_at,
                }

    def spotting(self, rng: np.random.Generator) -> dict[ScoreName, FloatArray]:
        """One new split in halves: each score's AUC for telling right from wrong."""
        person = self.cohort.patient_numbers
        first = rng.permutation(self.cohort.patients)[person] < self.cohort.patients // 2
        fitting, test, answering = (
            self.cohort.take(first),
            self.cohort.take(~first),
            self.scorer.answering,
        )
        scores = fit_scorer(fitting, Splits(fitting), answering, self.findings.options, None)(
            test.columns
        )
        wrong = (test.probability >= answering.cut) != test.event
        return {name: areas_of(scores[name], wrong)[0] for name in SCORE_NAMES}
