"""windows.csv, events.csv and summary.csv, from the runner's lines."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from operator import attrgetter
from pathlib import Path

from uatr.base.cells import csv_rows
from uatr.runtime.lines import EventLine, WindowLine

_WINDOW = ("start_s", "end_s", "time", "label", "confidence", "level_db")
_EVENT = ("start_s", "end_s", "time", "end_time", "label", "confidence", "level_db")
_PEAK = ("presence", "peak_s", "peak_time", "peak_db", "sel_db", "listened_s")
_peak_cells = attrgetter(*_PEAK)
_window_cells = attrgetter(*_WINDOW)
_event_cells = attrgetter(*_EVENT)
_Write = Callable[[Iterable[object]], None]


@dataclass
class _Total:
    """Of one label on one day."""

    passages: int = 0
    seconds: float = 0.0


class Tables:
    def __init__(self, windows: _Write, events: _Write, labels: Sequence[str], zone: tzinfo) -> None:
        self._windows, self._events, self._labels, self._zone = windows, events, labels, zone
        self._listened_s: dict[str, float] = defaultdict(float)
        self._passages: dict[str, dict[str, _Total]] = defaultdict(lambda: defaultdict(_Total))
        self._stream: tuple[str, str | None] | None = None
        self._reached_s = 0.0
        self.windows = self.events = 0

    def __str__(self) -> str:
        return f"{self.windows} windows, {self.events} passages."

    def window(self, file: str, line: WindowLine, *, new_s: float | None = None) -> None:
        """Windows overlap, so each counts only for `new_s`. By default, that is what it adds to the file's last."""
        scores = (line.scores.get(label) for label in self._labels)
        self._windows([file, *_window_cells(line), *scores, *self._marks(line), line.presence, line.lost_s])
        self.windows += 1
        if new_s is None:
            stream = file, line.boot_id
            continues = stream == self._stream and self._reached_s <= line.end_s
            new_s = line.end_s - max(line.start_s, self._reached_s if continues else 0)
            self._stream, self._reached_s = stream, line.end_s
        if line.scores:
            lost_share = line.lost_s / (line.end_s - line.start_s) if line.lost_s else 0
            self._listened_s[self._day(line.time)] += new_s * (1 - lost_share)

    def event(self, file: str, line: EventLine, end_file: str) -> None:
        cut_short = "yes" if line.cut_short else None
        self._events([file, *_event_cells(line), end_file, *self._marks(line), cut_short, *_peak_cells(line)])
        self.events += 1
        self._passages[self._day(line.time)][line.label].passages += 1
        left_s, at = line.end_s - line.start_s, line.time
        if line.time and line.end_time and file == end_file and not line.boot_id:  # one file may hold a duty cycle
            left_s = (datetime.fromisoformat(line.end_time) - datetime.fromisoformat(line.time)).total_seconds()
        while left_s > 0:  # its hours go to the days that they fall in
            spent_s, day = left_s, self._day(at)
            if at:
                local = datetime.fromisoformat(at).astimezone(self._zone)
                midnight = datetime.combine(local.date() + timedelta(1), datetime.min.time(), self._zone)
                spent_s, at = min(left_s, midnight.timestamp() - local.timestamp()), midnight.isoformat()
            self._passages[day][line.label].seconds += spent_s
            left_s -= spent_s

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

    def summary(self) -> Iterator[list[object]]:
        """A day that was listened to but had no passage has one row, with no label."""
        for day in sorted(self._listened_s.keys() | self._passages.keys()):
            listened_hours = round(self._listened_s[day] / 3600, 4)
            totals = self._passages[day] or {"": _Total()}
            for label, total in sorted(totals.items()):
                yield [day, label, total.passages, round(total.seconds / 3600, 4), listened_hours]


@contextmanager
def open_tables(folder: Path, labels: Sequence[str], zone: tzinfo) -> Iterator[Tables]:
    marks = ["boot_id", "simulated"]
    with (
        csv_rows(
            folder / "windows.csv",
            ["file", *_WINDOW, *(f"score_{label}" for label in labels), *marks, "presence", "lost_s"],
        ) as windows,
        csv_rows(folder / "events.csv", ["file", *_EVENT, "end_file", *marks, "cut_short", *_PEAK]) as events,
        csv_rows(folder / "summary.csv", ["day", "label", "passages", "hours", "hours_listened"]) as summary,
    ):
        tables = Tables(windows, events, labels, zone)
        yield tables
        for row in tables.summary():
            summary(row)
