"""The loop from a source's audio to the outputs' lines."""

import math
import threading
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING

from uatr.audio.stamps import iso_time
from uatr.base.arrays import Floats
from uatr.base.labels import BACKGROUND
from uatr.frontend.filterbank import ENVELOPE, Streams
from uatr.live.capture import steady_s
from uatr.live.clip_choice import Clip, ClipChoice
from uatr.live.clock import boot_id
from uatr.live.losses import LossReporter
from uatr.live.outputs import Outputs
from uatr.live.outputs.output import Frames, Message
from uatr.live.sensor import SensorWatch
from uatr.live.settings import RunnerSettings
from uatr.live.sources import Audio, Gap, Source
from uatr.live.status import Tally
from uatr.live.systemd import notify
from uatr.runtime.classifier import Classifier, ClassifierStream
from uatr.runtime.events import Event, EventTracker
from uatr.runtime.levels import MinuteLevels
from uatr.runtime.lines import ClipLine, OutputHealth, StreamLine, event_line, gap_line, update_line, window_line
from uatr.runtime.passage_updates import PassageUpdates, Update
from uatr.runtime.window_result import WindowResult

if TYPE_CHECKING:
    from uatr.live.ais.watch import LiveAis

_WATCHDOG_S = 1.0
_STALLED_S = 5.0


