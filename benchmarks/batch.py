"""`uatr features` and `uatr analyze`, as processes."""

import shutil
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import soundfile
import soxr

from benchmarks.levels import pypam_results
from benchmarks.tools import TURNS, UATR, Bench, Rows, Usage, watched
from uatr.base.workers import cores
from uatr.simulation.signals import RATE_HZ


class _Recorder(NamedTuple):
    name: str
    suffix: str
    rate_hz: int
    subtype: str


_WAV_48 = _Recorder("16-bit WAV at 48 kHz", ".wav", 48_000, "PCM_16")
_TARGETS = {
    _WAV_48: "65×",
    _Recorder("24-bit WAV at 96 kHz", ".wav", 96_000, "PCM_24"): "45×",
    _Recorder("16-bit FLAC at 48 kHz", ".flac", 48_000, "PCM_16"): "38×",
}
_HOURS = 2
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


def _archive(bench: Bench, recorder: _Recorder, hours: int) -> Path:
    """Unbroken audio in dated files of five minutes, which are links to one file."""
    original = bench.folder / f"{recorder.name}{recorder.suffix}"
    if not original.exists():
        samples = soxr.resample(bench.audio, RATE_HZ, recorder.rate_hz)
        soundfile.write(original, samples, recorder.rate_hz, recorder.subtype)
    folder = bench.folder / f"{hours} hours of {recorder.name}"
    if not folder.exists():
        folder.mkdir()
        for start_s in range(0, 3600 * hours, len(bench.audio) // RATE_HZ):
            (folder / f"{_start(start_s):%Y%m%d_%H%M%S}{recorder.suffix}").hardlink_to(original)
    return folder


def _start(seconds: float) -> datetime:
    return datetime.fromtimestamp(1.8e9 + seconds, UTC)


def _start_up(bench: Bench, command: str) -> Usage:
    return _run(bench, command, _data_set(bench, "small", 2, 9))


def _analyze_against(bench: Bench, recorder: _Recorder) -> tuple[float, float]:
    """Its CPU seconds for each second of audio, and how many times as fast as `gtgram` that is. They take turns."""
    archive, seconds = _archive(bench, recorder, _HOURS), 3600 * _HOURS
    ours_s, ratios = [], []
    for _ in range(TURNS):
        ours_s.append((_run(bench, "analyze", archive).cpu_s - _start_up(bench, "analyze").cpu_s) / seconds)
        ratios.append(bench.gtgram_cpu_s() / ours_s[-1])
    return median(ours_s), median(ratios)


def _against_pypam(bench: Bench, ours_s: float) -> str:
    if not bench.pypam:
        return "not installed"
    [theirs] = pypam_results(bench.pypam, [str(min(_archive(bench, _WAV_48, _HOURS).iterdir()))])
    theirs_s = theirs["filters_cpu_s"] * _WAV_48.rate_hz / theirs["samples"]
    return f"{theirs_s / ours_s:.1f}× (pypam takes {1000 * theirs_s:.2f} ms per s)"


def analyze(bench: Bench) -> Rows:
    for recorder, target in _TARGETS.items():
        ours_s, ratio = _analyze_against(bench, recorder)
        measure = f"All of `analyze`, {recorder.name}, start-up aside, against"
        yield f"{measure} `gtgram` at 16 kHz", f"{ratio:.0f}× ({1000 * ours_s:.2f} ms per s)", target
        if recorder == _WAV_48:
            yield f"{measure} pypam's third-octave levels alone", _against_pypam(bench, ours_s), "7×"


def two_cores(bench: Bench) -> Rows:
    archive, start_up_s = _archive(bench, _WAV_48, 8), _start_up(bench, "analyze").wall_s
    one_s, two_s = (_run(bench, "analyze", archive, jobs=jobs).wall_s for jobs in (1, 2))
    result = f"{(one_s - start_up_s) / (two_s - start_up_s):.2f}×; {one_s / two_s:.2f}× with start-up"
    yield "`analyze` of 8 hours at 48 kHz on two cores against one, start-up aside", result, "1.8×"


def features(bench: Bench) -> Rows:
    ours_s = _run(bench, "features", _data_set(bench, "large", 24, 600)).wall_s - _start_up(bench, "features").wall_s
    ratio = bench.gtgram_s() * 24 * 600 / ours_s
    yield "`features` on one core, start-up aside, against `gtgram`", f"{ratio:.0f}×", "25×"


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
            start = _start(10 * number)
            folder = bench.folder / f"analyze/{start:%Y-%m-%d}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{start:%Y%m%d_%H%M%S}.wav").hardlink_to(clips[number % len(clips)])
        for command, options in (("features", ["--recipe", recipe]), ("analyze", [])):
            usage = _run(bench, command, bench.folder / command, *options, jobs=cores())
            times[command].append(f"{1000 * usage.wall_s / count:.2f}")
    for command, found in times.items():
        yield f"`{command}` on all cores, for each of 10,000 and 100,000 files", " and ".join(found) + " ms", "linear"
