"""The audio, the model and the peer's time that every benchmark uses, and a way to watch a process."""

import os
import re
import statistics
import subprocess
import sys
import threading
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
from gammatone.gtgram import gtgram

from uatr.base.arrays import Floats
from uatr.base.defaults import DEMO_RUN
from uatr.base.timing import median_s
from uatr.simulation.demo import CLASSES, simulate
from uatr.simulation.signals import RATE_HZ

Rows = Iterator[tuple[str, str, str]]
"""Each is a measure, its result and its target."""
UATR = [sys.executable, "-m", "uatr"]
TURNS = 3


def peer(function: Callable[..., object], samples: Floats, rate_hz: int = RATE_HZ, channels: int = 64) -> object:
    """One of the `gammatone` package's front ends, with our settings."""
    return function(samples, rate_hz, 0.025, 0.010, channels, 50)


def against(theirs_s: Callable[[], float], ours: Callable[[], object], seconds: float) -> str:
    """How many times as fast `ours` is on `seconds` of audio, and its cost. `theirs_s` times the peer on one second.

    They take turns, since a shared machine's speed drifts, and the median turn counts.
    """
    turns = [(theirs_s(), median_s(ours) / seconds) for _ in range(TURNS)]
    ratio = statistics.median(their_s / our_s for their_s, our_s in turns)
    return f"{ratio:.{1 if ratio < 10 else 0}f}× ({1000 * statistics.median(s for _, s in turns):.2f} ms per s)"


class Bench:
    def __init__(self, folder: Path, pypam: str | None = None, soak_days: float = 30) -> None:
        """`pypam` is a Python that has that library."""
        self.folder, self.pypam, self.soak_days = folder, pypam, soak_days
        self.model = DEMO_RUN / "model.tflite"
        if not self.model.exists():
            subprocess.run([*UATR, "demo"], check=True, stdout=subprocess.DEVNULL)

    @cached_property
    def audio(self) -> Floats:
        """Five minutes of simulated passages."""
        parts = [(label, 30) for vessel in CLASSES for label in (vessel, "background")]
        return np.concatenate([simulate(label, 60, place, seconds) for place, (label, seconds) in enumerate(parts)])

    def gtgram_s(self) -> float:
        """Seconds for each second of audio. Measured afresh beside each use, since a shared machine's speed drifts."""
        return median_s(lambda: peer(gtgram, self.audio[: 4 * RATE_HZ])) / 4

    def gtgram_cpu_s(self) -> float:
        """The same in CPU time, which other programs disturb less."""
        samples = self.audio[: 4 * RATE_HZ]
        return statistics.median(timeit.repeat(lambda: peer(gtgram, samples), timer=time.process_time, number=1)) / 4

    def wav(self, name: str, seconds: float) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(path, "w", RATE_HZ, 1) as file:
            count = round(seconds * RATE_HZ)
            for start in range(0, count, len(self.audio)):
                file.write(self.audio[: count - start])
        return path


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def watched(*command: Any, drive: Callable[["subprocess.Popen[bytes]"], None] | None = None) -> Usage:
    """Run a command to its end. `drive` is given the process, with pipes to and from it."""
    start_s = time.perf_counter()
    peak_mb = 0.0
    done = threading.Event()
    pipe = subprocess.PIPE if drive else subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)

    # Polled, because the peak that wait4 reports for a child is never below its parent's.
    def watch() -> None:
        nonlocal peak_mb
        while not done.wait(0.05):
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak_mb = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024e-6

    threading.Thread(target=watch, daemon=True).start()
    if drive:
        drive(process)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    done.set()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Usage(time.perf_counter() - start_s, usage.ru_utime + usage.ru_stime, peak_mb)
