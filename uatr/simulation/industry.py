"""People's sounds that are not vessels: pile driving, airguns, sonar, and the recorder's own mooring."""

import numpy as np

from uatr.base.arrays import Floats
from uatr.simulation.signals import (
    RATE_HZ,
    Random,
    add_at,
    decay,
    elapsed_s,
    filtered,
    harmonics,
    hump,
    impulses,
    log_uniform,
    onsets,
    sample_count,
    spectrum_of,
)


def blows(random: Random, count: int) -> Floats:
    """A pile driver's hammer or an airgun: a loud blow at an even pace, which range draws out into a rumble."""
    envelope = decay(log_uniform(random, 0.15, 8))
    rise = sample_count(log_uniform(random, 0.002, 0.3) * len(envelope) / RATE_HZ)
    envelope[:rise] *= np.linspace(0, 1, rise, dtype=np.float32)
    strength = np.zeros(count, np.float32)
    for start in onsets(random, count, len(envelope) // 2, log_uniform(random, 0.7, 10), 0.01):
        add_at(strength, start, envelope * np.float32(random.lognormal(0, 0.15)))
    colour = hump(count, log_uniform(random, 30, 600), fall=random.uniform(0.7, 3), rise=random.uniform(1, 3))
    return filtered(strength * random.standard_normal(count, np.float32), colour)


def pings(random: Random, count: int) -> Floats:
    """Sonar, echo sounders and net pingers: one tone or sweep, repeated exactly."""
    size = sample_count(log_uniform(random, 0.005, 2))
    sweep = np.linspace(1, random.choice([1, random.uniform(0.7, 1.3)]), size)
    ping = harmonics(random, elapsed_s(sweep), log_uniform(random, 400, 6000), 1, 0)
    sound = np.zeros(count, np.float32)
    for start in onsets(random, count, size, max(2 * size / RATE_HZ, log_uniform(random, 0.2, 6)), 0):
        add_at(sound, start, ping)
    return sound


def mooring(random: Random, count: int) -> Floats:
    """Chain and shackles, which ring at a few pitches each time that they are struck."""
    envelope = decay(log_uniform(random, 0.02, 0.5))[:count]
    time_s = np.arange(len(envelope), dtype=np.float32) / RATE_HZ
    modes_hz = log_uniform(random, 60, 1500) * random.uniform(1, 5, (random.integers(1, 7), 1))
    ring = (np.sin(2 * np.pi * modes_hz * time_s).sum(axis=0) * envelope).astype(np.float32)
    return filtered(impulses(random, count, log_uniform(random, 0.3, 10), 1), spectrum_of(ring, count))
