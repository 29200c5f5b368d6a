"""The log's table, and its rows as checked lines."""

import sqlite3
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from uatr.runtime.lines import (
    AisLine,
    ClipLine,
    GapLine,
    LevelsLine,
    Line,
    RemovalLine,
    SensorLine,
    StatusLine,
    UpdateLine,
    WindowLine,
    from_json,
    to_json,
)

FILE_NAME = "log.sqlite"
FORMATS = ["CREATE TABLE lines (id INTEGER PRIMARY KEY, type TEXT NOT NULL, source TEXT NOT NULL, line TEXT NOT NULL)"]
GIVING_WAY = (("window", "status", "update"), ("ais",), ("levels",))
"""The types of line that give way when there is no room, in the order that they do."""
ROUTINE = tuple(kind for kinds in GIVING_WAY for kind in kinds)

_LARGEST = 1e10  # three centuries in seconds


class Entry(NamedTuple):
    source: str
    line: Line


class Loss(NamedTuple):
    """Stands where rows cannot be read."""

    may_hide_event: bool


def insert(connection: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    rows = ((line.type, source, to_json(line, compact=True)) for source, line in entries)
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
        entry = Entry(source.decode(), from_json(text.decode()))
        if entry.line.type == kind.decode() and "\0" not in entry.source and _is_whole(entry.line):
            return entry
    except (ValueError, TypeError, AttributeError):
        pass
    return Loss(may_hide_event=kind not in map(str.encode, ROUTINE))


def _is_whole(line: Line) -> bool:
    """Whether the values that its readers use make sense. One of the wrong type may raise instead."""
    if isinstance(line, RemovalLine):
        return True
    if not (_are_in_range(line.start_s) and _is_time(line.time) and isinstance(line.boot_id, str | None)):
        return False
    if isinstance(line, StatusLine | SensorLine):
        return True
    if isinstance(line, GapLine):
        return _are_in_range(line.end_s, line.lost_s or 0)
    if isinstance(line, ClipLine):
        return _are_in_range(line.end_s) and isinstance(line.label, str) and isinstance(line.clip, str | None)
    if isinstance(line, AisLine):
        numbers = [number for mmsi, at_s, north, east, _, _ in line.reports for number in (mmsi, at_s, north, east)]
        numbers += [mmsi for mmsi, _, _, _ in line.ships]
        return _are_in_range(*line.heard_s, *(line.position or ()), *numbers)
    if isinstance(line, LevelsLine):
        levels = (level for level in (line.broadband_db, *line.bands.values()) if level is not None)
        return _are_in_range(line.end_s, line.seconds, *levels)
    if not (_are_in_range(line.end_s, line.confidence, line.level_db) and isinstance(line.label, str)):
        return False
    if isinstance(line, WindowLine):
        return sum(line.scores.values()) >= 0
    has_state = isinstance(line, UpdateLine) or line.state in ("open", "close")
    return _are_in_range(line.event) and has_state and _is_time(line.end_time)


def _are_in_range(*numbers: float) -> bool:
    return all(abs(number) < _LARGEST for number in numbers)


def _is_time(text: str | None) -> bool:
    if text is None:
        return True
    return text.endswith("Z") and 1000 < datetime.fromisoformat(text[:-1]).year < 9000
