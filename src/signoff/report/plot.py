"""Line charts as plain geometry, which a template turns into SVG.

A report with no script shows the same in a mail preview, in a locked-down browser and on paper.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]
LINE_STYLES = ("main", "score-ipc", "score-mpc", "score-apc", "score-model", "score-distance")


@dataclass(frozen=True)
class Axis:
    """A range with round ticks."""

    title: str
    low: float
    high: float
    percent: bool = True

    @classmethod
    def reaching(cls, title: str, most: float, *, percent: bool = True) -> Axis:
        """From 0 to the first tick at or above `most`.

        >>> Axis.reaching("", 0.17).ticks()
        [(0.0, '0%'), (0.05, '5%'), (0.1, '10%'), (0.15, '15%'), (0.2, '20%')]
        """
        most = min(most, 1) if percent else most
        step = _step(most or 1)
        return cls(title, 0, max(math.ceil(most / step - 1e-9), 1) * step, percent)

    def ticks(self) -> list[tuple[float, str]]:
        step = _step(self.high - self.low)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        values = [round(at * step, 12) + 0.0 for at in range(first, last + 1)]
        return [(v, f"{100 * v:g}%" if self.percent else f"{v:g}") for v in values]

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Series:
    """Points, how to draw them, and a style from the stylesheet. `bars` come as pairs of ends."""

    label: str
    style: str
    points: Sequence[Point]
    mark: Literal["line", "dots", "specks", "area", "bars"] = "line"


@dataclass(frozen=True)
class Chart:
    """Series on two axes. The plot fills a box of fixed size, less the margins for labels."""

    name: str
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]

    width: int = 420
    height: int = 280
    marker: float | None = None  # a line across the chart, which a slider may move

    top = 10

    @property
    def left(self) -> int:
        return 56 if self.y.title else 44

    @property
    def right(self) -> int:
        return self.width - 18

    @property
    def bottom(self) -> int:
        return self.height - 44

    def across(self, value: float) -> float:
        return round(self.left + self.x.share(value) * (self.right - self.left), 1)

    def down(self, value: float) -> float:
        return round(self.bottom - self.y.share(value) * (self.bottom - self.top), 1)

    def path(self, series: Series) -> str:
        """The SVG path of a line, an area, bars or specks."""
        if series.mark == "specks":
            return "".join(f"M{self.across(x)} {self.down(y)}h0" for x, y in series.points)
        every = 2 if series.mark == "bars" else len(series.points)
        return "".join(
            f"{'L' if at % every else 'M'}{self.across(x)} {self.down(y)}"
            for at, (x, y) in enumerate(series.points)
        )


def _step(span: float) -> float:
    power = 10.0 ** math.floor(math.log10(span / 5))
    return next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 6 + 1e-9)
