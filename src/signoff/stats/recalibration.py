"""Logistic recalibration of a probability, held near "it is right" when rows are few."""

from dataclasses import dataclass

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray

_EDGE = 1e-6
# Prior standard deviations of the intercept, the slope on logit(p), and any further term.
_PRIOR_SD = np.array([0.7, 0.3, 1.0])


def logit(probability: FloatArray) -> FloatArray:
    """Log-odds, kept finite at 0 and 1."""
    inside = np.clip(probability, _EDGE, 1 - _EDGE)
    return np.log(inside / (1 - inside))


def expit(log_odds: FloatArray) -> FloatArray:
    """The inverse of `logit`."""
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -40, 40))))


@dataclass(frozen=True)
class Recalibration:
    """A fitted regression: `terms` has a row for each row, and a column for each coefficient."""

    terms: FloatArray
    coefficients: FloatArray
    covariance: FloatArray

    def chances(self) -> FloatArray:
        """The chance of an event in each fitted row."""
        return expit(self.terms @ self.coefficients)

    def plausible_chances(self, draws: int, rng: np.random.Generator) -> FloatArray:
        """`chances` under coefficients drawn from the fit's uncertainty: (draws, rows)."""
        noise = rng.standard_normal((draws, len(self.coefficients)))
        drawn = self.coefficients + noise @ np.linalg.cholesky(self.covariance).T
        return expit(drawn @ self.terms.T)


def recalibrate(
    probability: FloatArray, event: BoolArray, hint: FloatArray | None = None
) -> Recalibration:
    """Regress events on logit(probability), and on `hint` if given.

    A normal prior at intercept 0 and slope 1 keeps the answer finite whatever the rows.
    """
    columns = [np.ones(len(event)), logit(probability)] + ([] if hint is None else [hint])
    terms = np.column_stack(columns)
    prior = np.array([0.0, 1.0, 0.0])[: len(columns)]
    precision = np.diag(_PRIOR_SD[: len(columns)] ** -2)
    return Recalibration(terms, *logistic(terms, event, prior, precision))


def logistic(
    terms: FloatArray, event: BoolArray, prior: FloatArray, precision: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Coefficients and their covariance under a normal prior, by Newton's method."""
    coefficients = np.zeros_like(prior)  # where the curvature is greatest, so no step overshoots
    for _ in range(50):
        chance = expit(terms @ coefficients)
        covariance = np.linalg.inv(terms.T * (chance * (1 - chance)) @ terms + precision)
        step = covariance @ (terms.T @ (event - chance) - precision @ (coefficients - prior))
        coefficients = coefficients + step
        if np.abs(step).max() < 1e-8:
            break
    return coefficients, covariance
