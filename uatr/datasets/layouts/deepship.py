"""DeepShip, the public part and the full download. Its metafiles name the vessels."""

import re
from dataclasses import dataclass
from pathlib import Path

from uatr.audio.files import seconds_of
from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.base.tables import read_text, split_lines
from uatr.datasets.layouts.source import Source, day_of, identity
from uatr.datasets.recordings import DataSet, Recording

_PATH = re.compile(
    r"(?:.*/)?(?P<label>cargo|passengership|passenger|tanker|tug)/"
    r"(?:(?P<date>\d{8})[a-z]?-(?P<folder_number>\d+)/)?(?P<stem>\d+)\.\w+",
    re.IGNORECASE,
)
# A passage's time in the metafile is up to a few minutes later than the time in its file's name.
_TIME_SLACK_S = 600
# Some tanker files are numbered up to two below their rows.
_NUMBER_SLACK = 2


@dataclass(frozen=True)
class _Entry:
    number: int
    vessel: str
    date: str
    time_s: int
    seconds: float


def find(source: Source) -> DataSet | None:
    matches = [match for match in map(_PATH.fullmatch, source.audio) if match]
    metafiles = source.named(r"(.*/)?(cargo|passenger(ship)?|tanker|tug)-metafile(\.txt|\.csv)?")
    if not matches or not (metafiles or all(match["date"] for match in matches)):
        return None
    entries = {_class(path.name.partition("-")[0]): _read(path) for path in metafiles}
    recordings = []
    for match in matches:
        label, path = _class(match["label"]), f"{source.root}/{match[0]}"
        rows, seconds = entries.get(label, []), seconds_of(path)
        if date := match["date"]:
            time_s = _time_s(match["stem"]) if len(match["stem"]) == 6 else None
            found = _on_day([row for row in rows if row.date == date], int(match["folder_number"]), time_s, seconds)
        else:
            found = _by_number(rows, int(match["stem"]), seconds)
        vessel = found[0].vessel if len({row.vessel for row in found}) == 1 else ""
        recordings.append(Recording(match[0], (Span(path),), label, vessel=vessel, day=day_of(date or "")))
    strays = len(source.audio) - len(matches)
    warnings = [f"{strays} files are not named as DeepShip's are, and are left out."] if strays else []
    return DataSet("DeepShip", recordings, warnings)


def _class(name: str) -> str:
    return "passengership" if name.lower() == "passenger" else name.lower()


def _time_s(digits: str) -> int:
    digits = digits.replace(":", "").zfill(6)
    return int(digits[:2]) * 3600 + int(digits[2:4]) * 60 + int(digits[4:])


def _read(path: Path) -> list[_Entry]:
    text = read_text(path)
    entries = []
    for line, cells in split_lines(path, text, max(",;\t", key=text.count)):
        if not identity(cells[0]).isdigit():  # a title or headings
            continue
        try:
            number, _, vessel, date, time, seconds = map(identity, cells[:6])
            entries.append(_Entry(int(number), vessel, str(int(date)), _time_s(time or "0"), float(seconds or 0)))
        except ValueError:
            raise UatrError(
                f"{path}, line {line} is not: number, type, vessel, YYYYMMDD, HHMMSS, seconds.",
                "Restore the metafile that DeepShip publishes.",
            ) from None
    return entries


def _on_day(rows: list[_Entry], number: int, time_s: int | None, seconds: float) -> list[_Entry]:
    """The rows that the strongest evidence points to."""
    if time_s is not None:
        rows = [row for row in rows if abs(row.time_s - time_s) <= _TIME_SLACK_S]
    return (
        [row for row in rows if row.time_s == time_s]
        or [row for row in rows if abs(row.seconds - seconds) < 1]
        or [row for row in rows if row.number == number]
        or [row for row in rows if time_s is not None or 0 <= row.number - number <= _NUMBER_SLACK]
    )


def _by_number(rows: list[_Entry], number: int, seconds: float) -> list[_Entry]:
    own = [row for row in rows if row.number == number]
    same_length = [row for row in rows if abs(row.seconds - seconds) < 1]
    return (
        [row for row in same_length if row.number == number]
        or [row for row in same_length if 0 < row.number - number <= _NUMBER_SLACK]
        or own
    )
