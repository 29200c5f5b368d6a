"""How many passages there were, by day and by type."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_hex

from uatr.survey.drawing import colour
from uatr.survey.report.columns import Columns
from uatr.survey.report.plot import Plot, number_axis
from uatr.survey.report.station import DAY_S, Station


class TypeRow(NamedTuple):
    name: str
    passages: int
    median_s: float
    median_peak_db: float
    highest_peak_db: float


class Passages(NamedTuple):
    rows: list[TypeRow]
    plot: Plot | None


def facts(station: Station) -> Passages | None:
    if not len(station.passages):
        return None
    passages = station.passages
    by_type = {name: passages[passages["type"] == number] for name, number in sorted(station.types.items())}
    rows = [_row(name, own, station) for name, own in by_type.items()]
    return Passages(rows, _plot(station, by_type) if station.dated else None)


def _row(name: str, passages: np.ndarray, station: Station) -> TypeRow:
    comparable = np.isfinite(passages["peak_db"]) & (passages["unit"] == station.peak_units.get(station.unit, -1))
    peaks_db = passages["peak_db"][comparable] if comparable.any() else np.array([math.nan])
    median_s = float(np.median(passages["end_s"] - passages["start_s"]))
    return TypeRow(name, len(passages), median_s, float(np.median(peaks_db)), peaks_db.max())


def _plot(station: Station, by_type: Mapping[str, np.ndarray]) -> Plot:
    columns = Columns(station, most=92, hourly_up_to_s=2 * DAY_S)
    label, days = "Passages an hour" if columns.hourly else "Passages a day", np.ones(columns.count)
    if columns.width_s > DAY_S:
        # Only days with audio count, or a column at the edge of a gap would look quiet.
        heard_s = station.hours["start_s"][station.hours["listened_s"] > 0]
        _, first_of_day = np.unique(station.clock_s(heard_s) // DAY_S, return_index=True)
        days = np.maximum(1, columns.sums(heard_s[first_of_day]))
        label += f", as means of {columns.width_s // DAY_S} days"
    heights = {name: columns.sums(own["start_s"]) / days for name, own in by_type.items()}
    highest = np.sum(list(heights.values()), axis=0).max()
    plot = Plot(f"{label}, by type", columns.axis, number_axis(0, highest, label, whole=True))
    plot.bars(columns.edges_s, heights, {name: to_hex(colour(station.types[name])) for name in by_type})
    return plot
