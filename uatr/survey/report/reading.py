"""The stations of a survey, from the tables in its folder."""

import csv
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate
from pathlib import Path

import numpy as np

from uatr.base.cells import from_text
from uatr.survey.report import SHIPS_TABLE
from uatr.survey.report.about import About
from uatr.survey.report.dead_time import UndatedDeadTime
from uatr.survey.report.level_rows import minutes_in
from uatr.survey.report.level_totals import LevelTotals
from uatr.survey.report.station import HOUR, HOUR_S, PASSAGE, ShipPass, Station

_Key = tuple[str, bool]
"""A station's name, and whether its audio is dated."""
_UNDATED: _Key = ("", False)


def read_stations(folder: Path, about: About) -> list[Station]:
    """Undated files may be thousands, so they are laid end to end as one station, which comes last."""
    reader = _Reader(about, UndatedDeadTime(folder / "windows.csv"))
    reader.read_hours(folder / "hourly.csv")
    if (folder / "summary.csv").is_file():
        reader.read_undated(folder / "summary.csv")
    reader.read_passages(folder / "events.csv")
    if (folder / "levels.csv").is_file():
        reader.read_levels(folder / "levels.csv")
    if (folder / SHIPS_TABLE).is_file():
        reader.read_ships(folder / SHIPS_TABLE)
    return sorted(reader.stations.values(), key=lambda station: (not station.dated, _by_number(station.name)))


def _by_number(name: str) -> str:
    """Sorts M2 before M10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


class _Reader:
    def __init__(self, about: About, dead: UndatedDeadTime) -> None:
        self._about, self._dead = about, dead
        self.stations: dict[_Key, Station] = {}
        self._type_numbers: dict[str, int] = {}  # shared, so that a type has one colour at every station
        self._undated_starts_s: dict[str, float] = {}

    def _station(self, key: _Key) -> Station:
        if key not in self.stations:
            name, dated = key
            self.stations[key] = Station(name, dated, self._about.zones.get(name, self._about.zone))
        return self.stations[key]

    def read_hours(self, path: Path) -> None:
        numbers: dict[str, array[float]] = defaultdict(lambda: array("d"))
        for row in _rows(path):
            seconds = (float(row[f"seconds_{kind}"]) for kind in ("listened", "dead", "with_vessel"))
            numbers[from_text(row["station"])].extend((datetime.fromisoformat(row["hour"]).timestamp(), *seconds))
        for name, own in numbers.items():
            self._station((name, True)).hours = np.sort(np.frombuffer(own, HOUR))

    def read_undated(self, path: Path) -> None:
        """Undated audio is in no hour, so its effort comes from the daily summary."""
        listened_s = dict.fromkeys(self._dead.seconds, 0.0)
        vessel_s: dict[str, float] = defaultdict(float)
        for row in _rows(path):
            if row["day"] == "undated":
                name = from_text(row["station"])
                listened_s[name] = HOUR_S * float(row["hours_listened"])
                vessel_s[name] += HOUR_S * float(row["hours"])
        if not (names := list(listened_s)):
            return
        self._undated_starts_s = dict(zip(names, accumulate(listened_s.values(), initial=0.0), strict=False))
        station = self._station(_UNDATED)
        station.name = names[0] if len(names) == 1 else f"{len(names):,} undated recordings"
        starts_s, dead_s = self._undated_starts_s, self._dead.seconds
        entries = [(starts_s[name], listened_s[name], dead_s[name], vessel_s[name]) for name in names]
        station.hours = np.array(entries, HOUR)

    def read_passages(self, path: Path) -> None:
        numbers: dict[_Key, array[float]] = defaultdict(lambda: array("d"))
        for row in _rows(path):
            name, start_s, end_s = from_text(row["station"]), _unix_s(row["time"]), _unix_s(row["end_time"])
            key = _key(name, start_s)
            if start_s is None or end_s is None:
                origin_s = self._undated_starts_s.get(name, 0) if start_s is None else start_s - float(row["start_s"])
                start_s, end_s = (origin_s + self._dead.heard_s(row, column) for column in ("start_s", "end_s"))
            station = self._station(key)
            station.simulated |= bool(row.get("simulated"))
            label = from_text(row["label"])
            if check := row.get("checked"):
                station.checks[check] += 1
            if state := row.get("ais"):
                station.ais_states[state] += 1
                if state == "matched" and row["ais_type"]:
                    station.ais_types[from_text(row["ais_type"]), label] += 1
            type_number = station.types[label] = self._type_numbers.setdefault(label, len(self._type_numbers))
            unit_number = station.peak_units.setdefault(row["unit"], len(station.peak_units))
            numbers[key].extend((start_s, end_s, type_number, float(row["peak_db"] or "nan"), unit_number))
        for key, own in numbers.items():
            self._station(key).passages = np.sort(np.frombuffer(own, PASSAGE))

    def read_ships(self, path: Path) -> None:
        for row in _rows(path):
            name, kind, cpa_s = from_text(row["vessel_name"]), from_text(row["ais_type"]), _unix_s(row["cpa_time"])
            ship = ShipPass(row["mmsi"], name, kind, int(row["cpa_m"]), cpa_s or 0, row["heard"])
            self._station((from_text(row["station"]), True)).ships.append(ship)

    def read_levels(self, path: Path) -> None:
        """This table is by far the longest, so it is summed a batch at a time and none of it is kept."""
        undated_next_s = dict(self._undated_starts_s)
        for minutes in minutes_in(path):
            name, seconds = minutes.station, minutes.seconds
            if minutes.times is None:
                edges_s = np.cumsum([undated_next_s.get(name, 0), *seconds])
                undated_next_s[name] = edges_s[-1]
                station, starts_s, ends_s = self._station(_UNDATED), edges_s[:-1], edges_s[1:]
            else:
                starts_s = np.array([datetime.fromisoformat(time).timestamp() for time in minutes.times])
                station, ends_s = self._station((name, True)), starts_s + np.maximum(seconds, 60)
            if minutes.unit not in station.levels_by_unit:
                station.levels_by_unit[minutes.unit] = LevelTotals(minutes.bands_hz, station.start_s, station.end_s)
            with_vessel = station.overlaps_a_passage(starts_s, ends_s)
            station.levels_by_unit[minutes.unit].add(starts_s, seconds, minutes.levels_db, with_vessel)


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        yield from csv.DictReader(file)


def _key(name: str, start_s: float | None) -> _Key:
    return _UNDATED if start_s is None else (name, True)


def _unix_s(cell: str) -> float | None:
    return None if cell in ("", "undated") else datetime.fromisoformat(cell).timestamp()
