"""Band levels beside pypam's, on your own recordings.

    python -m benchmarks.levels --pypam VENV/bin/python RECORDING...

pypam brings many libraries, so install `lifewatch-pypam` in an environment of its own.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from uatr.base.arrays import Floats
from uatr.frontend.whole import in_pieces
from uatr.runtime.classifier import Classifier
from uatr.runtime.levels import MinuteLevels
from uatr.runtime.lines import LevelsLine

_LONGEST_S = 60
_TURNS = 31


def ours(classifier: Classifier, samples: Floats, rate_hz: int, *, with_levels: bool = True) -> list[LevelsLine]:
    """The whole path from samples to labels, with the runner's hop."""
    stream = classifier.stream(rate_hz, hop_s=1)
    minutes = MinuteLevels(classifier.card.front_end, lambda _: None)
    lines: list[LevelsLine] = []
    if with_levels:
        stream.on_levels = lambda *blocks: lines.extend(minutes.add(*blocks))
    list(stream.over(in_pieces(samples, rate_hz)))
    return lines + minutes.flush()


def cpu_s(classifier: Classifier, samples: Floats, rate_hz: int, *, with_levels: bool) -> float:
    start_s = time.process_time()
    ours(classifier, samples, rate_hz, with_levels=with_levels)
    return time.process_time() - start_s


def pypam_results(python: str, recordings: list[str]) -> list[dict[str, Any]]:
    script = Path(__file__).with_name("pypam_levels.py")
    # Isolated, so that this folder's modules do not hide pypam's libraries.
    return list(json.loads(subprocess.check_output([python, "-I", script, str(_LONGEST_S), *recordings])))


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks.levels")
    parser.add_argument("--pypam", required=True, help="a Python that has lifewatch-pypam")
    parser.add_argument("recordings", nargs="+")
    arguments = parser.parse_args()
    results = pypam_results(arguments.pypam, arguments.recordings)
    classifier = Classifier()
    print(
        "| Recording | kHz | Seconds | Largest difference from pypam's spectrum, dB "
        "| Its third-octave filters, ms per s | Our labels, ms per s | Added by levels |\n" + "|---" * 7 + "|"
    )
    for path, theirs in zip(arguments.recordings, results, strict=True):
        audio, rate_hz = soundfile.read(path, theirs["samples"], dtype="float32", always_2d=True)
        samples, seconds = audio[:, 0], len(audio) / rate_hz
        [line] = ours(classifier, samples, rate_hz)
        # In turns, since a shared machine's speed drifts.
        turns = [
            [cpu_s(classifier, samples, rate_hz, with_levels=with_levels) for with_levels in (False, True)]
            for _ in range(_TURNS)
        ]
        cells = [
            Path(path).name,
            f"{rate_hz / 1000:g}",
            f"{line.seconds:g}",
            largest_difference(line, theirs["spectrum"]),
            f"{1000 * theirs['filters_cpu_s'] / seconds:.2f}",
            f"{1000 * statistics.median(without for without, _ in turns) / seconds:.2f}",
            f"{statistics.median(both / without - 1 for without, both in turns):.1%}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def largest_difference(line: LevelsLine, theirs: dict[str, list[float]]) -> str:
    differences = {}
    for name, level_db in line.bands.items():
        ratios = np.abs(np.log(np.array(theirs["hz"]) / float(name)))
        if level_db is not None and ratios.min() < 0.05:
            differences[name] = level_db - theirs["db"][ratios.argmin()]
    worst = max(differences, key=lambda name: abs(differences[name]))
    return f"{differences[worst]:+.2f} at {worst} Hz"


if __name__ == "__main__":
    main()
