"""The live page's list of passages: this run's, and those that the log holds from earlier runs."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uatr.runtime.lines import EventLine, UpdateLine, to_dict

LISTED = 100
_CLIPS_IN_MEMORY = 12


@dataclass
class _Row:
    key: str
    first: EventLine
    """Its `open`, unless that is no longer in the log."""
    latest: EventLine | UpdateLine
    clip: bytes | Path | None = None

    @property
    def is_open(self) -> bool:
        return isinstance(self.latest, UpdateLine) or self.latest.state == "open"

    @property
    def identity(self) -> tuple[object, ...]:
        return self.first.boot_id, self.first.event, self.first.start_s, self.first.time


class PassageList:
    def __init__(self, run: str) -> None:
        """`run` keeps a row's key apart from those of the run before, which a browser may still show."""
        self._run = run
        # One more is kept than is listed, to know whether any is left out.
        self._earlier: deque[_Row] = deque(maxlen=LISTED + 1)
        self._own: deque[_Row] = deque(maxlen=LISTED + 1)

    def add(self, line: EventLine | UpdateLine, clip: bytes | None = None) -> None:
        if self._own and self._own[-1].first.event == line.event:
            self._own[-1].latest = line
        elif isinstance(line, EventLine):
            self._own.append(_Row(f"{self._run}-{line.event}", line, line, clip))
            if len(self._own) > _CLIPS_IN_MEMORY:
                self._own[-_CLIPS_IN_MEMORY - 1].clip = None

    def add_earlier(self, lines: list[EventLine], log_folder: Path) -> None:
        for place, line in enumerate(lines):
            if line.state == "close" and self._earlier and self._earlier[-1].is_open:
                self._earlier[-1].latest = line
            else:
                self._earlier.append(_Row(f"{self._run}-log-{place}", line, line, _logged_clip(line, log_folder)))

    def view(self) -> dict[str, Any]:
        """Newest first."""
        rows = self._rows()
        passages = [
            {**to_dict(row.latest), "key": row.key, "open": row.is_open, "clip": row.clip is not None}
            for row in reversed(rows[-LISTED:])
        ]
        return {"passages": passages, "has_more": len(rows) > LISTED}

    def clip(self, path: str) -> bytes | Path | None:
        return next((row.clip for row in self._rows() if path == f"/clips/{row.key}.flac"), None)

    def _rows(self) -> list[_Row]:
        # The log may have had this run's first passages by the time that it was read.
        own = {row.identity for row in self._own}
        return [*(row for row in self._earlier if row.identity not in own), *self._own]


def _logged_clip(line: EventLine, log_folder: Path) -> Path | None:
    if not isinstance(line.clip, str):
        return None
    path = log_folder / "clips" / Path(line.clip).name
    return path if path.is_file() else None
