"""The long-term spectrum, with the passages marked."""

import math
from typing import NamedTuple

import numpy as np

from uatr.survey.report import wording
from uatr.survey.report.plot import Axis, Plot, band_axis, heatmap, number_axis, time_axis
from uatr.survey.report.station import Station

_MARKED_HZ = (20, 63, 125, 250, 500, 1_000, 2_000, 4_000, 8_000, 16_000)
_STRIP_COLUMNS = 720


class Spectrum(NamedTuple):
    plot: Plot
    column_s: float


def facts(station: Station) -> Spectrum | None:
    if not (levels := station.levels):
        return None
    spectrum_db = levels.spectrum_db()
    if not len(heard := np.flatnonzero(np.isfinite(spectrum_db).any(axis=1))):
        return None
    spectrum_db = spectrum_db[heard[0] : heard[-1] + 1]
    start_s = levels.start_s + levels.column_s * heard[0]
    end_s = min(start_s + levels.column_s * len(spectrum_db), station.end_s)
    low_db, high_db = np.nanpercentile(spectrum_db, [1, 99.8])
    time = time_axis(start_s, end_s, station.zone, f"Time ({station.zone})") if station.dated else _audio_axis(end_s)
    plot = Plot("Band levels over time", time, band_axis(levels.bands_hz, _MARKED_HZ))
    limits_db = 5 * math.floor(low_db / 5), 5 * math.floor(high_db / 5) + 5
    plot.heatmap = heatmap(spectrum_db, "viridis", *limits_db, wording.unit(station.unit))
    if len(station.passages):
        plot.strip = heatmap(_share_in_passages(station, time)[:, None], "Oranges", 0, 1.3, "")
    return Spectrum(plot, levels.column_s)


def _audio_axis(end_s: float) -> Axis:
    unit, unit_s = ("Seconds", 1) if end_s < 180 else ("Minutes", 60)
    ticks = number_axis(0, end_s / unit_s, "").ticks
    return Axis(0, end_s, {at * unit_s: text for at, text in ticks.items()}, f"{unit} of audio")


def _share_in_passages(station: Station, time: Axis) -> np.ndarray:
    """For each column of the strip, and NaN for one that no passage touches."""
    edges_s = np.linspace(time.low, time.high, _STRIP_COLUMNS + 1)
    starts_s, ends_s = station.passages["start_s"], station.passages["end_s"]
    before_s = [(np.clip(edge_s, starts_s, ends_s) - starts_s).sum() for edge_s in edges_s]
    shares = np.diff(before_s) / np.diff(edges_s)
    # Even the briefest passage must show.
    return np.where(shares > 0, 0.25 + 0.75 * shares.clip(0, 1), np.nan)
