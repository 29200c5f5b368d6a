"""Simulated hydrophone audio for the demo and the tests. Scores on it say nothing about real vessels.

A vessel radiates harmonics of its shaft, blade and engine-firing rates, and cavitation noise whose strength
follows the blades. Each class gives ranges, each vessel draws its own values from them, and each passage
changes the speed, the range and the sea.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import scipy.fft
import soundfile
from numpy.typing import NDArray

from uatr.base.arrays import Floats
from uatr.base.cells import csv_rows
from uatr.base.ownership import Output, starts_with
from uatr.base.storage import replacing

RATE_HZ = 16_000
MANIFEST = "manifest.csv"
_VESSELS, _PASSAGES, _SECONDS = 10, 2, 16
Signal = NDArray[np.floating]
Range = tuple[float, float]


@dataclass(frozen=True)
class _Kind:
    shaft_hz: Range
    blades: tuple[int, ...]
    firing_hz: Range
    cavitation_peak_hz: Range
    modulation_depth: Range


_KINDS = {
    "tanker": _Kind((1.1, 1.5), (4,), (7, 10), (50, 90), (0.6, 0.9)),
    "cargo": _Kind((1.8, 2.3), (4, 5), (13, 19), (130, 220), (0.45, 0.7)),
    "passengership": _Kind((2.8, 3.6), (4, 5), (30, 42), (330, 520), (0.15, 0.35)),
    "tug": _Kind((4.6, 6.0), (3, 4), (62, 85), (850, 1400), (0.5, 0.8)),
}
CLASSES = ("background", *sorted(_KINDS))


def simulate(label: str, vessel: int, passage: int, seconds: float) -> Floats:
    """One passage at `RATE_HZ`. The same arguments always give the same audio."""
    own = np.random.default_rng([CLASSES.index(label), vessel])
    random = np.random.default_rng([CLASSES.index(label), vessel, passage + 1])
    time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    swell = 1 + 0.15 * np.sin(2 * np.pi * random.uniform(0.08, 0.2) * time_s + random.uniform(0, 7))
    samples = swell * shaped_noise(random, len(time_s), random.uniform(20, 60), random.uniform(0.4, 0.8))
    if label in _KINDS:
        nearness = 1 / np.hypot(1, (time_s - seconds * random.uniform(0.3, 0.7)) / max(seconds, 20))
        samples += 10 ** (random.uniform(8, 18) / 20) * nearness * _radiated(_KINDS[label], own, random, time_s)
    return (samples * (random.uniform(0.01, 0.06) / samples.std())).astype(np.float32)


def _radiated(kind: _Kind, own: np.random.Generator, random: np.random.Generator, time_s: Signal) -> Signal:
    wander = 0.002 * np.sin(2 * np.pi * random.uniform(0.02, 0.1) * time_s)
    turns = random.uniform(0.95, 1.05) * np.cumsum(1 + wander) / RATE_HZ
    shaft = own.uniform(*kind.shaft_hz) * turns
    blade = own.choice(kind.blades) * shaft
    firing = own.uniform(*kind.firing_hz) * turns
    rhythm = 1 + own.uniform(*kind.modulation_depth) * (
        0.75 * _harmonics(own, blade, 3) + 0.25 * np.sin(2 * np.pi * shaft)
    )
    cavitation = rhythm * shaped_noise(
        random, len(time_s), own.uniform(*kind.cavitation_peak_hz), own.uniform(0.9, 1.2)
    )
    lines = 0.3 * _harmonics(own, shaft, 6) + 0.6 * _harmonics(own, blade, 8) + _harmonics(own, firing, 20)
    return cavitation + own.uniform(0.6, 1.1) * lines


def _harmonics(own: np.random.Generator, cycles: Signal, count: int) -> Signal:
    """A periodic wave of `count` harmonics with an RMS of 0.7, looked up at the phase `cycles`."""
    amplitudes = own.lognormal(0, 0.5, count) / np.sqrt(np.arange(1, count + 1))
    period = scipy.fft.irfft(np.r_[0, amplitudes * np.exp(2j * np.pi * own.random(count))], 1 << 14)
    return 0.7 / period.std() * period[(cycles % 1 * len(period)).astype(np.intp)]


def shaped_noise(random: np.random.Generator, count: int, peak_hz: float, slope: float) -> Floats:
    """Unit-variance noise whose amplitude rises to `peak_hz` and then falls as frequency ** -slope."""
    size = scipy.fft.next_fast_len(count, real=True)
    relative = np.arange(size // 2 + 1, dtype=np.float32) * np.float32(RATE_HZ / size / peak_hz)
    shape = relative * np.exp(np.log(1 + relative**2) * np.float32(-(1 + slope) / 2))
    # White noise has a white spectrum, so that is drawn directly.
    white = random.standard_normal(2 * len(shape), np.float32).view(np.complex64)
    noise: Floats = scipy.fft.irfft(white * shape, size)[:count]
    return noise / noise.std()


def write_wav(path: Path, samples: Floats) -> None:
    with replacing(path) as scratch:
        soundfile.write(scratch, samples, RATE_HZ, "PCM_16")


def simulated_wav(make_samples: Callable[[], Floats]) -> Output:
    """A file that is ours if it holds the very audio that we would write."""

    def holds_them(path: Path) -> bool:
        samples = make_samples()
        try:
            found = soundfile.read(os.fsencode(path), len(samples) + 1)[0]
        except soundfile.LibsndfileError:
            return False
        return bool(found.shape == samples.shape and np.allclose(found, samples, atol=1e-3))

    return Output(holds_them, recorded=False)


def _passages(vessels: int, passages: int) -> dict[str, tuple[str, int, int]]:
    every = product(CLASSES, range(vessels), range(passages))
    return {f"{label}/{vessel:02}-{passage}.wav": (label, vessel, passage) for label, vessel, passage in every}


def data_set_outputs(folder: Path) -> dict[str, Output]:
    """What the default set takes up in `folder`. Once it has its manifest, no audio is written again."""
    outputs = {MANIFEST: Output(starts_with(b"path,label,vessel,simulated"), recorded=False)}
    if not (folder / MANIFEST).exists():
        for name, passage in _passages(_VESSELS, _PASSAGES).items():
            outputs[name] = simulated_wav(partial(simulate, *passage, _SECONDS))
    return outputs


def write_data_set(
    folder: Path, *, vessels: int = _VESSELS, passages: int = _PASSAGES, seconds: float = _SECONDS
) -> None:
    """Write WAV files and a manifest that marks them as simulated. The manifest comes last."""
    with csv_rows(folder / MANIFEST, ["path", "label", "vessel", "simulated"]) as write:
        for name, (label, vessel, passage) in _passages(vessels, passages).items():
            write_wav(folder / name, simulate(label, vessel, passage, seconds))
            write([name, label, f"{label}-{vessel:02}", "yes"])
