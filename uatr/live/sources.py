"""What the runner reads: a file or a pipe. Devices are in `uatr.live.device`."""

import os
import select
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from uatr.audio.files import AudioFile
from uatr.audio.resample import check_rate
from uatr.audio.samples import as_samples
from uatr.audio.stamps import start_time
from uatr.base.arrays import Floats
from uatr.base.errors import UatrError
from uatr.live.capture import steady_s
from uatr.live.clock import StreamClock

IDLE_S = 0.25


class Audio(NamedTuple):
    samples: Floats
    rate_hz: int


class Gap(NamedTuple):
    seconds: float
    reason: str


class Source(Protocol):
    name: str
    problem: str
    """Why no audio is arriving, or nothing."""

    def items(self) -> Generator[Audio | Gap | None]:
        """The stream in order. None comes at least every `IDLE_S` while there is nothing else."""

    def unix_time(self, stream_s: float) -> float | None: ...


class FileSource:
    problem = ""

    def __init__(self, path: Path, channel: int, start_unix_s: float | None) -> None:
        self.name = str(path)
        self._audio = AudioFile(path, channel=channel)
        stamp = start_time(path)
        self._start_unix_s = stamp.timestamp() if stamp and start_unix_s is None else start_unix_s

    def items(self) -> Generator[Audio | Gap | None]:
        with self._audio as audio:
            yield from (Audio(samples, audio.rate_hz) for samples in audio.blocks())

    def unix_time(self, stream_s: float) -> float | None:
        return None if self._start_unix_s is None else self._start_unix_s + stream_s


class PipeSource:
    """16-bit little-endian mono on standard input. The writer waits for us, so nothing is ever dropped."""

    name = "standard input"
    problem = ""

    def __init__(self, rate_hz: int, start_unix_s: float | None, *, live: bool) -> None:
        check_rate(rate_hz)
        self._rate_hz = rate_hz
        self._start_unix_s = start_unix_s
        self._clock = StreamClock(trusted=True) if live else None

    def items(self) -> Generator[Audio | Gap | None]:
        held, count, arrived_s = b"", 0, steady_s()
        while True:
            if not select.select([0], [], [], IDLE_S)[0]:
                self.problem = "nothing is arriving on standard input" if steady_s() - arrived_s > 5 else ""
                yield None
                continue
            if not (data := os.read(0, 1 << 18)):
                return
            if not count and (held + data)[:4] in (b"RIFF", b"fLaC", b"OggS", b"RF64", b"FORM"):
                raise UatrError(
                    "Standard input holds an audio file, not raw samples.",
                    "Use --input FILE, or have the writer send raw audio (arecord -t raw -f S16_LE).",
                )
            data, arrived_s, self.problem = held + data, steady_s(), ""
            held = data[len(data) & ~1 :]
            samples = as_samples(np.frombuffer(data, "<i2", len(data) // 2))
            count += len(samples)
            if self._clock:
                self._clock.observe(count / self._rate_hz, arrived_s)
            yield Audio(samples, self._rate_hz)

    def unix_time(self, stream_s: float) -> float | None:
        if self._start_unix_s is not None:
            return self._start_unix_s + stream_s
        return self._clock.unix_time(stream_s) if self._clock else None
