"""A capture device as a source that never ends: it is reopened whenever it is missing, pulled out or stalled."""

import json
import logging
import queue
import select
import subprocess
import threading
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from uatr.audio.samples import as_samples
from uatr.base.errors import UatrError
from uatr.live import capture
from uatr.live.cards.card import READ_S
from uatr.live.children import start_module
from uatr.live.clock import StreamClock
from uatr.live.sources import IDLE_S, STALL_S, Audio, Gap
from uatr.live.timeline import Timeline

log = logging.getLogger(__name__)

_OPEN_S = 30.0
_RETRY_S = (0.5, 10.0)
# Audio waiting for the classifier: nearly three minutes at 48 kHz.
_QUEUE_BYTES = 16 << 20


class _Chunk(NamedTuple):
    data: bytes
    dtype: str
    rate_hz: int
    arrival_s: float
    broken_by: str
    dropped_s: float


class DeviceSource:
    def __init__(self, device: str, rate_hz: int | None, channel: int, *, trust_clock: bool) -> None:
        self.name = device
        self.problem = ""
        self.is_unplugged = False
        self._rate_hz, self._channel = rate_hz, channel
        self._clock = StreamClock(trusted=trust_clock)
        self.unix_time = self._clock.unix_time
        self._queue: queue.SimpleQueue[_Chunk | UatrError] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._has_opened = False
        self._broken_by, self._dropped_s = "", 0.0

    def items(self) -> Generator[Audio | Gap | None]:
        timeline = Timeline(self._clock)
        threading.Thread(target=self._keep_capturing, name="capture", daemon=True).start()
        try:
            while True:
                try:
                    chunk = self._queue.get(timeout=IDLE_S)
                except queue.Empty:
                    yield None
                    continue
                if isinstance(chunk, UatrError):
                    raise chunk
                audio = Audio(as_samples(np.frombuffer(chunk.data, chunk.dtype)), chunk.rate_hz)
                yield from timeline.add(audio, chunk.arrival_s, broken_by=chunk.broken_by, dropped_s=chunk.dropped_s)
        finally:
            self._stopping.set()

    def _keep_capturing(self) -> None:
        delay_s = _RETRY_S[0]
        while not self._stopping.is_set():
            started_s = capture.steady_s()
            try:
                problem = self._capture()
            except UatrError as error:
                # A mistake in the command is for a person to mend, but nobody is there once it has worked.
                if not self._has_opened:
                    self._queue.put(error)
                    return
                problem = error.cause
            except OSError as error:
                problem = f"the capture process cannot start: {error}"
            if problem != self.problem and not self._stopping.is_set():
                log.warning("No audio: %s. Retrying until there is. --list-devices shows what is plugged in.", problem)
            self.problem = self._broken_by = problem
            delay_s = _RETRY_S[0] if capture.steady_s() - started_s > _OPEN_S else min(1.5 * delay_s, _RETRY_S[1])
            self._stopping.wait(delay_s)

    def _capture(self) -> str:
        """Run one capture process until it fails, and say how it did."""
        arguments = json.dumps([self.name, self._rate_hz, self._channel])
        child = start_module(capture.__name__, arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert child.stdin and child.stdout
        pipe, patience_s = child.stdout, _OPEN_S

        def read(size: int) -> bytes:
            data = b""
            while len(data) < size:
                if not select.select([pipe], [], [], patience_s)[0]:
                    raise EOFError(f"{self.name} has stalled")
                if not (more := pipe.read(size - len(data))):
                    raise EOFError(f"the capture of {self.name} has ended")
                data += more
            return data

        try:
            while not self._stopping.is_set():
                kind, arrival_s, size = capture.HEADER.unpack(read(capture.HEADER.size))
                payload = read(size)
                if kind == capture.REFUSED:
                    raise UatrError(*json.loads(payload))
                if kind == capture.UNAVAILABLE:
                    self.is_unplugged = True
                    return str(json.loads(payload))
                if kind == capture.OPENED:
                    name, interface, rate_hz, channels, dtype = json.loads(payload)
                    replaces_path = interface == "ALSA" and "/" in self.name[:2]
                    instead = f" ({self.name} does not exist)" if replaces_path else ""
                    log.info("Capturing from %s through %s at %d Hz%s.", name, interface, rate_hz, instead)
                    self.name, self._has_opened, patience_s = name, True, STALL_S
                    continue
                if kind == capture.AUDIO_AFTER_LOSS:
                    self._broken_by = self._broken_by or "the device overran"
                data = np.frombuffer(payload, dtype)[self._channel - 1 :: channels].tobytes()
                self._offer(_Chunk(data, dtype, rate_hz, arrival_s, self._broken_by, self._dropped_s))
        except EOFError as error:
            return str(error)
        finally:
            child.kill()
            child.stdin.close()
            pipe.close()
            threading.Thread(target=child.wait, daemon=True).start()  # a hung driver can hold it for ever
        return ""

    def _offer(self, chunk: _Chunk) -> None:
        self.problem, self.is_unplugged = "", False
        # Once full, wait for half of the room: scraps of audio between gaps would make no window.
        if self._queue.qsize() * len(chunk.data) >= _QUEUE_BYTES // (2 if self._dropped_s else 1):
            self._broken_by = self._broken_by or "the classifier fell behind"
            self._dropped_s += round(READ_S * chunk.rate_hz) / chunk.rate_hz
        else:
            self._queue.put(chunk)
            self._broken_by, self._dropped_s = "", 0.0
