"""Where the runner's lines go. Each output has a thread and a bounded queue, so none can stall the runner."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple

from uatr.arrays import Floats
from uatr.live.settings import RunnerSettings
from uatr.runtime.lines import Line
from uatr.runtime.model_file import ModelCard

log = logging.getLogger(__name__)

# Each is the name of a setting that turns it on, and of a module here that has `open_output`.
_OPTIONAL = ("log", "mqtt", "nmea", "page")
_QUEUE_MESSAGES = 2_000
_QUEUE_ARRAYS = 16
_TICK_S = 0.5
_CLOSE_S = 5.0
_RECOVERED_S = 70.0  # longer than any output waits between tries


class Message(NamedTuple):
    line: Line
    array: Floats | None = None
    """With an event that opens, the audio that opened it. With `frames`, the newest envelope frames."""


class Output:
    """The interface. Any method may block or raise: that is reported, and it is called again."""

    types: tuple[str, ...] = ("window", "event", "gap", "status")
    wants_sound = False

    def write(self, message: Message) -> None:
        raise NotImplementedError

    def tick(self) -> None:
        """Called after each run of messages, and at least every half second."""

    def close(self) -> None:
        """Called last, on the same thread."""


class _Feed:
    def __init__(self, name: str, output: Output) -> None:
        self.name, self.output = name, output
        self.problem = ""
        self._failed_s = 0.0
        self.dropped = 0
        self.queue: deque[Message] = deque()
        self._arrays_in = self._arrays_out = 0
        self._wake = threading.Event()
        self._closing = False
        self.thread = threading.Thread(target=self._run, name=name, daemon=True)
        self.thread.start()

    def offer(self, message: Message) -> None:
        kind = message.line["type"]
        if kind not in self.output.types:
            return
        if not self.output.wants_sound or self._arrays_in - self._arrays_out >= _QUEUE_ARRAYS:
            message = Message(message.line)
        # Windows give way first, which leaves room for weeks of events.
        if len(self.queue) >= _QUEUE_MESSAGES * (5 if kind in ("event", "gap") else 1):
            self.dropped += 1
            return
        self._arrays_in += message.array is not None
        self.queue.append(message)
        self._wake.set()

    def _run(self) -> None:
        while True:
            self._wake.wait(_TICK_S)
            self._wake.clear()
            closing, failed = self._closing, False
            for _ in range(len(self.queue)):
                message = self.queue.popleft()
                self._arrays_out += message.array is not None
                failed |= self._fails("write", message)
            if (
                not (self._fails("tick") or failed)
                and self.problem
                and time.monotonic() > self._failed_s + _RECOVERED_S
            ):
                log.info("The %s output works again.", self.name)
                self.problem = ""
            if closing:
                self._fails("close")
                return

    def _fails(self, method: str, *arguments: Message) -> bool:
        try:
            getattr(self.output, method)(*arguments)
        except Exception as error:  # whatever an output does, classification goes on
            is_new = not self.problem
            self.problem, self._failed_s = str(error) or repr(error), time.monotonic()
            if is_new:
                log.warning("The %s output has a problem: %s. Classification goes on.", self.name, error)
            return True
        return False

    def close(self) -> None:
        self._closing = True
        self._wake.set()


class Outputs:
    def __init__(self, settings: RunnerSettings, card: ModelCard, stop: threading.Event) -> None:
        from uatr.live.outputs.console import Console

        self._stop = stop
        self._console = Console(as_json=settings.json)
        self._feeds = [
            _Feed(name, import_module(f"{__name__}.{name}").open_output(settings, card))
            for name in _OPTIONAL
            if getattr(settings, name)
        ]
        self.wants_sound = any(feed.output.wants_sound for feed in self._feeds)
        # A device cannot wait for the reader of standard output. A file or a pipe can, and so loses no line.
        self._is_live = bool(settings.device)
        self._feeds.append(_Feed("console", self._console))

    @property
    def closed(self) -> bool:
        """Whether the reader of standard output has gone."""
        return self._console.closed

    def send(self, message: Message) -> None:
        console = self._feeds[-1]
        while not self._is_live and len(console.queue) >= _QUEUE_MESSAGES and not self._stop.wait(0.01):
            pass
        for feed in self._feeds:
            feed.offer(message)

    def health(self) -> Line:
        return {feed.name: {"problem": feed.problem or None, "dropped": feed.dropped} for feed in self._feeds}

    def close(self) -> None:
        for feed in self._feeds:
            feed.close()
        deadline_s = time.monotonic() + _CLOSE_S
        for feed in self._feeds:
            feed.thread.join(max(0, deadline_s - time.monotonic()))
        while not self._is_live and self._feeds[-1].thread.is_alive() and not self._stop.wait(0.01):
            pass


@contextmanager
def open_outputs(settings: RunnerSettings, card: ModelCard, stop: threading.Event) -> Iterator[Outputs]:
    outputs = Outputs(settings, card, stop)
    try:
        yield outputs
    finally:
        outputs.close()
