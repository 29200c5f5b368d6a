"""Simulated audio with no labels, and the AIS of the ships in it."""

import csv
import math
from datetime import UTC, datetime
from typing import NamedTuple

from log_support import store
from support import write_audio

from uatr.audio.stamps import iso_time
from uatr.simulation.demo import simulate

POSITION = "--position", "48,-5"
START_S = datetime(2023, 6, 1, 10, tzinfo=UTC).timestamp()
SPEED_M_S = 8
TYPE_CODES = {"tug": 52, "tanker": 80, "cargo": 70, "": ""}
_METRES_PER_DEGREE = 111_195


class Transit(NamedTuple):
    """A ship that steams east. Its time is in seconds from `START_S`."""

    mmsi: int
    kind: str
    closest_s: float
    north_m: float = 300
    name: str = "ANA"


def _place(north_m, east_m):
    return 48 + north_m / _METRES_PER_DEGREE, -5 + east_m / _METRES_PER_DEGREE / math.cos(math.radians(48))


def _report(mmsi, time_s, north_m, east_m, knots, kind, name):
    latitude, longitude = _place(north_m, east_m)
    time = f"{datetime.fromtimestamp(START_S + time_s, UTC):%Y-%m-%dT%H:%M:%S}"
    return [mmsi, time, f"{latitude:.6f}", f"{longitude:.6f}", knots, name, TYPE_CODES[kind]]


def write_ais(path, transits, until_s, outage_s=(0, 0)):
    """A ship that is moored 900 m away shows that the receiver is working."""
    reports = [(s, _report(227_999_001, s, -900, 0, 0, "cargo", "MOORED")) for s in range(-1800, until_s + 1800, 60)]
    for ship in transits:
        for after_s in range(-1830, 1831, 60):
            time_s = ship.closest_s + after_s
            report = _report(ship.mmsi, time_s, ship.north_m, SPEED_M_S * after_s, 15.6, ship.kind, ship.name)
            reports.append((time_s, report))
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["MMSI", "BaseDateTime", "LAT", "LON", "SOG", "VesselName", "VesselType"])
        writer.writerows(report for time_s, report in sorted(reports) if not outage_s[0] <= time_s < outage_s[1])
    return path


def record(folder, start_s, samples):
    name = f"{datetime.fromtimestamp(START_S + start_s, UTC):%Y%m%dT%H%M%S}.wav"
    return write_audio(folder / name, samples)


def record_transits(folder, transits, seconds=24, clock_ahead_s=0):
    """A short file around each closest approach."""
    for ship in transits:
        sound = simulate(ship.kind or "cargo", ship.mmsi % 1000, 0, seconds)
        record(folder, ship.closest_s - seconds / 2 + clock_ahead_s, sound)


def record_sea(folder, start_s, seconds=24):
    return record(folder, start_s, simulate("background", abs(start_s), 0, seconds))


def write_buoy_log(folder, sending, heard, until_s):
    """Each passage that is `heard` opens 5 s after its closest approach, and has been building for five minutes."""
    lines = []
    for time_s in range(-1800, until_s, 30):
        near = [ship for ship in sending if abs(time_s - ship.closest_s) < 1200]
        places = {ship: _place(ship.north_m, SPEED_M_S * (time_s - ship.closest_s)) for ship in near}
        reports = [[ship.mmsi, 0, *place, 15.6, False] for ship, place in places.items()]
        ships = [[ship.mmsi, ship.name, TYPE_CODES[ship.kind], None] for ship in near]
        times = {"start_s": 1800 + time_s, "time": iso_time(START_S + time_s)}
        lines.append({"type": "ais", **times, "position": [48, -5], "heard_s": [0], "reports": reports, "ships": ships})
    for number, ship in enumerate(heard, 1):
        times = {"start_s": 1500 + ship.closest_s, "end_s": 1805 + ship.closest_s, "end_time": None}
        event = {"type": "event", "event": number, "time": iso_time(START_S + ship.closest_s - 300), **times}
        result = {"label": "vessel", "confidence": 0.9, "level_db": -20.0}
        lines += [{**event, **result, "state": state} for state in ("open", "close")]
    store(folder, sorted(lines, key=lambda line: line["start_s"]), clip_s=10)
