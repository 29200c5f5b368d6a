"""The stored messages that an MQTT broker has not yet accepted, and the passage that is open."""

import logging
import sqlite3
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from uatr.live.outputs.database import Database, damaged_files
from uatr.live.outputs.mqtt.salvage import salvage_lines
from uatr.runtime.lines import EventLine, Line, UpdateLine, WindowLine, to_json
from uatr.runtime.open_passage import OpenPassage

log = logging.getLogger(__name__)

FORMATS = (
    "CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, payload TEXT NOT NULL)",
    # At most one row: the `close` to send if this run never sends its own.
    "CREATE TABLE open_passage (topic TEXT NOT NULL, payload TEXT NOT NULL)",
)
OUTBOX_MESSAGES = 200_000
PROGRESS_S = 30.0
"""An open passage is stored again when it has grown by this much audio. Storing every window would wear an SD card."""
_UNSTORED_MESSAGES = 5_000
_INSERT = "INSERT INTO outbox (topic, payload) VALUES (:topic, :payload)"


class Publication(NamedTuple):
    topic: str
    payload: str
    row: int | None = None


class Outbox:
    def __init__(self, path: Path, topic_of: Callable[[Line], str]) -> None:
        self._database = Database(path, FORMATS)
        self._topic_of = topic_of
        self._checked: sqlite3.Connection | None = None
        self._salvaged: set[Path] = set()
        self._passage = OpenPassage()
        self._stored_close: EventLine | None = None
        self._accepted: list[Publication] = []
        self._taken_to_row = 0
        self.unstored: deque[Publication] = deque(maxlen=_UNSTORED_MESSAGES)
        self.has_unsent = True

    def add(self, line: Line) -> None:
        """A window or an update only moves the open passage on. Any other line is a message."""
        self._passage.follow(line)
        if not isinstance(line, WindowLine | UpdateLine):
            self.unstored.append(self._publication(line))

    def remove(self, publication: Publication) -> None:
        if publication.row is not None:
            self._accepted.append(publication)
        elif publication in self.unstored:
            self.unstored.remove(publication)

    def store(self) -> None:
        """One transaction for all that has changed, so that an `open` is never stored without its passage."""
        close = self._passage.closing_line()
        if self.unstored or self._accepted or not self._checked or self._has_moved_on(close):
            self._database.run(lambda connection: self._store(connection, close))

    def take(self, count: int, *, skipping: Collection[str]) -> list[Publication]:
        """The oldest messages not taken since `rewind`, except those with these topics."""
        if not self.has_unsent:
            return []
        return self._database.run(lambda connection: self._take(connection, count, skipping))

    def rewind(self) -> None:
        self._taken_to_row, self.has_unsent = 0, True

    def close(self) -> None:
        self._database.close()

    def _publication(self, line: Line) -> Publication:
        return Publication(self._topic_of(line), to_json(line))

    def _has_moved_on(self, close: EventLine | None) -> bool:
        if close and self._stored_close and close.event == self._stored_close.event:
            has_new_label = close.label != self._stored_close.label
            return has_new_label or abs(close.end_s - self._stored_close.end_s) >= PROGRESS_S
        return close != self._stored_close

    def _store(self, connection: sqlite3.Connection, close: EventLine | None) -> None:
        self._recover(connection)
        with connection:
            # By payload too, since a row's number means nothing in the file that replaces a damaged one.
            accepted = [one._asdict() for one in self._accepted]
            connection.executemany("DELETE FROM outbox WHERE id = :row AND payload = :payload", accepted)
            connection.executemany(_INSERT, [one._asdict() for one in self.unstored])
            connection.execute("DELETE FROM outbox WHERE id <= (SELECT max(id) FROM outbox) - ?", [OUTBOX_MESSAGES])
            connection.execute("DELETE FROM open_passage")
            if close:
                connection.execute(
                    "INSERT INTO open_passage VALUES (:topic, :payload)", self._publication(close)._asdict()
                )
        self.has_unsent |= bool(self.unstored)
        self._stored_close = close
        self._accepted.clear()
        self.unstored.clear()

    def _take(self, connection: sqlite3.Connection, count: int, skipping: Collection[str]) -> list[Publication]:
        self._recover(connection)
        marks = ", ".join("?" for _ in skipping)
        query = f"SELECT topic, payload, id FROM outbox WHERE id > ? AND topic NOT IN ({marks}) ORDER BY id LIMIT ?"
        rows = connection.execute(query, [self._taken_to_row, *skipping, count + 1]).fetchall()
        taken = [_whole(Publication(*row)) for row in rows[:count]]
        self.has_unsent = len(rows) > count
        if not self.has_unsent:
            self._taken_to_row = connection.execute("SELECT coalesce(max(id), 0) FROM outbox").fetchone()[0]
        elif taken:
            self._taken_to_row = taken[-1].row or 0
        return taken

    def _recover(self, connection: sqlite3.Connection) -> None:
        """Once for each file: check it, queue the `close` that an earlier run owes, and salvage damaged files."""
        if connection is self._checked:
            return
        verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        # So that salvage cannot find the stored `close` of a passage that has since gone on or ended.
        connection.execute("PRAGMA secure_delete = ON")
        for file in damaged_files(self._database.path):
            self._salvage(connection, file)
        with connection:
            connection.execute("INSERT INTO outbox (topic, payload) SELECT topic, payload FROM open_passage")
            connection.execute("DELETE FROM open_passage")
        self._checked, self._stored_close = connection, None
        self.rewind()

    def _salvage(self, connection: sqlite3.Connection, file: Path) -> None:
        marker = Path(f"{file}.salvaged")
        if file in self._salvaged or marker.exists():
            return
        self._salvaged.add(file)
        try:
            # This run will close its own passage.
            lines = [line for line in salvage_lines(file) if line != self._stored_close]
        except OSError as error:
            log.warning("Nothing can be salvaged from %s: %s.", file, error.strerror)
            return
        try:
            with connection:
                connection.executemany(_INSERT, [self._publication(line)._asdict() for line in lines])
        except sqlite3.Error:
            self._salvaged.remove(file)
            raise
        log.warning("%d messages were salvaged from %s, and will be sent.", len(lines), file)
        with suppress(OSError):  # without it, the next start only sends them again
            marker.touch()


def _whole(publication: Publication) -> Publication:
    """SQLite has no checksums, so it does not notice zeros inside a row."""
    texts = publication.topic, publication.payload
    if not all(isinstance(text, str) and text and "\0" not in text for text in texts):
        raise sqlite3.DatabaseError("a message is not whole")
    return publication
