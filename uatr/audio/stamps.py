"""Start times that recorders write into file names."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath

# ONC and SanctSound (20220412T200340.000Z), AudioMoth (20220412_200340), RTSYS (2021-10-11_13-11-09).
_ISO = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)[-_]?(?P<month>\d\d)[-_]?(?P<day>\d\d)[T_ -]?"
    r"(?P<hour>\d\d)[-_:]?(?P<minute>\d\d)[-_:]?(?P<second>\d\d)(?P<fraction>\.\d+)?(?!\d)"
    r"(?P<zone>Z|\+\d\d:?\d\d(?!\d))?"
)
# The serial number, a full stop, then the time with a two-digit year.
_SOUNDTRAP = re.compile(
    r"\d\.(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?!\d)"
)
# Early AudioMoth firmware wrote Unix time in hexadecimal.
_AUDIOMOTH_HEX = re.compile(r"(?=.*[A-F])5[89A-F][0-9A-F]{6}")


def start_time(path: PurePath | str, zone: tzinfo = UTC) -> datetime | None:
    """The time in a file's name, in UTC. `zone` applies where the name does not give one."""
    stem = PurePath(path).stem
    if _AUDIOMOTH_HEX.fullmatch(stem):
        return datetime.fromtimestamp(int(stem, 16), UTC)
    for match in (*_ISO.finditer(stem), *_SOUNDTRAP.finditer(stem)):
        parts = match.groupdict()
        year, month, day = int(parts["year"]), int(parts["month"]), int(parts["day"])
        hour, minute, second = int(parts["hour"]), int(parts["minute"]), int(parts["second"])
        if year < 100:
            year += 2000
        try:
            own_zone = _zone(parts["zone"]) if parts.get("zone") else zone
            start = datetime(year, month, day, hour, minute, second, tzinfo=own_zone)
        except ValueError:
            continue
        return start.astimezone(UTC) + timedelta(seconds=float(parts.get("fraction") or 0))
    return None


def _zone(suffix: str) -> tzinfo:
    """From `Z`, `+0100` or `+01:00`."""
    if suffix == "Z":
        return UTC
    return timezone(timedelta(hours=int(suffix[1:3]) % 24, minutes=int(suffix[-2:])))


def without_time(name: str) -> str:
    """What is left of a file's name to tell its recorder by."""
    stem = PurePath(name).stem
    if _AUDIOMOTH_HEX.fullmatch(stem):
        return ""
    # A SoundTrap match starts with the last digit of the serial number, which is kept.
    return _SOUNDTRAP.sub(lambda match: match[0][0], _ISO.sub("", stem))


def iso_time(unix_s: float | None) -> str | None:
    """`2027-01-02T10:00:12.000Z`, or None for an unknown time."""
    if unix_s is None:
        return None
    return datetime.fromtimestamp(round(unix_s, 3), UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
