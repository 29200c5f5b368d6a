"""`uatr features` and `uatr analyze`, as processes."""

import shutil
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import soundfile

from benchmarks.tools import UATR, Bench, Rows, Usage, watched
from uatr.base.workers import cores

# One-second clips and a small front end, so that the time is in handling files and the features fit on a disk.
_TINY_RECIPE = "[front_end]\nwindow_s = 1\nchannels = 8\nsample_rate_hz = 1000\nlines_hz = 0"


def _run(bench: Bench, command: str, data: Path, *options: object, jobs: int = 1) -> Usage:
    output = bench.folder / "output"
    shutil.rmtree(output, ignore_errors=True)
    place = ["--run", output] if command == "features" else ["--output", output, "--model", bench.model]
    return watched(*UATR, command, data, *place, "--jobs", jobs, *options)


def _data_set(bench: Bench, name: str, files: int, seconds: float) -> Path:
    for number in range(files):
        bench.wav(f"{name}/{'ab'[number % 2]}/{number}.wav", seconds + number / 100)
    return bench.folder / name


def speed(bench: Bench) -> Rows:
    small, large = _data_set(bench, "small", 2, 9), _data_set(bench, "large", 24, 600)
    for command in ("features", "analyze"):
        one_s, start_up_s = (_run(bench, command, data).wall_s for data in (large, small))
        ratio = bench.gtgram_s() * 24 * 600 / (one_s - start_up_s)
        yield f"`{command}` on one core, start-up aside, against `gtgram`", f"{ratio:.0f}×", "25×"
    two_s = _run(bench, "analyze", large, jobs=2).wall_s
    result = f"{one_s / two_s:.2f}×; {(one_s - start_up_s) / (two_s - start_up_s):.2f}× with start-up aside"
    yield "`analyze` of 4 hours on two cores, against one", result, "1.7×"


def long_files(bench: Bench) -> Rows:
    found: dict[str, list[Usage]] = {"features": [], "analyze": []}
    for hours in (1, 10):
        bench.wav("long/a/0.wav", hours * 3600)
        bench.wav("long/b/0.wav", 9)
        for command, usages in found.items():
            usages.append(_run(bench, command, bench.folder / "long"))
    for command, (short, long) in found.items():
        result = f"{short.wall_s:.1f} and {long.wall_s:.0f} s; {short.peak_mb:.0f} and {long.peak_mb:.0f} MB"
        yield f"`{command}` of a 1-hour and a 10-hour file", result, "memory within 10%"


def many_files(bench: Bench) -> Rows:
    """The clips to analyse are 4 s in every 10 s, with times in their names, and are links to a few files."""
    recipe = bench.folder / "tiny.toml"
    recipe.write_text(_TINY_RECIPE)
    clips = [bench.wav(f"clips/{number}.wav", 4 + number / 100) for number in range(8)]
    times: dict[str, list[str]] = {"features": [], "analyze": []}
    for first, count in pairwise((0, 10_000, 100_000)):
        for number in range(first, count):
            folder = bench.folder / f"features/{'ab'[number % 2]}/vessel {number % 500}"
            folder.mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / f"{number}.wav", bench.audio[number : number + 1000], 1000)
            start = datetime.fromtimestamp(1.8e9 + 10 * number, UTC)
            folder = bench.folder / f"analyze/{start:%Y-%m-%d}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{start:%Y%m%d_%H%M%S}.wav").hardlink_to(clips[number % len(clips)])
        for command, options in (("features", ["--recipe", recipe]), ("analyze", [])):
            usage = _run(bench, command, bench.folder / command, *options, jobs=cores())
            times[command].append(f"{1000 * usage.wall_s / count:.2f}")
    for command, found in times.items():
        yield f"`{command}` on all cores, for each of 10,000 and 100,000 files", " and ".join(found) + " ms", "linear"
