"""When the station listened, and when it did not."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from uatr.survey.report.columns import Columns
from uatr.survey.report.plot import BLUE, RED, Axis, Plot
from uatr.survey.report.station import DAY_S, HOUR_S, Station

_LISTED_GAPS = 5


class Gap(NamedTuple):
    start: datetime
    seconds: float


class Effort(NamedTuple):
    plot: Plot
    gap_count: int
    longest_gaps: list[Gap]


def facts(station: Station) -> Effort | None:
    if not station.dated:
        return None
    hours, columns = station.hours, Columns(station, most=366, hourly_up_to_s=7 * DAY_S)
    percent = Axis(0, 100, {0: "0", 50: "50", 100: "100"}, "Share of the time (%)")
    plot = Plot("The share of the time that was listened to", columns.axis, percent)
    seconds = {"Listened": hours["listened_s"], "Recorder dead": hours["dead_s"]}
    heights = {
        name: 100 * columns.sums(hours["start_s"], own) / columns.width_s for name, own in seconds.items() if own.any()
    }
    plot.bars(columns.edges_s, heights, {"Listened": BLUE, "Recorder dead": RED})

    gap_starts_s = hours["start_s"][:-1] + HOUR_S
    gaps_s = hours["start_s"][1:] - gap_starts_s
    gaps = np.flatnonzero(gaps_s >= HOUR_S)
    longest = gaps[np.argsort(-gaps_s[gaps], kind="stable")[:_LISTED_GAPS]]
    return Effort(plot, len(gaps), [Gap(station.clock(gap_starts_s[at]), gaps_s[at]) for at in sorted(longest)])
