"""Numbers as the report's sentences and tables give them."""

import math
from datetime import datetime

from uatr.survey.report.station import DAY_S, HOUR_S

NONE = "–"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f}\xa0s"
    if seconds < 2 * HOUR_S:
        return f"{seconds / 60:.0f}\xa0min"
    if seconds < 4 * DAY_S:
        return f"{seconds / HOUR_S:.1f}\xa0h"
    days = seconds / DAY_S
    return f"{days:.1f}\xa0days" if days < 100 else f"{days:,.0f}\xa0days"


def share(part: float | None) -> str:
    if part is None:
        return NONE
    return "under 1%" if 0 < part < 0.005 else f"{part:.0%}"


def decibels(level_db: float) -> str:
    return f"{level_db:.1f}".replace("-", "−") if math.isfinite(level_db) else NONE


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def unit(name: str) -> str:
    return name.replace("uPa", "µPa").replace(" ", "\xa0")


def day(time: datetime) -> str:
    return time.strftime("%-d\xa0%b\xa0%Y")


def moment(time: datetime) -> str:
    return f"{day(time)} {time:%H:%M}"


def period(first: datetime, last: datetime) -> str:
    return day(first) if first.date() == last.date() else f"{day(first)} to {day(last)}"


FILTERS = {function.__name__: function for function in (duration, share, decibels, counted, unit, moment)}
