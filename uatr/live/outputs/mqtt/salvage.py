"""Reading the messages in an outbox that SQLite will no longer open.

A message is one short line of JSON, which SQLite stores in one piece. So it can be found without the file's structure.
"""

import re
from contextlib import suppress
from pathlib import Path

from uatr.live.outputs.write_ahead_log import PAGE_BYTES, committed_frames, header_salt, read_page
from uatr.runtime.lines import EventLine, GapLine, from_json

_MESSAGE = re.compile(rb'\{"type": "(?:event|gap)", (?:"(?:[ !#-\[\]-~]|\\[ -~])*"|[ !#-z])*\}')


def salvage_lines(file: Path) -> list[EventLine | GapLine]:
    """Every whole message, once, with each run's in order of time."""
    lines = []
    for text in dict.fromkeys(_MESSAGE.findall(_last_committed(file))):
        with suppress(ValueError):
            line = from_json(text.decode())
            if isinstance(line, EventLine | GapLine):
                lines.append(line)
    return sorted(lines, key=_sending_order)


def _sending_order(line: EventLine | GapLine) -> tuple[str, float, bool]:
    is_close = isinstance(line, EventLine) and line.state == "close"
    return line.boot_id or "", line.start_s, is_close


def _last_committed(file: Path) -> bytes:
    """The file's pages, with those in its write-ahead log in place of the ones that they replace."""
    content = file.read_bytes()
    starts = range(0, len(content), PAGE_BYTES)
    pages = {number: content[start : start + PAGE_BYTES] for number, start in enumerate(starts, 1)}
    with suppress(FileNotFoundError), Path(f"{file}-wal").open("rb") as wal:
        # Only the header's salt will do, since a page left over from before would replace a newer one.
        for frame in committed_frames(wal, header_salt(wal)):
            pages[frame.page_number] = read_page(wal, frame.page_offset)
    return b"\0".join(pages.values())
