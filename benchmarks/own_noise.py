"""Teaching presence to ignore a simulated thruster, and what that costs on real vessels. For docs/own-noise.md.

python -m benchmarks.own_noise DATA [--development]

DATA is that of benchmarks.presence. While you tune, give --development, which takes a third of the vessels and a
thruster of its own. Without it, the other vessels are scored, over other thrusters.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.presence import RATE_HZ, band_rms, find_clips, read
from uatr.base.arrays import Floats
from uatr.cli import main as uatr
from uatr.runtime.classifier import Classifier
from uatr.simulation.own_noise import under_way
from uatr.simulation.signals import gain

_LEARNT_S = _TESTED_S = 600
_RATIOS_DB = (3, 10, 20)
_DEVELOPMENT_BLADES_HZ = {0: 90}
_FINAL_BLADES_HZ = {1: 90, 2: 55, 3: 140}


def taught_model(audio: Floats, folder: Path) -> Classifier:
    (folder / "data/background").mkdir(parents=True)
    soundfile.write(folder / "data/background/thruster.wav", audio / 20, RATE_HZ)
    for stage in (["features", str(folder / "data"), "--jobs", "1"], ["train"], ["export"]):
        uatr([*stage, "--run", str(folder / "run")])
    return Classifier(folder / "run/model.tflite")


def row(classifier: Classifier, noise: Floats, vessels: list[Floats]) -> str:
    def heard(samples: Floats) -> list[bool]:
        return [window.presence >= 0.5 for window in classifier.classify(samples, RATE_HZ)]

    def over_noise(ratio_db: float) -> list[Floats]:
        beds = (np.roll(noise, -number * 7 * RATE_HZ)[: len(vessel)] for number, vessel in enumerate(vessels))
        return [
            np.asarray((vessel / band_rms(vessel) + bed / band_rms(bed) * gain(-ratio_db)) / 100, np.float32)
            for vessel, bed in zip(vessels, beds, strict=True)
        ]

    cells = [f"{np.mean(heard(noise)):.0%}", str(len(classifier.passages(noise, RATE_HZ, hop_s=1)))]
    mixes = {ratio_db: over_noise(ratio_db) for ratio_db in _RATIOS_DB}
    for clips in (*mixes.values(), vessels):
        cells.append(f"{np.mean(np.concatenate([heard(clip) for clip in clips])):.0%}")
    with_passage = sum(bool(classifier.passages(clip, RATE_HZ)) for clip in mixes[10])
    return " | ".join([*cells, f"{with_passage} of {len(vessels)}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()
    clips = [clip for clip in find_clips(arguments.data) if clip.has_vessel]
    vessels = [read(clip) for clip in clips if clip.is_set_aside == arguments.development]
    ratios = " | ".join(f"Found at {ratio_db} dB" for ratio_db in _RATIOS_DB)
    rows = [
        f"| Thruster | Model | Its windows | Its passages | {ratios} | Found alone | Clips with a passage at 10 dB |"
    ]
    for build, blade_hz in (_DEVELOPMENT_BLADES_HZ if arguments.development else _FINAL_BLADES_HZ).items():
        with tempfile.TemporaryDirectory() as folder:
            taught = taught_model(under_way(build, 0, _LEARNT_S, blade_hz), Path(folder))
        noise = under_way(build, 1, _TESTED_S, blade_hz) * np.float32(0.05)
        for name, classifier in {"built-in": Classifier(), "taught": taught}.items():
            rows.append(f"| {blade_hz} Hz | {name} | {row(classifier, noise, vessels)} |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
