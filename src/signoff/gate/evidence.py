"""What a gate and its model did on the test rows: descriptions, not guarantees."""

import numpy as np

from signoff.base.records import FEWEST_NAMED, Record
from signoff.gate.rule import Verdicts
from signoff.stats.counts import Scored, count_risks
from signoff.stats.estimates import Estimate, estimate
from signoff.stats.metrics import calibration_bins, roc
from signoff.stats.planning import quantile_cutoffs
from signoff.stats.review import random_review, residual_errors
from signoff.tables.cohort import Cohort

_CURVE_POINTS = 200
_CATCH_RATES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


class Workload(Record):
    """Where the test rows went."""

    automatic: Estimate  # of all rows
    error: Estimate  # of automatic rows
    missed: Estimate  # of all events
    error_when_no: Estimate  # of automatic "no" answers
    error_when_yes: Estimate
    error_in_review: Estimate  # of reviewed rows with a prediction
    reasons: dict[str, int]


class CurvePoint(Record):
    """One cutoff for everyone. The bounds are one-sided at 1 - delta, each taken alone."""

    automatic: float
    error: float
    error_bound: float
    missed: float | None
    missed_bound: float | None


class Residual(Record):
    """Errors left in the test rows if reviewers catch this share of those they see."""

    caught: float
    gate: float
    random: float
    random_low: float
    random_high: float


class CalibrationBin(Record):
    probability: float
    events: Estimate


class ModelQuality(Record):
    """The model with no gate, on the test rows that have a probability. None is undefined."""

    error: Estimate
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    event_rate: Estimate
    auc: float | None
    mean_probability: float | None
    brier: float | None
    calibration_error: float | None
    calibration: tuple[CalibrationBin, ...]
    roc: tuple[tuple[float, float], ...]


def workload(test: Cohort, verdicts: Verdicts) -> Workload:
    automatic, yes = verdicts.automatic, verdicts.prediction
    wrong = yes != test.event
    return Workload(
        automatic=estimate(automatic, np.ones(len(test), bool), test.patient),
        error=estimate(wrong, automatic, test.patient),
        missed=estimate(automatic & ~yes, test.event, test.patient),
        error_when_no=estimate(wrong, automatic & ~yes, test.patient),
        error_when_yes=estimate(wrong, automatic & yes, test.patient),
        error_in_review=estimate(wrong, ~automatic & verdicts.valid, test.patient),
        reasons=verdicts.reason_counts(),
    )


def risk_coverage(test: Cohort, assessed: Verdicts, delta: float) -> tuple[CurvePoint, ...]:
    """Error and missed events as the cutoff falls, from verdicts that no cutoff has touched."""
    confidence = assessed.eligible_confidence
    cutoffs = quantile_cutoffs(confidence, _CURVE_POINTS)
    risks = count_risks(Scored(confidence, assessed.prediction, test.event, test.patient), cutoffs)
    error, missed = risks.error, risks.missed
    error_bound, missed_bound = error.upper(delta), missed.upper(delta)
    patients = error.clusters.patients if error.clusters else error.size
    shown = (np.diff(error.size, prepend=0) > 0) & (patients >= FEWEST_NAMED)
    return tuple(
        CurvePoint(
            automatic=error.size[at] / len(test),
            error=error.observed[at],
            error_bound=error_bound[at],
            missed=missed.observed[at] if missed.size[at] else None,
            missed_bound=missed_bound[at] if missed.size[at] else None,
        )
        for at in np.flatnonzero(shown)
    )


def residuals(work: Workload) -> tuple[Residual, ...]:
    """The gate against a random choice of as many rows to review (Yu et al., section 3.8)."""
    seen = work.error_in_review
    errors = work.error.count + seen.count
    mean, low, high = random_review(work.error.total + seen.total, errors, seen.total)
    return tuple(
        Residual(
            caught=caught,
            gate=residual_errors(errors, seen.count, caught),
            random=residual_errors(errors, mean, caught),
            random_low=residual_errors(errors, high, caught),
            random_high=residual_errors(errors, low, caught),
        )
        for caught in _CATCH_RATES
    )


def model_quality(test: Cohort, verdicts: Verdicts) -> ModelQuality:
    valid = verdicts.valid
    probability, event, yes = test.probability[valid], test.event[valid], verdicts.prediction[valid]
    patient = None if test.patient is None else test.patient[valid]
    everyone, rows = np.ones(len(event), bool), len(event)

    which = calibration_bins(probability, patient, 10)
    bins = [
        CalibrationBin(
            probability=probability[among].mean(), events=estimate(event, among, patient)
        )
        for among in (which == index for index in range(which.max(initial=-1) + 1))
    ]
    gap = sum(abs(each.probability * each.events.total - each.events.count) for each in bins)
    curve = roc(probability, event)
    points: list[tuple[float, float]] = []
    enough = (rows if patient is None else len(np.unique(patient))) >= FEWEST_NAMED
    if curve.defined and enough:
        false, true = curve.rates()
        evenly = np.unique(np.searchsorted(false + true, np.linspace(0, 2, _CURVE_POINTS)))
        points = list(zip(false[evenly].tolist(), true[evenly].tolist(), strict=True))
    return ModelQuality(
        error=estimate(yes != event, everyone, patient),
        sensitivity=estimate(yes, event, patient),
        specificity=estimate(~yes, ~event, patient),
        ppv=estimate(event, yes, patient),
        npv=estimate(~event, ~yes, patient),
        event_rate=estimate(event, everyone, patient),
        auc=curve.area() if curve.defined else None,
        mean_probability=float(probability.mean()) if rows else None,
        brier=float(((probability - event) ** 2).mean()) if rows else None,
        calibration_error=gap / rows if rows else None,
        calibration=tuple(bins) if enough else (),
        roc=tuple(points),
    )
