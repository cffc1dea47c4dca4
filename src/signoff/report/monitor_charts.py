"""The monitor's charts over time."""

from signoff.gate.certificate import Budget
from signoff.live.findings import Monitored
from signoff.report.plot import Axis, Chart, Point, Series
from signoff.report.validation_summary import BUDGET_NAMES


def budget_chart(results: Monitored, name: Budget) -> Chart:
    axis, places = _time_axis(results)
    budget = results.budgets[name]
    known = [(x, part.rates[name]) for x, part in zip(places, results.periods, strict=True)]
    points = [(x, rate.share) for x, rate in known if rate.share is not None]
    bars: list[Point] = [(x, end) for x, r in known for end in (r.low, r.high) if end is not None]
    series = [
        Series("95% interval", "plain", bars, "bars"),
        Series("Known outcomes", "main", points),
        Series("Budget", "budget", [(axis.low, budget), (axis.high, budget)]),
    ]
    top = Axis.reaching("", 1.2 * max([1.5 * budget, *(share for _, share in points)]))
    return Chart(name, BUDGET_NAMES[name], axis, top, series)


def share_chart(results: Monitored) -> Chart:
    axis, places = _time_axis(results)

    def line(label: str, style: str, count: str) -> Series:
        shares = (part.counts[count] / part.counts["decisions"] for part in results.periods)
        return Series(label, style, list(zip(places, shares, strict=True)))

    series = [line("By the gate", "main", "automatic")]
    if results.overall.counts["unreviewed"] != results.overall.counts["automatic"]:
        series.append(line("Went unreviewed", "score-model", "unreviewed"))
    return Chart("share", "Automatic share", axis, Axis("", 0, 1), series)


def _time_axis(results: Monitored) -> tuple[Axis, list[float]]:
    """Days if the periods span some, and else decisions."""
    times = [part.time for part in results.periods if part.time]
    if times and (times[-1] - times[0]).days > 1:
        places = [(time - times[0]).total_seconds() / 86_400 for time in times]
        return Axis(f"Days after {times[0].date()}", 0, places[-1], percent=False), places
    total = results.overall.counts["decisions"]
    unit, name = (1e6, ", in millions") if total > 1e6 else (1e3, ", in thousands")
    places = [0.0]
    for part in results.periods:
        places.append(places[-1] + part.counts["decisions"] / unit)
    return Axis(f"Decisions{name}", 0, places[-1], percent=False), places[1:]
