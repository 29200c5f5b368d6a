"""The lines that the runner prints, logs and publishes, and that `uatr analyze` tabulates.

A line's JSON is its `type` and then its fields, in the order that they are declared. A field that has a default is left
out while it holds that default. So to add a field, declare it here with a default: older lines still parse.
"""

import dataclasses
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypedDict, get_args

from uatr.audio.stamps import iso_time
from uatr.runtime.events import Event
from uatr.runtime.window_result import WindowResult

ToUnixTime = Callable[[float], float | None]
"""From a stream's seconds to Unix time, or None where that is not known."""
Trend = Literal["louder", "steady", "fading"]
SensorState = Literal["starting", "ok", "stalled", "unplugged", "dead"]
CALIBRATED_UNIT = "dB re 1 uPa"
"""A line's `unit` once its levels are calibrated. Without a `unit` they are dBFS."""


@dataclass(kw_only=True)
class WindowLine:
    type: ClassVar[str] = "window"
    start_s: float
    end_s: float
    time: str | None
    label: str
    confidence: float
    level_db: float
    scores: dict[str, float]
    presence: float | None = None
    lost_s: float = 0.0
    unit: str | None = None
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class EventLine:
    type: ClassVar[str] = "event"
    start_s: float
    end_s: float
    time: str | None
    end_time: str | None
    event: int
    """The passage's number, which ties its `close` to its `open`."""
    state: Literal["open", "close"]
    label: str
    confidence: float
    level_db: float
    presence: float | None = None
    peak_s: float | None = None
    peak_time: str | None = None
    peak_db: float | None = None
    sel_db: float | None = None
    listened_s: float | None = None
    ais: str | None = None
    """`matched`, `several`, `none` or `no_coverage`. It is left out where no AIS was given."""
    mmsi: int | None = None
    vessel_name: str | None = None
    ais_type: str | None = None
    cpa_m: float | None = None
    cpa_time: str | None = None
    unit: str | None = None
    boot_id: str | None = None
    simulated: bool = False
    clip: str | None = None
    """Only in the log: the clip's path in the log's folder."""
    cut_short: bool = False
    """Whether this `close` was made up afterwards, because the run ended without one."""


@dataclass(kw_only=True)
class UpdateLine:
    """An open passage so far. It ends where the vessel was last heard, and its label changes only reluctantly."""

    type: ClassVar[str] = "update"
    start_s: float
    end_s: float
    time: str | None
    end_time: str | None
    event: int
    heard: bool
    """Whether the vessel is heard now. Its `close` comes `merge_gap` after it was last heard."""
    trend: Trend
    label: str
    confidence: float
    level_db: float
    presence: float | None = None
    peak_s: float | None = None
    peak_time: str | None = None
    peak_db: float | None = None
    sel_db: float | None = None
    listened_s: float | None = None
    ais: str | None = None
    mmsi: int | None = None
    vessel_name: str | None = None
    ais_type: str | None = None
    cpa_m: float | None = None
    cpa_time: str | None = None
    unit: str | None = None
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class GapLine:
    type: ClassVar[str] = "gap"
    start_s: float
    end_s: float
    time: str | None
    reason: str
    lost_s: float | None = None
    """For dropouts inside the audio: how much was lost between `start_s` and `end_s`. Otherwise all of it was."""
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class LevelsLine:
    type: ClassVar[str] = "levels"
    start_s: float
    end_s: float
    time: str | None
    """The start of the UTC minute, wherever in it the audio starts."""
    seconds: float
    """How much of the minute was measured. At 0 every level is None."""
    broadband_db: float | None
    bands: dict[str, float | None]
    """By nominal decidecade centre in Hz. A band above the recorder's own is None."""
    unit: str | None = None
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class SensorLine:
    """Only for the page and NMEA: a heartbeat, every two seconds and at each change, whether or not audio comes."""

    type: ClassVar[str] = "sensor"
    start_s: float
    time: str | None
    state: SensorState
    """`stalled` and `unplugged` give no audio. `dead` gives audio with no sound of the sea in it."""
    problem: str | None
    """In plain words."""
    for_s: float
    """How long it has been in this state."""
    lost_s: float
    """All the audio lost since the runner started."""
    event: int | None
    """The number of the passage that is open."""
    boot_id: str | None = None
    simulated: bool = False


