"""An archive beside its AIS log: each passage's ship, and each ship that passed."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from uatr.ais.clocks import Listening, check_stations
from uatr.ais.coverage import Coverage
from uatr.ais.geo import Position, range_m
from uatr.ais.logs import read_ais
from uatr.ais.matching import FARTHEST_M, KEPT_WITHIN_M, NO_COVERAGE, SLACK_S, ais_type, match_passage
from uatr.ais.tracks import Approach, Tracks
from uatr.audio.stamps import iso_time
from uatr.base.cells import csv_rows
from uatr.base.errors import UatrError
from uatr.runtime.lines import EventLine
from uatr.survey.report import SHIPS_TABLE
from uatr.survey.stations import StationSettings, StationTable, listed
from uatr.survey.tables import unix_s

_COLUMNS = ("station", "mmsi", "vessel_name", "ais_type", "cpa_m", "cpa_time", "heard")


@dataclass
class Recorded:
    """One station's audio. Periods are pairs of Unix times, in order, and leave out undated audio."""

    name: str
    settings: StationSettings
    periods_s: list[tuple[float, float]]
    dead_s: list[tuple[float, float]]
    lines: list[EventLine]


class SurveyAis:
    def __init__(self, paths: Sequence[Path], stations: StationTable) -> None:
        """Reads the logs at once, so that a fault in them is known before hours of work."""
        positions = {one.position for one in (stations.defaults, *stations.rows.values()) if one.position}
        if not positions:
            raise UatrError(
                "--ais needs the hydrophone's position.",
                "Give --position LAT,LON, or --stations with a table that has latitude and longitude.",
            )
        self._traffic = read_ais(paths, sorted(positions), KEPT_WITHIN_M)
        self._coverage = Coverage(self._traffic.heard_s)

    def match(self, stations: Sequence[Recorded], folder: Path) -> list[str]:
        """Fill in the AIS fields of the stations' lines and write `SHIPS_TABLE`. Returns any warnings."""
        positions = {one.settings.position for one in stations}
        tracks_at = {position: self._tracks_at(position) for position in positions if position}
        problems = {one.name: problem for one in stations if (problem := self._problem_of(one))}
        listening = {
            one.name: Listening(one.name, _peaks_s(one), tracks_at[one.settings.position], one.settings.zone)
            for one in stations
            if one.settings.position and one.periods_s
        }
        # A wrong clock is the likelier cause where the log seems to be of another time.
        problems |= {name: str(mismatch) for name, mismatch in check_stations(list(listening.values())).items()}

        with csv_rows(folder / SHIPS_TABLE, _COLUMNS) as write:
            for station in stations:
                tracks = None if station.name in problems else listening[station.name].tracks
                for line in station.lines:
                    self._match(line, station, tracks)
                for row in _ship_rows(station, tracks) if tracks else ():
                    write(row)

        names_by_problem = defaultdict(list)
        for name, problem in problems.items():
            names_by_problem[problem].append(name)
        return [f"No ship is named at {listed(names)}. {problem}" for problem, names in names_by_problem.items()]

    def _tracks_at(self, position: Position) -> Tracks:
        """Without the reports that are near other stations only, which would fill the memory once for each."""
        ranges_m = range_m(position, self._traffic.latitude, self._traffic.longitude)
        kept_m = max(KEPT_WITHIN_M, ranges_m.min(initial=np.inf))  # a message may need the nearest
        return Tracks(self._traffic.rows(ranges_m <= kept_m), position)

    def _problem_of(self, station: Recorded) -> str | None:
        if not station.settings.position:
            return "No position is known. Give --position, or latitude and longitude in the stations table."
        if not station.periods_s:
            return "The files give no times. If their names hold them, give --time-format."
        first_s, last_s = station.periods_s[0][0], station.periods_s[-1][1]
        starts_s, ends_s = self._coverage.starts_s, self._coverage.ends_s
        if len(starts_s) and not np.any((starts_s <= last_s) & (ends_s >= first_s)):
            return (
                f"The AIS log, which runs from {iso_time(starts_s[0])} to {iso_time(ends_s[-1])}, has nothing from "
                f"the audio's {iso_time(first_s)} to {iso_time(last_s)}. Give a log of that time, or check --zone."
            )
        return None

    def _match(self, line: EventLine, station: Recorded, tracks: Tracks | None) -> None:
        match = NO_COVERAGE
        if tracks and line.time and line.peak_time and line.end_time:
            recorded_s = station.periods_s[0][0], station.periods_s[-1][1]
            times_s = map(unix_s, (line.time, line.peak_time, line.end_time))
            match = match_passage(tracks, self._coverage, *times_s, recorded_s=recorded_s)
        fields = asdict(match)
        line.ais = fields.pop("state")
        for name, value in fields.items():
            setattr(line, name, value)


def tally(stations: Sequence[Recorded]) -> str:
    states = Counter(line.ais for station in stations for line in station.lines)
    return (
        "AIS: " + ", ".join(f"{states[state]} {state}" for state in ("matched", "several", "none", "no_coverage")) + "."
    )


def _ship_rows(station: Recorded, tracks: Tracks) -> Iterator[list[object]]:
    """A row for each ship that came closest while the recorder was listening."""
    passages_s = [(unix_s(line.time), unix_s(line.end_time)) for line in station.lines if line.time and line.end_time]
    named_s = defaultdict(list)
    for line in station.lines:
        if line.cpa_time:
            named_s[line.mmsi].append(unix_s(line.cpa_time))

    def heard(approach: Approach) -> str:
        times_s = named_s[approach.mmsi]
        if bisect_right(times_s, approach.time_s + SLACK_S) > bisect_left(times_s, approach.time_s - SLACK_S):
            return "yes"
        return "masked" if _is_within(passages_s, approach.time_s) else "no"

    for approach in tracks.approaches(FARTHEST_M):
        if _is_within(station.periods_s, approach.time_s) and not _is_within(station.dead_s, approach.time_s):
            ship = tracks.ship(approach.mmsi)
            closest = round(approach.range_m), iso_time(approach.time_s)
            yield [station.name, ship.mmsi, ship.name, ais_type(ship), *closest, heard(approach)]


def _is_within(periods_s: Sequence[tuple[float, float]], time_s: float) -> bool:
    begun = bisect_right(periods_s, time_s, key=lambda period: period[0])
    return begun > 0 and time_s <= periods_s[begun - 1][1]


def _peaks_s(station: Recorded) -> list[float]:
    return [unix_s(line.peak_time) for line in station.lines if line.peak_time]
