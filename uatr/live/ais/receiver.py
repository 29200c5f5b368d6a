"""The thread that reads and decodes an AIS feed, so that the feed can neither stall nor stop the runner."""

import logging
import threading
import time
from collections import deque

from uatr.ais.coverage import LONGEST_QUIET_S
from uatr.ais.sentences import MAX_LINE, Decoder, Message
from uatr.live.ais.ports import Read, port_opener

log = logging.getLogger(__name__)

# Both radio channels together carry 75 sentences a second, which is about 4 kB.
_MOST_BYTES_A_SECOND = 50_000
_FLOOD = f"over {_MOST_BYTES_A_SECOND // 1000} kB a second are arriving, so some are dropped"
_FLOOD_OVER_S = 3.0
_QUEUE_MESSAGES = 5_000
_RETRY_S = 1.0
# A server that vanishes without closing its connection shows only as silence.
_REOPEN_AFTER_S = 300.0
_WARN_EVERY_S = 600.0


class Receiver:
    def __init__(self, source: str, baud: int) -> None:
        self._open = port_opener(source, baud)
        self._decoder = Decoder()
        self.queue: deque[Message] = deque(maxlen=_QUEUE_MESSAGES)
        """Timed by `time.monotonic`."""
        self.messages = 0
        self._failure = ""
        self._heard_s: float | None = None
        self._flooded_s = self._warned_s = float("-inf")
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="ais", daemon=True)
        self._thread.start()

    @property
    def is_flooded(self) -> bool:
        return time.monotonic() - self._flooded_s < _FLOOD_OVER_S

    @property
    def problem(self) -> str:
        if self.is_flooded:
            return _FLOOD
        if self._failure:
            return self._failure
        if self._heard_s is not None:
            is_quiet = time.monotonic() - self._heard_s > LONGEST_QUIET_S
            return f"no AIS message has arrived for over {LONGEST_QUIET_S} s" if is_quiet else ""
        if self._decoder.bad_lines:
            return "what arrives is not AIS: check the source and its baud rate"
        return "waiting for an AIS message"

    def close(self) -> None:
        self._stop.set()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                with self._open() as read:
                    self._listen(read)
            except Exception as error:  # whatever the feed does, classification goes on
                self._failure, self._heard_s = str(error) or repr(error), None
                self._warn(self._failure)
            self._stop.wait(_RETRY_S)

    def _listen(self, read: Read) -> None:
        """Returns on a flood: closing the port drops its backlog, which would otherwise be timed too late."""
        opened_s = second_s = arrived_s = time.monotonic()
        held, budget = b"", _MOST_BYTES_A_SECOND
        while not self._stop.is_set():
            data, now_s = read(), time.monotonic()
            if now_s - opened_s >= _RETRY_S:  # a server that accepts and closes at once has not recovered
                self._failure = ""
            if now_s - second_s >= 1:
                second_s, budget = now_s, _MOST_BYTES_A_SECOND
            # Each line costs work, however short it is.
            budget -= max(len(data), 20 * (data.count(b"\n") + data.count(b"\r")))
            if budget < 0:
                self._flooded_s = now_s
                self._warn(_FLOOD)
                return
            if data:
                arrived_s = now_s
                *lines, held = (held + data).replace(b"\r", b"\n").split(b"\n")
                if len(held) > MAX_LINE:
                    lines, held = [*lines, held], b""
                for line in lines:
                    self._decode(line, now_s)
            elif now_s - arrived_s > _REOPEN_AFTER_S:
                return

    def _decode(self, line: bytes, now_s: float) -> None:
        if message := self._decoder.feed(line, now_s):
            self.queue.append(message)
            if message.is_received:
                self.messages += 1
                self._failure, self._heard_s = "", now_s

    def _warn(self, problem: str) -> None:
        if time.monotonic() - self._warned_s >= _WARN_EVERY_S:
            self._warned_s = time.monotonic()
            log.warning("The AIS feed has a problem: %s. Classification goes on.", problem)
