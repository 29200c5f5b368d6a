"""Raw audio on standard input as a source."""

import fcntl
import math
import os
import select
import sys
from collections.abc import Generator
from contextlib import suppress

import numpy as np

from uatr.audio.resample import check_rate
from uatr.audio.samples import as_samples
from uatr.base.errors import UatrError
from uatr.live.capture import steady_s
from uatr.live.clock import StreamClock
from uatr.live.sources import IDLE_S, STALL_S, Audio, Gap

_FILE_HEADERS = (b"RIFF", b"fLaC", b"OggS", b"RF64", b"FORM")
# A pipe may come over a network, so it is allowed to be later than a card.
_LATE_S = 2.0
# Late audio is a backlog for as long as it gains this much on the clock in each `_CATCH_UP_S`.
_GAIN_S = 0.25
_CATCH_UP_S = 1.0
_MOST_HELD_SAMPLES = 8 << 20
# Four blocks at 16 kHz, which the FFT transforms together. A pipe holds half as much unless it is asked.
_READ_BYTES = 128 << 10


def _widen_pipe() -> None:
    if sys.platform == "linux":
        with suppress(OSError):  # standard input may be a file
            fcntl.fcntl(0, fcntl.F_SETPIPE_SZ, max(_READ_BYTES, fcntl.fcntl(0, fcntl.F_GETPIPE_SZ)))


class PipeSource:
    """16-bit little-endian mono. The writer waits for us, so every sample that it sends is classified."""

    name = "standard input"
    problem = ""
    is_unplugged = False

    def __init__(self, rate_hz: int, start_unix_s: float | None, *, live: bool) -> None:
        check_rate(rate_hz)
        self._rate_hz = rate_hz
        self._start_unix_s = start_unix_s
        self._clock = StreamClock(trusted=True) if live else None

    def items(self) -> Generator[Audio | Gap | None]:
        timeline = PipeTimeline(self._clock) if self._clock else None
        given_s = steady_s()
        for audio in self._read():
            now_s = steady_s()
            if timeline:
                ready = timeline.add(audio, now_s) if audio else timeline.wait(now_s)
            else:
                ready = [audio] if audio else []
            if ready:
                self.problem = ""
                yield from ready
                given_s = steady_s()
                continue
            if now_s - given_s > STALL_S:
                self.problem = "nothing is arriving on standard input"
            yield None
        if timeline and (ready := timeline.release()):
            self.problem = ""
            yield from ready

    def _read(self) -> Generator[Audio | None]:
        _widen_pipe()
        odd_byte, is_first = b"", True
        while True:
            if not select.select([0], [], [], IDLE_S)[0]:
                yield None
                continue
            if not (data := os.read(0, _READ_BYTES)):
                return
            data = odd_byte + data
            if is_first and data[:4] in _FILE_HEADERS:
                raise UatrError(
                    "Standard input holds an audio file, not raw samples.",
                    "Use --input FILE, or have the writer send raw audio (arecord -t raw -f S16_LE).",
                )
            odd_byte = data[len(data) & ~1 :]
            samples = as_samples(np.frombuffer(data, "<i2", len(data) // 2))
            is_first = is_first and not len(samples)
            yield Audio(samples, self._rate_hz)

    def unix_time(self, stream_s: float) -> float | None:
        if self._start_unix_s is not None:
            return self._start_unix_s + stream_s
        return self._clock.unix_time(stream_s) if self._clock else None


class PipeTimeline:
    """Holds late audio until it has caught up with the clock, or plainly will not and so follows a gap."""

    def __init__(self, clock: StreamClock) -> None:
        self._clock = clock
        self._position_s = 0.0
        self._held: list[tuple[Audio, float]] = []
        self._held_samples = 0
        self._least_late_s = self._late_at_gain_s = math.inf
        self._gained_s = 0.0

    def add(self, audio: Audio, arrival_s: float) -> list[Audio | Gap]:
        self._held.append((audio, arrival_s))
        self._held_samples += len(audio.samples)
        late_s = self._clock.lateness_s(self._position_s + self._held_samples / audio.rate_hz, arrival_s)
        self._least_late_s = min(self._least_late_s, late_s)
        if late_s < _LATE_S or self._held_samples > _MOST_HELD_SAMPLES:
            return self.release()
        if late_s < self._late_at_gain_s - _GAIN_S:
            self._late_at_gain_s, self._gained_s = late_s, arrival_s
        return self.wait(arrival_s)

    def wait(self, now_s: float) -> list[Audio | Gap]:
        return self.release() if now_s - self._gained_s >= _CATCH_UP_S else []

    def release(self) -> list[Audio | Gap]:
        released: list[Audio | Gap] = []
        if self._held and self._least_late_s >= _LATE_S:
            released.append(Gap(self._least_late_s, "standard input stalled"))
            self._position_s += self._least_late_s
        for audio, arrival_s in self._held:
            self._position_s += len(audio.samples) / audio.rate_hz
            self._clock.observe(self._position_s, arrival_s)
            released.append(audio)
        self._held, self._held_samples = [], 0
        self._least_late_s = self._late_at_gain_s = math.inf
        return released
