"""When each file starts and which recorder wrote it, from its name and its neighbours' names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from uatr.audio.header_times import InnerTime, inner_times
from uatr.audio.name_times import EPOCH, NO_SECONDS, YEAR_FIRST, Reading, TimeFormat, read_hex, read_name
from uatr.audio.neighbours import NUMBER, TIME, Dated, drop_running_numbers, grouped, settle_repeated_hour
from uatr.audio.zones import ZONE, is_repeated, written_zone

__all__ = ["FileTime", "InnerTime", "date_files", "inner_times", "is_date_folder", "start_time"]

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_YEAR, _MM, _DD, _GAP = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])", "[-_., ]{0,2}"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATES = (
    rf"{_YEAR}(?:{_GAP}{_MM}(?:{_GAP}{_DD})?|[-_. ]\d\d?(?:[-_. ]\d\d?)?|[-_.][0-3]\d\d|{_GAP}(?:w\d\d?|q[1-4]))?",
    rf"\d\d?(?:[-_. ]\d\d?)?(?:[-_. ](?:{_YEAR}|\d\d))?|\d\d{_MM}{_DD}|(?:{_DD}{_MM}|{_MM}{_DD})(?:{_YEAR})?",
    rf"(?:(?:{_YEAR}|{_DAY}){_GAP})?{_MONTH}(?:{_GAP}{_DAY})?(?:{_GAP}{_YEAR})?",
    r"(?:day|night|week|wk|month|year|hour|doy|jd)[-_ =]?\d{1,4}|(?:mon|tues|wednes|thurs|fri|satur|sun)day",
)
_DATE = rf"(?:{'|'.join(_DATES)})"
_DATE_FOLDER = rf"{_DATE}|(?=.{{8}}){_DATE}(?:[T_ -]\d\d(?:[-_:]?\d\d){{0,2}}Z?|(?:[-_]|[_ ]to[_ ]){_DATE})"
_AFTER_HYPHEN = re.compile(r"-\d+(?![\d:])")


class FileTime(NamedTuple):
    start_unix_s: float | None
    recorder: str
    """The name without its time, zone, counter or milliseconds."""
    doubt: str = ""
    """A sentence, if the name can be read in two ways and the neighbours do not settle it."""


@dataclass(slots=True)
class _Name:
    path: str
    folder: str
    stem: str
    readings: dict[str, Reading]
    doubt: str = ""

    def reading(self) -> Reading:
        return next(iter(self.readings.values()))


def is_date_folder(name: str) -> bool:
    """Whether a folder only sorts files by date or day, as `2024`, `05`, `10Jul2013` and `day3` do."""
    return re.fullmatch(_DATE_FOLDER, name, re.IGNORECASE) is not None


def start_time(path: PurePath | str, zone: tzinfo = UTC) -> datetime | None:
    """The time in one file's name, in UTC. `zone` applies where the name does not give one."""
    unix_s = date_files([str(path)], zone)[str(path)].start_unix_s
    return None if unix_s is None else (EPOCH + timedelta(seconds=unix_s)).replace(tzinfo=UTC)


def date_files(paths: Sequence[str], zone: tzinfo, time_format: str | None = None) -> dict[str, FileTime]:
    """The time of every path, with no file opened. `time_format` is tried first, anywhere in the path."""
    names = _read_names(paths, None if time_format is None else TimeFormat(time_format))
    timed = [name for name in names if name.readings]
    if any(len(name.readings) > 1 for name in timed):
        for alike in grouped(timed, _family):
            _choose_order(alike)
    files = []
    for alike in grouped((name for name in timed if name.readings), lambda name: (name.folder, name.reading().before)):
        hyphen_is_minus = _hyphen_is_minus(alike)
        files += [file for name in alike if (file := _in_zone(name, zone, hyphen_is_minus=hyphen_is_minus))]
    drop_running_numbers(files)
    settle_repeated_hour(files)
    dated = {
        file.path: FileTime(file.clock.replace(tzinfo=file.zone).timestamp(), file.recorder(), file.doubt)
        for file in files
    }
    return {name.path: dated.get(name.path) or FileTime(None, name.stem, name.doubt) for name in names}


