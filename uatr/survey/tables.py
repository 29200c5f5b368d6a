"""The survey's tables, from the runner's lines."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from uatr.base.cells import csv_rows
from uatr.runtime.lines import EventLine, LevelsLine, WindowLine
from uatr.survey import hourly
from uatr.survey.decisions import Decision

_WINDOW = ("start_s", "end_s", "time", "label", "confidence", "level_db")
_EVENT = ("start_s", "end_s", "time", "end_time", "label", "confidence", "level_db")
_PEAK = ("presence", "peak_s", "peak_time", "peak_db", "sel_db", "listened_s")
_AIS = ("ais", "mmsi", "vessel_name", "ais_type", "cpa_m", "cpa_time")
_ais_cells = attrgetter(*_AIS)
_peak_cells = attrgetter(*_PEAK)
_window_cells = attrgetter(*_WINDOW)
_event_cells = attrgetter(*_EVENT)
_Write = Callable[[Iterable[object]], None]
ADDED = "added"


class Check(NamedTuple):
    """What a person made of a passage. The fields are columns of events.csv."""

    checked: str = ""
    """`confirmed`, `retyped` or `ADDED`."""
    model_label: str = ""
    vessel: str = ""

    @classmethod
    def of(cls, decision: Decision, model_label: str) -> "Check":
        """The model may be another than the one whose answer the person saw."""
        return cls("confirmed" if decision.label == model_label else "retyped", model_label, decision.vessel)


@dataclass
class _Total:
    """Of one label on one day."""

    passages: int = 0
    seconds: float = 0.0


class _Writers(NamedTuple):
    windows: _Write
    events: _Write
    summary: _Write
    hourly: _Write
    levels: _Write


@dataclass
class Tables:
    """The open files. Stations are written one after another, and never added together."""

    write: _Writers
    labels: Sequence[str]
    bands: Sequence[str]
    windows: int = 0
    passages: int = 0
    rejected: int = 0
    events: list[tuple[list[object], EventLine, Check, str]] = field(default_factory=list)
    """Rows that wait for their lines' AIS, which is known only once all stations' clocks have been checked."""
    waits_for_ais: bool = False

    def __str__(self) -> str:
        rejected = f", besides {self.rejected} that you rejected" if self.rejected else ""
        return f"{self.windows} windows, {self.passages} passages{rejected}."

    @contextmanager
    def station(self, name: str, zone: tzinfo) -> Iterator["StationRows"]:
        rows = StationRows(self, name, zone)
        yield rows
        rows.finish()


class StationRows:
    def __init__(self, tables: Tables, station: str, zone: tzinfo) -> None:
        self._counts, self._write, self._labels = tables, tables.write, tables.labels
        self._station, self._zone, self._bands = station, zone, tables.bands
        self._listened_s: dict[str, float] = defaultdict(float)
        self._passages: dict[str, dict[str, _Total]] = defaultdict(lambda: defaultdict(_Total))
        self._hours = hourly.Hours()
        self._stream: tuple[str, str | None] | None = None
        self._reached_s = 0.0

    def window(self, file: str, line: WindowLine, *, new_s: float | None = None) -> None:
        """Windows overlap, so each counts only for `new_s`. By default, that is what it adds to the file's last."""
        scores = (line.scores.get(label) for label in self._labels)
        cells = [file, *_window_cells(line), *scores, *self._marks(line), line.presence, line.lost_s]
        self._write.windows([*cells, _unit(line), self._station])
        self._counts.windows += 1
        if new_s is None:
            stream = file, line.boot_id
            continues = stream == self._stream and self._reached_s <= line.end_s
            new_s = line.end_s - max(line.start_s, self._reached_s if continues else 0)
            self._stream, self._reached_s = stream, line.end_s
        length_s = line.end_s - line.start_s
        heard_share = 1 - line.lost_s / length_s if line.lost_s else 1
        if line.scores:
            self._listened_s[self._day(line.time)] += new_s * heard_share
        if line.time:
            end_s = unix_s(line.time) + length_s
            if line.scores:
                self._hours.add_listening(end_s - new_s, end_s, heard_share, line.presence)
            else:
                self._hours.add_dead(end_s - new_s, end_s)

    def reject(self) -> None:
        self._counts.rejected += 1

    def event(self, file: str, line: EventLine, end_file: str, check: Check) -> None:
        cut_short = "yes" if line.cut_short else None
        cells = [file, *_event_cells(line), end_file, *self._marks(line), cut_short, *_peak_cells(line)]
        if check.checked == ADDED:  # nothing was measured of it
            cells = [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]
        if self._counts.waits_for_ais:
            self._counts.events.append((cells, line, check, self._station))
        else:
            self._write.events(_event_row(cells, line, check, self._station))
        self._counts.passages += 1
        if line.time and line.end_time:
            start_s, end_s = unix_s(line.time), unix_s(line.end_time)
            # Release 0.2.0 logged no peak.
            self._hours.add_passage(start_s, end_s, unix_s(line.peak_time) if line.peak_time else (start_s + end_s) / 2)
        self._passages[self._day(line.time)][line.label].passages += 1
        left_s, at = line.end_s - line.start_s, line.time
        if line.time and line.end_time and file == end_file and not line.boot_id:  # one file may hold a duty cycle
            left_s = unix_s(line.end_time) - unix_s(line.time)
        while left_s > 0:  # its hours go to the days that they fall in
            spent_s, day = left_s, self._day(at)
            if at:
                local = datetime.fromisoformat(at).astimezone(self._zone)
                midnight = datetime.combine(local.date() + timedelta(1), datetime.min.time(), self._zone)
                spent_s, at = min(left_s, midnight.timestamp() - local.timestamp()), midnight.isoformat()
            self._passages[day][line.label].seconds += spent_s
            left_s -= spent_s

    def levels(self, line: LevelsLine) -> None:
        bands = map(line.bands.get, self._bands)
        self._write.levels([self._station, line.time, line.seconds, line.broadband_db, *bands, _unit(line)])

    @staticmethod
    def _marks(line: WindowLine | EventLine) -> list[object]:
        return [line.boot_id, "yes" if line.simulated else None]

    def _day(self, time: str | None) -> str:
        if time is None:
            return "undated"
        return (
            time[:10]
            if self._zone is UTC and time[-1] == "Z"
            else datetime.fromisoformat(time).astimezone(self._zone).date().isoformat()
        )

    def finish(self) -> None:
        """A day that was listened to but had no passage has one row, with no label."""
        for day in sorted(self._listened_s.keys() | self._passages.keys()):
            listened_hours = round(self._listened_s[day] / 3600, 4)
            totals = self._passages[day] or {"": _Total()}
            for label, total in sorted(totals.items()):
                hours = round(total.seconds / 3600, 4)
                self._write.summary([day, label, total.passages, hours, listened_hours, self._station])
        for row in self._hours.rows(self._station):
            self._write.hourly(row)


