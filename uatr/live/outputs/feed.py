"""An output's thread and bounded queue, so that it can neither stall nor stop the runner."""

import logging
import re
import threading
import time
from collections import deque

from uatr.live.outputs.output import Frames, Message, Output

log = logging.getLogger(__name__)

QUEUE_MESSAGES = 2_000
_QUEUE_ARRAYS = 16
_TICK_S = 0.5
_RECOVERED_S = 70.0  # longer than any output waits between tries


class Feed:
    def __init__(self, name: str, output: Output) -> None:
        self.name, self.output = name, output
        self.problem = ""
        self._reported: set[str] = set()
        self._failed_s = 0.0
        self.dropped = 0
        self.queue: deque[Message | Frames] = deque()
        self._arrays_in = self._arrays_out = 0
        self._wake = threading.Event()
        self._closing = False
        self.thread = threading.Thread(target=self._run, name=name, daemon=True)
        self.thread.start()

    def offer(self, message: Message) -> None:
        kind = message.line.type
        if kind not in self.output.types:
            return
        if not self.output.wants_sound or not self._has_room_for_array():
            message = Message(message.line)
        # Windows give way first, which leaves room for days of events and levels.
        self._enqueue(message, limit=QUEUE_MESSAGES * (5 if kind in ("event", "gap", "levels", "ais", "clip") else 1))

    def offer_frames(self, frames: Frames) -> None:
        if self.output.wants_frames and self._has_room_for_array():
            self._enqueue(frames, limit=QUEUE_MESSAGES)

    def _has_room_for_array(self) -> bool:
        return self._arrays_in - self._arrays_out < _QUEUE_ARRAYS

    def _enqueue(self, message: Message | Frames, *, limit: int) -> None:
        if len(self.queue) >= limit:
            self.dropped += 1
            return
        if message.array is not None:
            self._arrays_in += 1
        self.queue.append(message)
        self._wake.set()

    def _run(self) -> None:
        while True:
            self._wake.wait(_TICK_S)
            self._wake.clear()
            closing, failed = self._closing, False
            for _ in range(len(self.queue)):
                message = self.queue.popleft()
                if message.array is not None:
                    self._arrays_out += 1
                failed |= self._fails("write_frames" if isinstance(message, Frames) else "write", message)
            failed |= self._fails("tick")
            if self.problem and not failed and time.monotonic() > self._failed_s + _RECOVERED_S:
                log.info("The %s output works again.", self.name)
                self.problem = ""
                self._reported.clear()
            if closing:
                self._fails("close")
                return

    def _fails(self, method: str, *arguments: Message | Frames) -> bool:
        try:
            getattr(self.output, method)(*arguments)
        except Exception as error:  # whatever an output does, classification goes on
            self.problem, self._failed_s = str(error) or repr(error), time.monotonic()
            # Each cause is said once, however its counts change.
            cause = re.sub(r"\d+", "", self.problem)
            if cause not in self._reported:
                self._reported.add(cause)
                log.warning("The %s output has a problem: %s. Classification goes on.", self.name, error)
            return True
        return False

    def close(self) -> None:
        self._closing = True
        self._wake.set()
