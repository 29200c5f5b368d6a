"""Times inside WAV files: HARP's table, AudioMoth's comment and the Broadcast Wave extension."""

import re
import struct
from datetime import UTC, datetime, tzinfo
from pathlib import Path, PurePath
from typing import NamedTuple

from uatr.audio.zones import offset_zone

_MOST_CHUNKS = 64
_LONGEST_CHUNK = 4 << 20
# An unset clock starts in 1970, 1980 or on the first day of 2000.
_EARLIEST_UNIX_S = datetime(2000, 1, 2, tzinfo=UTC).timestamp()
_LATEST_UNIX_S = datetime(2100, 1, 1, tzinfo=UTC).timestamp()
_AUDIOMOTH = re.compile(
    rb"Recorded at (?P<clock>\d\d:\d\d:\d\d(?:\.\d+)?) (?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{4}) "
    rb"\(UTC(?P<offset>[+-]\d\d?(?::\d\d)?)?\)"
)
# EBU Tech 3285: the date, the time and the samples since midnight follow 320 bytes of description.
_BEXT = struct.Struct("<320x10s8sQ")
# As in Triton's rdxwavhd.m: the year since 2000, month, day, hour, minute, second, milliseconds and place in the file.
_HARP_ROW = struct.Struct("<6BHI20x")
_HARP_COUNT_AT, _HARP_TABLE_AT = 36, 56


class InnerTime(NamedTuple):
    start_s: float
    """Seconds into the file's audio."""
    unix_s: float


class _Header(NamedTuple):
    chunks: dict[bytes, bytes]
    audio_at: int
    """The place of the first sample in the file, in bytes."""
    channels: int
    rate_hz: int
    frame_bytes: int


def inner_times(path: PurePath | str, zone: tzinfo = UTC) -> list[InnerTime]:
    """The times in a file's header, in the audio's order. Empty if it has none, or they are unset or damaged."""
    try:
        header = _read_header(path)
    except (OSError, ValueError, struct.error):
        return []
    for read in (_harp, _audiomoth, _broadcast):
        try:
            times = read(header, zone)
        except (ValueError, OverflowError, struct.error):
            continue
        if times and all(_EARLIEST_UNIX_S <= time.unix_s < _LATEST_UNIX_S for time in times):
            return times
    return []


def _read_header(path: PurePath | str) -> _Header:
    chunks: dict[bytes, bytes] = {}
    audio_at = 0
    with Path(path).open("rb") as file:
        head = file.read(12)
        if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
            raise ValueError("not a WAV file")
        for _ in range(_MOST_CHUNKS):
            if len(title := file.read(8)) < 8:
                break
            name, size = struct.unpack("<4sI", title)
            start = file.tell()
            if name == b"data":
                audio_at = audio_at or start
            elif name in (b"fmt ", b"harp", b"LIST", b"bext"):
                chunks[name] = chunks.get(name, b"") + file.read(min(size, _LONGEST_CHUNK))
            file.seek(start + size + size % 2)
    channels, rate_hz, frame_bytes = struct.unpack_from("<2xHI4xH", chunks.get(b"fmt ", b""))
    if not (rate_hz and frame_bytes and audio_at):
        raise ValueError("no audio")
    return _Header(chunks, audio_at, channels, rate_hz, frame_bytes)


def _harp(header: _Header, _zone: tzinfo) -> list[InnerTime]:
    """One time for each stretch of the duty cycle. HARPs keep UTC."""
    table = header.chunks.get(b"harp", b"")
    (count,) = struct.unpack_from("<H", table, _HARP_COUNT_AT)
    # Version 2 adds a number for each channel before the table and to each of its rows.
    added = 4 * header.channels if table[0] == 2 else 0
    times: list[InnerTime] = []
    for row in range(count):
        fields = _HARP_ROW.unpack_from(table, _HARP_TABLE_AT + added + row * (_HARP_ROW.size + added))
        year, month, day, hour, minute, second, milliseconds, place = fields
        start = datetime(2000 + year, month, day, hour, minute, second, tzinfo=UTC)
        start_s = (place - header.audio_at) / header.frame_bytes / header.rate_hz
        in_order = start_s > times[-1].start_s if times else start_s == 0
        if not in_order:
            return []
        times.append(InnerTime(start_s, start.timestamp() + milliseconds / 1000))
    return times


def _audiomoth(header: _Header, _zone: tzinfo) -> list[InnerTime]:
    match = _AUDIOMOTH.search(header.chunks.get(b"LIST", b""))
    if not match:
        return []
    start = datetime.fromisoformat((b"%b-%b-%bT%b" % match.group("year", "month", "day", "clock")).decode())
    zone = offset_zone(match["offset"].decode()) if match["offset"] else UTC
    return [InnerTime(0.0, start.replace(tzinfo=zone).timestamp())]


def _broadcast(header: _Header, zone: tzinfo) -> list[InnerTime]:
    """The standard allows any separator and gives no zone."""
    date, clock, since_midnight = _BEXT.unpack_from(header.chunks.get(b"bext", b""))
    hour, minute, second = int(clock[:2]), int(clock[3:5]), int(clock[6:])
    start = datetime(int(date[:4]), int(date[5:7]), int(date[8:]), hour, minute, second, tzinfo=zone)
    # The count of samples is finer, but is often a timecode that has nothing to do with the time of day.
    fraction_s = since_midnight / header.rate_hz - (3600 * hour + 60 * minute + second)
    return [InnerTime(0.0, start.timestamp() + (fraction_s if 0 <= fraction_s < 1 else 0))]
