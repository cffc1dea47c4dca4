"""What a committee asks of any alert: what it finds, what it costs, and how early it comes."""

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.records import FEWEST_NAMED, Record
from signoff.reliability.splits import round_edges
from signoff.stats.benefit import net_benefit
from signoff.stats.estimates import Estimate, Figure, estimate
from signoff.stats.metrics import roc
from signoff.tables.cohort import Cohort
from signoff.tables.stays import Leads

_ALERTING = np.array([0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7])
_THRESHOLDS = np.arange(1, 100) / 100
_FEWEST_LEADS = 10


class LeadTime(Record):
    """Hours from the first alert to the event, in the events that were found."""

    median: float
    quartiles: tuple[float, float]


class Alert(Record):
    """Alerts from one threshold, which is in the units of the model's column."""

    threshold: float
    own: bool  # it is the threshold that was given
    alerts: Estimate
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    needed_to_evaluate: Figure
    lead: LeadTime | None


class DecisionCurve(Record):
    """Net benefit at each threshold probability. That of alerting for nobody is 0."""

    rows: int
    thresholds: tuple[float, ...]
    model: tuple[float, ...]  # alerting where the probability reaches the threshold
    alert: tuple[float, ...]  # alerting at the model's own threshold
    everyone: tuple[float, ...]


class Alerting(Record):
    auc: float | None
    table: tuple[Alert, ...]
    curve: DecisionCurve


def alerts_of(rows: Cohort, threshold: float, sign: int, leads: Leads | None) -> tuple[Alert, ...]:
    """At `threshold` and at round others. `rows` give the model's column times `sign`."""
    risk, event, patient = rows.probability, rows.event, rows.patient
    once = rows.once().probability
    others = round_edges(once, 1 - _ALERTING)
    enough = [
        e for e in others.tolist() if FEWEST_NAMED <= (once >= e).sum() <= len(once) - FEWEST_NAMED
    ]
    table = []
    for lowest in sorted({sign * threshold, *enough}):
        alert = risk >= lowest
        ppv, lead = estimate(event, alert, patient), None
        value, low, high = (1 / each if each else None for each in (ppv.share, ppv.high, ppv.low))
        if leads is not None and rows.place is not None:
            lead = _lead_time(leads.of_first_alert(lowest, rows.place[alert & event]))
        table.append(
            Alert(
                threshold=sign * lowest + 0.0,
                own=lowest == sign * threshold,
                alerts=estimate(alert, np.ones(len(rows), bool), patient),
                sensitivity=estimate(alert, event, patient),
                specificity=estimate(~alert, ~event, patient),
                ppv=ppv,
                needed_to_evaluate=Figure(value=value, low=low, high=high),
                lead=lead,
            )
        )
    return tuple(table)


def decision_curve(rows: Cohort, cut: float) -> DecisionCurve:
    """For rows with probabilities, of which those from `cut` up are alerts."""

    def benefit(lowest: FloatArray) -> tuple[float, ...]:
        return tuple(net_benefit(rows.probability, rows.event, lowest, _THRESHOLDS).tolist())

    return DecisionCurve(
        rows=len(rows),
        thresholds=tuple(_THRESHOLDS.tolist()),
        model=benefit(_THRESHOLDS),
        alert=benefit(np.array([cut])),
        everyone=benefit(np.zeros(1)),
    )


def auc_of(rows: Cohort) -> float | None:
    curve = roc(rows.probability, rows.event)
    return curve.area() if curve.defined else None


def _lead_time(hours: FloatArray) -> LeadTime | None:
    if len(hours) < _FEWEST_LEADS:
        return None
    low, median, high = np.quantile(hours, [0.25, 0.5, 0.75]).round(1).tolist()
    return LeadTime(median=median, quartiles=(low, high))
