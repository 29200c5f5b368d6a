"""windows.csv, events.csv and summary.csv, from the runner's lines."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from uatr.base.cells import csv_rows
from uatr.runtime.lines import Line

_WINDOW = ("start_s", "end_s", "time", "label", "confidence", "level_db")
_EVENT = (*_WINDOW[:3], "end_time", *_WINDOW[3:])
_Write = Callable[[Iterable[object]], None]


class Tables:
    def __init__(self, windows: _Write, events: _Write, labels: Sequence[str], zone: tzinfo) -> None:
        self._windows, self._events, self._labels, self._zone = windows, events, labels, zone
        self._listened_s: dict[str, float] = defaultdict(float)
        self._passages: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(lambda: [0, 0.0]))
        self._reached: tuple[str, float] = ("", 0.0)
        self.windows = self.events = 0

    def __str__(self) -> str:
        return f"{self.windows} windows, {self.events} passages."

    def window(self, file: str, line: Line) -> None:
        scores = (line["scores"].get(label) for label in self._labels)
        self._windows([file, *(line[key] for key in _WINDOW), *scores, *self._marks(line)])
        self.windows += 1
        # Windows overlap, so each counts only for what is new in it.
        stream = f"{file}\0{line.get('boot_id')}"
        reached_s = self._reached[1] if self._reached[0] == stream and self._reached[1] <= line["end_s"] else 0
        self._reached = stream, line["end_s"]
        if line["scores"]:
            self._listened_s[self._day(line["time"])] += line["end_s"] - max(line["start_s"], reached_s)

    def event(self, file: str, line: Line, end_file: str) -> None:
        cut_short = "yes" if line.get("cut_short") else None
        self._events([file, *(line[key] for key in _EVENT), end_file, *self._marks(line), cut_short])
        self.events += 1
        self._passages[self._day(line["time"])][line["label"]][0] += 1
        left_s, at = line["end_s"] - line["start_s"], line["time"]
        while left_s > 0:  # its hours go to the days that they fall in
            spent_s, day = left_s, self._day(at)
            if at:
                local = datetime.fromisoformat(at).astimezone(self._zone)
                midnight = datetime.combine(local.date() + timedelta(1), datetime.min.time(), self._zone)
                spent_s, at = min(left_s, midnight.timestamp() - local.timestamp()), midnight.isoformat()
            self._passages[day][line["label"]][1] += spent_s
            left_s -= spent_s

    @staticmethod
    def _marks(line: Line) -> list[object]:
        return [line.get("boot_id"), "yes" if line.get("simulated") else None]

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
            for label, (count, seconds) in sorted(self._passages[day].items()) or [("", [0, 0.0])]:
                yield [day, label, count, round(seconds / 3600, 4), round(self._listened_s[day] / 3600, 4)]


@contextmanager
def open_tables(folder: Path, labels: Sequence[str], zone: tzinfo) -> Iterator[Tables]:
    marks = ["boot_id", "simulated"]
    with (
        csv_rows(
            folder / "windows.csv", ["file", *_WINDOW, *(f"score_{label}" for label in labels), *marks]
        ) as windows,
        csv_rows(folder / "events.csv", ["file", *_EVENT, "end_file", *marks, "cut_short"]) as events,
        csv_rows(folder / "summary.csv", ["day", "label", "passages", "hours", "hours_listened"]) as summary,
    ):
        tables = Tables(windows, events, labels, zone)
        yield tables
        for row in tables.summary():
            summary(row)
