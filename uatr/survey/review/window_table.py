"""Finding one's way in windows.csv without reading it, since a long survey's has many millions of rows."""

import bisect
import csv
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uatr.base.cells import from_text

Row = dict[str, str]
_FIRST_STEP_BYTES = 4096


class WindowTable:
    def __init__(self, text: mmap.mmap) -> None:
        self._text = text
        self.columns = next(csv.reader([text.readline().decode("utf-8-sig", "replace")]))
        self._first_byte = text.tell()

    def first_rows(self) -> Iterator[Row]:
        """The first row of each audio file, in the order of recording. A file's rows are all together."""
        byte = self._first_byte
        while byte < len(self._text):
            row = self._row_at(byte)
            if self._is_whole(row):
                yield row
            byte = self._end_of(row.get("file"), byte)

    def spread_rows(self, count: int) -> Iterator[Row]:
        """About `count` rows, evenly spread."""
        step = max(1, (len(self._text) - self._first_byte) // count)
        return filter(self._is_whole, map(self._row_at, range(self._first_byte, len(self._text), step)))

    def _is_whole(self, row: Row) -> bool:
        return len(row) == len(self.columns)

    def _end_of(self, file: str | None, byte: int) -> int:
        def is_past(place: int) -> bool:
            return place >= len(self._text) or self._row_at(place).get("file") != file

        step = _FIRST_STEP_BYTES
        while not is_past(byte + step):
            byte, step = byte + step, 2 * step
        return bisect.bisect(range(byte + step), False, lo=byte, key=is_past)

    def _row_at(self, byte: int) -> Row:
        self._text.seek(self._text.rfind(b"\n", 0, byte) + 1)
        cells = next(csv.reader([self._text.readline().decode("utf-8", "replace")]))
        row = dict(zip(self.columns, cells, strict=False))
        return row | {"file": from_text(row["file"])} if "file" in row else row


@contextmanager
def open_window_table(path: Path) -> Iterator[WindowTable]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        yield WindowTable(text)
