"""The passages of earlier runs, read back from the log for the live page."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path

from uatr.live.outputs.log.passages import with_cut_passages_closed
from uatr.live.outputs.log.table import FILE_NAME, Entry, Loss, parse, select
from uatr.runtime.lines import EventLine

_NEWEST_EVENTS = """
    SELECT id, CAST(source AS BLOB), CAST(line AS BLOB) FROM lines WHERE type = 'event' ORDER BY id DESC LIMIT ?
"""


def logged_events(folder: Path, passages: int) -> list[EventLine]:
    """The lines of that many of the newest passages, oldest first. One that was left open is closed as cut short."""
    path = (folder / FILE_NAME).resolve()
    if not path.exists():
        return []
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        if not connection.execute("PRAGMA table_info(lines)").fetchall():
            return []  # the log is only now being made
        entries = with_cut_passages_closed(_newest_rows(connection, events=2 * passages))
        return [entry.line for entry in entries if isinstance(entry.line, EventLine)]


def _newest_rows(connection: sqlite3.Connection, events: int) -> Iterable[Entry | Loss]:
    newest_first = connection.execute(_NEWEST_EVENTS, [events]).fetchall()
    rows = {row_id: parse(b"event", source, text) for row_id, source, text in reversed(newest_first)}
    last = rows[max(rows)] if rows else None
    if isinstance(last, Entry) and isinstance(last.line, EventLine) and last.line.state == "open":
        # Only the windows after it say how far that passage had got.
        return chain(rows.values(), select(connection, from_id=max(rows) + 1))
    return rows.values()
