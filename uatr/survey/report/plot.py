"""A figure as plain data, which plot.html draws.

Only the plotting area stretches. Labels are the page's own text, so they stay readable at any width.
"""

import base64
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib import dates, image, ticker
from matplotlib.colors import to_hex

from uatr.survey.drawing import date_ticks
from uatr.survey.report.station import DAY_S

BLUE, ORANGE, RED = "#1f6fa8", "#d1600a", "#b3261e"


class Axis(NamedTuple):
    low: float
    high: float
    ticks: Mapping[float, str]
    label: str

    def percent(self, value: np.ndarray | float) -> np.ndarray:
        return np.round(100 * (np.asarray(value) - self.low) / (self.high - self.low), 2)

    def placed_ticks(self) -> list[tuple[float, str]]:
        return [(float(self.percent(at)), text) for at, text in self.ticks.items() if self.low <= at <= self.high]


class Shape(NamedTuple):
    outline: str
    """An SVG path, in percent of the plotting area from its lower left corner."""
    colour: str
    style: str
    """`solid`, `pale` or `line`."""


class Heatmap(NamedTuple):
    address: str
    colours: list[str]
    low: float
    high: float
    unit: str


@dataclass
class Plot:
    description: str
    x: Axis
    y: Axis
    shapes: list[Shape] = field(default_factory=list)
    legend: dict[str, str] = field(default_factory=dict)
    heatmap: Heatmap | None = None
    strip: Heatmap | None = None
    """A thin row above the plotting area."""

    def bars(self, edges: np.ndarray, heights: Mapping[str, np.ndarray], colours: Mapping[str, str]) -> None:
        """Stack `heights`, each with a value between every two `edges`."""
        margin = (edges[-1] - edges[0]) * (0.002 if 2 < len(edges) < 50 else 0)
        lefts, rights = self.x.percent(edges[:-1] + margin), self.x.percent(edges[1:] - margin)
        base = np.zeros(len(lefts))
        for name, height in heights.items():
            bottoms, tops = self.y.percent(base), self.y.percent(base + height)
            boxes = (f"M{lefts[at]} {bottoms[at]}V{tops[at]}H{rights[at]}V{bottoms[at]}Z" for at in height.nonzero()[0])
            self.shapes.append(Shape("".join(boxes), colours[name], "solid"))
            self.legend[name] = colours[name]
            base = base + height

    def curve(self, x: np.ndarray, y: np.ndarray, colour: str, style: str) -> None:
        known = np.isfinite(y)
        points = zip(self.x.percent(x[known]), self.y.percent(y[known]), strict=True)
        self.shapes.append(Shape("M" + "L".join(f"{across} {up}" for across, up in points), colour, style))


def heatmap(values: np.ndarray, colour_map: str, low: float, high: float, unit: str) -> Heatmap:
    """`values` is [column, row]. NaN is left clear, and shows the plotting area's grey."""
    png = io.BytesIO()
    image.imsave(png, values.T, vmin=low, vmax=high, cmap=colour_map, origin="lower", format="png")
    colours = [to_hex(matplotlib.colormaps[colour_map](share)) for share in np.linspace(0, 1, 9)]
    return Heatmap("data:image/png;base64," + base64.b64encode(png.getvalue()).decode(), colours, low, high, unit)


def number_axis(low: float, high: float, label: str, *, whole: bool = False) -> Axis:
    """From one round number to another."""
    ticks = ticker.MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole).tick_values(low, max(high, low + 1))
    return Axis(ticks[0], ticks[-1], {at: f"{at:g}".replace("-", "−") for at in ticks}, label)


def time_axis(start_s: float, end_s: float, zone: tzinfo, label: str) -> Axis:
    """Times are Unix seconds."""
    locator, formatter = date_ticks(zone, most_ticks=6)
    days = locator.tick_values(*dates.num2date([start_s / DAY_S, end_s / DAY_S], zone))
    ticks = {round(day * DAY_S): text for day, text in zip(days, formatter.format_ticks(days), strict=True)}
    return Axis(start_s, end_s, ticks, label)


def band_axis(bands_hz: list[float], marked_hz: Iterable[float]) -> Axis:
    """The bands are at 0, 1, 2 and so on."""
    ticks = {float(bands_hz.index(hz)): f"{hz:g}" for hz in marked_hz if hz in bands_hz}
    return Axis(-0.5, len(bands_hz) - 0.5, ticks, "Decidecade band (Hz)")
