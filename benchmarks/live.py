"""The runner, as a process on a pipe."""

import json
import socket
import sqlite3
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import repeat
from typing import Any

import numpy as np

from benchmarks.tools import Bench, Rows, Usage, watched
from uatr.simulation.signals import RATE_HZ

_FIRST_HOUR_S = 3600


class _Watch:
    """What came out, without keeping every line."""

    def __init__(self) -> None:
        self.windows = self.events = 0
        self.memory_mb: list[float] = []
        self.first_window_s: list[tuple[float, float]] = []
        """For the first few windows: the end in the stream, and when the line came."""

    def read(self, lines: Iterable[bytes]) -> None:
        for text in lines:
            if text.startswith(b'{"type": "window"'):
                self.windows += 1
                if self.windows < 10:
                    self.first_window_s.append((json.loads(text)["end_s"], time.perf_counter()))
            elif (line := json.loads(text))["type"] == "event":
                self.events += 1
            elif line["type"] == "status" and line["start_s"] >= _FIRST_HOUR_S:
                self.memory_mb.append(line["memory_mb"])


def _piped(bench: Bench, chunks: Iterable[bytes], *options: Any) -> tuple[Usage, _Watch]:
    watch = _Watch()

    def drive(process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        reader = threading.Thread(target=watch.read, args=[process.stdout])
        reader.start()
        for chunk in chunks:
            process.stdin.write(chunk)
            process.stdin.flush()
        process.stdin.close()
        reader.join()

    command = sys.executable, "edge/run_stream.py", "--model", bench.model, "--input", "-", "--rate", RATE_HZ
    return watched(*command, *options, drive=drive), watch


def _pcm(bench: Bench) -> bytes:
    return np.round(bench.audio * 32767).astype("<i2").tobytes()


def speed(bench: Bench) -> Rows:
    data = _pcm(bench)
    start_up = _piped(bench, [data[: 8 * RATE_HZ]])[0]
    for name, chunk in (("Runner", data), ("Runner on silence", bytes(len(data)))):
        usage = _piped(bench, repeat(chunk, 6))[0]
        ratio = bench.gtgram_s() * 1800 / (usage.cpu_s - start_up.cpu_s)
        yield f"{name} at a 1 s hop, against `gtgram`", f"{ratio:.0f}×", "20×"
        if chunk is data:
            yield "Runner's peak memory", f"{usage.peak_mb:.0f} MB", "90 MB"


def start(bench: Bench) -> Rows:
    data, tenth = _pcm(bench), RATE_HZ // 5
    imports = sys.executable, "-c", "import numpy, scipy.fft, ai_edge_litert.interpreter"
    ratios = [_piped(bench, [data[: 40 * tenth]])[0].wall_s / watched(*imports).wall_s for _ in range(5)]
    yield (
        "Runner's start to its first result and exit, against its imports",
        f"{statistics.median(ratios):.1f}×",
        "3×",
    )
    began_s = time.perf_counter()

    def in_real_time() -> Iterator[bytes]:
        for number in range(90):
            time.sleep(max(0, began_s + (number + 1) / 10 - time.perf_counter()))
            yield data[number * tenth : (number + 1) * tenth]

    delays_s = [came_s - began_s - end_s for end_s, came_s in _piped(bench, in_real_time())[1].first_window_s]
    yield "Longest delay from a window's last sample to its line", f"{max(delays_s):.2f} s", "1.5 s"


def _soak(bench: Bench, days: int, *options: Any) -> tuple[str, _Watch]:
    usage, watch = _piped(bench, repeat(_pcm(bench), days * 288), *options)
    growth_mb, lost = max(watch.memory_mb) - watch.memory_mb[0], days * 86_400 - 3 - watch.windows
    return f"{usage.peak_mb:.0f} MB, {growth_mb:.1f} MB of it after the first hour; {lost} windows lost", watch


def week(bench: Bench) -> Rows:
    yield "Runner over 7 days of audio", _soak(bench, 7)[0], "2 MB of growth"


def day_with_outputs(bench: Bench) -> Rows:
    """The broker and the NMEA listener accept, and then never read."""
    with socket.create_server(("127.0.0.1", 0)) as broker, socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        options = {
            "--log": bench.folder / "log",
            "--quota-mb": 50,
            "--mqtt": f"mqtt://127.0.0.1:{broker.getsockname()[1]}",
            "--mqtt-outbox": bench.folder / "outbox",
            "--nmea": f"udp://127.0.0.1:{listener.getsockname()[1]}",
            "--page": 0,
        }
        result, watch = _soak(bench, 1, *(f"{option}={value}" for option, value in options.items()))
    with closing(sqlite3.connect(bench.folder / "outbox")) as outbox:
        (kept,) = outbox.execute("SELECT count(*) FROM outbox").fetchone()
    result += f"; {kept} of {watch.events} event lines in the outbox"
    yield "Runner over a day, with every output on and stalled readers", result, "120 MB, flat"
