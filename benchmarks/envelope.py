"""The front end's error against its literal definition, on the first 5 s of real recordings.

python -m benchmarks.envelope FOLDER... [--most N]
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile
import soxr

import uatr
from benchmarks import literal
from uatr.audio.files import is_audio, visible_files
from uatr.base.arrays import evenly


def error_db(path: Path) -> np.ndarray:
    samples, rate_hz = soundfile.read(path, 5 * soundfile.info(path).samplerate, dtype="float32")
    samples = soxr.resample(samples - samples.mean(), rate_hz, 16_000) + samples.mean()
    return literal.error_db(uatr.gammatone_envelope(samples, 16_000), literal.envelope(samples)).ravel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--most", type=int, default=100, help="recordings from each folder")
    arguments = parser.parse_args()
    print("| Recordings | Mean | 99th percentile | Worst recording's 99th percentile |\n|---|---|---|---|")
    for folder in arguments.folders:
        names = evenly([name for name in visible_files(folder) if is_audio(name)], arguments.most)
        each = [error_db(folder / name) for name in names]
        tails, pooled = np.array([np.quantile(one, 0.99) for one in each]), np.concatenate(each)
        over = f"; {count} over 0.5 dB" if (count := np.sum(tails > 0.5)) else ""
        print(
            f"| {len(each)} of {folder.name} | {pooled.mean():.3f} dB | {np.quantile(pooled, 0.99):.2f} dB "
            f"| {tails.max():.2f} dB{over} |"
        )


if __name__ == "__main__":
    main()
