"""Telling when two spellings are the same day."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

# How a spreadsheet counts the days of 1982 to 2064, in a cell that has lost its format.
_SERIAL_DAY = re.compile(r"[345]\d{4}")
_SERIAL_START = date(1899, 12, 30)
_PLAIN = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y")
_DAY_FIRST = ("%d %m %Y", "%d %m %y")
_MONTH_FIRST = ("%m %d %Y", "%m %d %y")


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each name, the first of the names that are the same day. One that is no date stands for itself."""
    readings = {name: _readings(name) for name in sorted(set(names))}
    certain = {found[0] for found in readings.values() if len(found) == 1}
    first_for: dict[date, str] = {}
    spellings = {}
    for name, found in readings.items():
        # 01/05/2024 is whichever of its two days is also written plainly.
        days = [day for day in found if day in certain] or sorted(found)
        spellings[name] = first_for.setdefault(days[0], name) if days else name
    return spellings


def _readings(name: str) -> list[date]:
    """The days that `name` can mean."""
    if _SERIAL_DAY.fullmatch(name):
        return [_SERIAL_START + timedelta(days=int(name))]
    if packed := re.fullmatch(r"(19\d\d|20\d\d|\d\d)(\d\d)(\d\d)", name):
        name = f"{packed[1].rjust(3, '0').rjust(4, '2')} {packed[2]} {packed[3]}"
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", name.lower()))
    if len(parts) != 3:
        return []
    text = " ".join(part if part.isdigit() else part[:3] for part in parts)
    days = []
    for form in (*_PLAIN, *_DAY_FIRST, *_MONTH_FIRST):
        with suppress(ValueError):
            days.append(datetime.strptime(text, form).date())  # noqa: DTZ007 - only the day is kept
    return list(dict.fromkeys(days))
