"""A labelled set of four types of vessel, for the demo and the tests. Scores on it say nothing about real vessels.

Each type has narrow ranges that no other shares. Each vessel draws its build from them, and each passage changes the
speed, the range and the sea.
"""

from itertools import product
from pathlib import Path

import numpy as np
import soundfile

from uatr.base.arrays import Floats
from uatr.base.cells import csv_rows
from uatr.base.ownership import Output, starts_with
from uatr.base.storage import replacing
from uatr.simulation.propagation import with_echoes
from uatr.simulation.signals import RATE_HZ, fading, gain, hump, noise_with, sample_count
from uatr.simulation.vessels import VesselKind, radiated

MANIFEST = "manifest.csv"
_VESSELS, _PASSAGES, _SECONDS = 10, 2, 16
_LINES_TO_NOISE = (1.0, 1.6)
_KINDS = {
    "tanker": VesselKind((1.1, 1.5), (7, 10), (60, 100), (0.3, 0.4), _LINES_TO_NOISE, most_engines=2),
    "cargo": VesselKind((1.8, 2.3), (13, 17), (130, 220), (0.18, 0.26), _LINES_TO_NOISE, most_engines=2),
    "passengership": VesselKind((2.8, 3.6), (23, 29), (280, 400), (0.05, 0.1), _LINES_TO_NOISE, most_engines=2),
    "tug": VesselKind((4.6, 6.0), (37, 44), (560, 800), (0.12, 0.2), _LINES_TO_NOISE, most_engines=2),
}
CLASSES = ("background", *sorted(_KINDS))


def simulate(label: str, vessel: int, passage: int, seconds: float) -> Floats:
    """One passage at `RATE_HZ`. The same arguments always give the same audio."""
    build = np.random.default_rng([CLASSES.index(label), vessel])
    random = np.random.default_rng([CLASSES.index(label), vessel, passage + 1])
    count = sample_count(seconds)
    sea = noise_with(random, count, hump(count, random.uniform(20, 60), fall=random.uniform(0.4, 0.8)))
    samples = sea * fading(random, count, 0.1, 0.3)
    if label in _KINDS:
        from_closest_s = np.arange(count, dtype=np.float32) / RATE_HZ - seconds * random.uniform(0.3, 0.7)
        nearness = 1 / np.hypot(1, from_closest_s / max(seconds, 20))
        sound = with_echoes(random, radiated(_KINDS[label], build, random, count))
        samples += gain(random.uniform(12, 18)) * nearness * sound
    return samples * np.float32(random.uniform(0.005, 0.006))


def write_wav(path: Path, samples: Floats) -> None:
    with replacing(path) as scratch:
        soundfile.write(scratch, samples, RATE_HZ, "PCM_16")


def _passages(vessels: int, passages: int) -> dict[str, tuple[str, int, int]]:
    every = product(CLASSES, range(vessels), range(passages))
    return {f"{label}/{vessel:02}-{passage}.wav": (label, vessel, passage) for label, vessel, passage in every}


def data_set_outputs(folder: Path) -> dict[str, Output]:
    """What the default set takes up in `folder`. Once it has its manifest, no audio is written again."""
    outputs = {MANIFEST: Output(starts_with(b"path,label,vessel,simulated"), recorded=False)}
    if not (folder / MANIFEST).exists():
        outputs |= dict.fromkeys(_passages(_VESSELS, _PASSAGES), Output())
    return outputs


def write_data_set(
    folder: Path, *, vessels: int = _VESSELS, passages: int = _PASSAGES, seconds: float = _SECONDS
) -> None:
    """Write WAV files and a manifest that marks them as simulated. The manifest comes last."""
    with csv_rows(folder / MANIFEST, ["path", "label", "vessel", "simulated"]) as write:
        for name, (label, vessel, passage) in _passages(vessels, passages).items():
            write_wav(folder / name, simulate(label, vessel, passage, seconds))
            write([name, label, f"{label}-{vessel:02}", "yes"])
