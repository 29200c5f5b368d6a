"""Time zones as recorders write them after a time."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache

_OFFSETS_H = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
    "SAST": 2, "EAT": 3, "WAT": 1, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "CHST": 10,
    "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
    "HST": -10, "HDT": -9, "AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5,
    "EST": -5, "EDT": -4, "ADT": -3, "NST": -3.5, "NDT": -2.5, "BRT": -3, "CLT": -4, "CLST": -3,
}  # fmt: skip
_WITH_SEVERAL_MEANINGS = ("CST", "IST", "BST", "AST", "GST", "SST", "AMT", "ECT")
_NAMES = "|".join([*_OFFSETS_H, *_WITH_SEVERAL_MEANINGS])
_EAST = r"\+(?:0\d|1[0-4]|\d)(?:[:_]?(?:00|30|45))?"
# Few zones in the west are off the hour, and a hyphen often starts a counter instead.
_WEST = r"-(?:0[239]:?30|(?:0\d|1[0-2])(?::?00)?)"
ZONE = re.compile(
    r"[_ .-]?\(?(?:UTC|GMT)(?P<from_utc>\+(?:1[0-4]|0?\d)(?::?[034][05])?|-(?:1[0-2]|0?\d)(?::?[03]0)?)(?!\d)\)?"
    rf"|[_ .-]?\(?(?P<name>{_NAMES}|utc|gmt|z)(?![A-Za-z])(?<![_ .-][Zz])\)?"
    rf"|_Z$|[_ ]?(?P<offset>{_EAST}|{_WEST})(?![\dA-Za-z])"
)


@cache
def offset_zone(offset: str) -> tzinfo:
    """From `+10`, `-3:30`, `-0500` or `-05:00`."""
    digits = re.sub(r"\D", "", offset)
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    shift = timedelta(hours=int(hours), minutes=int(minutes))
    return timezone(-shift if offset.startswith("-") else shift)


def written_zone(written: re.Match[str], clock: datetime, zone: tzinfo) -> tzinfo | None:
    """The zone that a match of `ZONE` stands for. None if it has several meanings and the user's `zone` is not one."""
    if offset := written["from_utc"] or written["offset"]:
        return offset_zone(offset)
    name = (written["name"] or "Z").upper()
    for fold in (0, 1):
        local = clock.replace(tzinfo=zone, fold=fold)
        if local.tzname() == name:
            return timezone(local.utcoffset() or timedelta())
    return timezone(timedelta(hours=_OFFSETS_H[name])) if name in _OFFSETS_H else None


def is_repeated(clock: datetime, zone: tzinfo) -> bool:
    """Whether clocks in the zone show this time twice, because they go back in autumn."""
    first, second = zone.utcoffset(clock), zone.utcoffset(clock.replace(fold=1))
    return first is not None and second is not None and first > second
