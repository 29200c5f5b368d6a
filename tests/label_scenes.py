"""Simulated audio with no labels, and the AIS of the ships in it."""

from log_support import store
from support import write_audio

from uatr.audio.stamps import iso_time
from uatr.simulation import practice
from uatr.simulation.demo import simulate
from uatr.simulation.traffic import LATITUDE, LONGITUDE, SPEED_KNOTS, START_S, TYPE_CODES, recording_name

POSITION = "--position", practice.POSITION


def record(folder, start_s, samples):
    return write_audio(folder / recording_name(start_s), samples)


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
        reports = [[ship.mmsi, 0, *ship.place(time_s), SPEED_KNOTS, False] for ship in near]
        ships = [[ship.mmsi, ship.name, TYPE_CODES[ship.kind], None] for ship in near]
        times = {"start_s": 1800 + time_s, "time": iso_time(START_S + time_s)}
        traffic = {"position": [LATITUDE, LONGITUDE], "heard_s": [0], "reports": reports, "ships": ships}
        lines.append({"type": "ais", **times, **traffic})
    for number, ship in enumerate(heard, 1):
        times = {"start_s": 1500 + ship.closest_s, "end_s": 1805 + ship.closest_s, "end_time": None}
        event = {"type": "event", "event": number, "time": iso_time(START_S + ship.closest_s - 300), **times}
        result = {"label": "vessel", "confidence": 0.9, "level_db": -20.0}
        lines += [{**event, **result, "state": state} for state in ("open", "close")]
    store(folder, sorted(lines, key=lambda line: line["start_s"]), clip_s=10)
