"""Reading the log's rows straight from its pages, where SQLite will not read the file.

SQLite gives up at the first bad page, and Python has no binding for its `.recover`. The layout is that of
https://www.sqlite.org/fileformat2.html. Each leaf page of a table holds whole rows with their numbers, so it can be
read without any other page. The rare row that is longer than a page is lost.
"""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from uatr.base.storage import check_format
from uatr.live.outputs.log.table import FORMATS, Entry, Loss, parse
from uatr.live.outputs.write_ahead_log import PAGE_BYTES, committed_frames, first_frame_salt, read_page

SQLITE_HEADER = b"SQLite format 3\0"
_TABLE_LEAF = b"\x0d"


def salvage(path: Path) -> Iterator[Entry | Loss]:
    """Each row that is whole, once and in order, and a `Loss` wherever numbers are missing."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        header = file.read(64)
        if header.startswith(SQLITE_HEADER):
            check_format(int.from_bytes(header[60:], "big"), path, version=len(FORMATS))
        places = [(file, offset) for offset in range(PAGE_BYTES, path.stat().st_size, PAGE_BYTES)]
        with suppress(FileNotFoundError):
            wal = stack.enter_context(Path(f"{path}-wal").open("rb"))
            places += [(wal, frame.page_offset) for frame in committed_frames(wal, first_frame_salt(wal))]
        first_numbers = {place: row[0] for place in places if (row := next(_page_rows(*place), None))}
        last_number = None
        for place in sorted(first_numbers, key=first_numbers.__getitem__):
            for number, entry in _page_rows(*place):
                if last_number is not None and number <= last_number:
                    continue  # the write-ahead log holds several versions of a page
                if last_number is not None and number > last_number + 1:
                    yield Loss(may_hide_event=True)
                last_number = number
                yield entry


def _page_rows(file: BinaryIO, offset: int) -> Iterator[tuple[int, Entry]]:
    page = read_page(file, offset)
    if not page.startswith(_TABLE_LEAF):
        return
    cells = int.from_bytes(page[3:5], "big")
    for pointer in range(8, min(8 + 2 * cells, len(page)), 2):
        with suppress(IndexError, ValueError):
            number, row = _cell(page, int.from_bytes(page[pointer : pointer + 2], "big"))
            if isinstance(row, Entry):
                yield number, row


def _cell(page: bytes, at: int) -> tuple[int, Entry | Loss]:
    record_bytes, at = _varint(page, at)
    number, at = _varint(page, at)
    record_end = at + record_bytes
    _, at = _varint(page, at)  # the size of the record's header
    _, at = _varint(page, at)  # the id column, which is stored as the row's number
    sizes = []
    for _ in range(3):
        serial_type, at = _varint(page, at)
        sizes.append((serial_type - 13) // 2)
    if min(sizes) < 0 or at + sum(sizes) != record_end:
        raise ValueError("not a row of the log")
    columns = []
    for size in sizes:
        columns.append(page[at : at + size])
        at += size
    return number, parse(*columns)


def _varint(page: bytes, at: int) -> tuple[int, int]:
    """A number written seven bits to a byte, and where the next thing starts."""
    value = 0
    while page[at] & 0x80:
        value = value << 7 | page[at] & 0x7F
        at += 1
    return value << 7 | page[at], at + 1
