"""What the report's figures and the archive's pictures share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates
from matplotlib.figure import Figure

from uatr.base.arrays import Floats
from uatr.base.text import printable

_STYLE = {
    "text.parse_math": False,  # a class name may hold a dollar sign
    "svg.fonttype": "none",  # the browser has fonts for every script
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_NAME_LETTERS = 22
NO_AUDIO = "#d9dde1"


@contextmanager
def new_figure(width_in: float, height_in: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield Figure((width_in, height_in), layout="constrained")


def svg_of(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", dpi=110, metadata={"Date": None, "Creator": None})
    return text.getvalue()


def colour(number: int) -> Any:
    """Ten strong colours, then their pale twins."""
    return matplotlib.colormaps["tab20"](2 * number % 20 + number // 10 % 2)


def short(name: str, letters: int = _NAME_LETTERS) -> str:
    return printable(name if len(name) <= letters else name[: letters - 1] + "…")


def date_ticks(zone: tzinfo, *, most_ticks: int) -> tuple[dates.AutoDateLocator, dates.ConciseDateFormatter]:
    """Round times of `zone` and their labels, for an axis that counts days from 1970."""
    locator = dates.AutoDateLocator(zone, minticks=2, maxticks=most_ticks)
    formats = ["%Y", "%b", "%-d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    at_zero = ["", "%Y", "%-d %b", "%-d %b", "%H:%M", "%H:%M:%S"]
    return locator, dates.ConciseDateFormatter(locator, zone, formats, zero_formats=at_zero, show_offset=False)


def draw_cochleagram(axes: Any, image: Floats, centres_hz: np.ndarray, seconds: float) -> Any:
    """`image` is [frame, channel], in bels."""
    picture = axes.imshow(
        20 * image.T, origin="lower", aspect="auto", cmap="magma", extent=(0, seconds, 0, len(centres_hz))
    )
    places = np.linspace(0, len(centres_hz) - 1, 4).round().astype(int)
    axes.set_yticks(places + 0.5, [f"{hz:.0f}" for hz in centres_hz[places]])
    axes.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
    return picture
