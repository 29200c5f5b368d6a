"""A picture of one passage."""

import io
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from uatr.audio.spans import Span
from uatr.base.arrays import Floats
from uatr.survey import sonar
from uatr.survey.drawing import NO_AUDIO, date_ticks, new_figure, short

_ROUND_HZ = (50, 200, 500, 1_000, 2_000, 5_000)
_DAY_S = 86_400


class Passage(NamedTuple):
    """What to draw. Times are Unix seconds if it is `dated`, and otherwise seconds into its file."""

    title: str
    spans: tuple[Span, ...]
    starts_s: tuple[float, ...]
    """When each span starts. The pauses of a duty cycle are left grey."""
    dated: bool = True
    peak_s: float | None = None
    full_scale_db: float | None = None


def draw_passage(passage: Passage) -> bytes:
    """The content of a PNG file."""
    shown = sonar.displays(passage.spans, passage.starts_s)
    axis_unit_s = _DAY_S if passage.dated else 1  # matplotlib counts dates in days from 1970
    times = shown.start_s / axis_unit_s, shown.end_s / axis_unit_s
    png = io.BytesIO()
    with new_figure(10, 10) as figure:
        cochleagram, lines, modulation = figure.subplots(3, 1, sharex=True, height_ratios=(2, 4, 2))
        figure.suptitle(short(passage.title, 100), x=0.01, ha="left", fontweight="bold")
        _draw_cochleagram(cochleagram, shown, times, passage.full_scale_db)

        lines.set_ylabel("Frequency (Hz)")
        lines.set_title("Narrow-band lines (LOFAR)", loc="left")
        _draw(lines, shown.lines_db, times, sonar.LINES_HZ, "dB above the continuum", (0, 15))

        low_hz, high_hz = shown.carrier_hz
        modulation.set_title(f"Modulation of the noise from {low_hz:.0f} to {high_hz:.0f} Hz (DEMON)", loc="left")
        modulation.set_ylabel("Modulation (Hz)")
        deepest = max(5, _percentile(shown.modulation_percent, 99.5))
        _draw(modulation, shown.modulation_percent, times, sonar.MODULATION_HZ, "Depth (%)", (0, deepest))

        if passage.peak_s is not None:
            # Between two displays, where it hides nothing and meets no title.
            peak = cochleagram.secondary_xaxis("bottom")
            peak.set_ticks([passage.peak_s / axis_unit_s], ["▲\npeak"])
            peak.tick_params(length=0, pad=0)
        if passage.dated:
            locator, formatter = date_ticks(UTC, most_ticks=9)
            modulation.xaxis.set(major_locator=locator, major_formatter=formatter)
            modulation.set_xlabel(f"Time (UTC), from {datetime.fromtimestamp(shown.start_s, UTC):%Y-%m-%d %H:%M:%S}")
        else:
            modulation.set_xlabel("Time into the file (s)")
        modulation.set_xlim(times)
        figure.savefig(png, format="png", dpi=110)
    return png.getvalue()


def _draw_cochleagram(
    axes: Any, shown: sonar.Displays, times: tuple[float, float], full_scale_db: float | None
) -> None:
    level_db = shown.cochleagram_dbfs + (full_scale_db or 0)
    unit = "dBFS" if full_scale_db is None else "dB re 1 µPa"
    channels = np.arange(len(sonar.CHANNELS_HZ))
    loudest_db = _percentile(level_db, 100)
    limits = max(_percentile(level_db, 2), loudest_db - 60), loudest_db
    _draw(axes, level_db, times, channels, f"Channel level ({unit})", limits)
    axes.set_yticks(np.interp(_ROUND_HZ, sonar.CHANNELS_HZ, channels), map(str, _ROUND_HZ))
    axes.set_ylabel("Frequency (Hz)")
    axes.set_title("Cochleagram", loc="left")


def _draw(
    axes: Any, image: Floats, times: tuple[float, float], rows: np.ndarray, unit: str, limits: tuple[float, float]
) -> None:
    half_row = (rows[1] - rows[0]) / 2
    extent = (*times, rows[0] - half_row, rows[-1] + half_row)
    axes.set_facecolor(NO_AUDIO)
    drawn = axes.imshow(image.T, origin="lower", aspect="auto", cmap="magma", extent=extent, clim=limits)
    axes.figure.colorbar(drawn, ax=axes, label=unit, pad=0.01)


def _percentile(image: Floats, rank: float) -> float:
    return float(np.nanpercentile(image, rank)) if np.isfinite(image).any() else 0.0
