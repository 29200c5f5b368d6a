"""A station's time, cut into the columns of a chart."""

import math
from datetime import UTC

import numpy as np

from uatr.survey.report.plot import Axis, time_axis
from uatr.survey.report.station import DAY_S, HOUR_S, Station


class Columns:
    """At most `most` columns of whole hours or days by the station's clock."""

    def __init__(self, station: Station, *, most: int, hourly_up_to_s: float = 0) -> None:
        self._station = station
        self.hourly = station.end_s - station.start_s <= hourly_up_to_s
        step_s = HOUR_S if self.hourly else DAY_S
        first, last = station.clock_s(np.array([station.start_s, station.end_s - HOUR_S])) // step_s
        steps_per_column = math.ceil((last - first + 1) / most)
        self.count = math.ceil((last - first + 1) / steps_per_column)
        self.width_s = step_s * steps_per_column
        self.edges_s = step_s * first + self.width_s * np.arange(self.count + 1)

    @property
    def axis(self) -> Axis:
        first_s, last_s, zone = self.edges_s[0], self.edges_s[-1], self._station.zone
        if self.hourly or self.count > 4:
            return time_axis(first_s, last_s, UTC, f"Time ({zone})")  # the edges already hold the zone's offset
        middles_s = (self.edges_s[:-1] + DAY_S / 2).tolist()
        days = {at: f"{np.datetime64(int(at), 's').item():%-d %b}" for at in middles_s}
        return Axis(first_s, last_s, days, f"Day ({zone})")

    def places(self, times_s: np.ndarray) -> np.ndarray:
        """The column of each Unix time."""
        places = (self._station.clock_s(times_s) - self.edges_s[0]) // self.width_s
        return places.astype(int).clip(0, self.count - 1)

    def sums(self, times_s: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.places(times_s), values, self.count)
