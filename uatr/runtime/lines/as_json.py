"""Any line as JSON, and back."""

import dataclasses
import json
from typing import Any, get_args

from uatr.runtime.lines.condition import GapLine, SensorLine, StatusLine
from uatr.runtime.lines.log_only import AisLine, ClipLine, RemovalLine
from uatr.runtime.lines.sound import EventLine, LevelsLine, UpdateLine, WindowLine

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
