"""The chart of a panel's report."""

import math

from signoff.panel.results import PanelResults
from signoff.report.plot import Axis, Chart, Series

_STYLES = ("main", "score-ipc", "score-mpc", "score-apc", "score-model", "score-distance")


def ranked_chart(results: PanelResults, name: str) -> Chart:
    """Each method's cases from the lowest 'ee' or 'eri' to the highest, against the target."""
    label, target = (
        ("E_e", results.targets.e0) if name == "ee" else ("ERI", results.targets.eri_target)
    )
    series, lowest = [], 0.0
    for method, style in zip(results.methods, _STYLES, strict=False):
        found = (getattr(item, name) for item in results.items if item.method == method.name)
        values = sorted(value for value in found if value is not None)
        steps = [((at + end) / len(values), v) for at, v in enumerate(values) for end in (0, 1)]
        if steps:
            series.append(Series(method.name[:40] * (len(results.methods) > 1), style, steps))
            lowest = min(lowest, values[0])
    return Chart(
        name,
        f"{label} of each case",
        Axis("Cases, from the lowest", 0, 1),
        Axis(label, max(math.floor(10 * lowest) / 10, -2), 1, percent=False),
        [*series, Series("E0" if name == "ee" else "Target", "budget", [(0, target), (1, target)])],
    )
