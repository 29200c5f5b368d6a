"""The runner, as a process on a pipe."""

import json
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from benchmarks.tools import Bench, Rows, Usage, watched
from uatr.simulation.signals import RATE_HZ

DAY_S = 86_400
_FIRST_HOUR_S = 3600


class Watch:
    """What came out, without keeping every line."""

    def __init__(self) -> None:
        self.windows = self.events = self.ais_messages = 0
        self.settled_mb = 0.0
        """The memory at the end of the first hour."""
        self.most_mb_by_day: dict[int, float] = {}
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
            elif line["type"] == "status":
                self._note_status(line)

    def _note_status(self, line: dict[str, Any]) -> None:
        day = int(max(0, line["start_s"] - 1) // DAY_S)
        self.most_mb_by_day[day] = max(line["memory_mb"], self.most_mb_by_day.get(day, 0))
        if line["start_s"] <= _FIRST_HOUR_S:
            self.settled_mb = line["memory_mb"]
        if line.get("ais"):
            self.ais_messages = line["ais"]["messages"]


def piped(bench: Bench, chunks: Iterable[bytes], *options: Any) -> tuple[Usage, Watch]:
    watch = Watch()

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


def pcm(bench: Bench) -> bytes:
    return np.round(bench.audio * 32767).astype("<i2").tobytes()


def speed(bench: Bench) -> Rows:
    data = pcm(bench)
    start_up = piped(bench, [data[: 8 * RATE_HZ]])[0]
    for name, chunk in (("Runner", data), ("Runner on silence", bytes(len(data)))):
        usage = piped(bench, repeat(chunk, 6))[0]
        ratio = bench.gtgram_cpu_s() * 1800 / (usage.cpu_s - start_up.cpu_s)
        yield f"{name} at a 1 s hop, against `gtgram`", f"{ratio:.0f}×", "50×"
        if chunk is data:
            yield "Runner's peak memory", f"{usage.peak_mb:.0f} MB", "60 MB"


def start(bench: Bench) -> Rows:
    data, tenth = pcm(bench), RATE_HZ // 5
    imports = sys.executable, "-c", "import numpy, ai_edge_litert.interpreter"
    ratios = [piped(bench, [data[: 40 * tenth]])[0].wall_s / watched(*imports).wall_s for _ in range(5)]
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

    delays_s = [came_s - began_s - end_s for end_s, came_s in piped(bench, in_real_time())[1].first_window_s]
    yield "Longest delay from a window's last sample to its line", f"{max(delays_s):.2f} s", "1.5 s"
