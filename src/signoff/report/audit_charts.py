"""The charts of an audit's report."""

import math
from itertools import groupby

from signoff.reliability.findings import Findings
from signoff.report.audit_summary import METRIC_NAMES
from signoff.report.plot import Axis, Chart, Series
from signoff.stats.declaration import Metric

_RATE = Axis("Declaration rate", 0, 1)


def spotting_chart(findings: Findings) -> Chart:
    """Each score's risk-coverage curve."""
    everyone = findings.overall.error.share or 0
    most = max(everyone, *(error for each in findings.spotting for error in each.error[9:]))
    series = [
        Series(each.score, f"score-{each.score}", list(zip(each.reached, each.error, strict=True)))
        for each in findings.spotting
    ]
    chance = Series("Random review", "random", [(0, everyone), (1, everyone)])
    return Chart(
        "spotting",
        "Error among the rows kept",
        _RATE,
        Axis.reaching("Error", 1.1 * most),
        [*series, chance],
    )


def benefit_chart(findings: Findings) -> Chart:
    """The decision curve, per 100 patients, up to where no way of alerting helps."""
    curve = findings.alerting.curve
    useful = [
        t for t, net in zip(curve.thresholds, curve.model, strict=True) if net > curve.model[0] / 20
    ]
    top = Axis.reaching(
        "Net benefit per 100", 100 * max(*curve.model, *curve.everyone, 0.001), percent=False
    )
    across = Axis.reaching("Threshold probability", max(useful, default=0) + 0.05)
    lines = {
        "The probability": ("main", curve.model),
        f"The alert at {findings.threshold:.6g}": ("score-ipc", curve.alert),
        "Alert for everyone": ("score-model", curve.everyone),
    }
    series = [
        Series(
            label, style, [(t, 100 * net) for t, net in zip(curve.thresholds, values, strict=True)]
        )
        for label, (style, values) in lines.items()
    ]
    nobody = Series("Alert for nobody", "random", [(0, 0), (1, 0)])
    return Chart("benefit", "Decision curve", across, top, [*series, nobody])


def metric_chart(findings: Findings, metric: Metric) -> Chart:
    """One metric by declaration rate. The line breaks where the metric is undefined."""
    curve, reached = findings.curves.metrics[metric], findings.curves.reached
    series = []
    ends = zip(reached, curve.low, curve.high, strict=True)
    for defined, run in groupby(ends, key=lambda end: end[1] is not None):
        if defined and len(part := list(dict.fromkeys(run))) > 1:
            outline = [(x, low or 0) for x, low, _ in part] + [
                (x, high or 0) for x, _, high in part[::-1]
            ]
            series.append(Series("", "band", outline, "area"))
    for defined, points in groupby(
        zip(reached, curve.value, strict=True), key=lambda p: p[1] is not None
    ):
        if defined:
            series.append(Series("", "main", [(x, y or 0) for x, y in dict.fromkeys(points)]))
    values = [value for value in curve.value if value is not None] or [0.0, 1.0]
    low, high = math.floor(10 * min(values) - 0.2) / 10, math.ceil(10 * max(values) + 0.2) / 10
    axis = Axis("", max(low, -1 if metric == "mcc" else 0), min(high, 1), percent=False)
    return Chart(
        metric,
        METRIC_NAMES[metric],
        _RATE,
        axis,
        series,
        width=270,
        height=170,
        marker=findings.curves.reached[findings.curves.rates.index(findings.rate)],
    )
