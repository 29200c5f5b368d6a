"""What a hydrophone and its recorder add and take away."""

import numpy as np

from uatr.base.arrays import Floats
from uatr.simulation.propagation import high_pass, uneven
from uatr.simulation.signals import (
    RATE_HZ,
    Random,
    filtered,
    frequencies_hz,
    gain,
    harmonics,
    log_uniform,
    normalised,
)

SLOWEST_RATE_HZ = 2_000
_SLOW_RATES_HZ = (SLOWEST_RATE_HZ, SLOWEST_RATE_HZ, 2_500, 3_200, 4_000, 4_000, 5_000, 6_000, 8_000, 8_000, 11_025)


def hum(random: Random, count: int) -> Floats:
    """Mains hum, or one whine from the recorder's own circuits. Unlike an engine's lines, neither wavers."""
    clock_s = np.arange(count) / RATE_HZ
    if random.random() < 0.7:
        mains_hz = random.choice([50, 60]) * random.uniform(0.997, 1.003)
        return harmonics(random, clock_s, mains_hz, round(log_uniform(random, 1, 60)), random.uniform(0.3, 2))
    return harmonics(random, clock_s, log_uniform(random, 100, 7000), int(random.integers(1, 3)), 2)


def recorded(random: Random, sound: Floats) -> Floats:
    """Through a random hydrophone and amplifier, at an RMS of 1."""
    count = len(sound)
    response = uneven(random, count, int(random.integers(3, 8)), random.uniform(0, 3))
    if random.random() < 0.4:
        response *= high_pass(count, log_uniform(random, 10, 300), random.choice([1, 2, 4, 8]))
    if random.random() < 0.1:  # a microphone's own roll-off, or a clip that was filtered before it was shared
        response *= 1 - high_pass(count, log_uniform(random, 700, 6000), random.choice([2, 4])) ** 2
    sound = normalised(filtered(sound, response))
    if random.random() < 0.1:
        sound += hum(random, count) * gain(random.uniform(-30, 6))
    if random.random() < 0.4:
        sound += random.standard_normal(count, np.float32) * gain(random.uniform(-60, -15))
    if random.random() < 0.05:
        sound = sound.clip(-(rail := np.float32(random.uniform(2, 6))), rail)
    return normalised(sound)


def at_some_rate(random: Random, sound: Floats) -> Floats:
    """Now and then, only the band that a slower recorder keeps."""
    if random.random() > 0.25:
        return sound
    top_hz = np.float32(random.choice(_SLOW_RATES_HZ) / 2)
    roll_off = ((top_hz - frequencies_hz(len(sound))) / (random.uniform(0.07, 0.2) * top_hz)).clip(0, 1)
    # The ends are faded first, or the jump between them would ring through the band that should be empty.
    ends = np.minimum(1, np.minimum(np.arange(len(sound)), np.arange(len(sound))[::-1]) / 32).astype(np.float32)
    return filtered(sound * ends, np.sin(np.pi / 2 * roll_off).astype(np.float32) ** 2)
