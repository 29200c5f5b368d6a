"""The log's table, and its rows as checked lines."""

import json
import sqlite3
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from uatr.runtime.lines import Line

FILE_NAME = "log.sqlite"
FORMATS = ["CREATE TABLE lines (id INTEGER PRIMARY KEY, type TEXT NOT NULL, source TEXT NOT NULL, line TEXT NOT NULL)"]
ROUTINE = ("window", "status")
"""The types of line that give way when there is no room."""

_RESULT = ("start_s", "end_s", "confidence", "level_db")
_NUMBERS = {"window": _RESULT, "event": (*_RESULT, "event"), "gap": ("start_s", "end_s"), "status": ("start_s",)}
_LARGEST = 1e10  # three centuries in seconds


class Entry(NamedTuple):
    source: str
    line: Line


class Loss(NamedTuple):
    """Stands where rows cannot be read."""

    may_hide_event: bool


def insert(connection: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    rows = ((line["type"], source, json.dumps(line, separators=(",", ":"))) for source, line in entries)
    with connection:
        connection.executemany("INSERT INTO lines (type, source, line) VALUES (?, ?, ?)", rows)


def select(connection: sqlite3.Connection, *, from_id: int = 0) -> Iterable[Entry | Loss]:
    # As bytes, because text that is not UTF-8 would end the query.
    columns = "CAST(type AS BLOB), CAST(source AS BLOB), CAST(line AS BLOB)"
    return (
        parse(*row) for row in connection.execute(f"SELECT {columns} FROM lines WHERE id >= ? ORDER BY id", [from_id])
    )


def check_end(connection: sqlite3.Connection) -> None:
    """Raise as SQLite does for damage. It would itself add rows to a half-zeroed last page, and misnumber them."""
    newest = "SELECT CAST(line AS BLOB) FROM lines ORDER BY id DESC LIMIT 100"
    if any(text is None or b"\0" in text for (text,) in connection.execute(newest).fetchall()):
        raise sqlite3.DatabaseError("its newest rows are partly lost")


def parse(kind: bytes, source: bytes, text: bytes) -> Entry | Loss:
    try:
        entry = Entry(source.decode(), json.loads(text.decode()))
        if entry.line["type"] == kind.decode() and "\0" not in entry.source and _is_whole(entry.line):
            return entry
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return Loss(may_hide_event=kind not in (b"window", b"status"))


def _is_whole(line: Line) -> bool:
    """Whether it has all that its readers use. A missing key or a wrong type raises."""
    kind = line["type"]
    if kind not in _NUMBERS:
        return True
    for key in _NUMBERS[kind]:
        if not abs(line[key]) < _LARGEST:
            return False
    if not (_is_time(line["time"]) and isinstance(line.get("boot_id", ""), str)):
        return False
    if kind == "window":
        return isinstance(line["label"], str) and sum(line["scores"].values()) >= 0
    if kind == "event":
        return isinstance(line["label"], str) and line["state"] in ("open", "close") and _is_time(line["end_time"])
    return True


def _is_time(text: str | None) -> bool:
    if text is None:
        return True
    return text.endswith("Z") and 1000 < datetime.fromisoformat(text[:-1]).year < 9000
