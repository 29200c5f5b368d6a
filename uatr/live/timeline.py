"""Placing captured chunks on one unbroken count of seconds, with a gap wherever audio was lost."""

from uatr.live.clock import StreamClock
from uatr.live.sources import Audio, Gap

# Audio this late is either a backlog that is about to catch up, or follows a loss that nobody reported.
LATE_S = 0.6
_CATCH_UP_S = 1.0


class Timeline:
    def __init__(self, clock: StreamClock) -> None:
        self._clock = clock
        self._position_s = 0.0
        self._doubtful: list[tuple[Audio, float]] = []
        self._doubtful_s = 0.0

    def add(self, audio: Audio, arrival_s: float, *, broken_by: str = "", dropped_s: float = 0.0) -> list[Audio | Gap]:
        """What is now certain. `broken_by` says why audio was lost before this, of which `dropped_s` was counted."""
        seconds = len(audio.samples) / audio.rate_hz
        if broken_by and self._position_s:
            return self._after_gap(audio, arrival_s, broken_by, dropped_s)
        self._doubtful.append((audio, arrival_s))
        self._doubtful_s += seconds
        if self._clock.lateness_s(self._position_s + self._doubtful_s, arrival_s) < LATE_S:
            released, self._doubtful, self._doubtful_s = self._doubtful, [], 0.0
            return [self._accept(*pair) for pair in released]
        if arrival_s - self._doubtful[0][1] < _CATCH_UP_S:
            return []
        # Where in the held audio the loss lies is unknown, so all of it joins the gap.
        self._doubtful_s -= seconds
        return self._after_gap(audio, arrival_s, "the device lost audio", 0.0)

    def _after_gap(self, audio: Audio, arrival_s: float, reason: str, dropped_s: float) -> list[Audio | Gap]:
        by_clock_s = self._clock.lateness_s(self._position_s + len(audio.samples) / audio.rate_hz, arrival_s)
        gap = Gap(max(by_clock_s, dropped_s + self._doubtful_s), reason)
        self._position_s += gap.seconds
        self._doubtful, self._doubtful_s = [], 0.0
        return [gap, self._accept(audio, arrival_s)]

    def _accept(self, audio: Audio, arrival_s: float) -> Audio:
        self._position_s += len(audio.samples) / audio.rate_hz
        self._clock.observe(self._position_s, arrival_s)
        return audio
