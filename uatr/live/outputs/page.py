"""A read-only live page, served by the runner itself."""

import base64
import json
import logging
import threading
import time
from collections import deque
from pathlib import Path

import numpy as np

from uatr.base.errors import UatrError
from uatr.frontend.erb import centre_frequencies_hz
from uatr.live.addresses import is_loopback, split_address
from uatr.live.outputs.clips import flac_bytes
from uatr.live.outputs.output import Frames, Message, Output
from uatr.live.outputs.page_server import PageServer
from uatr.live.settings import RunnerSettings
from uatr.runtime.lines import EventLine, StreamLine, WindowLine, to_dict
from uatr.runtime.model_file import ModelCard

log = logging.getLogger(__name__)

_EVENTS = 12
_COLUMNS = 600
_COLUMN_S = 0.1
_MIN_TOKEN = 16
_FILES = {"/": ("page.html", "text/html"), "/page.js": ("page.js", "text/javascript")}


class Page(Output):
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
        self._arrived_s: float | None = None
        self._events: dict[int, EventLine] = {}
        self._clips: dict[int, bytes] = {}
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

    def write_frames(self, frames: Frames) -> None:
        step = max(1, self._card.front_end.step_frames(_COLUMN_S))
        means = np.add.reduceat(frames.array, np.arange(0, len(frames.array), step)) / step
        decibels = 20 * np.log10(means + 1e-9) + 160
        with self._lock:
            self._columns.extend(map(bytes, (1.5 * decibels).clip(0, 255).astype(np.uint8)))

    def write(self, message: Message) -> None:
        line, array = message.line, message.array
        with self._lock:
            if isinstance(line, EventLine):
                self._events[line.event] = line
                if array is not None:
                    self._clips[line.event] = flac_bytes(array, self._card.front_end.sample_rate_hz)
                for kept in (self._events, self._clips):
                    kept.pop(line.event - _EVENTS, None)
            else:
                self._latest[line.type] = line
                if isinstance(line, WindowLine):
                    self._arrived_s = time.monotonic()

    def content(self, path: str) -> tuple[bytes, str] | None:
        if path in _FILES:
            name, kind = _FILES[path]
            return Path(__file__).with_name(name).read_bytes(), f"{kind}; charset=utf-8"
        with self._lock:
            if path != "/state.json":
                return next(
                    ((clip, "audio/flac") for n, clip in self._clips.items() if path == f"/clips/{n}.flac"), None
                )
            state = {
                **{kind: to_dict(line) for kind, line in self._latest.items()},
                "labels": self._card.labels,
                "simulated": self._card.simulated,
                "age_s": None if self._arrived_s is None else time.monotonic() - self._arrived_s,
                "events": [{**to_dict(line), "clip": number in self._clips} for number, line in self._events.items()],
                "centres_hz": centre_frequencies_hz(self._card.front_end).round().tolist(),
                "columns": base64.b64encode(b"".join(self._columns)).decode(),
            }
        return json.dumps(state).encode(), "application/json"


open_output = Page
