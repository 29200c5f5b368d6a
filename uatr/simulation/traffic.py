"""Ships that steam past a hydrophone, and the AIS log that a receiver beside it would keep."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from uatr.base.cells import csv_rows

LATITUDE, LONGITUDE = 48, -5
START_S = datetime(2023, 6, 1, 10, tzinfo=UTC).timestamp()
"""The Unix time that this module's other times count from."""
SPEED_M_S = 8
SPEED_KNOTS = 15.6
TYPE_CODES = {"tug": 52, "tanker": 80, "cargo": 70}
COLUMNS = ("MMSI", "BaseDateTime", "LAT", "LON", "SOG", "VesselName", "VesselType")
_METRES_PER_DEGREE = 111_195
_REPORT_EVERY_S = 60
_MARGIN_S = 1800
_IN_RANGE_S = 1830


class Transit(NamedTuple):
    """A ship that steams east, and comes closest `north_m` to the north of the hydrophone."""

    mmsi: int
    kind: str
    closest_s: float
    north_m: float = 300
    name: str = "ANA"

    def place(self, time_s: float) -> tuple[float, float]:
        return _place(self.north_m, SPEED_M_S * (time_s - self.closest_s))


class _Report(NamedTuple):
    time_s: float
    ship: Transit
    place: tuple[float, float]
    knots: float

    def cells(self) -> list[object]:
        latitude, longitude = (round(degrees, 6) for degrees in self.place)
        time, ship = f"{utc(self.time_s):%Y-%m-%dT%H:%M:%S}", self.ship
        return [ship.mmsi, time, latitude, longitude, self.knots, ship.name, TYPE_CODES.get(ship.kind, "")]


def utc(time_s: float) -> datetime:
    return datetime.fromtimestamp(START_S + time_s, UTC)


def recording_name(start_s: float) -> str:
    return f"{utc(start_s):%Y%m%dT%H%M%S}.wav"


def _place(north_m: float, east_m: float) -> tuple[float, float]:
    east_degrees = east_m / _METRES_PER_DEGREE / math.cos(math.radians(LATITUDE))
    return LATITUDE + north_m / _METRES_PER_DEGREE, LONGITUDE + east_degrees


def write_ais(path: Path, transits: Iterable[Transit], until_s: int, outage_s: tuple[float, float] = (0, 0)) -> Path:
    """A ship that is moored 900 m away shows that the receiver is working, except during the outage."""
    moored = Transit(227_999_001, "cargo", closest_s=0, north_m=-900, name="MOORED")
    all_the_time = range(-_MARGIN_S, until_s + _MARGIN_S, _REPORT_EVERY_S)
    reports = [_Report(time_s, moored, moored.place(0), knots=0) for time_s in all_the_time]
    for ship in transits:
        for after_s in range(-_IN_RANGE_S, _IN_RANGE_S + 1, _REPORT_EVERY_S):
            time_s = ship.closest_s + after_s
            reports.append(_Report(time_s, ship, ship.place(time_s), SPEED_KNOTS))
    down_s, up_again_s = outage_s
    with csv_rows(path, COLUMNS) as write:
        for report in sorted(reports):
            if not down_s <= report.time_s < up_again_s:
                write(report.cells())
    return path
