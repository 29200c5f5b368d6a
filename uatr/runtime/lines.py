"""Results as the runner prints them, and as `uatr analyze` and the log tabulate them."""

from collections.abc import Callable
from typing import Any

from uatr.audio.stamps import iso_time
from uatr.runtime.classifier import WindowResult
from uatr.runtime.events import Event

Line = dict[str, Any]
ToUnixTime = Callable[[float], float | None]
"""From a stream's seconds to Unix time, or None where that is not known."""


def timed(kind: str, start_s: float, end_s: float, unix_time: ToUnixTime) -> Line:
    return {"type": kind, "start_s": round(start_s, 3), "end_s": round(end_s, 3), "time": iso_time(unix_time(start_s))}


def _heard(result: WindowResult | Event) -> Line:
    return {"label": result.label, "confidence": round(result.confidence, 4), "level_db": round(result.level_db, 1)}


def window_line(window: WindowResult, unix_time: ToUnixTime) -> Line:
    scores = {label: round(score, 4) for label, score in window.scores.items()}
    return {**timed("window", window.start_s, window.end_s, unix_time), **_heard(window), "scores": scores}


def event_line(event: Event, unix_time: ToUnixTime) -> Line:
    return {
        **timed("event", event.start_s, event.end_s, unix_time),
        "end_time": iso_time(unix_time(event.end_s)),
        "event": event.number,
        "state": event.state,
        **_heard(event),
    }
