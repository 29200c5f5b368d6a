"""Every way to read a time in one file's name. `uatr.audio.times` chooses among them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import NamedTuple

from uatr.base.errors import UatrError

EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
YEAR_FIRST, DAY_FIRST, MONTH_FIRST, NO_SECONDS = "year first", "day first", "month first", "no seconds"

_YEAR = r"(?:19[5-9]\d|20\d\d)"
_CLOCK = r"(?P<hour>\d\d)(?P<mark>[-_:.]?)h?(?P<minute>\d\d)(?P=mark)m?(?P<second>\d\d)s?"
_TIME = rf"[Tt_ $.-]{{0,3}}{_CLOCK}(?P<fraction>[.,]\d+|\d{{3}}|\d{{6}})?(?!\d)(?P<half> ?[AP]M(?![A-Za-z0-9]))?"
_LONG_DATE = rf"(?<!\d)(?P<year>{_YEAR})(?P<dash>[-_.]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)"
_LONG = _LONG_DATE + _TIME
_MINUTES = rf"{_LONG_DATE}[Tt_ $-]?(?P<hour>\d\d)[-_:h]?(?P<minute>\d\d)(?!\d)"
_YEAR_LAST = rf"(?<!\d)(?P<day>\d\d)(?P<dash>[-_.]?)(?P<month>\d\d)(?P=dash)(?P<year>{_YEAR}){_TIME}"
_NAMED = rf"(?<!\d)(?P<day>\d\d?)[-_ ]?(?P<month>(?i:{'|'.join(MONTHS)}))[-_ ]?(?P<year>{_YEAR}){_TIME}"
_SHORT_DATE = r"(?P<year>\d\d)(?P<dash>[-_.]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)"
_SHORT = rf"(?<!\d){_SHORT_DATE}(?=[Tt_ $-]|\d{{6}}(?!\d)){_TIME}"
# SoundTrap, and SanctSound's copies of its files: the serial number, then twelve digits.
_SOUNDTRAP = rf"(?:(?<=\d\.)|(?<=\d{{4}}_))(?=\d{{12}}(?!\d)){_SHORT_DATE}{_TIME}"
# Early AudioMoth firmware wrote Unix time in hexadecimal.
_HEX = re.compile(r"^(?i:(?:5[7-9A-F]|6[0-9A-F])[0-9A-F]{6})$|(?<![^\W_])(?:5[7-9A-F]|6[0-9A-F])[0-9A-F]{6}$")

# Compiling every pattern at import would slow each command's start.
_compiled = cache(re.compile)

_DIRECTIVES = {
    "Y": r"\d{4}", "y": r"\d\d", "m": r"\d\d?", "d": r"\d\d?", "j": r"\d{3}", "b": "[A-Za-z]{3}", "B": "[A-Za-z]{3,9}",
    "H": r"\d\d?", "I": r"\d\d?", "M": r"\d\d", "S": r"\d\d", "f": r"\d{1,6}", "p": "[APap][Mm]",
    "a": "[A-Za-z]{3}", "A": "[A-Za-z]{6,9}", "z": r"(?:Z|[+-]\d\d:?\d\d)", "%": "%",
}  # fmt: skip


class Reading(NamedTuple):
    clock: datetime
    """What the recorder's clock showed, with no zone."""
    before: str
    after: str
    """The name on each side of the time."""
    zone: tzinfo | None = None


def read_name(stem: str) -> dict[str, Reading]:
    """The readings by the order of their fields. `YEAR_FIRST` is the usual one where there are several."""
    if readings := _find(_LONG, stem) or _find(_SOUNDTRAP, stem) or _find(_NAMED, stem):
        return readings
    if readings := _find(_YEAR_LAST, stem, {DAY_FIRST: "year month day", MONTH_FIRST: "year day month"}):
        return readings
    if stem.endswith(".x"):  # HARP
        return _find(_SHORT, stem) or _find(_MINUTES, stem)
    orders = {YEAR_FIRST: "year month day", DAY_FIRST: "day month year", MONTH_FIRST: "day year month"}
    readings = _find(_SHORT, stem, orders) | _find(_MINUTES, stem, {NO_SECONDS: "year month day"})
    next_year = datetime.now(UTC).year + 1
    past = {order: reading for order, reading in readings.items() if reading.clock.year <= next_year}
    usual = {order: reading for order, reading in readings.items() if order in (YEAR_FIRST, NO_SECONDS)}
    return past or usual


