"""One station's cached results as rows of windows, passages and levels. No audio is read."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from uatr.audio.stamps import iso_time
from uatr.base.labels import NO_SIGNAL
from uatr.runtime.events import Event, EventTracker
from uatr.runtime.levels import MinuteLevels
from uatr.runtime.lines import EventLine, event_line, window_line
from uatr.runtime.model_file import ModelCard
from uatr.runtime.passage_settings import PassageSettings
from uatr.runtime.passage_track import Passage
from uatr.runtime.window_result import WindowResult
from uatr.survey.archive import Station
from uatr.survey.checks import Checks
from uatr.survey.chunks import Arrays, blocks_in, windows_in
from uatr.survey.inventory import duty_cycle_of
from uatr.survey.label_files import Selection
from uatr.survey.missed import Heard, MissedVessels
from uatr.survey.stations import StationSettings
from uatr.survey.streams import Stream
from uatr.survey.tables import ADDED, Check, StationRows
from uatr.survey.timeline import ROUNDING_S, Timeline


class Tabulator:
    def __init__(
        self,
        station: Station,
        settings: StationSettings,
        card: ModelCard,
        hop_s: float,
        passage_settings: PassageSettings,
        rows: StationRows,
        checks: Checks,
    ) -> None:
        self._streams, self._card, self._rows = station.streams, card, rows
        self._full_scale_db = settings.full_scale_db
        cycle = duty_cycle_of(station)
        self._tracker = EventTracker(card, hop_s, passage_settings, pause_s=cycle.every_s - cycle.on_s if cycle else 0)
        self._dead: list[Selection] = []
        self.timeline = Timeline(station.streams)
        self._checks, self._missed = checks, MissedVessels(station, self.timeline, checks)
        self.passages: list[Passage] = []
        """In the timeline's seconds."""
        self.lines: list[EventLine] = []
        """The same passages, as in events.csv."""

    def write(self, results_of: Callable[[Stream], Iterable[tuple[Arrays, float]]]) -> None:
        """`results_of` gives each of a stream's chunks, and the stream's time from which it counts."""
        minutes = MinuteLevels(self._card.front_end, self.timeline.unix_time, self._full_scale_db)
        for stream, stream_s in zip(self._streams, self.timeline.offsets_s, strict=True):
            reached_s = 0.0
            for arrays, chunk_s in results_of(stream):
                for window in windows_in(arrays, self._card.labels, chunk_s):
                    self._write_window(window, stream_s, new_s=window.end_s - max(window.start_s, reached_s))
                    self._write_closed(self._tracker.push(window, offset_s=stream_s))
                    reached_s = window.end_s
                for line in minutes.add(*blocks_in(arrays, stream_s + chunk_s)):
                    self._rows.levels(line)
        self._write_closed(self._tracker.finish())
        for heard in self._missed.before(math.inf, math.inf):
            self._write_added(heard)
        for line in minutes.flush():
            self._rows.levels(line)

    def selections_by_file(self) -> dict[str, list[Selection]]:
        """Each file's own part of the passages and dead stretches."""
        passages = [Selection(one.start_s, one.end_s, one.label, one.confidence) for one in self.passages]
        by_file: dict[str, list[Selection]] = defaultdict(list)
        for whole in sorted([*self._dead, *passages]):
            for span, _ in self.timeline.spans(whole.start_s, whole.end_s):
                _add(by_file[span.path], whole._replace(start_s=span.start_s, end_s=span.start_s + span.length_s()))
        return by_file

    def dead_periods_s(self) -> list[tuple[float, float]]:
        return [period for dead in self._dead for period in self.timeline.unix_periods(dead.start_s, dead.end_s)]

    def _write_window(self, window: WindowResult, stream_s: float, new_s: float) -> None:
        start_s, end_s = stream_s + window.start_s, stream_s + window.end_s
        stretch, file_s = self.timeline.starting_at(start_s)
        in_file = replace(window, start_s=file_s, end_s=file_s + window.end_s - window.start_s)
        line = window_line(
            in_file, stretch.unix_time, simulated=self._card.simulated, full_scale_db=self._full_scale_db
        )
        self._rows.window(stretch.path, line, new_s=new_s)
        if window.label == NO_SIGNAL:
            if self._dead and self._dead[-1].end_s + ROUNDING_S >= start_s:
                start_s = self._dead.pop().start_s
            self._dead.append(Selection(start_s, end_s, NO_SIGNAL, 0))

    def _write_closed(self, events: list[Event]) -> None:
        for event in events:
            if event.state == "close":
                self._write_found(event)

    def _write_found(self, event: Event) -> None:
        """One of the model's passages, unless a person has rejected it."""
        passage, check = event.passage, Check()
        if self._checks:
            spans = [span for span, _ in self.timeline.spans(passage.start_s, passage.end_s)]
            if decision := self._checks.of(spans):
                if not decision.has_vessel:
                    self._rows.reject()
                    return
                check, passage = Check.of(decision, passage.label), replace(passage, label=decision.label)
        for heard in self._missed.before(passage.start_s, passage.end_s):
            self._write_added(heard)
        self._write_passage(replace(event, passage=passage), check)

    def _write_added(self, heard: Heard) -> None:
        """A passage that only a person found. Its middle stands for its peak."""
        passage = Passage(
            start_s=heard.start_s,
            end_s=heard.end_s,
            label=heard.decision.label,
            peak_s=(heard.start_s + heard.end_s) / 2,
            **dict.fromkeys(("confidence", "presence", "level_db", "peak_db", "sel_db", "listened_s"), math.nan),
        )
        check = Check(checked=ADDED, vessel=heard.decision.vessel)
        self._write_passage(Event(number=0, state="close", passage=passage), check)

    def _write_passage(self, event: Event, check: Check) -> None:
        """Its seconds count from the start of its first file. Its times are each by the clock of their own file."""
        passage = event.passage
        first, start_s = self.timeline.starting_at(passage.start_s)
        last, end_s = self.timeline.ending_at(passage.end_s)
        loudest, peak_s = self.timeline.starting_at(passage.peak_s)
        in_file = replace(
            passage,
            start_s=start_s,
            end_s=end_s if last.path == first.path else start_s + passage.end_s - passage.start_s,
            peak_s=peak_s if loudest.path == first.path else start_s + passage.peak_s - passage.start_s,
        )
        line = event_line(
            replace(event, passage=in_file),
            first.unix_time,
            simulated=self._card.simulated,
            full_scale_db=self._full_scale_db,
        )
        line.end_time, line.peak_time = iso_time(last.unix_time(end_s)), iso_time(loudest.unix_time(peak_s))
        self._rows.event(first.path, line, last.path, check)
        self.passages.append(passage)
        self.lines.append(line)


def _add(selections: list[Selection], part: Selection) -> None:
    """A file with a table of times inside it has several stretches, and one passage may run through them."""
    if selections:
        last = selections[-1]
        if abs(last.end_s - part.start_s) < ROUNDING_S and (last.label, last.confidence) == (
            part.label,
            part.confidence,
        ):
            part = part._replace(start_s=selections.pop().start_s)
    selections.append(part)
