"""The geometry of a chart, which `charts.html` draws as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar


@dataclass(frozen=True)
class Axis:
    """A linear scale."""

    label: str
    high: float = 1.0
    low: float = 0.0

    @property
    def ticks(self) -> list[float]:
        """Up to seven round values."""
        rough = (self.high - self.low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [round(count * step, 10) for count in range(first, last + 1)]

    def share(self, value: float) -> float:
        """Return how far along the axis a value lies, from 0 to 1."""
        return min(max((value - self.low) / (self.high - self.low), 0), 1)


@dataclass(frozen=True)
class Series:
    """A line, or a single point. `style` chooses its colour, dashes and marker."""

    label: str
    points: Sequence[tuple[float, float]]
    style: int

    @classmethod
    def of(
        cls, label: str, xs: Iterable[float | None], ys: Iterable[float | None], style: int
    ) -> "Series":
        """Pair up coordinates, leaving out the undefined."""
        pairs = zip(xs, ys, strict=True)
        return cls(label, [(x, y) for x, y in pairs if x is not None and y is not None], style)


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series] = field(default_factory=list)
    corner: tuple[float, float] | None = None
    """The far corner of a region to shade, from the origin."""
    level: float | None = None
    """The height of a guide line."""
    note: str = ""

    left: ClassVar = 46
    right: ClassVar = 410
    top: ClassVar = 10
    bottom: ClassVar = 250

    def across(self, x: float) -> float:
        """Return the drawing's x for a value."""
        return round(self.left + (self.right - self.left) * self.x.share(x), 1)

    def down(self, y: float) -> float:
        """Return the drawing's y for a value."""
        return round(self.bottom - (self.bottom - self.top) * self.y.share(y), 1)

    def line(self, series: Series) -> str:
        """Return the points of a polyline."""
        return " ".join(f"{self.across(x)},{self.down(y)}" for x, y in series.points)
