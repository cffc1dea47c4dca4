"""The charts of a study's report."""

import math

from signoff.explanations.comparisons import CATCH_RATES, Comparisons
from signoff.report.plot import LINE_STYLES, Axis, Chart, Series
from signoff.studies.results import Plot

_SPECKS = ("main", "violated", "amber")


def chart_of(plot: Plot, name: str) -> Chart:
    points = [point for each in plot.series.values() for point in each]
    if plot.mark == "specks":
        x, y = (
            Axis(
                title,
                math.floor(min(p[at] for p in points)),
                math.ceil(max(p[at] for p in points)),
                percent=False,
            )
            for at, title in enumerate((plot.x, plot.y))
        )
    else:
        x, y = Axis(plot.x, 0, 1), Axis(plot.y, 0, 1, percent=False)
    styles = _SPECKS if plot.mark == "specks" else LINE_STYLES
    series = [
        Series(label, style, each, plot.mark)
        for (label, each), style in zip(plot.series.items(), styles, strict=False)
        if each
    ]
    return Chart(name, plot.title, x, y, series)


def residual_chart(found: Comparisons) -> Chart:
    """Figure 4B of Yu et al."""
    series = [
        Series(each.name, style, list(zip(CATCH_RATES, each.residuals, strict=True)))
        for each, style in zip(
            found.deployments, ("budget", "main", "score-model", "random"), strict=True
        )
    ]
    top = Axis.reaching("Errors left", 1.05 * found.deployments[0].errors, percent=False)
    return Chart(
        "residual",
        "Errors left after review",
        Axis("Deferred errors that are caught", 0.5, 1),
        top,
        series,
    )
