"""What the runner reads: a file here, a pipe in `uatr.live.pipe` and a device in `uatr.live.device`."""

import logging
from bisect import bisect_right
from collections.abc import Generator
from datetime import UTC
from pathlib import Path
from typing import NamedTuple, Protocol

from uatr.audio.times import InnerTime, date_files, inner_times
from uatr.base.arrays import Floats

IDLE_S = 0.25
STALL_S = 4.0
log = logging.getLogger(__name__)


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
    is_unplugged: bool

    def items(self) -> Generator[Audio | Gap | None]:
        """The stream in order. None comes at least every `IDLE_S` while there is nothing else."""

    def unix_time(self, stream_s: float) -> float | None: ...


class FileSource:
    problem = ""
    is_unplugged = False

    def __init__(self, path: Path, channel: int, start_unix_s: float | None) -> None:
        from uatr.audio.files import AudioFile  # its decoders cost 2 MB, which a live source does without

        self.name = str(path)
        self._audio = AudioFile(path, channel=channel)
        self._times = _file_times(path, start_unix_s)

    def items(self) -> Generator[Audio | Gap | None]:
        with self._audio as audio:
            yield from (Audio(samples, audio.rate_hz) for samples in audio.blocks())

    def unix_time(self, stream_s: float) -> float | None:
        if not self._times:
            return None
        stretch = self._times[max(0, bisect_right(self._times, stream_s, key=lambda time: time.start_s) - 1)]
        return stretch.unix_s + stream_s - stretch.start_s


def _file_times(path: Path, start_unix_s: float | None) -> list[InnerTime]:
    """The user's start time wins over the header's, and the header's over the name's. A duty cycle is kept."""
    times = inner_times(path, UTC) if path.is_file() else []
    if start_unix_s is not None:
        shifted = [InnerTime(time.start_s, start_unix_s + (time.unix_s - times[0].unix_s)) for time in times]
        return shifted or [InnerTime(0.0, start_unix_s)]
    if times:
        return times
    named = date_files([str(path)], UTC)[str(path)]
    if named.doubt:
        log.warning("The time in the name of %s can be read in two ways. Give --start-time to be sure of it.", path)
    return [] if named.start_unix_s is None else [InnerTime(0.0, named.start_unix_s)]
