"""What the runner asks of AIS: lines for the log, a match for each event, and the feed's health."""

import time
from dataclasses import replace

from uatr.ais.coverage import Coverage
from uatr.ais.geo import Position
from uatr.ais.matching import NO_COVERAGE, AisMatch, match_passage
from uatr.ais.tracks import Tracks
from uatr.audio.stamps import iso_time
from uatr.live.ais.receiver import Receiver
from uatr.live.ais.recent import RecentAis, traffic_of
from uatr.live.settings import RunnerSettings
from uatr.runtime.lines import AisHealth, AisLine, EventLine, ToUnixTime

_LOOK_BACK_S = 2 * 3600  # the longest that a silent ship is followed
_REMATCH_S = 30.0


class LiveAis:
    """Reports are timed on the audio's own count of seconds, so a clock that is unset or steps spoils no match."""

    def __init__(self, settings: RunnerSettings, unix_time: ToUnixTime) -> None:
        self._source, self._unix_time = settings.ais, unix_time
        self._is_buffered = bool(settings.device)
        self._recent = RecentAis(Position(*settings.position) if settings.position else None)
        self._receiver = Receiver(settings.ais, settings.ais_baud)
        self._now_s = self._matched_s = 0.0
        self._latest_match = NO_COVERAGE

    @property
    def problem(self) -> str:
        has_position = self._recent.position(self._now_s) is not None
        return self._receiver.problem or ("" if has_position else "the feed gives no GPS position: set --position")

    def health(self) -> AisHealth:
        return AisHealth(
            source=self._source,
            problem=self.problem or None,
            messages=self._receiver.messages,
            position=self._recent.position(self._now_s),
        )

    def take(self, stream_s: float) -> list[AisLine]:
        """Take in what has arrived by this point of the audio, and return the lines that are ready for the log."""
        self._now_s = stream_s
        queue, is_coverage = self._receiver.queue, not self._receiver.is_flooded
        lines = [self._recent.finished_line(stream_s)]
        for _ in range(len(queue)):
            message = queue.popleft()
            self._recent.add(message, self._arrival_s(message.time_s), is_coverage=is_coverage)
            lines.append(self._recent.finished_line(stream_s))
        return [self._dated(line) for line in lines if line]

    def flush(self, stream_s: float) -> list[AisLine]:
        lines = self.take(stream_s)
        last = self._recent.finished_line(stream_s, even_if_short=True)
        return [*lines, self._dated(last)] if last else lines

    def matched(self, event: EventLine) -> EventLine:
        self._latest_match, self._matched_s = self._match(event), self._now_s
        return self._with_latest_match(event)

    def matched_lately(self, event: EventLine) -> EventLine:
        """For an open passage's updates. Matching reads hours of reports, so it is not done for each."""
        is_due = self._now_s - self._matched_s >= _REMATCH_S
        return self.matched(event) if is_due else self._with_latest_match(event)

    def _with_latest_match(self, event: EventLine) -> EventLine:
        match = self._latest_match
        return replace(
            event,
            ais=match.state,
            mmsi=match.mmsi,
            vessel_name=match.vessel_name,
            ais_type=match.ais_type,
            cpa_m=match.cpa_m,
            cpa_time=match.cpa_time if event.time else None,
        )

    def close(self) -> None:
        self._receiver.close()

    def _arrival_s(self, monotonic_s: float) -> float:
        """A device's audio may wait in a buffer, and then a report belongs later in it than the runner has got."""
        audio_unix_s = self._unix_time(self._now_s) if self._is_buffered else None
        if audio_unix_s is None:
            return self._now_s
        arrival_unix_s = time.time() - (time.monotonic() - monotonic_s)
        return self._now_s + arrival_unix_s - audio_unix_s

    def _dated(self, line: AisLine) -> AisLine:
        return replace(line, time=iso_time(self._unix_time(line.start_s)))

    def _match(self, event: EventLine) -> AisMatch:
        assert event.peak_s is not None
        position = self._recent.position_near(event.peak_s, self._now_s)
        if position is None:
            return NO_COVERAGE
        peak_unix_s = self._unix_time(event.peak_s)
        origin_s = 0.0 if peak_unix_s is None else peak_unix_s - event.peak_s
        since_s = event.start_s - _LOOK_BACK_S
        traffic = traffic_of((origin_s + line.start_s, line) for line in self._recent.lines if line.start_s >= since_s)
        now_s = origin_s + max(self._now_s, event.end_s)
        return match_passage(
            Tracks(replace(traffic, ships=self._recent.ships), position),
            Coverage(traffic.heard_s, None if self._receiver.problem else now_s),
            start_s=origin_s + event.start_s,
            peak_s=origin_s + event.peak_s,
            end_s=origin_s + event.end_s,
            recorded_s=(origin_s, now_s),
        )
