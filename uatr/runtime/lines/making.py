"""Lines from the classifier's and the tracker's results."""

from collections.abc import Callable
from dataclasses import fields

from uatr.audio.stamps import iso_time
from uatr.runtime.events import Event
from uatr.runtime.lines.condition import GapLine
from uatr.runtime.lines.sound import EventLine, Trend, UpdateLine, WindowLine
from uatr.runtime.window_result import WindowResult

ToUnixTime = Callable[[float], float | None]
"""From a stream's seconds to Unix time, or None where that is not known."""
CALIBRATED_UNIT = "dB re 1 uPa"
"""A line's `unit` once its levels are calibrated. Without a `unit` they are dBFS."""


def calibrated(level_dbfs: float, full_scale_db: float | None, *, digits: int = 1) -> float:
    return round(level_dbfs + (full_scale_db or 0.0), digits)


def unit_of(full_scale_db: float | None) -> str | None:
    return None if full_scale_db is None else CALIBRATED_UNIT


def window_line(
    window: WindowResult, unix_time: ToUnixTime, *, simulated: bool = False, full_scale_db: float | None = None
) -> WindowLine:
    return WindowLine(
        start_s=round(window.start_s, 3),
        end_s=round(window.end_s, 3),
        time=iso_time(unix_time(window.start_s)),
        label=window.label,
        confidence=round(window.confidence, 4),
        level_db=calibrated(window.level_db, full_scale_db),
        scores={label: round(score, 4) for label, score in window.scores.items()},
        presence=round(window.presence, 4),
        lost_s=round(window.lost_s, 3),
        unit=unit_of(full_scale_db),
        simulated=simulated,
    )


def event_line(
    event: Event, unix_time: ToUnixTime, *, simulated: bool = False, full_scale_db: float | None = None
) -> EventLine:
    passage = event.passage
    return EventLine(
        start_s=round(passage.start_s, 3),
        end_s=round(passage.end_s, 3),
        time=iso_time(unix_time(passage.start_s)),
        end_time=iso_time(unix_time(passage.end_s)),
        event=event.number,
        state=event.state,
        label=passage.label,
        confidence=round(passage.confidence, 4),
        level_db=calibrated(passage.level_db, full_scale_db),
        presence=round(passage.presence, 4),
        peak_s=round(passage.peak_s, 3),
        peak_time=iso_time(unix_time(passage.peak_s)),
        peak_db=calibrated(passage.peak_db, full_scale_db),
        sel_db=calibrated(passage.sel_db, full_scale_db),
        listened_s=passage.listened_s,
        unit=unit_of(full_scale_db),
        simulated=simulated,
    )


def update_line(event: EventLine, *, heard: bool, trend: Trend) -> UpdateLine:
    names = {field.name for field in fields(UpdateLine)}
    shared = {name: value for name, value in vars(event).items() if name in names}
    return UpdateLine(**shared, heard=heard, trend=trend)


def gap_line(start_s: float, end_s: float, reason: str, unix_time: ToUnixTime) -> GapLine:
    return GapLine(start_s=round(start_s, 3), end_s=round(end_s, 3), time=iso_time(unix_time(start_s)), reason=reason)
