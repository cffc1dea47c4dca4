"""How numbers are written, in every report and summary."""

from datetime import datetime

from signoff.stats.estimates import Estimate, Figure

UNDEFINED = "undefined"


def exact(share: float) -> str:
    """A budget or a level, with nothing rounded away.

    >>> exact(0.075), exact(1 - 0.05)
    ('7.5%', '95%')
    """
    return f"{100 * share:.8f}".rstrip("0").rstrip(".") + "%"


def percent(share: float | None) -> str:
    """A measured share. Only none at all is 0, and only all is 100.

    >>> percent(0.0412), percent(0.0001), percent(0), percent(0.9999), percent(None)
    ('4.1%', 'under 0.1%', '0%', 'over 99.9%', 'undefined')
    """
    if share is None:
        return UNDEFINED
    if share in (0, 1):
        return f"{share:.0%}"
    return "under 0.1%" if share < 0.0005 else "over 99.9%" if share >= 0.9995 else f"{share:.1%}"


def interval(estimate: Estimate) -> str:
    """An estimate's 95% interval, or nothing."""
    return "" if estimate.share is None else f"{percent(estimate.low)} to {percent(estimate.high)}"


def per_thousand(count: float, rows: int) -> str:
    """A count among `rows`, scaled to 1,000.

    >>> per_thousand(431, 2000), per_thousand(7, 2000), per_thousand(1, 10**6), per_thousand(0, 9)
    ('216', '3.5', 'under 0.1', '0')
    """
    scaled = 1000 * count / max(rows, 1)
    if 0 < scaled < 0.05:
        return "under 0.1"
    return f"{scaled:.1f}" if 0 < scaled < 9.95 else f"{scaled:,.0f}"


def per_hundred(share: float | None) -> str:
    return percent(share).replace("%", "")


def tenths(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:,.1f}"


def clock(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def whole(count: int) -> str:
    return f"{count:,}"


def decimal(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.3f}"


def span(figure: Figure) -> str:
    """A figure's 95% interval in brackets, or nothing."""
    return "" if figure.low is None else f"({decimal(figure.low)} to {decimal(figure.high)})"


def relative(change: float | None) -> str:
    return UNDEFINED if change is None else f"{change:+.1%}"


def brief(value: float | None) -> str:
    """For a crowded table, whose caption explains the dash."""
    return "\N{EN DASH}" if value is None else f"{value:.2f}"


def banded(value: float | None, low: float | None, high: float | None) -> str:
    return f"{decimal(value)} {span(Figure(value=value, low=low, high=high))}".strip()