def _event_row(first_cells: list[object], line: EventLine, check: Check, station: str) -> list[object]:
    return [*first_cells, *_ais_cells(line), *check, _unit(line), station]


def _unit(line: WindowLine | EventLine | LevelsLine) -> str:
    return line.unit or "dBFS"


def unix_s(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


@contextmanager
def open_tables(
    folder: Path, labels: Sequence[str], bands: Sequence[str], *, waits_for_ais: bool = False
) -> Iterator[Tables]:
    """In the tables that release 0.2.0 had, its columns keep their places."""
    marks, scores = ["boot_id", "simulated"], [f"score_{label}" for label in labels]
    headers = {
        "windows": ["file", *_WINDOW, *scores, *marks, "presence", "lost_s", "unit", "station"],
        "events": ["file", *_EVENT, "end_file", *marks, "cut_short", *_PEAK, *_AIS, *Check._fields, "unit", "station"],
        "summary": ["day", "label", "passages", "hours", "hours_listened", "station"],
        "hourly": [*hourly.COLUMNS],
        "levels": ["station", "time", "seconds", "broadband_db", *(f"band_{name}" for name in bands), "unit"],
    }
    with ExitStack() as stack:
        writers = {name: stack.enter_context(csv_rows(folder / f"{name}.csv", one)) for name, one in headers.items()}
        tables = Tables(_Writers(**writers), labels, bands, waits_for_ais=waits_for_ais)
        yield tables
        for cells, line, check, station in tables.events:
            tables.write.events(_event_row(cells, line, check, station))
