"""The runner's lines as proprietary NMEA 0183 sentences. Programs count on `$PUATR`'s fields, so it gains none."""

import operator
from functools import reduce

from uatr.runtime.lines import EventLine, GapLine, SensorLine, StreamLine, UpdateLine, WindowLine

TYPES = ("window", "event", "update", "gap", "sensor")
_KINDS = {"window": "W", "open": "O", "update": "U", "close": "C"}
_MAX_LENGTH = 82
_RESERVED = b"$*,!\\^~"


def sentences(line: StreamLine, full_scale_db: float | None = None) -> list[bytes]:
    if isinstance(line, WindowLine):
        return [sentence(line, full_scale_db)]
    if isinstance(line, SensorLine):
        return [_heartbeat_sentence(line)]
    if isinstance(line, GapLine):
        return [_gap_sentence(line)]
    assert isinstance(line, EventLine | UpdateLine)
    first = _update_sentence(line) if isinstance(line, UpdateLine) else sentence(line, full_scale_db)
    match = [match_sentence(line)] if line.ais else []
    return [first, *match, _passage_sentence(line)]


def sentence(line: WindowLine | EventLine, full_scale_db: float | None = None) -> bytes:
    """`$PUATR,kind,hhmmss.ss,ddmmyy,start_s,label,confidence,level*checksum`.

    A sentence has no field for a unit, so a level that was calibrated with `full_scale_db` goes back to dBFS.
    """
    head = ",".join(["PUATR", _kind(line), *_clock(line.time), f"{line.start_s:.1f}", ""])
    tail = f",{line.confidence:.2f},{line.level_db - (full_scale_db or 0):.1f}"
    return _framed(head, line.label, tail)


def match_sentence(line: EventLine | UpdateLine) -> bytes:
    """`$PUATA,kind,start_s,ais,mmsi,cpa_m,ais_type,vessel_name*checksum`."""
    ship = ["", "", ""] if line.mmsi is None else [f"{line.mmsi:09}", f"{line.cpa_m:.0f}", line.ais_type or ""]
    head = ",".join(["PUATA", _kind(line), f"{line.start_s:.1f}", line.ais or "", *ship, ""])
    return _framed(head, line.vessel_name or "")


def _passage_sentence(line: EventLine | UpdateLine) -> bytes:
    """`$PUATP,kind,passage,start_s,end_s,hhmmss.ss,ddmmyy,hhmmss.ss,ddmmyy*checksum`."""
    span = [f"{line.start_s:.1f}", f"{line.end_s:.1f}", *_clock(line.time), *_clock(line.end_time)]
    return _framed(",".join(["PUATP", _kind(line), str(line.event), *span]))


def _update_sentence(line: UpdateLine) -> bytes:
    """`$PUATU,passage,heard,trend,label,confidence*checksum`."""
    head = ",".join(["PUATU", str(line.event), "Y" if line.heard else "N", line.trend, ""])
    return _framed(head, line.label, f",{line.confidence:.2f}")


def _heartbeat_sentence(line: SensorLine) -> bytes:
    """`$PUATH,hhmmss.ss,ddmmyy,now_s,status,state,lost_s,passage*checksum`. NMEA's `A` is valid, and `V` is not."""
    now = [*_clock(line.time), f"{line.start_s:.1f}"]
    status = "A" if line.state == "ok" else "V"
    return _framed(",".join(["PUATH", *now, status, line.state, f"{line.lost_s:.1f}", str(line.event or "")]))


def _gap_sentence(line: GapLine) -> bytes:
    """`$PUATG,hhmmss.ss,ddmmyy,start_s,end_s,lost_s*checksum`."""
    lost_s = line.lost_s or line.end_s - line.start_s
    span = [f"{line.start_s:.1f}", f"{line.end_s:.1f}"]
    return _framed(",".join(["PUATG", *_clock(line.time), *span, f"{lost_s:.2f}"]))


def _kind(line: WindowLine | EventLine | UpdateLine) -> str:
    return _KINDS[line.state if isinstance(line, EventLine) else line.type]


def _clock(time: str | None) -> list[str]:
    """`hhmmss.ss` and `ddmmyy`, or two empty fields."""
    return [time[11:22].replace(":", ""), time[8:10] + time[5:7] + time[2:4]] if time else ["", ""]


def _framed(head: str, text: str = "", tail: str = "") -> bytes:
    """The sentence, with as much of `text` as fits."""
    for letter in text:
        # The standard writes a reserved or unprintable byte as ^ and its hexadecimal code.
        code = "".join(chr(b) if 32 <= b < 127 and b not in _RESERVED else f"^{b:02X}" for b in letter.encode())
        if len(f"${head}{code}{tail}*00\r\n") > _MAX_LENGTH:
            break
        head += code
    body = (head + tail).encode()
    return b"$%s*%02X\r\n" % (body, reduce(operator.xor, body))
