"""AIS as the runner keeps it: `ais` lines, of which memory holds the latest and the log many more."""

import math
from collections import deque
from collections.abc import Iterable
from typing import TypeVar

from uatr.ais.geo import Position, range_m
from uatr.ais.matching import KEPT_WITHIN_M
from uatr.ais.sentences import Message
from uatr.ais.traffic import HEARD_STEP_S, Report, Ship, Traffic, add_ships, join, thinned
from uatr.runtime.lines import AisLine

_Value = TypeVar("_Value")

_REPORT_STEP_S = 10.0
_LINE_S = 30.0
_LINE_ITEMS = 30  # so that a line fits one page of the log, which is what can be salvaged
_KEPT_S = 6 * 3600
_KEPT_REPORTS = 50_000
_KEPT_SHIPS = 5_000
_FIX_LASTS_S = 600


class RecentAis:
    """All times are seconds of the audio stream."""

    def __init__(self, position: Position | None) -> None:
        self._given_position = position
        self._fix: Position | None = None
        self._fix_s = self._heard_s = -math.inf
        self.ships: dict[int, Ship] = {}
        self._reported_s: dict[int, float] = {}
        self.lines: deque[AisLine] = deque()
        """The last one may still be growing."""
        self._growing: AisLine | None = None
        self._named: set[int] = set()
        self._reports = 0

    def position(self, at_s: float) -> Position | None:
        return self._given_position or (self._fix if at_s - self._fix_s <= _FIX_LASTS_S else None)

    def add(self, message: Message, at_s: float, *, is_coverage: bool) -> None:
        if message.own_position:
            self._fix, self._fix_s = message.own_position, at_s
        if message.is_received and is_coverage and at_s - self._heard_s >= HEARD_STEP_S:
            self._heard_s = at_s
            line = self._line(at_s)
            line.heard_s.append(round(at_s - line.start_s, 1))
        if ship := message.ship:
            _keep_latest(self.ships, ship.mmsi, self.ships.get(ship.mmsi, ship).updated(ship))
            if ship.mmsi in self._reported_s:
                self._line(at_s)
                self._named.add(ship.mmsi)
        if message.report and self._is_wanted(message.report, at_s):
            self._add_report(message.report, at_s)

    def finished_line(self, at_s: float, *, even_if_short: bool = False) -> AisLine | None:
        """The growing line, once it is old or full enough."""
        line = self._growing
        if line is None:
            return None
        is_full = len(line.heard_s) + len(line.reports) + len(self._named) >= _LINE_ITEMS
        if not (is_full or even_if_short or at_s - line.start_s >= _LINE_S):
            return None
        line.position = self.position(at_s)
        ships = [self.ships[mmsi] for mmsi in sorted(self._named) if mmsi in self.ships]
        line.ships = [(ship.mmsi, ship.name, ship.type_code, ship.length_m) for ship in ships]
        self._growing, self._named = None, set()
        # A line goes whole, with its heard times, so that forgotten ships never look like an empty sea.
        while self.lines and (
            self._reports + len(self.lines) > _KEPT_REPORTS or self.lines[0].start_s < at_s - _KEPT_S
        ):
            self._reports -= len(self.lines.popleft().reports)
        return line

    def position_near(self, time_s: float, now_s: float) -> Position | None:
        """Where the station was, as far as it knew at about that time."""
        if self._given_position:
            return self._given_position
        known = [(line.start_s, line.position) for line in self.lines] + [(now_s, self.position(now_s))]
        near = [(abs(at_s - time_s), place) for at_s, place in known if place and abs(at_s - time_s) <= _FIX_LASTS_S]
        return Position(*min(near, key=lambda pair: pair[0])[1]) if near else None

    def _is_wanted(self, report: Report, at_s: float) -> bool:
        if at_s - self._reported_s.get(report.mmsi, -math.inf) < _REPORT_STEP_S:
            return False
        position = self.position(at_s)
        return position is None or bool(range_m(position, report.latitude, report.longitude) <= KEPT_WITHIN_M)

    def _add_report(self, report: Report, at_s: float) -> None:
        line = self._line(at_s)
        speed_kn = None if math.isnan(report.speed_kn) else report.speed_kn
        place = round(report.latitude, 6), round(report.longitude, 6)
        line.reports.append((report.mmsi, round(at_s - line.start_s, 1), *place, speed_kn, report.moored))
        self._named.add(report.mmsi)
        self._reports += 1
        _keep_latest(self._reported_s, report.mmsi, at_s)

    def _line(self, at_s: float) -> AisLine:
        if self._growing is None:
            self._growing = AisLine(start_s=round(at_s, 3), time=None, position=None, heard_s=[], reports=[], ships=[])
            self.lines.append(self._growing)
        return self._growing


def _keep_latest(kept: dict[int, _Value], mmsi: int, value: _Value) -> None:
    kept.pop(mmsi, None)
    kept[mmsi] = value
    if len(kept) > _KEPT_SHIPS:
        del kept[next(iter(kept))]


def traffic_of(lines: Iterable[tuple[float, AisLine]]) -> Traffic:
    """Each line comes after the time to give its `start_s`."""
    reports, heard_s = [], []
    ships: dict[int, Ship] = {}
    for start_s, line in lines:
        heard_s += [start_s + after_s for after_s in line.heard_s]
        add_ships(ships, (Ship(*ship) for ship in line.ships))
        for mmsi, after_s, latitude, longitude, speed_kn, moored in line.reports:
            speed_kn = math.nan if speed_kn is None else speed_kn
            reports.append(Report(start_s + after_s, mmsi, latitude, longitude, speed_kn, moored))
    return join([Traffic.of(reports, ships=ships, heard_s=thinned(heard_s))])
