"""One station's windows and passages, from the station's own time back to files and UTC."""

import dataclasses
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from uatr.audio.stamps import iso_time
from uatr.base.labels import NO_SIGNAL
from uatr.runtime.events import Event, EventTracker
from uatr.runtime.lines import event_line, window_line
from uatr.runtime.model_file import ModelCard
from uatr.runtime.passage_settings import PassageSettings
from uatr.runtime.window_result import WindowResult
from uatr.survey.archive import Station
from uatr.survey.inventory import duty_cycle_of
from uatr.survey.label_files import Selection
from uatr.survey.streams import Stream, Stretch
from uatr.survey.tables import StationRows

# Times that have been rounded still fall on the right side of a file's edge.
_ROUNDING_S = 1e-6


class Timeline:
    """A station's time starts at 0, and counts samples within streams and the pauses between them. It never falls."""

    def __init__(self, streams: list[Stream]) -> None:
        self.offsets_s = [0.0]
        """Where each stream starts."""
        for earlier, later in pairwise(streams):
            self.offsets_s.append(self.offsets_s[-1] + earlier.seconds + max(0, earlier.pause_before(later)))
        self._stretches = [stretch for stream in streams for stretch in stream.stretches]
        self._starts_s = [
            offset_s + place / stream.rate_hz
            for stream, offset_s in zip(streams, self.offsets_s, strict=True)
            for place in stream.places
        ]

    def starting_at(self, time_s: float) -> tuple[Stretch, float]:
        """The stretch that holds what starts at a time, and the seconds into its file."""
        return self._within(self._first(time_s), time_s)

    def ending_at(self, time_s: float) -> tuple[Stretch, float]:
        return self._within(self._last(time_s), time_s)

    def parts_of(self, whole: Selection) -> Iterator[tuple[str, Selection]]:
        """Each file's part, in the file's own seconds."""
        for number in range(self._first(whole.start_s), self._last(whole.end_s) + 1):
            stretch, start_s = self._within(number, whole.start_s)
            end_s = min(start_s + whole.end_s - whole.start_s, stretch.end / stretch.rate_hz)
            if end_s > stretch.start_s:
                yield stretch.path, whole._replace(start_s=max(start_s, stretch.start_s), end_s=end_s)

    def _first(self, time_s: float) -> int:
        return max(0, bisect_right(self._starts_s, time_s + _ROUNDING_S) - 1)

    def _last(self, time_s: float) -> int:
        return max(0, bisect_left(self._starts_s, time_s - _ROUNDING_S) - 1)

    def _within(self, number: int, time_s: float) -> tuple[Stretch, float]:
        stretch = self._stretches[number]
        return stretch, round(stretch.start_s + time_s - self._starts_s[number], 6) + 0.0  # never -0.0


def tabulate(
    station: Station,
    windows_of: Callable[[Stream], Iterable[WindowResult]],
    card: ModelCard,
    hop_s: float,
    settings: PassageSettings,
    tables: StationRows,
) -> dict[str, list[Selection]]:
    """Write a station's windows and passages. Returns each file's own part of the passages and dead stretches."""
    timeline, cycle = Timeline(station.streams), duty_cycle_of(station)
    tracker = EventTracker(card, hop_s, settings, pause_s=cycle.every_s - cycle.on_s if cycle else 0)
    passages: list[Selection] = []
    dead: list[Selection] = []

    def write_closed(events: list[Event]) -> None:
        for event in events:
            if event.state == "close":
                _write_passage(event, timeline, tables, simulated=card.simulated)
                one = event.passage
                passages.append(Selection(one.start_s, one.end_s, one.label, one.confidence))

    for stream, offset_s in zip(station.streams, timeline.offsets_s, strict=True):
        reached_s = 0.0
        for window in windows_of(stream):
            start_s, end_s = offset_s + window.start_s, offset_s + window.end_s
            stretch, file_s = timeline.starting_at(start_s)
            in_file = dataclasses.replace(window, start_s=file_s, end_s=file_s + window.end_s - window.start_s)
            line = window_line(in_file, stretch.unix_time, simulated=card.simulated)
            tables.window(stretch.path, line, new_s=window.end_s - max(window.start_s, reached_s))
            reached_s = window.end_s
            write_closed(tracker.push(window, offset_s=offset_s))
            if window.label == NO_SIGNAL:
                if dead and dead[-1].end_s + _ROUNDING_S >= start_s:
                    start_s = dead.pop().start_s
                dead.append(Selection(start_s, end_s, NO_SIGNAL, 0))
    write_closed(tracker.finish())
    by_file: dict[str, list[Selection]] = defaultdict(list)
    for whole in sorted([*dead, *passages]):
        for path, part in timeline.parts_of(whole):
            _add(by_file[path], part)
    return by_file


def _add(selections: list[Selection], part: Selection) -> None:
    """A file with a table of times inside it has several stretches, and one passage may run through them."""
    if selections and selections[-1]._replace(start_s=0) == part._replace(start_s=0, end_s=part.start_s):
        part = part._replace(start_s=selections.pop().start_s)
    selections.append(part)


def _write_passage(event: Event, timeline: Timeline, tables: StationRows, *, simulated: bool) -> None:
    """Its seconds count from the start of its first file. Its times are each by the clock of their own file."""
    passage = event.passage
    first, start_s = timeline.starting_at(passage.start_s)
    last, end_s = timeline.ending_at(passage.end_s)
    loudest, peak_s = timeline.starting_at(passage.peak_s)
    in_file = dataclasses.replace(
        passage,
        start_s=start_s,
        end_s=end_s if last.path == first.path else start_s + passage.end_s - passage.start_s,
        peak_s=peak_s if loudest.path == first.path else start_s + passage.peak_s - passage.start_s,
    )
    line = event_line(dataclasses.replace(event, passage=in_file), first.unix_time, simulated=simulated)
    line.end_time, line.peak_time = iso_time(last.unix_time(end_s)), iso_time(loudest.unix_time(peak_s))
    tables.event(first.path, line, last.path)
