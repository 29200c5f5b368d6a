"""What the water does between a source at one place and the hydrophone."""

import numpy as np

from uatr.base.arrays import Floats
from uatr.simulation.signals import (
    Random,
    decay,
    fading,
    filtered,
    frequencies_hz,
    log_uniform,
    normalised,
    sample_count,
    spectrum_of,
    wander,
    waveform_of,
)


def uneven(random: Random, count: int, knots: int, deviation_db: float) -> Floats:
    """A random response, which bends at `knots` frequencies that are evenly spaced in octaves."""
    places = np.linspace(np.log(30), np.log(8030), knots)
    gains = np.interp(np.log(frequencies_hz(count) + 30), places, random.normal(0, deviation_db / 8.686, knots))
    return np.exp(gains.astype(np.float32))


def high_pass(count: int, corner_hz: float, order: float) -> Floats:
    ratio = np.minimum(np.float32(corner_hz) / frequencies_hz(count), 30)
    return 1 / np.sqrt(1 + ratio ** np.float32(2 * order))


def propagated(random: Random, sound: Floats) -> Floats:
    """Through a random sea, at an RMS of 1."""
    count = len(sound)
    response = uneven(random, count, int(random.integers(4, 30)), random.uniform(1, 5))
    if random.random() < 0.5:  # shallow water carries no sound below its first mode
        response *= high_pass(count, log_uniform(random, 25, 250), random.uniform(1, 4))
    if random.random() < 0.35:  # at long range the highest frequencies are absorbed
        response *= np.exp(-frequencies_hz(count) / np.float32(log_uniform(random, 700, 8000)))
    spectrum = spectrum_of(sound, count) * response
    paths = _arrivals(random)
    heard = waveform_of(spectrum * spectrum_of(paths, count), count)
    if random.random() < 0.5:  # the source and the waves move, so the pattern of interference shifts
        shifted = waveform_of(spectrum * spectrum_of(_moved(random, paths), count), count)
        angle = np.float32(0.7) * wander(random, count, log_uniform(random, 0.2, 1.5))
        heard = np.cos(angle) * heard + np.sin(angle) * shifted
    return normalised(heard * fading(random, count, log_uniform(random, 0.02, 0.25), log_uniform(random, 0.2, 1.5)))


def with_echoes(random: Random, sound: Floats) -> Floats:
    """Through a sea that only adds echoes, at an RMS of 1."""
    return normalised(filtered(sound, spectrum_of(_arrivals(random), len(sound))))


def _arrivals(random: Random) -> Floats:
    """An impulse response: the direct path, and echoes off the surface and the bottom."""
    paths = np.zeros(sample_count(0.3), np.float32)
    paths[0] = 1
    latest_s = log_uniform(random, 0.003, 0.25)
    for _ in range(random.integers(0, 10)):
        paths[sample_count(log_uniform(random, 0.0003, latest_s))] += random.uniform(-0.8, 0.8)
    return paths


def _moved(random: Random, paths: Floats) -> Floats:
    moved = np.zeros(2 * len(paths), np.float32)
    delays = np.flatnonzero(paths)
    moved[(delays * random.uniform(1.02, 1.3)).astype(int)] = paths[delays]
    return moved


def reverberated(random: Random, sound: Floats) -> Floats:
    envelope = decay(log_uniform(random, 0.05, 2.5))[: len(sound)]
    tail = normalised(random.standard_normal(len(envelope), np.float32) * envelope) / np.sqrt(len(envelope))
    tail[0] += random.uniform(0, 2)
    return normalised(filtered(sound, spectrum_of(tail.astype(np.float32), len(sound))))