def read_hex(stem: str, *, digits_alone: bool) -> dict[str, Reading]:
    """AudioMoth's early names. One in about forty has no letter, and could be any other number."""
    match = _HEX.search(stem)
    if not match or (match[0].isdigit() and not digits_alone):
        return {}
    return {YEAR_FIRST: Reading(EPOCH + timedelta(seconds=int(match[0], 16)), stem[: match.start()], "", UTC)}


def _find(pattern: str, stem: str, orders: dict[str, str] | None = None) -> dict[str, Reading]:
    """The first place that holds a real time. Each order names the groups that hold its year, month and day."""
    position = 0
    while match := _compiled(pattern).search(stem, position):
        fields = match.groupdict()
        readings = {}
        for order, groups in (orders or {YEAR_FIRST: "year month day"}).items():
            if clock := _clock(fields, groups):
                readings[order] = Reading(clock, stem[: match.start()], stem[match.end() :])
        if readings:
            return readings
        position = match.start() + 1
    return {}


def _clock(fields: dict[str, str], groups: str) -> datetime | None:
    year, month, day = (fields[group] for group in groups.split())
    hour = int(fields["hour"])
    if (half := fields.get("half")) and 1 <= hour <= 12:
        hour = hour % 12 + (12 if half.endswith("PM") else 0)
    fraction = (fields.get("fraction") or "").lstrip(".,")
    try:
        return datetime(  # noqa: DTZ001
            int(year) if len(year) == 4 else 2000 + int(year),
            int(month) if month.isdigit() else MONTHS.index(month.lower()) + 1,
            int(day),
            hour,
            int(fields["minute"]),
            int(fields.get("second") or 0),
            int(fraction[:6].ljust(6, "0")),
        )
    except ValueError:
        return None


class TimeFormat:
    """A user's `strptime` pattern, found anywhere in a path."""

    def __init__(self, pattern: str) -> None:
        remedy = "Write it as for strptime, such as %d-%m-%Y_%H%M%S."
        used = re.findall("%(.?)", pattern.replace("%%", ""))
        for letter in used:
            if letter not in _DIRECTIVES:
                raise UatrError(f"The time format {pattern} has %{letter}, which is not understood.", remedy)
            if used.count(letter) > 1:
                raise UatrError(f"The time format {pattern} has %{letter} twice.", remedy)
        has_day = "j" in used or ("d" in used and set("mbB").intersection(used))
        if not (has_day and set("Yy").intersection(used)):
            raise UatrError(f"The time format {pattern} does not give a year, a month and a day.", remedy)
        if "I" in used and "p" not in used:
            raise UatrError(f"The time format {pattern} has a 12-hour clock without %p.", remedy)
        parts = [_DIRECTIVES[part[1]] if part[0] == "%" else re.escape(part) for part in re.findall("%?.", pattern)]
        # Fields that touch must have their full width, or a serial number could pass for a time.
        expression = re.sub(r"\\d\\d\?(?=\\d)", r"\\d\\d", "".join(parts))
        start = r"(?<!\d)" if expression.startswith(r"\d") else ""
        end = r"(?!\d)" if re.search("%[YymdjHIMSf]$", pattern) else ""
        self._pattern = pattern
        self._expression = re.compile(f"{start}(?=({expression}){end})")

    def read(self, path: str, stem: str) -> dict[str, Reading]:
        """The last time in the path, since a name says more than its folders."""
        stem_start = path.rfind("/") + 1
        for match in reversed(list(self._expression.finditer(path))):
            try:
                time = datetime.strptime(match[1], self._pattern)  # noqa: DTZ007
            except ValueError:
                continue
            before, after = stem[: max(0, match.start(1) - stem_start)], stem[max(0, match.end(1) - stem_start) :]
            return {YEAR_FIRST: Reading(time.replace(tzinfo=None), before, after, time.tzinfo)}
        return {}
