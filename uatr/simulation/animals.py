"""Whales, seals, dolphins and fish. Some hold a note or a beat, and so are what most resembles an engine."""

import numpy as np

from uatr.base.arrays import Floats
from uatr.simulation.signals import (
    RATE_HZ,
    Random,
    add_at,
    decay,
    elapsed_s,
    fading,
    filtered,
    harmonics,
    hump,
    impulses,
    log_uniform,
    normalised,
    onsets,
    resonance,
    sample_count,
    wander,
)


def calls(random: Random, count: int) -> Floats:
    """Grunts, barks, songs and whistles: tones that start, glide and stop."""
    pitch_hz, length_s = log_uniform(random, 18, 5000), log_uniform(random, 0.04, 3)
    glide, most = log_uniform(random, 0.01, 0.6), round(log_uniform(random, 1, 40))
    roughness = random.uniform(0, 1) ** 3
    sound = np.zeros(count, np.float32)
    interval_s = max(0.1, length_s * log_uniform(random, 0.7, 8))
    for start in onsets(random, count, sample_count(length_s), interval_s, random.uniform(0, 0.4)):
        size = sample_count(length_s * random.uniform(0.6, 1.4))
        sweep = random.normal() * np.linspace(-0.5, 0.5, size, dtype=np.float32) + 0.4 * random.normal()
        contour = np.exp(glide * (sweep + 0.5 * wander(random, size, log_uniform(random, 1, 12))))
        call = harmonics(random, elapsed_s(contour), pitch_hz, most, random.uniform(0.3, 2))
        call *= fading(random, size, roughness, 150) * np.sin(np.linspace(0, 3.14, size, dtype=np.float32)) ** 0.7
        add_at(sound, start, call * np.float32(random.lognormal(0, 0.5)))
    return sound


def distant_singers(random: Random, count: int) -> Floats:
    """Several animals at once, whose calls overlap."""
    voices = [normalised(calls(random, count)) * np.float32(random.lognormal(0, 0.6)) for _ in range(3)]
    return np.sum(voices, axis=0)


def moan(random: Random, count: int) -> Floats:
    """A great whale's long note, or a midshipman's hum: a few harmonics, which swell and drift."""
    contour = fading(random, count, log_uniform(random, 0.003, 0.08), 0.6)
    pitch_hz = log_uniform(random, 14, 60) if random.random() < 0.5 else log_uniform(random, 60, 500)
    tone = harmonics(random, elapsed_s(contour), pitch_hz, int(random.integers(1, 7)), random.uniform(0.7, 2))
    return tone * fading(random, count, random.uniform(0.15, 1.2), 0.7)


def pulse_trains(random: Random, count: int) -> Floats:
    """A fish drumming, a minke's thumps or a whale's clicks: an even beat that comes in bouts."""
    rate_hz = log_uniform(random, 1, 120)
    beats = np.floor(rate_hz * elapsed_s(fading(random, count, log_uniform(random, 0.02, 0.3), 1)) + random.random())
    train = np.diff(beats, prepend=beats[0]).astype(np.float32)
    train *= np.maximum(0.01, wander(random, count, log_uniform(random, 0.4, 2)) + random.uniform(-0.3, 0.8))
    return filtered(train, resonance(count, log_uniform(random, 30, 5000), log_uniform(random, 0.1, 0.7)))


def chorus(random: Random, count: int) -> Floats:
    """Thousands of fish, whose knocks merge into a band of noise."""
    knocks = impulses(random, count, log_uniform(random, 4, 2000), 0.8)
    band = resonance(count, log_uniform(random, 60, 3000), log_uniform(random, 0.05, 0.5))
    return filtered(knocks, band) * fading(random, count, log_uniform(random, 0.02, 0.5), 0.7)


def knocks(random: Random, count: int) -> Floats:
    """Thuds, cracks and splashes: noise that starts at once and dies away."""
    strength = np.zeros(count, np.float32)
    length_s = log_uniform(random, 0.02, 1.5)
    for _ in range(1 + round(log_uniform(random, 0.1, 8) * count / RATE_HZ)):
        add_at(strength, int(random.integers(count)), decay(length_s) * np.float32(random.lognormal(0, 0.8)))
    colour = hump(count, log_uniform(random, 30, 4000), fall=random.uniform(0.3, 3), rise=random.uniform(0.5, 3))
    return filtered(strength * random.standard_normal(count, np.float32), colour)
