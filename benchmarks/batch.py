"""`uatr features` and `uatr analyze`, as processes."""

import shutil
from pathlib import Path

import soundfile

from benchmarks.tools import UATR, Bench, Rows, Usage, watched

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
    peaks: dict[str, list[float]] = {"features": [], "analyze": []}
    for hours in (1, 10):
        bench.wav("long/a/0.wav", hours * 3600)
        bench.wav("long/b/0.wav", 9)
        for command, found in peaks.items():
            found.append(_run(bench, command, bench.folder / "long").peak_mb)
    for command, (short_mb, long_mb) in peaks.items():
        yield (
            f"`{command}`, peak memory for a 1-hour and a 10-hour file",
            f"{short_mb:.0f} and {long_mb:.0f} MB",
            "within 10%",
        )


def many_files(bench: Bench) -> Rows:
    (recipe := bench.folder / "tiny.toml").write_text(_TINY_RECIPE)
    data, times, made = bench.folder / "many", [], 0
    for count in (17_500, 175_000):
        for number in range(made, count):
            (folder := data / "ab"[number % 2] / f"vessel {number % 500}").mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / f"{number}.wav", bench.audio[number : number + 1000], 1000)
        made = count
        times.append(f"{1000 * _run(bench, 'features', data, '--recipe', recipe).wall_s / count:.2f}")
    shards = len(list(bench.folder.glob("output/features/*.tfrecord")))
    yield (
        "`features`, time per file for 17,500 and 175,000 files",
        f"{' and '.join(times)} ms; {shards} TFRecord files",
        "linear",
    )
