"""Where the runner's lines go: standard output, and each output that the settings turn on."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from uatr.live.outputs.console import Console
from uatr.live.outputs.feed import QUEUE_MESSAGES, Feed
from uatr.live.outputs.output import Frames, Message
from uatr.live.settings import RunnerSettings
from uatr.runtime.lines import OutputHealth
from uatr.runtime.model_file import ModelCard

# By the setting that turns it on, the module here that has its `open_output`.
_OPTIONAL = {"log": "log.writer", "mqtt": "mqtt.publisher", "nmea": "nmea", "page": "page"}
_CLOSE_S = 5.0


class Outputs:
    def __init__(self, settings: RunnerSettings, card: ModelCard, stop: threading.Event) -> None:
        self._stop = stop
        self._console = Console(as_json=settings.json, with_updates=settings.is_real_time)
        self._feeds: list[Feed] = []
        try:
            for name, module in _OPTIONAL.items():
                if getattr(settings, name):
                    output = import_module(f"{__name__}.{module}").open_output(settings, card)
                    self._feeds.append(Feed(name, output))
        except BaseException:
            self._close_feeds()  # which releases their locks
            raise
        self.wants_sound = any(feed.output.wants_sound for feed in self._feeds)
        # A device cannot wait for the reader of standard output. A file or a pipe can, and so loses no line.
        self._is_live = bool(settings.device)
        self._feeds.append(Feed("console", self._console))

    @property
    def closed(self) -> bool:
        """Whether the reader of standard output has gone."""
        return self._console.closed

    def wants(self, line_type: str) -> bool:
        return any(line_type in feed.output.types for feed in self._feeds)

    def send(self, message: Message) -> None:
        console = self._feeds[-1]
        while not self._is_live and len(console.queue) >= QUEUE_MESSAGES and not self._stop.wait(0.01):
            pass
        for feed in self._feeds:
            feed.offer(message)

    def send_frames(self, frames: Frames) -> None:
        for feed in self._feeds:
            feed.offer_frames(frames)

    def health(self) -> dict[str, OutputHealth]:
        return {feed.name: OutputHealth(problem=feed.problem or None, dropped=feed.dropped) for feed in self._feeds}

    def _close_feeds(self) -> None:
        for feed in self._feeds:
            feed.close()
        deadline_s = time.monotonic() + _CLOSE_S
        for feed in self._feeds:
            feed.thread.join(max(0, deadline_s - time.monotonic()))

    def close(self) -> None:
        self._close_feeds()
        while not self._is_live and self._feeds[-1].thread.is_alive() and not self._stop.wait(0.01):
            pass


@contextmanager
def open_outputs(settings: RunnerSettings, card: ModelCard, stop: threading.Event) -> Iterator[Outputs]:
    outputs = Outputs(settings, card, stop)
    try:
        yield outputs
    finally:
        outputs.close()
