"""Decoding AIS a line at a time, from a log or a live feed."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from uatr.ais import nmea
from uatr.ais.geo import Position
from uatr.ais.ship_types import type_code
from uatr.ais.traffic import MOORED_STATUSES, Report, Ship, is_on_earth, is_vessel, ship_name

MAX_LINE = 8192
_MAX_UNFINISHED = 64
_PARTS_WITHIN_S = 60
_POSITION_TYPES = (1, 2, 3, 18, 19, 27)
_STATIC_TYPES = (5, 19, 24)
# pyais decodes a message that is cut short, so we ask for the bits up to the last field that we use.
_LEAST_BITS = {1: 116, 2: 116, 3: 116, 5: 258, 18: 112, 19: 289, 24: 160, 27: 85}


class Message(NamedTuple):
    """A good message. One from a base station, say, has only its time."""

    time_s: float
    """NaN where neither the line nor the caller gave one."""
    report: Report | None = None
    ship: Ship | None = None
    own_position: Position | None = None
    is_received: bool = True
    """Whether it came by radio and so shows that the receiver works, as GPS sentences and AIVDO do not."""


@dataclass
class _Unfinished:
    time_s: float
    sentences: list[str] = field(default_factory=list)
    bits: int = 0


class Decoder:
    """Takes NMEA sentences, with or without times, and the JSON of AIS-catcher and gpsd."""

    def __init__(self) -> None:
        import pyais
        from pyais.exceptions import AISBaseException

        self.bad_lines = 0
        self._decode = pyais.decode
        self._faults = (
            AISBaseException,
            ValueError,
            TypeError,
            AttributeError,
            LookupError,
            OverflowError,
            RecursionError,
        )
        self._next_time_s: float | None = None
        self._unfinished: dict[tuple[str, ...], _Unfinished] = {}

    def feed(self, line: str | bytes, arrival_s: float | None = None) -> Message | None:
        """The message that this line completes, if any. `arrival_s` is used in place of the line's own time."""
        text = (line if isinstance(line, str) else line.decode(errors="replace")).strip()
        if not text:
            return None
        try:
            if len(text) > MAX_LINE:
                raise ValueError("too long")
            if '"mmsi"' in text or '{"class"' in text:
                return self._json(text, arrival_s)
            return self._nmea(text, arrival_s)
        except self._faults:
            self.bad_lines += 1
            return None

    def _nmea(self, line: str, arrival_s: float | None) -> Message | None:
        # A time on a line of its own dates the next line and no other.
        time_s, self._next_time_s = self._next_time_s, None
        has_tags = "\\" in line
        if has_tags:
            for block in nmea.TAG_BLOCK.finditer(line):
                time_s = nmea.tag_time_s(nmea.checked(block)) or time_s
            line = nmea.TAG_BLOCK.sub("", line)
        sentence = nmea.SENTENCE.search(line)
        if not sentence:
            if not has_tags or line:
                raise ValueError("no sentence")
            self._next_time_s = time_s
            return None
        fields = nmea.checked(sentence).split(",")
        if fields[:2] == ["PGHP", "1"]:
            self._next_time_s = nmea.gatehouse_time_s(fields)
            return None
        if arrival_s is None:
            before, after = line[: sentence.start()], line[sentence.end() :]
            arrival_s = time_s or nmea.written_time_s(before) or nmea.written_time_s(after) or math.nan
        if fields[0].endswith(("VDM", "VDO")):
            return self._part(sentence[0], fields, arrival_s)
        position = nmea.gps_position(fields)
        return Message(arrival_s, own_position=position, is_received=False) if position else None

    def _part(self, sentence: str, fields: list[str], time_s: float) -> Message | None:
        address, count, number, sequence, channel, payload, fill_bits = fields
        key = (address, count, sequence, channel)
        whole = self._unfinished.pop(key, None)
        if number == "1":
            self.bad_lines += len(whole.sentences) if whole else 0
            whole = _Unfinished(time_s)
        elif not whole or int(number) != len(whole.sentences) + 1 or abs(time_s - whole.time_s) > _PARTS_WITHIN_S:
            raise ValueError("an earlier part is missing")
        whole.sentences.append(sentence)
        whole.bits += 6 * len(payload) - int(fill_bits or 0)
        if int(number) < int(count) <= 9:
            self._unfinished[key] = whole
            if len(self._unfinished) > _MAX_UNFINISHED:
                self.bad_lines += len(self._unfinished.pop(next(iter(self._unfinished))).sentences)
            return None
        decoded = self._decode(*whole.sentences)
        if whole.bits < _LEAST_BITS.get(decoded.msg_type, 38):
            raise ValueError("cut short")
        values = {name: getattr(decoded, name, None) for name in _FIELDS}
        time_s = time_s if math.isnan(whole.time_s) else whole.time_s
        return _message(decoded.msg_type, values, time_s, is_own=address.endswith("VDO"))

    def _json(self, line: str, arrival_s: float | None) -> Message | None:
        before, brace, rest = line.partition("{")  # gpspipe writes the time before the object
        values = json.loads(brace + rest.removesuffix(","))
        if values.get("class", "AIS") != "AIS":
            return None
        if arrival_s is None:
            written = next((values[name] for name in ("rxuxtime", "rxtime") if name in values), before)
            arrival_s = nmea.written_time_s(str(written)) or math.nan
        if values.get("nmea"):
            *_, last = [self._nmea(sentence, arrival_s) for sentence in values["nmea"]]
            return last
        return _message(int(values["type"]), _from_gpsd(values), arrival_s, is_own=False)


_FIELDS = ("mmsi", "lat", "lon", "speed", "status", "shipname", "ship_type", "to_bow", "to_stern")


def _from_gpsd(values: dict[str, Any]) -> dict[str, Any]:
    """With pyais's names and units. Unless `scaled`, gpsd gives the whole numbers that were sent."""
    values["ship_type"] = values.get("shiptype")
    if isinstance(values.get("speed"), str):  # "nan" or "fast"
        values["speed"] = None
    if not values.get("scaled", True):
        per_degree, per_knot = (600, 1) if values["type"] == 27 else (600_000, 10)
        for name, steps in (("lat", per_degree), ("lon", per_degree), ("speed", per_knot)):
            if values.get(name) is not None:
                values[name] /= steps
    return values


def _message(kind: int, values: Mapping[str, Any], time_s: float, *, is_own: bool) -> Message:
    mmsi = int(values["mmsi"])
    if not 0 <= mmsi < 1 << 30:
        raise ValueError("not an MMSI")
    latitude, longitude = values.get("lat"), values.get("lon")
    position = None
    if latitude is not None and longitude is not None and is_on_earth(latitude, longitude):
        position = Position(float(latitude), float(longitude))
    if is_own:
        return Message(time_s, own_position=position, is_received=False)
    if not is_vessel(mmsi):
        return Message(time_s)
    report = ship = None
    if position and kind in _POSITION_TYPES:
        speed_kn = values.get("speed")
        if speed_kn is None or speed_kn >= (63 if kind == 27 else 102.25):
            speed_kn = math.nan
        report = Report(time_s, mmsi, *position, float(speed_kn), values.get("status") in MOORED_STATUSES)
    if kind in _STATIC_TYPES:
        name = ship_name(str(values.get("shipname") or ""))
        length_m = float(values.get("to_bow") or 0) + float(values.get("to_stern") or 0)
        code = values.get("ship_type")
        ship = Ship(mmsi, name, type_code(int(code) if isinstance(code, int) else code), length_m or None)
    return Message(time_s, report, ship)