class Runner:
    def __init__(
        self,
        classifier: Classifier,
        source: Source,
        outputs: Outputs,
        settings: RunnerSettings,
        unavailable: dict[str, str] | None = None,
        ais: "LiveAis | None" = None,
    ) -> None:
        """`unavailable` gives the problem of each output that was asked for but could not start."""
        self._unavailable = {
            name: OutputHealth(problem=problem, dropped=0) for name, problem in (unavailable or {}).items()
        }
        self._classifier, self._source, self._outputs, self._settings = classifier, source, outputs, settings
        self._ais = ais
        self._tracker = EventTracker(classifier.card, settings.hop, settings.passage_settings())
        self._boot_id = boot_id()
        self._stream: ClassifierStream | None = None
        self._position_s = self._lost_s = 0.0
        self._losses = LossReporter(source.unix_time)
        self._levels = MinuteLevels(classifier.card.front_end, source.unix_time, settings.full_scale_db)
        self._clips = ClipChoice(classifier.card.front_end.sample_rate_hz)
        self._open_event: int | None = None
        self._updates = PassageUpdates(self._tracker) if outputs.wants("update") else None
        self._sensor = SensorWatch(source)
        self._tally = Tally()
        self._status_at_s = 0.0
        self._owes_first_status = settings.is_real_time or bool(settings.page)
        self._problems = ("", "")
        self._arrived_s = self._fed_watchdog_s = steady_s()
        self.windows = 0

    def run(self, stop: threading.Event) -> None:
        """Until the source ends, the duration is reached, standard output closes or `stop` is set."""
        duration_s = self._settings.duration or math.inf
        notify("READY=1")
        try:
            self._send_heartbeat()
            with closing(self._source.items()) as items:
                for item in items:
                    if self._ais:
                        self._send_all(self._ais.take(self._position_s + self._outage_s()))
                    if isinstance(item, Audio):
                        wanted = min(len(item.samples), (duration_s - self._position_s) * item.rate_hz)
                        self._classify(item.samples[: round(wanted)], item.rate_hz)
                    elif isinstance(item, Gap):
                        self._skip(item)
                    else:
                        self._announce(self._tracker.advance(self._position_s + self._outage_s()))
                    self._housekeep()
                    if stop.is_set() or self._outputs.closed or self._position_s >= duration_s - 1e-6:
                        break
        finally:
            notify("STOPPING=1")
            self._end_stream()
            self._send_all([*self._levels.flush(), *self._losses.flush()])
            if self._ais:
                self._send_all(self._ais.flush(self._position_s + self._outage_s()))
            self._announce(self._tracker.finish())

    def _classify(self, samples: Floats, rate_hz: int) -> None:
        if self._stream is None:
            self._stream = self._classifier.stream(
                rate_hz, hop_s=self._settings.hop, start_s=self._position_s, source=self._source.name
            )
            self._clips.restart(self._position_s)
            self._stream.listener = self._keep_sound if self._outputs.wants_sound else None
            self._stream.on_loss = self._losses.add
            self._stream.on_levels = lambda *blocks: self._send_all(self._levels.add(*blocks))
        self._position_s += len(samples) / rate_hz
        self._arrived_s = steady_s()
        self._report(self._stream.push(samples))
        self._sensor.note_audio(has_lost_signal=self._stream.has_lost_signal)

    def _skip(self, gap: Gap) -> None:
        self._end_stream()
        start_s = self._position_s
        self._position_s += gap.seconds
        self._lost_s += gap.seconds
        self._send(gap_line(start_s, self._position_s, gap.reason, self._source.unix_time))

    def _end_stream(self) -> None:
        if self._stream is not None:
            stream, self._stream = self._stream, None
            self._report(stream.finish())

    def _keep_sound(self, samples: Floats, parts: list[Streams]) -> None:
        self._clips.add_sound(samples)
        for part in parts:
            self._outputs.send_frames(Frames(part[ENVELOPE]))

    def _report(self, windows: list[WindowResult]) -> None:
        for window in windows:
            self.windows += 1
            self._tally.add(window)
            self._send(window_line(window, self._source.unix_time, full_scale_db=self._settings.full_scale_db))
            self._clips.add_window(window)
            self._announce(self._tracker.push(window))
            self._sensor.note_window(window)
            if self._updates and (update := self._updates.push(window)):
                self._send_update(update)
            if background := self._clips.choose(in_passage=self._open_event is not None):
                self._send_clip(background, BACKGROUND)

    def _announce(self, events: list[Event]) -> None:
        for event in events:
            self._open_event = event.number if event.state == "open" else None
            if self._updates:
                self._updates.follow(event)
            opening = self._clips.latest() if event.state == "open" else None
            line = event_line(event, self._source.unix_time, full_scale_db=self._settings.full_scale_db)
            self._send(self._ais.matched(line) if self._ais else line, opening)
            if event.state == "close" and (peak := self._clips.take_peak(event.passage)):
                self._send_clip(peak, line.label, event.number)

    def _send_update(self, update: Update) -> None:
        line = event_line(update.event, self._source.unix_time, full_scale_db=self._settings.full_scale_db)
        if self._ais:
            line = self._ais.matched_lately(line)
        self._send(update_line(line, heard=update.heard, trend=update.trend))

    def _send_clip(self, clip: Clip, label: str, event: int | None = None) -> None:
        time = iso_time(self._source.unix_time(clip.start_s))
        line = ClipLine(start_s=round(clip.start_s, 3), end_s=round(clip.end_s, 3), time=time, label=label, event=event)
        self._send(line, clip.samples)

    def _outage_s(self) -> float:
        return steady_s() - self._arrived_s if self._source.problem and self._settings.is_real_time else 0.0

    def _housekeep(self) -> None:
        self._send_all(self._losses.due(self._position_s + self._outage_s()))
        if self._outage_s() > _STALLED_S:
            self._send_all(self._levels.due(self._position_s + self._outage_s()))
        now_s, interval_s = steady_s(), self._settings.status_interval
        if now_s - self._fed_watchdog_s >= _WATCHDOG_S:
            # From this loop, so that it stops if classification hangs. A missing device is no reason to restart.
            notify("WATCHDOG=1")
            self._fed_watchdog_s = now_s
        is_live = self._settings.is_real_time or bool(self._source.problem)
        waited_s = now_s - self._tally.since_s if is_live else self._position_s - self._status_at_s
        problems = self._source.problem, self._ais.problem if self._ais else ""
        # A device that is still being opened is not yet known to work.
        is_opening = self._settings.device and not (self._position_s or self._source.problem)
        if waited_s >= interval_s or problems != self._problems or (self._owes_first_status and not is_opening):
            self._problems = problems
            self._send_status()
        self._send_heartbeat()

    def _send_heartbeat(self) -> None:
        if self._sensor.is_due():
            self._send(self._sensor.line(self._position_s + self._outage_s(), self._all_lost_s(), self._open_event))

    def _all_lost_s(self) -> float:
        return round(self._lost_s + self._losses.total_s + self._outage_s(), 3)

    def _send_status(self) -> None:
        self._status_at_s, self._owes_first_status = self._position_s, False
        at_s = self._position_s + self._outage_s()
        self._send(
            self._tally.status_line(
                start_s=round(at_s, 3),
                time_of_day=iso_time(self._source.unix_time(at_s)),
                source=self._source.name,
                problem=self._source.problem or None,
                lost_s=self._all_lost_s(),
                outputs=self._outputs.health() | self._unavailable,
                ais=self._ais.health() if self._ais else None,
                full_scale_db=self._settings.full_scale_db,
            )
        )
        self._tally = Tally()

    def _send_all(self, lines: Iterable[StreamLine]) -> None:
        for line in lines:
            self._send(line)

    def _send(self, line: StreamLine, clip: Floats | None = None) -> None:
        if self._settings.device or self._settings.input == "-":
            line.boot_id = self._boot_id
        line.simulated = self._classifier.card.simulated
        self._outputs.send(Message(line, clip))
