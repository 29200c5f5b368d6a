"""Raven's selection tables, of one file or of a sequence of files."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from uatr.audio.files import seconds_of
from uatr.base.errors import UatrError
from uatr.base.labels import UNKNOWN, tidy
from uatr.base.tables import Row, Table, read_table
from uatr.datasets.joining import END_SLACK_S
from uatr.datasets.layouts.manifest import OPTIONAL
from uatr.datasets.layouts.selections import Owners, Selection, interval
from uatr.datasets.layouts.source import Source, identity

_TIMES = {"Begin Time (s)": (), "End Time (s)": ()}
_CLASS = "Annotation"
_OFFSET = "File Offset (s)"
_COLUMNS = {
    _CLASS: ("label", "class", "vessel type", "type", "species", "tags", "tag"),
    "vessel": OPTIONAL["vessel"],
    "Begin Path": ("begin file",),
    "End Path": ("end file",),
    _OFFSET: (),
    "Channel": (),
}
_NEVER_A_CLASS = re.compile(r"(selection|view|begin|end|notes?|comments?|remarks?|analyst|annotator|observer)\b.*")
_NAME_IT = 'Name the column of classes in the recipe, as label_column = "Sound type" under [data].'


class RavenTables:
    """Reads a data set's tables, and remembers what they say about its files."""

    def __init__(self, source: Source, owners: Owners) -> None:
        self._source, self._owners = source, owners
        self._seconds = cache(seconds_of)
        self.next_file: dict[str, str] = {}
        """Where a selection crosses from one file into another."""
        self.warnings: list[str] = []

    def read(self, path: Path) -> Table:
        named = {"named class": (self._source.label_column,)} if self._source.label_column else {}
        return read_table(path, _TIMES, _COLUMNS | named)

    def selections(self, table: Table) -> Iterator[tuple[str, Selection | None]]:
        """Each with its audio file. None says that the file was looked through, and has none."""
        owner = self._owners.of(table.path)
        if not table.lines:
            yield from [(owner, None)] if owner else []
            return
        table.places[_CLASS] = self._class_place(table)
        several = len({row["Begin Path"] for row in table} - {""}) > 1
        is_shifted = several or _has_one_shift(table)
        for row in table:
            start_s, end_s = interval(row, *_TIMES)
            audio = self._source.locate(row["Begin Path"], row) if row["Begin Path"] else ""
            # The path in a table that `uatr analyze` wrote is outdated once the archive has moved.
            if not several and (table.path in self._owners.known or not Path(audio).is_file()):
                audio = self._owners.required(table.path)
            if not row[_OFFSET] and (several or owner not in (None, audio)):
                raise row.error("the table covers several files", "Add Raven's File Offset (s) measurement to it.")
            # In a table of one file the offset repeats the begin time, and is stale if only that was edited.
            if row[_OFFSET] and (is_shifted or audio != owner or start_s >= self._seconds(audio)):
                shift_s = row.seconds(_OFFSET) - start_s
                start_s, end_s = start_s + shift_s, end_s + shift_s
            label = tidy(row[_CLASS]) or UNKNOWN
            selection = Selection(start_s, end_s, label, identity(row["vessel"]), _channel(row))
            yield from self._over_files(audio, selection, row)

    def _class_place(self, table: Table) -> int:
        if named := self._source.label_column:
            if "named class" not in table.places:
                raise UatrError(f"{table.path} has no {named} column.", "Add it, or change label_column in the recipe.")
            return table.places["named class"]
        if any(row[_CLASS] for row in table):
            return table.places[_CLASS]
        candidates = [
            place
            for place, heading in enumerate(table.header)
            if place not in table.places.values()
            and not _NEVER_A_CLASS.fullmatch(tidy(heading))
            and any(map(_is_word, table.column(place)))
        ]
        if len(candidates) > 1:
            headings = " or ".join(table.header[place] for place in candidates)
            raise UatrError(f"The classes in {table.path} could be under {headings}.", _NAME_IT)
        if not candidates and _CLASS not in table.places:
            raise UatrError(f"{table.path} has no Annotation column.", f"Add one in Raven. Or: {_NAME_IT}")
        return candidates[0] if candidates else table.places[_CLASS]

    def _over_files(self, audio: str, selection: Selection, row: Row) -> Iterator[tuple[str, Selection]]:
        """Raven cannot select past the end of its sound, so what is left over is in the files that follow."""
        while (length_s := self._seconds(audio)) and selection.end_s > length_s + END_SLACK_S:
            following = self._file_after(audio, selection.end_s - length_s, row)
            if not following:
                self.warnings.append(
                    f"{row.table.path.name}, line {row.line} runs past the end of {self._source.relative(audio)}. "
                    "If the table covers several files, add Raven's Begin File, End File and File Offset (s) to it."
                )
                break
            if selection.start_s < length_s:
                yield audio, selection._replace(end_s=length_s)
            self.next_file[audio] = following
            start_s = max(0.0, selection.start_s - length_s)
            audio, selection = following, selection._replace(start_s=start_s, end_s=selection.end_s - length_s)
        yield audio, selection

    def _file_after(self, audio: str, left_s: float, row: Row) -> str | None:
        """The row's end file if what is left fits in it and no file lies between, or else the next by name."""
        last = self._source.locate(row["End Path"], row) if row["End Path"] else None
        if not row["Begin Path"] or last == audio:
            return None
        names = self._source.audio
        here = Path(audio)
        later = (self._source.root / name for name in names[bisect_right(names, self._source.relative(audio)) :])
        by_name = next((str(path) for path in later if path.suffix == here.suffix), None)
        if last and left_s <= self._seconds(last) + END_SLACK_S:
            is_between = by_name and by_name < last and self._seconds(by_name) < left_s - END_SLACK_S
            return by_name if is_between else last
        return by_name if by_name and (last or Path(by_name).parent == here.parent) else None


def _has_one_shift(table: Table) -> bool:
    """Whether several selections all begin the same time after their offsets, as in a later file of a sequence."""
    rows = [row for row in table if row[_OFFSET]]
    shifts = [row.seconds("Begin Time (s)") - row.seconds(_OFFSET) for row in rows]
    return len({row[_OFFSET] for row in rows}) > 1 and min(shifts) > max(END_SLACK_S, max(shifts) - END_SLACK_S)


def _channel(row: Row) -> int:
    number = identity(row["Channel"]) or "1"
    if not number.isdecimal():
        raise row.error(f"Channel is {row['Channel']!r}", "Write its number, counting from 1.")
    return int(number)


def _is_word(cell: str) -> bool:
    """Raven's own measurements are numbers, or lists of them."""
    return bool(identity(cell) and re.search(r"[^\W\d_]", re.sub(r"(?i)\de[+-]?\d|\binf(inity)?\b", "", cell)))
