"""The charts of a certification report."""

from signoff.gate.results import Results
from signoff.report.numbers import exact
from signoff.report.plot import Axis, Chart, Point, Series
from signoff.report.wording import unit

_AUTOMATIC = Axis("Share that is automatic", 0, 1)


def error_chart(results: Results) -> Chart:
    """The risk-coverage curve."""
    curve, no_gate = results.curve, results.model.error.share or 0
    budget = results.certificate.max_error
    return Chart(
        "error",
        "Wrong answers among automatic ones",
        _AUTOMATIC,
        Axis.reaching("Error", 1.15 * max(budget, no_gate, *(point.error for point in curve))),
        _curves(
            results,
            seen=[(point.automatic, point.error) for point in curve],
            bound=[(point.automatic, point.error_bound) for point in curve],
            random=[(0, no_gate), (_scored(results), no_gate)],
            budget=budget,
            gate=results.workload.error.share,
        ),
    )


def missed_chart(results: Results) -> Chart:
    """The same for missed events."""
    curve = results.curve
    found = results.model.sensitivity
    no_gate = (found.total - found.count) / results.workload.missed.total
    budget = results.certificate.max_missed
    return Chart(
        "missed",
        "Missed events among all events",
        _AUTOMATIC,
        Axis.reaching("Events missed", 1.15 * max(no_gate, budget if budget < 1 else 0)),
        _curves(
            results,
            seen=[(p.automatic, p.missed) for p in curve if p.missed is not None],
            bound=[(p.automatic, p.missed_bound) for p in curve if p.missed_bound is not None],
            random=[(0, 0), (_scored(results), no_gate)],
            budget=budget,
            gate=results.workload.missed.share,
        ),
    )


def _scored(results: Results) -> float:
    """The share of rows with a probability: the most that could be automatic, even with no gate."""
    return results.model.error.total / results.certificate.test_rows


def _curves(
    results: Results,
    *,
    seen: list[Point],
    bound: list[Point],
    random: list[Point],
    budget: float,
    gate: float | None,
) -> list[Series]:
    series = [
        Series("As the cutoff falls", "main", seen),
        Series(f"{exact(1 - results.certificate.delta)} upper bound", "bound", bound),
        Series("Random review", "random", random),
        Series("No gate", "plain", random[-1:], "dots"),
    ]
    if budget < 1:
        series.append(Series(f"Budget, {exact(budget)}", "budget", [(0, budget), (1, budget)]))
    if results.certificate.certified and gate is not None:
        share = results.workload.automatic.share or 0
        series.append(Series("", "guide", [(share, 0), (share, 1)]))
        series.append(Series("This gate", "chosen", [(share, gate)], "dots"))
    return series


def residual_chart(results: Results) -> Chart:
    """Errors that are left after review."""
    scale = 1000 / max(results.model.error.total, 1)
    rows, no_gate = results.residuals, results.model.error.count * scale
    band = [(row.caught, row.random_low * scale) for row in rows]
    band += [(row.caught, row.random_high * scale) for row in reversed(rows)]
    return Chart(
        "residual",
        f"Errors left per 1,000 {unit(results)}",
        Axis("Share of errors that reviewers catch", 0.5, 1),
        Axis.reaching("Errors left", 1.05 * no_gate, percent=False),
        [
            Series("", "band", band, "area"),
            Series("This gate", "main", [(row.caught, row.gate * scale) for row in rows]),
            Series("Random review", "random", [(row.caught, row.random * scale) for row in rows]),
            Series("No gate", "plain", [(0.5, no_gate), (1, no_gate)]),
        ],
    )


def roc_chart(results: Results) -> Chart:
    model = results.model
    at_threshold = (1 - (model.specificity.share or 0), model.sensitivity.share or 0)
    return Chart(
        "roc",
        "Discrimination (ROC curve)",
        Axis("False alarms among non-events", 0, 1),
        Axis("Events found", 0, 1),
        [
            Series("The model", "main", model.roc),
            Series("Chance", "random", [(0, 0), (1, 1)]),
            Series("At the threshold", "chosen", [at_threshold], "dots"),
        ],
    )


def calibration_chart(results: Results) -> Chart:
    bins = results.model.calibration
    most = max(max(each.probability, each.events.high or 0) for each in bins)
    ends = [(b.probability, end or 0) for b in bins for end in (b.events.low, b.events.high)]
    seen = [(each.probability, each.events.share or 0) for each in bins]
    return Chart(
        "calibration",
        "Calibration",
        Axis.reaching("Mean probability", most),
        Axis.reaching("Events seen", most),
        [
            Series("Perfect", "random", [(0, 0), (1, 1)]),
            Series("", "main", ends, "bars"),
            Series("Seen, with 95% interval", "main", seen, "dots"),
        ],
    )
