"""The sea's own sound, which comes from all around: wind, rain, waves, flow and shrimp (Wenz, 1962)."""

import numpy as np

from uatr.base.arrays import Floats
from uatr.simulation.propagation import uneven
from uatr.simulation.signals import (
    RATE_HZ,
    Random,
    add_at,
    decay,
    fading,
    filtered,
    frequencies_hz,
    hump,
    impulses,
    log_uniform,
    noise_with,
    resonance,
    spectrum_of,
)


def plain_noise(random: Random, count: int) -> Floats:
    """Steady Gaussian noise: white, pink, brown, blue or any band."""
    if random.random() < 0.5:
        return noise_with(random, count, (frequencies_hz(count) + 2) ** np.float32(random.uniform(-1.5, 1)))
    colour = hump(count, log_uniform(random, 15, 6000), fall=random.uniform(0, 4), rise=random.uniform(0.3, 4))
    return noise_with(random, count, colour)


def wind(random: Random, count: int) -> Floats:
    """Broad noise, which gusts."""
    colour = hump(count, log_uniform(random, 15, 4000), fall=random.uniform(0, 1.5), rise=random.uniform(0.3, 2))
    colour *= uneven(random, count, int(random.integers(3, 12)), random.uniform(0, 3))
    gusts = fading(random, count, log_uniform(random, 0.01, 0.5), log_uniform(random, 0.3, 4))
    return noise_with(random, count, colour) * gusts


def rain(random: Random, count: int) -> Floats:
    drops = impulses(random, count, log_uniform(random, 100, 10_000), random.uniform(0.4, 1.1))
    return filtered(drops, hump(count, log_uniform(random, 500, 8000), fall=random.uniform(0, 1)))


def shrimp(random: Random, count: int) -> Floats:
    """Snaps at random times, of widely varying strength."""
    snaps = impulses(random, count, log_uniform(random, 2, 1500), random.uniform(0.6, 1.5))
    envelope = decay(log_uniform(random, 0.001, 0.03))
    snap = spectrum_of(random.standard_normal(len(envelope), np.float32) * envelope, count)
    colour = hump(count, log_uniform(random, 1000, 6000), fall=random.uniform(0, 1), rise=random.uniform(0.7, 2))
    return filtered(snaps, snap * colour)


def lapping(random: Random, count: int) -> Floats:
    """Small waves, and the bubbles that they trap, each of which rings at its own rising pitch."""
    water = noise_with(random, count, hump(count, log_uniform(random, 100, 3000), fall=random.uniform(0.3, 1.5)))
    water *= fading(random, count, random.uniform(0.1, 0.7), log_uniform(random, 1, 30))
    lowest_hz, loudness = log_uniform(random, 90, 600), log_uniform(random, 1, 5)
    for _ in range(round(log_uniform(random, 1, 50) * count / RATE_HZ)):
        envelope = decay(log_uniform(random, 0.005, 0.1))
        age = np.linspace(0, 1, len(envelope), dtype=np.float32)
        cycles = log_uniform(random, lowest_hz, 5000) * len(age) / RATE_HZ * age * (1 + 0.1 * age)
        bubble = np.sin(2 * np.pi * cycles) * envelope * np.float32(loudness * random.lognormal(0, 0.8))
        add_at(water, int(random.integers(count)), bubble)
    return water


def surf(random: Random, count: int) -> Floats:
    """Waves that break, rubbing ice and a diver's breath: noise that swells and dies away."""
    colour = hump(count, log_uniform(random, 40, 3000), fall=random.uniform(0.5, 2.5), rise=random.uniform(0.5, 2))
    swell = fading(random, count, random.uniform(0.5, 1.8), log_uniform(random, 0.4, 3))
    roughness = fading(random, count, random.uniform(0, 0.7), log_uniform(random, 5, 60))
    return noise_with(random, count, colour) * swell * roughness


def flow(random: Random, count: int) -> Floats:
    """The rumble of water past the hydrophone, and the strum of its cable."""
    if random.random() < 0.5:
        colour = hump(count, log_uniform(random, 5, 60), fall=random.uniform(1, 3))
    else:
        colour = hump(count, strum_hz := log_uniform(random, 8, 40), fall=random.uniform(2, 4), rise=2)
        colour += resonance(count, strum_hz, log_uniform(random, 0.02, 0.2)) * np.float32(log_uniform(random, 1, 20))
    return noise_with(random, count, colour) * fading(
        random, count, random.uniform(0, 1.3), log_uniform(random, 0.5, 5)
    )