def _read_names(paths: Sequence[str], time_format: TimeFormat | None) -> list[_Name]:
    names, hex_folders = [], set()
    for path in paths:
        folder, _, base = path.rpartition("/")
        stem = base.rpartition(".")[0] or base
        readings = (time_format and time_format.read(path, stem)) or read_name(stem)
        if not readings and (readings := read_hex(stem, digits_alone=False)):
            hex_folders.add(_without_dates(folder))
        names.append(_Name(path, _without_dates(folder), stem, readings))
    for name in names:
        if not name.readings and name.folder in hex_folders:
            name.readings = read_hex(name.stem, digits_alone=True)
    return names


@lru_cache(maxsize=4096)
def _without_dates(folder: str) -> str:
    return "/".join(part for part in folder.split("/") if not is_date_folder(part))


def _family(name: _Name) -> tuple[str, ...]:
    """The same for names that differ only in their digits, and so write their dates in one order."""
    return (name.folder, NUMBER.sub(lambda number: "#" + str(len(number[0])), name.stem))


def _choose_order(names: list[_Name]) -> None:
    """Keep the order that reads the most names, and then the one in which the most days follow one another."""
    counts = Counter(order for name in names for order in name.readings)
    scores = {}
    for order, count in counts.items():
        days = {name.readings[order].clock.toordinal() for name in names if order in name.readings}
        scores[order] = (count, sum(day + 1 in days for day in days))
    for name in names:
        best = max(scores[order] for order in name.readings)
        left = {order: reading for order, reading in name.readings.items() if scores[order] == best}
        clocks = dict.fromkeys(reading.clock for reading in left.values())
        if len(clocks) > 1:
            choices = " or ".join(f"{clock:%Y-%m-%d}" for clock in clocks)
            usual = next((order for order in (YEAR_FIRST, NO_SECONDS) if order in left), None)
            left = {usual: left[usual]} if usual else {}
            outcome = f"{left[usual].clock:%Y-%m-%d} was taken" if usual else "the file is undated"
            name.doubt = f"The date could be {choices}, and {outcome}. Give --time-format to say which."
        name.readings = left


def _hyphen_is_minus(names: list[_Name]) -> bool:
    """`-0100` after the time is a zone, unless its neighbours show it to be a counter or a channel."""
    clocks: dict[str, set[datetime]] = {}
    for name in names:
        if ending := _AFTER_HYPHEN.match(name.reading().after):
            clocks.setdefault(ending[0], set()).add(name.reading().clock)
    if not all(ZONE.fullmatch(ending) for ending in clocks):
        return False
    short = [times for ending, times in clocks.items() if len(ending) == 3]
    return len(short) < 2 or (len(short) == 2 and short[0] != short[1])


def _in_zone(name: _Name, zone: tzinfo, *, hyphen_is_minus: bool) -> Dated | None:
    """The file with the zone that its name gives, or else the user's. None if the name's zone is in doubt."""
    reading = name.reading()
    own_zone, after = reading.zone, reading.after
    milliseconds = after[:4] if re.match(r"_\d{3}(?!\d)", after) else ""
    written = ZONE.match(after, len(milliseconds)) if after and not own_zone else None
    if written and (offset := written["offset"]) and offset.startswith("-"):
        if not hyphen_is_minus:
            written = None
        elif len(offset) == 3 and not re.search(r"\dT\d", name.stem):
            name.doubt = f"The {offset} after the time could be a zone, and was taken as a plain number."
            written = None
    if written:
        own_zone, after = written_zone(written, reading.clock, zone), milliseconds + after[written.end() :]
        if own_zone is None:
            name.doubt = (
                f"{written['name']} is the name of several zones, so the file is undated. "
                "Give --zone with the place, such as Europe/London or America/Chicago."
            )
            return None
    parts = NUMBER.split(reading.before + TIME + after)
    repeated = own_zone is None and zone is not UTC and is_repeated(reading.clock, zone)
    return Dated(name.path, name.folder, reading.clock, own_zone or zone, parts, repeated, name.doubt)
