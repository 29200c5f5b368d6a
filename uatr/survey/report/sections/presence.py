"""The share of the time with a vessel, by hour of the day and by day."""

from typing import NamedTuple

import numpy as np

from uatr.survey.report.columns import Columns
from uatr.survey.report.plot import Axis, Plot, heatmap
from uatr.survey.report.station import DAY_S, HOUR_S, Station

_HOURS = Axis(0, 24, {hour: f"{hour:02}:00" for hour in range(0, 25, 6)}, "Hour of the day")


class Presence(NamedTuple):
    plot: Plot
    busiest_hour: int
    busiest_share: float | None
    """None where only one hour of the day was listened to."""


def facts(station: Station) -> Presence | None:
    if not station.dated or not station.listened_s:
        return None
    hours, columns = station.hours, Columns(station, most=366)
    cells = columns.places(hours["start_s"]), (station.clock_s(hours["start_s"]) % DAY_S // HOUR_S).astype(int)
    listened_s, vessel_s = np.zeros((2, columns.count, 24))
    np.add.at(listened_s, cells, hours["listened_s"])
    np.add.at(vessel_s, cells, hours["vessel_s"])
    with np.errstate(invalid="ignore", divide="ignore"):
        percent, by_hour = 100 * vessel_s / listened_s, vessel_s.sum(axis=0) / listened_s.sum(axis=0)
    plot = Plot("The share of each hour in which a vessel was heard", columns.axis, _HOURS)
    plot.heatmap = heatmap(percent, "Oranges", 0, 100, "% of the time listened")
    busiest = int(np.nanargmax(by_hour))
    has_rivals = np.isfinite(by_hour).sum() > 1
    return Presence(plot, busiest, by_hour[busiest] if has_rivals else None)
