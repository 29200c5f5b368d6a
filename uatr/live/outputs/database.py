"""The SQLite files that the runner keeps: one writer at a time, and a new file in place of a damaged one."""

import fcntl
import glob
import itertools
import logging
import os
import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from uatr.base.errors import UatrError
from uatr.base.storage import check_format

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")
_HEADER = b"SQLite format 3\0"
_TABLES = "SELECT sql FROM sqlite_master WHERE type = 'table'"
_DAMAGE_WORDS = ("Could not decode to UTF-8", "unsupported file format")


class Database:
    """A file that this runner alone writes. Each commit survives a power cut.

    `formats[0]` is the SQL that makes format 1, `formats[1]` takes that to format 2, and so on.
    Another runner's file, another program's or one of a later format raises `UatrError` at once.
    """

    def __init__(self, path: Path, formats: Sequence[str]) -> None:
        self.path = Path(os.path.realpath(path))
        self._formats = formats
        self._lock: BinaryIO | None = None
        self._connection: sqlite3.Connection | None = None
        try:
            # A full disk or a damaged file must not stop the runner. `run` meets it again, and deals with it.
            with suppress(OSError, sqlite3.Error, UnicodeDecodeError):
                self._claim()
        except UatrError:
            self.close()
            raise

    def run(self, work: Callable[[sqlite3.Connection], _Result]) -> _Result:
        """Call `work`. If that finds damage, set the file aside and call it again with a new one."""
        try:
            return work(self._connect())
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if not is_damage(error):
                raise
            self._set_aside(error)
        return work(self._connect())

    def close(self) -> None:
        self._disconnect()
        if self._lock:
            self._lock.close()
            self._lock = None

    def _claim(self) -> int:
        """Take the lock, and return the file's format, which is 0 if it is new."""
        if self.path.exists() and not _may_be_ours(self.path):
            raise _foreign(self.path)
        self._lock = self._lock or _take_lock(self.path)
        if not self.path.exists():
            return 0
        # A connection that may write would fold a write-ahead log into the file, which may not be ours.
        mode = "ro" if Path(f"{self.path}-wal").exists() else "rw"
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode={mode}", uri=True, timeout=2)) as connection:
            return check_ours(connection, self.path, self._formats)

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            found = self._claim()
            connection = sqlite3.connect(self.path, timeout=2, check_same_thread=False)
            try:
                _prepare(connection, self._formats, found)
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _set_aside(self, error: Exception) -> None:
        self._disconnect()
        for number in itertools.count(1):
            aside = self.path.with_name(f"{self.path.name}.damaged-{number}")
            if not any(self.path.parent.glob(f"{glob.escape(aside.name)}*")):
                break
        # The file itself goes last, so that a new one can never meet the old one's journal.
        for ending in ("-wal", "-shm", "-journal", ""):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{ending}").rename(f"{aside}{ending}")
        log.warning("%s is damaged (%s). It is set aside as %s, and a new one is begun.", self.path, error, aside.name)


def is_damage(error: Exception) -> bool:
    """Whether SQLite blames the file's content, and not a full, busy or read-only disk."""
    # Python raises the base class for SQLITE_CORRUPT and SQLITE_NOTADB, and gives no code before 3.11.
    if type(error) in (sqlite3.DatabaseError, UnicodeDecodeError):
        return True
    return any(words in str(error) for words in _DAMAGE_WORDS)


def damaged_files(path: Path) -> list[Path]:
    """The files that were set aside from `path`, oldest first."""
    path = Path(os.path.realpath(path))
    numbers = {}
    for file in path.parent.glob(f"{glob.escape(path.name)}.damaged-*"):
        if match := re.fullmatch(r"\.damaged-([0-9]+)", file.suffix):
            numbers[file] = int(match[1])
    return sorted(numbers, key=numbers.__getitem__)


def check_ours(connection: sqlite3.Connection, path: Path, formats: Sequence[str]) -> int:
    """The file's format, or 0 if it is empty. Refuses another program's file, and a later format."""
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    check_format(found, path, version=len(formats))
    tables = set(connection.execute(_TABLES))
    with closing(sqlite3.connect(":memory:")) as model:
        model.executescript(";".join(formats[:found]))
        expected = set(model.execute(_TABLES))
    if found < 0 or not expected <= tables or (tables and not found):
        raise _foreign(path)
    return found


def _foreign(path: Path) -> UatrError:
    return UatrError(f"{path} exists, and uatr did not write it for this purpose.", "Move it, or choose another place.")


def _may_be_ours(path: Path) -> bool:
    """Whether it is a SQLite file, or was one until its first page was lost."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(len(_HEADER))
        if _HEADER.startswith(header) or not header.strip(b"\0\xff"):
            return True
        start = file.read(1 << 20)
    return b"\0" * 16 in start and b'"start_s":' in start


def _take_lock(path: Path) -> BinaryIO:
    """The kernel releases it however the process ends. It is on a file of its own, so readers never meet it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = Path(f"{path}.lock").open("ab")  # noqa: SIM115 (held until the runner ends)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise UatrError(
            f"Another runner is writing to {path}.", "Stop it, or give each runner its own --log and --mqtt-outbox."
        ) from None
    return file


def _prepare(connection: sqlite3.Connection, formats: Sequence[str], found: int) -> None:
    if found < len(formats):
        steps = ";".join(formats[found:])
        connection.executescript(
            f"PRAGMA auto_vacuum = FULL; BEGIN; {steps}; PRAGMA user_version = {len(formats)}; COMMIT"
        )
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -256;"
        "PRAGMA wal_autocheckpoint = 16; PRAGMA journal_size_limit = 65536"
    )
