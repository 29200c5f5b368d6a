"""A SQLite log of every line, and clips of passages and of background, within a quota."""

import errno
import sqlite3
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from uatr.base.arrays import Floats
from uatr.live.outputs.clips import Clips
from uatr.live.outputs.database import Database
from uatr.live.outputs.log.passages import with_cut_passages_closed
from uatr.live.outputs.log.space import LogSpace
from uatr.live.outputs.log.table import FILE_NAME, FORMATS, ROUTINE, Entry, check_end, insert, select
from uatr.live.outputs.output import Message, Output
from uatr.live.settings import RunnerSettings
from uatr.runtime.lines import AisLine, ClipLine, EventLine, LevelsLine, Line, StatusLine, UpdateLine, WindowLine
from uatr.runtime.model_file import ModelCard
from uatr.runtime.open_passage import OpenPassage

# Windows wait for this long, or this many, to spare the SD card. Events never wait.
_COMMIT_S = 60.0
_COMMIT_ROWS = 500
# In a passage they wait for less audio, so that a power cut takes well under a minute from it.
_PASSAGE_COMMIT_S = 30.0
_RETRY_S = 5.0
_UPDATES_TO_SKIP = 9
_HELD_EVENTS = 5_000


class Log(Output):
    types = (*Output.types, "levels", "ais", "clip", "update")
    wants_sound = True

    def __init__(self, settings: RunnerSettings, card: ModelCard) -> None:
        self._folder = Path(settings.log)
        self._quota_mb = settings.quota_mb
        self._source = settings.device or settings.input
        self._rate_hz = card.front_end.sample_rate_hz
        self._database = Database(self._folder / FILE_NAME, FORMATS)
        self._last_connection: sqlite3.Connection | None = None
        self._passage = OpenPassage()  # as far as it is stored
        # Each line waits with its place in the order of arrival.
        self._routine: deque[tuple[int, Line]] = deque(maxlen=4 * _COMMIT_ROWS)
        self._urgent: deque[tuple[int, Line]] = deque(maxlen=_HELD_EVENTS)
        self._arrivals = 0
        self._last_update: UpdateLine | None = None
        self._skipped_updates = 0
        self._committed_s = -_COMMIT_S
        self._failed_s = -_RETRY_S

    @cached_property
    def _clips(self) -> Clips:
        """Found on the output's own thread, so that thousands of them do not delay the start."""
        return Clips(self._folder / "clips")

    @cached_property
    def _space(self) -> LogSpace:
        return LogSpace(self._database, self._clips, self._quota_mb)

    def write(self, message: Message) -> None:
        line = message.line
        if isinstance(line, UpdateLine) and not self._keeps(line):
            return
        try:
            if isinstance(line, EventLine | ClipLine) and message.array is not None:
                line = self._with_clip(line, message.array)
        finally:
            self._hold(line)
        if len(self._routine) >= _COMMIT_ROWS:
            self.tick()

    def _keeps(self, update: UpdateLine) -> bool:
        """One update in ten, and each that has news."""
        last, self._last_update = self._last_update, update
        has_news = not last or (last.event, last.label, last.heard) != (update.event, update.label, update.heard)
        is_kept = has_news or self._skipped_updates >= _UPDATES_TO_SKIP
        self._skipped_updates = 0 if is_kept else self._skipped_updates + 1
        return is_kept

    def _with_clip(self, line: EventLine | ClipLine, samples: Floats) -> EventLine | ClipLine:
        try:
            return replace(line, clip=f"clips/{self._save_clip(line, samples).name}")
        except OSError as error:
            subject = "background" if line.event is None else f"event {line.event}"
            raise OSError(f"the clip of {subject} cannot be stored: {error.strerror}") from None

    def _save_clip(self, line: EventLine | ClipLine, samples: Floats) -> Path:
        try:
            return self._clips.save(line, samples, self._rate_hz)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            with suppress(sqlite3.Error):
                self._space.free_disk()
        return self._clips.save(line, samples, self._rate_hz)

    def _hold(self, line: Line) -> None:
        self._arrivals += 1
        waiting = self._routine if line.type in ROUTINE else self._urgent
        waiting.append((self._arrivals, line))

    def tick(self) -> None:
        if self._is_due() and time.monotonic() - self._failed_s >= _RETRY_S:
            self._commit()

    def _is_due(self) -> bool:
        if self._urgent or len(self._routine) >= _COMMIT_ROWS or time.monotonic() - self._committed_s >= _COMMIT_S:
            return True
        if not (self._passage.opening and self._routine):
            return False
        stored = self._passage.last_window or self._passage.opening
        _, newest = self._routine[-1]
        assert isinstance(newest, WindowLine | LevelsLine | StatusLine | AisLine | UpdateLine)
        return newest.start_s - stored.start_s >= _PASSAGE_COMMIT_S

    def close(self) -> None:
        try:
            self._commit()
        finally:
            self._database.close()
            self._space.close()

    def _commit(self) -> None:
        try:
            self._store_making_room()
            self._space.keep_quota()
            if removal := self._space.take_removal():
                self._hold(removal)
                self._store_making_room()
        except (sqlite3.Error, OSError) as error:
            self._failed_s = time.monotonic()
            raise OSError(
                f"{len(self._urgent)} events and gaps and {len(self._routine)} other lines cannot be stored in "
                f"{self._folder}: {error}"
            ) from None
        self._committed_s = time.monotonic()

    def _store_making_room(self) -> None:
        with suppress(sqlite3.OperationalError, OSError):
            return self._store(self._routine, self._urgent)
        with suppress(sqlite3.OperationalError, OSError):
            self._space.free_disk()
        try:
            return self._store(self._routine, self._urgent)
        except sqlite3.OperationalError:
            if self._urgent:
                self._store(self._urgent)
                self._routine.clear()  # after the events, they would read as another run's
            raise

    def _store(self, *queues: deque[tuple[int, Line]]) -> None:
        lines = [line for _, line in sorted(held for queue in queues for held in queue)]

        def work(connection: sqlite3.Connection) -> None:
            insert(connection, [*self._first_entries(connection), *(Entry(self._source, line) for line in lines)])
            self._last_connection = connection

        self._database.run(work)
        for line in lines:
            self._passage.follow(line)
        for queue in queues:
            queue.clear()

    def _first_entries(self, connection: sqlite3.Connection) -> list[Entry]:
        """What a file needs before this run's next lines, so that each passage in it has an `open` and a `close`."""
        if self._last_connection is None:
            check_end(connection)
            return _close_of_cut_passage(connection)
        if connection is self._last_connection:
            return []
        # The last file was set aside.
        return [Entry(self._source, self._passage.opening)] if self._passage.opening else []


def _close_of_cut_passage(connection: sqlite3.Connection) -> list[Entry]:
    last_event = connection.execute("SELECT id FROM lines WHERE type = 'event' ORDER BY id DESC LIMIT 1").fetchone()
    if not last_event:
        return []
    event = next(iter(select(connection, from_id=last_event[0])))
    if not (isinstance(event, Entry) and isinstance(event.line, EventLine) and event.line.state == "open"):
        return []
    entries = with_cut_passages_closed(select(connection, from_id=last_event[0]))
    return [entry for entry in entries if isinstance(entry.line, EventLine) and entry.line.cut_short]


open_output = Log
