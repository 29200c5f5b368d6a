"""Every row that can be read from a log and from the damaged files set aside from it."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from uatr.base.errors import UatrError
from uatr.live.outputs.database import check_ours, is_damage
from uatr.live.outputs.log.damaged import damaged_logs, is_log
from uatr.live.outputs.log.salvage import SQLITE_HEADER, salvage
from uatr.live.outputs.log.table import FILE_NAME, FORMATS, Entry, Loss, select

log = logging.getLogger(__name__)

_ROW_BYTES = 300  # roughly, for the progress bar
_REMEDY = "Name the folder that the runner's --log was given."


class LogReader:
    """Can be read more than once, and gives the same rows although the runner goes on writing."""

    def __init__(self, place: Path, stack: ExitStack) -> None:
        path = place / FILE_NAME if place.is_dir() else place
        self._salvaged = damaged_logs(path)
        self._connection = None
        if path.is_file():
            self._connection = _open_if_sound(path, stack)
        elif not self._salvaged:
            raise UatrError(f"There is no log at {path}.", _REMEDY)
        for file in self._salvaged:
            log.warning("%s was set aside as damaged. Its whole rows are exported, and others may be lost.", file)
        files = [*self._salvaged, path] if path.is_file() else self._salvaged
        if not self._connection:
            self._salvaged = files
        self.estimated_rows = sum(file.stat().st_size for file in files) // _ROW_BYTES

    def __iter__(self) -> Iterator[Entry | Loss]:
        for file in self._salvaged:
            yield from salvage(file)
            yield Loss(may_hide_event=True)
        if self._connection:
            yield from select(self._connection)


def _open_if_sound(path: Path, stack: ExitStack) -> sqlite3.Connection | None:
    """None if the file must be read page by page."""
    with path.open("rb") as file:
        problem = "" if file.read(len(SQLITE_HEADER)) == SQLITE_HEADER else "its first page is lost"
    if problem and not is_log(path):
        raise UatrError(f"{path} is not a runner's log.", _REMEDY)
    try:
        if not problem:
            connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
            stack.enter_context(closing(connection))
            connection.execute("BEGIN")
            if not check_ours(connection, path, FORMATS):
                return None  # the runner was stopped before it had made its table
            if connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                return connection
            problem = "some of its pages are lost"
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if not is_damage(error):
            return None  # in a read-only folder, SQLite cannot make the files that it needs even to read
        problem = str(error)
    log.warning("%s is damaged: %s. Its whole rows are exported, and others may be lost.", path, problem)
    return None
