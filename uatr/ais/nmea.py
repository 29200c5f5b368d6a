"""One line of an NMEA log: its sentence, its time, and what GPS sentences say."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache, reduce
from operator import xor

from uatr.ais.geo import Position
from uatr.ais.traffic import is_on_earth

SENTENCE = re.compile(r"[!$]([A-Z0-9-]{4,6},[^*!$\\]*)\*([0-9A-Fa-f]{2})")
TAG_BLOCK = re.compile(r"\\([^\\*]*)\*([0-9A-Fa-f]{2})\\")
EARLIEST_S = 946_684_800  # 2000, before ships had to carry AIS
LATEST_S = 4_102_444_800  # 2100
_TAG_TIME = re.compile(r"(?:^|,)c:([\d.]+)")
_EPOCH = re.compile(r"(?<![\w.])(\d{9,10}(?:\.\d+)?|\d{13})(?![\w.])")
_DATE = re.compile(
    r"(?<![\d.])(20\d\d)[-/.]?(\d\d)[-/.]?(\d\d)[T _,-]?(\d\d):?(\d\d):?(\d\d(?:\.\d+)?)(?!\d)(?: ?([+-]\d\d:?\d\d))?"
)


def checked(match: re.Match[str]) -> str:
    """The text of a sentence or a tag block, if its checksum is right."""
    text, checksum = match.groups()
    if reduce(xor, text.encode(), 0) != int(checksum, 16):
        raise ValueError("wrong checksum")
    return text


def tag_time_s(tags: str) -> float | None:
    found = _TAG_TIME.search(tags)
    return written_time_s(found[1]) if found else None


@lru_cache(maxsize=64)
def written_time_s(text: str) -> float | None:
    """A date with the year first, in UTC unless it gives an offset; or seconds or milliseconds since 1970."""
    if date := _DATE.search(text):
        year, month, day, hour, minute, second, offset = date.groups()
        return datetime.fromisoformat(f"{year}-{month}-{day}T{hour}:{minute}{offset or 'Z'}").timestamp() + float(
            second
        )
    for number in map(float, _EPOCH.findall(text)):
        seconds = number / 1000 if number > 1e11 else number
        if EARLIEST_S <= seconds < LATEST_S:
            return seconds
    return None


def gatehouse_time_s(fields: Sequence[str]) -> float:
    """From `$PGHP,1`, which dates the sentence after it."""
    year, month, day, hour, minute, second, millisecond = map(int, fields[2:9])
    return datetime(year, month, day, hour, minute, second, 1000 * millisecond, UTC).timestamp()


def gps_position(fields: Sequence[str]) -> Position | None:
    """From an RMC, GGA or GLL sentence that has a fix."""
    match fields[0][2:], fields[1:]:
        case "RMC", [_, "A", latitude, north_south, longitude, east_west, *_]:
            pass
        case "GGA", [_, latitude, north_south, longitude, east_west, "1" | "2" | "3" | "4" | "5", *_]:
            pass
        case "GLL", [latitude, north_south, longitude, east_west, _, "A", *_]:
            pass
        case _:
            return None
    position = Position(_degrees(latitude, north_south, ("N", "S")), _degrees(longitude, east_west, ("E", "W")))
    return position if is_on_earth(*position) else None


def _degrees(written: str, hemisphere: str, hemispheres: tuple[str, str]) -> float:
    """NMEA writes 48° 7.038′ as 4807.038."""
    degrees, minutes = divmod(float(written), 100)
    sign = -1 if hemispheres.index(hemisphere) else 1
    return sign * (degrees + minutes / 60)
