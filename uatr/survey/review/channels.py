"""Which channel of its files a station was analysed on. Only the Raven tables record it."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from uatr.audio.files import AudioFile
from uatr.base.cells import from_text
from uatr.base.errors import UatrError
from uatr.base.labels import SOURCES_TABLE


class Channels:
    def __init__(self, folder: Path, given: int | None) -> None:
        """`given` is for the stations whose tables do not say."""
        self._given = given
        self._tables = {
            from_text(row["audio"]): folder / "raven" / from_text(row["labels"])
            for row in _rows(folder / "raven" / SOURCES_TABLE)
        }
        self._files: dict[str, list[str]] = defaultdict(list)
        self._known: dict[str, int] = {}

    def add(self, station: str, file: str) -> None:
        """A file that has a passage, and so has a row in its table."""
        self._files[station].append(file)

    def of(self, station: str, file: str) -> int:
        if station not in self._known and (recorded := next(self._recorded(station), None)):
            self._known[station] = recorded
        if channel := self._known.get(station, self._given):
            return channel
        if _has_several(file):
            raise UatrError(
                f"{file} has several channels, and no table says which was analysed.", "Give `uatr review` --channel."
            )
        return 1

    def _recorded(self, station: str) -> Iterator[int]:
        for table in filter(None, map(self._tables.get, self._files[station])):
            yield from (int(row["Channel"]) for row in _rows(table) if (row.get("Channel") or "").isdecimal())


def _rows(path: Path) -> list[dict[str, str]]:
    with suppress(OSError, csv.Error), path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        return list(csv.DictReader(file, delimiter="\t"))
    return []


def _has_several(file: str) -> bool:
    with suppress(UatrError), AudioFile(Path(file), channel=2):
        return True
    return False
