"""A read-only live page, served by the runner itself."""

import base64
import json
import logging
import secrets
import sqlite3
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from uatr.base.errors import UatrError
from uatr.frontend.erb import centre_frequencies_hz
from uatr.live.addresses import is_loopback, split_address
from uatr.live.outputs.clips import flac_bytes
from uatr.live.outputs.output import Frames, Message, Output
from uatr.live.outputs.page_history import logged_events
from uatr.live.outputs.page_passages import LISTED, PassageList
from uatr.live.outputs.page_server import PageServer
from uatr.live.settings import RunnerSettings
from uatr.runtime.lines import EventLine, GapLine, SensorLine, StreamLine, UpdateLine, to_dict
from uatr.runtime.model_file import ModelCard

log = logging.getLogger(__name__)

_COLUMNS = 600
_COLUMN_S = 0.1
_MIN_TOKEN = 16
_FILES = {"/": ("page.html", "text/html"), "/page.js": ("page.js", "text/javascript")}


class Page(Output):
    types = (*Output.types, "update", "sensor")
    wants_sound = True
    wants_frames = True

    def __init__(self, settings: RunnerSettings, card: ModelCard) -> None:
        host, port = split_address(f"127.0.0.1:{settings.page}" if settings.page.isdigit() else settings.page)
        if not is_loopback(host) and len(settings.page_token) < _MIN_TOKEN:
            raise UatrError(
                f"A page on {host} can be reached from other machines, so it needs a token.",
                f"Put at least {_MIN_TOKEN} random characters in UATR_PAGE_TOKEN, or page_token in the --config file.",
            )
        self._token = settings.page_token
        self._card = card
        self._lock = threading.Lock()
        self._latest: dict[str, StreamLine] = {}
        self._started_s = self._arrived_s = time.monotonic()
        self._run = secrets.token_hex(4)
        self._passages = PassageList(self._run)
        self._log_folder = Path(settings.log) if settings.log else None
        self._history_problem: str | None = None
        self._columns: deque[bytes] = deque(maxlen=_COLUMNS)
        self._address = host, port
        self._server: PageServer | None = None

    def tick(self) -> None:
        # Bound here, so that an address that is taken, or not up yet at boot, is tried again.
        if self._server is None:
            self._server = PageServer(self._address, self.content, self._token)
            threading.Thread(target=self._server.serve_forever, daemon=True).start()
            host, port = self._address[0], self._server.server_address[1]
            url_host = f"[{host}]" if ":" in host else host
            log.info("Live page: http://%s:%d/%s", url_host, port, "?token=…" if self._token else "")
            if self._log_folder:
                # A large log takes seconds to search, and the page must not wait for that.
                threading.Thread(target=self._read_history, args=[self._log_folder], daemon=True).start()

    def _read_history(self, folder: Path) -> None:
        try:
            lines = logged_events(folder, LISTED + 1)
            with self._lock:
                self._passages.add_earlier(lines, folder)
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            self._history_problem = str(error)

    def write_frames(self, frames: Frames) -> None:
        step = max(1, self._card.front_end.step_frames(_COLUMN_S))
        means = np.add.reduceat(frames.array, np.arange(0, len(frames.array), step)) / step
        decibels = 20 * np.log10(means + 1e-9) + 160
        with self._lock:
            self._columns.extend(map(bytes, (1.5 * decibels).clip(0, 255).astype(np.uint8)))

    def write(self, message: Message) -> None:
        line, array = message.line, message.array
        clip = None if array is None else flac_bytes(array, self._card.front_end.sample_rate_hz)
        with self._lock:
            self._arrived_s = time.monotonic()
            if isinstance(line, EventLine | UpdateLine):
                self._passages.add(line, clip)
                return
            self._latest[line.type] = line
            if isinstance(line, SensorLine) and line.state in ("stalled", "unplugged"):
                self._latest.pop("window", None)  # or it would pass for new when the audio comes back
            elif isinstance(line, GapLine) and line.lost_s is None:
                self._leave_blank(line.end_s - line.start_s)

    def _leave_blank(self, seconds: float) -> None:
        if self._columns:
            blank = bytes(len(self._columns[-1]))
            self._columns.extend(blank for _ in range(min(_COLUMNS, round(seconds / _COLUMN_S))))

    def content(self, path: str) -> tuple[bytes, str] | None:
        if path in _FILES:
            name, kind = _FILES[path]
            return Path(__file__).with_name(name).read_bytes(), f"{kind}; charset=utf-8"
        if path == "/state.json":
            return json.dumps(self._state()).encode(), "application/json"
        with self._lock:
            clip = self._passages.clip(path)
        if isinstance(clip, Path):
            with suppress(OSError):  # the log may have removed it to make room
                return clip.read_bytes(), "audio/flac"
        return (clip, "audio/flac") if isinstance(clip, bytes) else None

    def _state(self) -> dict[str, Any]:
        with self._lock:
            now_s = time.monotonic()
            return {
                **{kind: to_dict(line) for kind, line in self._latest.items()},
                **self._passages.view(),
                "has_log": self._log_folder is not None,
                "history_problem": self._history_problem,
                "labels": self._card.labels,
                "simulated": self._card.simulated,
                "run": self._run,
                "running_s": now_s - self._started_s,
                "age_s": now_s - self._arrived_s,
                "centres_hz": centre_frequencies_hz(self._card.front_end).round().tolist(),
                "columns": base64.b64encode(b"".join(self._columns)).decode(),
            }


open_output = Page
