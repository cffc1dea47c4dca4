"""The charts of the explanation page and of the trust report."""

import math

from signoff.explanations.analyses import Behaviour
from signoff.explanations.comparisons import Comparisons
from signoff.explanations.explaining import Explained
from signoff.report.plot import Axis, Chart, Series

_STYLES = {"SHAP": "main", "LIME": "score-ipc", "counterfactual": "score-mpc", "random": "random"}
_FORMS = {"Linear": "main", "C alone": "score-model", "E alone": "score-ipc"}


def removal_chart(results: Explained, curve: str) -> Chart:
    """The 'deletion' or the 'insertion' curves, over the first features."""
    most = min(results.faithfulness[0].features[-1], 30)
    series = [
        Series(
            each.method,
            _STYLES[each.method],
            list(zip(each.features, getattr(each, curve), strict=True)),
        )
        for each in results.faithfulness
    ]
    seen = [y for each in series for x, y in each.points if x <= most]
    low, high = math.floor(10 * min(seen) - 0.1) / 10, math.ceil(10 * max(seen) + 0.1) / 10
    return Chart(
        curve,
        "Deletion: lower is better" if curve == "deletion" else "Insertion: higher is better",
        Axis(
            f"Features {'taken out' if curve == 'deletion' else 'put in'}", 0, most, percent=False
        ),
        Axis("Probability of the answer", max(low, 0), min(high, 1)),
        series,
    )


def margin_chart(seen: Behaviour) -> Chart:
    edges, shares = seen.margin_edges, [count / seen.rows for count in seen.margin_counts]
    steps = [(x, share) for at, share in enumerate(shares) for x in edges[at : at + 2]]
    outline = [(edges[0], 0.0), *steps, (edges[-1], 0.0)]
    low, high = (
        math.floor(10 * min(edges[0], -0.01)) / 10,
        math.ceil(10 * max(edges[-1], 0.01)) / 10,
    )
    top = Axis.reaching("Share of predictions", 1.05 * max(shares))
    series = [
        Series("", "band", outline, "area"),
        Series("", "main", outline),
        Series("Passes from here", "budget", [(0, 0), (0, top.high)]),
        Series("Median", "random", [(seen.median_margin, 0), (seen.median_margin, top.high)]),
    ]
    return Chart(
        "margin", "Margins", Axis("T less its threshold", low, high, percent=False), top, series
    )


def kappa_chart(seen: Behaviour, kappa: float) -> Chart:
    series = [
        Series("", "main", seen.by_kappa),
        Series("This rule", "chosen", [(kappa, seen.passed)], "dots"),
    ]
    return Chart(
        "kappa",
        "Pass rate by kappa",
        Axis("kappa", 0, 1, percent=False),
        Axis("Passed", 0, 1),
        series,
    )


def coverage_chart(found: Comparisons) -> Chart:
    forms = [each for each in found.forms if each.name in _FORMS]
    everyone = forms[0].curve[-1][1]
    series = [
        Series("T" if each.name == "Linear" else each.name, _FORMS[each.name], each.curve)
        for each in forms
    ]
    most = max(error for each in forms for share, error in each.curve if share >= 0.05)
    return Chart(
        "coverage",
        "Error among the predictions deployed",
        Axis("Coverage", 0, 1),
        Axis.reaching("Error", 1.1 * most),
        [*series, Series("Random review", "random", [(0, everyone), (1, everyone)])],
    )
