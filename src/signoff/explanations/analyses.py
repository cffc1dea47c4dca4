"""What the trust rule does on a table, as Yu et al. analyse it. These need no outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.records import Record
from signoff.explanations.rule import TrustRule

THETAS = np.arange(30, 91, 5) / 100
KAPPAS = np.arange(0, 51, 5) / 100


@dataclass(frozen=True)
class Trusted:
    """Rows with a probability and a scored text."""

    probability: FloatArray
    C: FloatArray
    E: FloatArray
    S: FloatArray

    def take(self, rows: IntArray | slice) -> Trusted:
        return Trusted(self.probability[rows], self.C[rows], self.E[rows], self.S[rows])

    def score(self, rule: TrustRule) -> FloatArray:
        return np.asarray(rule.score(self.C, self.E, self.S))

    def margin(self, rule: TrustRule) -> FloatArray:
        return np.asarray(self.score(rule) - rule.threshold(self.E))

    def passed(self, rule: TrustRule) -> BoolArray:
        return np.asarray(rule.accepts(self.C, self.E, self.S))


class Contrast(Record):
    """A figure's mean in flagged and in passed rows, with Welch's two-sided test."""

    name: str
    flagged: float | None
    passed: float | None
    p_value: float | None


class Behaviour(Record):
    rows: int
    passed: float
    passed_by_probability: float  # with C as the positive class's probability
    median_margin: float
    margin_edges: tuple[float, ...]
    margin_counts: tuple[int, ...]
    min_confidence: float | None  # this and the next at the mean E and S
    max_kappa: float | None
    last_kappa: float | None  # above it no row passes
    thetas: tuple[float, ...]
    kappas: tuple[float, ...]
    surface: tuple[tuple[float, ...], ...]  # the pass rate at each theta, and in it at each kappa
    by_kappa: tuple[tuple[float, float], ...]  # at the rule's own theta
    correlation: float | None  # of T with C
    contrasts: tuple[Contrast, ...]


def behaviour(rows: Trusted, rule: TrustRule) -> Behaviour:
    margin, passed, score = rows.margin(rule), rows.passed(rule), rows.score(rule)
    edges = np.arange(np.floor(margin.min() * 50), np.floor(margin.max() * 50) + 2) / 50

    def rate(theta: float, kappa: float) -> float:
        return float(rows.passed(replace(rule, theta=theta, kappa=kappa)).mean())

    with np.errstate(divide="ignore", invalid="ignore"):
        last = np.nan_to_num((score - rule.theta) / (1 - rows.E), nan=np.inf, posinf=np.inf).max()
    figures: Mapping[str, FloatArray] = {
        "C": rows.C,
        "E": rows.E,
        "S": rows.S,
        "T": score,
        "margin": margin,
    }
    return Behaviour(
        rows=len(margin),
        passed=passed.mean(),
        passed_by_probability=replace(rows, C=rows.probability).passed(rule).mean(),
        median_margin=float(np.median(margin)),
        margin_edges=tuple(edges.tolist()),
        margin_counts=tuple(np.histogram(margin, edges)[0].tolist()),
        min_confidence=finite(rule.min_confidence(rows.E.mean(), rows.S.mean())),
        max_kappa=finite(rule.max_kappa(rows.E.mean(), rows.S.mean())),
        last_kappa=finite(last),
        thetas=tuple(THETAS.tolist()),
        kappas=tuple(KAPPAS.tolist()),
        surface=tuple(tuple(rate(theta, kappa) for kappa in KAPPAS) for theta in THETAS),
        by_kappa=tuple((kappa, rate(rule.theta, kappa)) for kappa in np.arange(51) / 50),
        correlation=correlation(score, rows.C),
        contrasts=tuple(
            _contrast(name, each[~passed], each[passed]) for name, each in figures.items()
        ),
    )


def finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def correlation(one: FloatArray, other: FloatArray) -> float | None:
    return float(np.corrcoef(one, other)[0, 1]) if min(np.ptp(one), np.ptp(other)) > 1e-12 else None


def _contrast(name: str, flagged: FloatArray, passed: FloatArray) -> Contrast:
    p_value, sizes = None, np.array([len(flagged), len(passed)])
    if (
        sizes.min() > 1
        and (parts := np.array([flagged.var(ddof=1), passed.var(ddof=1)]) / sizes).sum() > 1e-24
    ):
        freedom = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum()
        p_value = 2 * special.stdtr(
            freedom, -abs(flagged.mean() - passed.mean()) / np.sqrt(parts.sum())
        )
    first, second = (float(each.mean()) if len(each) else None for each in (flagged, passed))
    return Contrast(name=name, flagged=first, passed=second, p_value=p_value)
