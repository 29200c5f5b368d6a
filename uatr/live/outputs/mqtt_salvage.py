"""Reading the messages in an outbox that SQLite will no longer open.

A message is one short line of JSON, which SQLite stores in one piece. So it can be found without the file's structure.
"""

import json
import re
import struct
from contextlib import suppress
from pathlib import Path

from uatr.runtime.lines import Line

_MESSAGE = re.compile(rb'\{"type": "(?:event|gap)", (?:"(?:[ !#-\[\]-~]|\\[ -~])*"|[ !#-z])*\}')
# From "Database File Format", section 4.1, at sqlite.org.
_WAL_HEADER = struct.Struct(">8xI4x8s8x")
_FRAME_HEADER = struct.Struct(">II8s8x")


def salvage_lines(file: Path) -> list[Line]:
    """Every whole message, once, with each run's in order of time."""
    lines = []
    for text in dict.fromkeys(_MESSAGE.findall(_last_committed(file))):
        with suppress(ValueError):
            line = json.loads(text)
            if "start_s" in line and (line["type"] == "gap" or {"label", "state"} <= line.keys()):
                lines.append(line)
    return sorted(lines, key=lambda line: (line.get("boot_id", ""), line["start_s"], line.get("state") == "close"))


def _last_committed(file: Path) -> bytes:
    """The file's pages, with those in its write-ahead log in place of the ones that they replace."""
    content = file.read_bytes()
    journal = Path(f"{file}-wal")
    frames = journal.read_bytes() if journal.exists() else b""
    if len(frames) < _WAL_HEADER.size:
        return content
    page_size, salt = _WAL_HEADER.unpack_from(frames)
    if not page_size:
        return content
    pages = {start // page_size + 1: content[start : start + page_size] for start in range(0, len(content), page_size)}
    uncommitted = {}
    frame_size = _FRAME_HEADER.size + page_size
    for start in range(_WAL_HEADER.size, len(frames) - frame_size + 1, frame_size):
        number, pages_at_commit, frame_salt = _FRAME_HEADER.unpack_from(frames, start)
        if frame_salt != salt:  # left over from before the last checkpoint, or damaged
            continue
        uncommitted[number] = frames[start + _FRAME_HEADER.size : start + frame_size]
        if pages_at_commit:
            pages.update(uncommitted)
            uncommitted.clear()
    return b"\0".join(pages.values())
