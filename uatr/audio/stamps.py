"""Start times that recorders write into file names."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath

# ONC and SanctSound (20220412T200340.000Z), AudioMoth (20220412_200340), RTSYS (2021-10-11_13-11-09).
_ISO = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_]?(\d\d)[-_]?(\d\d)[T_ -]?(\d\d)[-_:]?(\d\d)[-_:]?(\d\d)(\.\d+)?(?!\d)"
    r"(Z|\+\d\d:?\d\d(?!\d))?"
)
# The serial number, a full stop, then the time with a two-digit year.
_SOUNDTRAP = re.compile(r"\d\.(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(?!\d)()()")
# Early AudioMoth firmware wrote Unix time in hexadecimal.
_AUDIOMOTH_HEX = re.compile(r"(?=.*[A-F])5[89A-F][0-9A-F]{6}")


def start_time(path: PurePath | str, zone: tzinfo = UTC) -> datetime | None:
    """The time in a file's name, in UTC. `zone` applies where the name does not give one."""
    stem = PurePath(path).stem
    if _AUDIOMOTH_HEX.fullmatch(stem):
        return datetime.fromtimestamp(int(stem, 16), UTC)
    for match in (*_ISO.finditer(stem), *_SOUNDTRAP.finditer(stem)):
        year, month, day, hour, minute, second = map(int, match.groups()[:6])
        fraction, suffix = match.groups()[6:]
        own_zone = zone
        try:
            if suffix:
                own_zone = timezone(timedelta(hours=int(suffix[1:3] or 0) % 24, minutes=int(suffix[3:][-2:] or 0)))
            start = datetime(year if year > 99 else 2000 + year, month, day, hour, minute, second, tzinfo=own_zone)
        except ValueError:
            continue
        return start.astimezone(UTC) + timedelta(seconds=float(fraction or 0))
    return None


def without_time(name: str) -> str:
    """What is left of a file's name to tell its recorder by."""
    stem = PurePath(name).stem
    return "" if _AUDIOMOTH_HEX.fullmatch(stem) else _SOUNDTRAP.sub(lambda match: match[0][0], _ISO.sub("", stem))


def iso_time(unix_s: float | None) -> str | None:
    """`2027-01-02T10:00:12.000Z`, or None for an unknown time."""
    if unix_s is None:
        return None
    return datetime.fromtimestamp(round(unix_s, 3), UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
