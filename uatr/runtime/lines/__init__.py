"""The lines that the runner prints, logs and publishes, and that `uatr analyze` tabulates.

A line's JSON is its `type` and then its fields, in the order that they are declared. A field that has a default is left
out while it holds that default. So to add a field, declare it with a default: older lines still parse.
"""

from uatr.runtime.lines.as_json import Line, StreamLine, from_json, to_dict, to_json
from uatr.runtime.lines.condition import AisHealth, GapLine, OutputHealth, SensorLine, SensorState, StatusLine
from uatr.runtime.lines.log_only import AisLine, ClipLine, RemovalLine
from uatr.runtime.lines.making import (
    CALIBRATED_UNIT,
    ToUnixTime,
    calibrated,
    event_line,
    gap_line,
    unit_of,
    update_line,
    window_line,
)
from uatr.runtime.lines.sound import EventLine, LevelsLine, Trend, UpdateLine, WindowLine

__all__ = [
    "CALIBRATED_UNIT",
    "AisHealth",
    "AisLine",
    "ClipLine",
    "EventLine",
    "GapLine",
    "LevelsLine",
    "Line",
    "OutputHealth",
    "RemovalLine",
    "SensorLine",
    "SensorState",
    "StatusLine",
    "StreamLine",
    "ToUnixTime",
    "Trend",
    "UpdateLine",
    "WindowLine",
    "calibrated",
    "event_line",
    "from_json",
    "gap_line",
    "to_dict",
    "to_json",
    "unit_of",
    "update_line",
    "window_line",
]
