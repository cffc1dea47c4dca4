"""The chart of a panel's report."""

import math
from itertools import accumulate

from signoff.panel.results import PanelResults
from signoff.report.plot import LINE_STYLES, Axis, Chart, Series


def ranked_chart(results: PanelResults, name: str) -> Chart:
    """Each method's cases from the lowest 'ee' or 'eri' to the highest, against the target."""
    label, target = (
        ("E_e", results.targets.e0) if name == "ee" else ("ERI", results.targets.eri_target)
    )
    series, lowest = [], 0.0
    for method, style in zip(results.methods, LINE_STYLES, strict=False):
        own = ((getattr(i, name), i.weight) for i in results.items if i.method == method.name)
        if found := sorted(each for each in own if each[0] is not None):
            edges = [0, *accumulate(weight for _, weight in found)]
            steps = [
                (edges[at + end] / edges[-1], v)
                for at, (v, _) in enumerate(found)
                for end in (0, 1)
            ]
            series.append(Series(method.name[:40] * (len(results.methods) > 1), style, steps))
            lowest = min(lowest, found[0][0])
    return Chart(
        name,
        f"{label} of each case",
        Axis("Cases, from the lowest", 0, 1),
        Axis(label, max(math.floor(10 * lowest) / 10, -2), 1, percent=False),
        [*series, Series("E0" if name == "ee" else "Target", "budget", [(0, target), (1, target)])],
    )
