"""Whether the runner can hear the sea, said every few seconds so that silence is never taken for an empty sea."""

import math

from uatr.audio.stamps import iso_time
from uatr.base.labels import NO_SIGNAL
from uatr.live.capture import steady_s
from uatr.live.sources import STALL_S, Source
from uatr.runtime.lines import SensorLine, SensorState
from uatr.runtime.window_result import WindowResult

HEARTBEAT_S = 2.0
_DEAD = "the audio has no sound of the sea in it, so the hydrophone is dead, disconnected or overloaded"


class SensorWatch:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._state: SensorState = "starting"
        self._has_audio = self._has_lost_signal = self._window_is_dead = False
        self._arrived_s = self._changed_s = steady_s()
        self._due_s = -math.inf

    def note_audio(self, *, has_lost_signal: bool) -> None:
        self._has_lost_signal = has_lost_signal
        self._has_audio, self._arrived_s = True, steady_s()

    def note_window(self, window: WindowResult) -> None:
        self._window_is_dead = window.label == NO_SIGNAL

    def is_due(self) -> bool:
        return steady_s() >= self._due_s or self._state_now() != self._state

    def line(self, at_s: float, lost_s: float, open_event: int | None) -> SensorLine:
        now_s, state = steady_s(), self._state_now()
        if state != self._state:
            has_stopped = state in ("stalled", "unplugged")
            self._state, self._changed_s = state, self._arrived_s if has_stopped else now_s
        self._due_s = now_s + HEARTBEAT_S
        problems = {"dead": _DEAD, "stalled": f"no audio is arriving from {self._source.name}"}
        return SensorLine(
            start_s=round(at_s, 3),
            time=iso_time(self._source.unix_time(at_s)),
            state=state,
            problem=self._source.problem or problems.get(state),
            for_s=round(now_s - self._changed_s, 1),
            lost_s=lost_s,
            event=open_event,
        )

    def _state_now(self) -> SensorState:
        if self._source.is_unplugged:
            return "unplugged"
        if self._source.problem or steady_s() - self._arrived_s > STALL_S:
            return "stalled"
        if not self._has_audio:
            return "starting"
        return "dead" if self._has_lost_signal or self._window_is_dead else "ok"
