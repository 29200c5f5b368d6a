"""What the log gives up, and in what order, when it outgrows its quota or the disk fills."""

import errno
import logging
import os
import sqlite3
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from uatr.base.errors import UatrError
from uatr.live.outputs.clips import Clips
from uatr.live.outputs.database import Database
from uatr.live.outputs.log.damaged import damaged_logs, thin, with_journals
from uatr.live.outputs.log.table import GIVING_WAY
from uatr.runtime.lines import RemovalLine

log = logging.getLogger(__name__)

_CLIPS_SHARE = 0.5
# Freeing down to this share of the quota makes removals rare.
_LOW_WATER = 0.9
_JOURNAL_BYTES = 128 << 10
# Even deleting rows needs room, so this much of the disk is held back for the day it fills.
_RESERVE_BYTES = 512 << 10
_ROWS_WITHIN_RESERVE = 200
_NEWEST_ROWS = 50


class LogSpace:
    def __init__(self, database: Database, clips: Clips, quota_mb: float) -> None:
        self._database, self._clips = database, clips
        self._quota_bytes = quota_mb * 1e6 - _JOURNAL_BYTES
        self._reserve: IO[bytes] | None = None
        self._removed_clips: list[str] = []
        self._removed_lines = 0
        self._only_events: set[Path] = set()

    def keep_quota(self) -> None:
        """Clips may keep half of the quota and lines the other half. Each may use what the other does not."""
        if self._size_bytes() > self._quota_bytes:
            rows = max(20, min(20_000, round(self._quota_bytes / 20_000)))
            target_bytes = _LOW_WATER * self._quota_bytes
            while self._size_bytes() > target_bytes:
                has_removed = (
                    (self._clips.size_bytes > _CLIPS_SHARE * target_bytes and self._remove_clip())
                    or self._thin_damaged_file()
                    or self._remove_routine_rows(rows)
                    or self._remove_clip()
                    or self._remove_damaged_file()
                    or self._remove_rows(rows)
                )
                if not has_removed:
                    break
        if not self._reserve:
            with suppress(OSError):
                self._reserve = self._allocate(_RESERVE_BYTES)

    def free_disk(self) -> None:
        """If the disk is full, make room: from clips, then from windows, AIS and levels, then from damaged files."""
        self.close()
        while self._disk_is_full():
            has_removed = (
                self._remove_clip() or self._remove_routine_rows(_ROWS_WITHIN_RESERVE) or self._remove_damaged_file()
            )
            if not has_removed:
                return

    def take_removal(self) -> RemovalLine | None:
        """A line that records what was removed since the last one."""
        clips, lines = self._removed_clips, self._removed_lines
        if not (clips or lines):
            return None
        self._removed_clips, self._removed_lines = [], 0
        log.info("To make room in the log, %d clips and %d lines were removed.", len(clips), lines)
        return RemovalLine(clips=clips, lines=lines)

    def close(self) -> None:
        if self._reserve:
            self._reserve.close()
            self._reserve = None

    def _allocate(self, size_bytes: int) -> IO[bytes]:
        """A file with no name, which is gone however the runner ends."""
        file = tempfile.TemporaryFile(dir=self._database.path.parent, buffering=0)  # noqa: SIM115
        try:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size_bytes)
        except OSError:
            file.close()
            raise
        return file

    def _disk_is_full(self) -> bool:
        # Tried, and not read from the free space, which knows nothing of user quotas or the blocks kept for root.
        try:
            self._allocate(2 * _RESERVE_BYTES).close()
        except OSError as error:
            return error.errno in (errno.ENOSPC, errno.EDQUOT)
        return False

    def _size_bytes(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        lines_bytes: int = self._database.run(lambda connection: connection.execute(query).fetchone()[0])
        damaged = [part for file in damaged_logs(self._database.path) for part in with_journals(file)]
        return lines_bytes + self._clips.size_bytes + sum(part.stat().st_size for part in damaged)

    def _remove_clip(self) -> bool:
        if name := self._clips.remove_oldest():
            self._removed_clips.append(name)
        return bool(name)

    def _remove_routine_rows(self, count: int) -> bool:
        return any(self._remove_rows(count, kinds) for kinds in GIVING_WAY)

    def _remove_rows(self, count: int, kinds: tuple[str, ...] = ()) -> bool:
        """The oldest of these types, or of any."""
        which = f"type IN ({','.join('?' * len(kinds))})" if kinds else "1"
        # The newest rows stay, because they say how far an open passage has got.
        old = f"id < (SELECT max(id) FROM lines) - {_NEWEST_ROWS}"
        oldest = f"SELECT id FROM lines WHERE {which} AND {old} ORDER BY id LIMIT {count}"

        def delete(connection: sqlite3.Connection) -> int:
            with connection:
                removed = connection.execute(f"DELETE FROM lines WHERE id IN ({oldest})", kinds).rowcount
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")  # only now does the file shrink
            return removed

        damaged = damaged_logs(self._database.path)
        removed = self._database.run(delete)
        self._removed_lines += removed
        return bool(removed) or damaged_logs(self._database.path) != damaged

    def _thin_damaged_file(self) -> bool:
        for path in damaged_logs(self._database.path):
            if path not in self._only_events:
                try:
                    removed = thin(path)
                except (OSError, sqlite3.Error, UatrError):  # such as no room for the copy
                    removed = 0
                self._removed_lines += removed
                if not removed:
                    self._only_events.add(path)
                return True
        return False

    def _remove_damaged_file(self) -> bool:
        damaged = damaged_logs(self._database.path)
        if damaged:
            for part in with_journals(damaged[0]):
                part.unlink()
            self._only_events.discard(damaged[0])
            log.warning("To make room in the log, %s was removed.", damaged[0])
        return bool(damaged)