class OutputHealth(TypedDict):
    problem: str | None
    dropped: int


class AisHealth(TypedDict):
    source: str
    problem: str | None
    messages: int
    """Since the runner started."""
    position: tuple[float, float] | None


@dataclass(kw_only=True)
class StatusLine:
    type: ClassVar[str] = "status"
    start_s: float
    time: str | None
    source: str
    problem: str | None
    lost_s: float
    windows: int
    level_db: float | None
    unknown_share: float | None
    no_signal_share: float | None
    load: float | None
    memory_mb: float
    uptime_s: float
    outputs: dict[str, OutputHealth]
    ais: AisHealth | None = None
    unit: str | None = None
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class AisLine:
    """Only in the log: a few seconds of AIS. Its lists give times in seconds after `start_s`."""

    type: ClassVar[str] = "ais"
    start_s: float
    time: str | None
    position: tuple[float, float] | None
    """The station's own latitude and longitude."""
    heard_s: list[float]
    """When the receiver was known to work."""
    reports: list[tuple[int, float, float, float, float | None, bool]]
    """MMSI, time, latitude, longitude, speed in knots, and whether its status is moored."""
    ships: list[tuple[int, str, int | None, float | None]]
    """MMSI, name, type code and length in metres, as far as those ships have sent them."""
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class ClipLine:
    """Only in the log: a clip of a passage's peak, or of the background. The times are the clip's own."""

    type: ClassVar[str] = "clip"
    start_s: float
    end_s: float
    time: str | None
    label: str
    """The passage's label, or `background`."""
    event: int | None = None
    """The passage's number. The line comes straight after that passage's `close`."""
    clip: str | None = None
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class RemovalLine:
    """Only in the log: what it has removed to make room."""

    type: ClassVar[str] = "removal"
    clips: list[str]
    lines: int


StreamLine = WindowLine | EventLine | UpdateLine | GapLine | LevelsLine | SensorLine | StatusLine | AisLine | ClipLine
"""What the runner sends to its outputs."""
Line = StreamLine | RemovalLine

_CLASSES = {line_class.type: line_class for line_class in get_args(Line)}
_NAMES = {kind: {field.name for field in dataclasses.fields(line_class)} for kind, line_class in _CLASSES.items()}
_DEFAULTS = {
    kind: {
        field.name: field.default
        for field in dataclasses.fields(line_class)
        if field.default is not dataclasses.MISSING
    }
    for kind, line_class in _CLASSES.items()
}


def to_dict(line: Line) -> dict[str, Any]:
    values = {"type": line.type, **vars(line)}
    for name, default in _DEFAULTS[line.type].items():
        if values[name] == default:
            del values[name]
    if "peak_s" in values:  # like the other times, it is null where the clock is not known
        values.setdefault("peak_time", None)
    return values


def to_json(line: Line, *, compact: bool = False) -> str:
    return json.dumps(to_dict(line), separators=(",", ":") if compact else None)


def from_json(text: str) -> Line:
    """Ignores fields that it does not know. Raises `ValueError` if the text is not a line, or lacks a field."""
    try:
        values = json.loads(text)
        kind = values.pop("type")
        for name in values.keys() - _NAMES[kind]:
            del values[name]
        line: Line = _CLASSES[kind](**values)
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"not one of the runner's lines: {error!r}") from None
    return line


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
    shared = {name: value for name, value in vars(event).items() if name in _NAMES[UpdateLine.type]}
    return UpdateLine(**shared, heard=heard, trend=trend)


def gap_line(start_s: float, end_s: float, reason: str, unix_time: ToUnixTime) -> GapLine:
    return GapLine(start_s=round(start_s, 3), end_s=round(end_s, 3), time=iso_time(unix_time(start_s)), reason=reason)
