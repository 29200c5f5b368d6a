"""Keeping only the reports that are near a station, as a log is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from uatr.ais.geo import range_m
from uatr.ais.traffic import Traffic


@dataclass(frozen=True)
class Area:
    stations: Sequence[tuple[float, float]]
    """With none, the area is the whole Earth."""
    within_m: float

    def near(self, latitude: NDArray[np.float64], longitude: NDArray[np.float64]) -> tuple[NDArray[np.bool_], float]:
        """Which places are in the area, and the range of the nearest that is not."""
        nearest_m = np.full(len(latitude), np.inf if self.stations else 0.0)
        for station in self.stations:
            np.minimum(nearest_m, range_m(station, latitude, longitude), out=nearest_m)
        is_near = nearest_m <= self.within_m
        return is_near, float(nearest_m[~is_near].min(initial=np.inf))

    def keep(self, traffic: Traffic) -> Traffic:
        is_near, left_out_m = self.near(traffic.latitude, traffic.longitude)
        return replace(traffic.rows(is_near), nearest_left_out_m=min(left_out_m, traffic.nearest_left_out_m))
