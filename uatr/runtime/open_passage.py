"""Closing a passage that a kill or a power cut left open."""

from dataclasses import fields, replace
from datetime import datetime

from uatr.audio.stamps import iso_time
from uatr.base.labels import NO_SIGNAL
from uatr.runtime.lines import EventLine, Line, UpdateLine, WindowLine

_UPDATED = {field.name for field in fields(EventLine)} & {field.name for field in fields(UpdateLine)}


class OpenPassage:
    """Follows one source's lines in the order that the runner made them, and knows how far an open passage has got."""

    def __init__(self) -> None:
        self.opening: EventLine | None = None
        """The `open` line of the passage that has no `close` yet."""
        self.last_window: WindowLine | None = None
        """The last window followed in that passage."""
        self._update: UpdateLine | None = None
        self._window_start_s = 0.0
        self._run_has_ended = False

    def follow(self, line: Line) -> None:
        """Lines other than windows, events and updates are ignored."""
        if isinstance(line, WindowLine):
            self._follow_window(line)
        elif isinstance(line, EventLine) and line.state == "open":
            self.opening, self.last_window, self._run_has_ended = line, None, False
            self._update = None
        elif isinstance(line, UpdateLine) and self.opening and _identity(line) == _identity(self.opening):
            self._update = self._update if self._run_has_ended else line
        elif isinstance(line, EventLine) and self.opening and _identity(line) == _identity(self.opening):
            self.opening = self.last_window = None

    def _follow_window(self, window: WindowLine) -> None:
        previous_start_s, self._window_start_s = self._window_start_s, window.start_s
        if self.opening is None or self._run_has_ended:
            return
        if window.boot_id != self.opening.boot_id or window.start_s < previous_start_s:
            self._run_has_ended = True
        elif window.label != NO_SIGNAL:
            self.last_window = window

    def closing_line(self) -> EventLine | None:
        """The `close` of the passage still open, with the figures of its last update, or else of its `open`."""
        if self.opening is None:
            return None
        known = self.opening
        if self._update:
            known = replace(known, **{name: getattr(self._update, name) for name in _UPDATED})
        has_gone = self._update is not None and not self._update.heard
        last = known if has_gone else self.last_window or known
        end_s = max(known.end_s, last.end_s)
        end_time = _time_at(end_s, last) or _time_at(end_s, known)
        return replace(known, end_s=end_s, end_time=end_time, state="close", clip=None, cut_short=True)


def _identity(event: EventLine | UpdateLine) -> tuple[str | None, int]:
    return event.boot_id, event.event


def _time_at(at_s: float, line: WindowLine | EventLine) -> str | None:
    """The time of day at `at_s`, by the clock as it stood for `line`."""
    if not line.time:
        return None
    start = datetime.fromisoformat(line.time.replace("Z", "+00:00"))
    return iso_time(start.timestamp() + at_s - line.start_s)
