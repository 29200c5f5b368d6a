"""A vehicle's own noise. The built-in model has not learnt from it, and takes it for a vessel."""

import math

import numpy as np

from uatr.base.arrays import Floats
from uatr.simulation.scenes import sea
from uatr.simulation.signals import (
    Random,
    elapsed_s,
    gain,
    harmonics,
    hump,
    noise_with,
    normalised,
    sample_count,
    wander,
)

_STRETCH_S = 30
_SEA_DB = (-20, -6)


def thruster(build: Random, running: Random, count: int, blade_hz: float) -> Floats:
    """At an RMS of 1. `build` decides the thruster, and `running` its noise and its wavering speed this time."""
    clock_s = elapsed_s(running.uniform(0.99, 1.01) * (1 + 0.003 * wander(running, count, 0.5)))
    lines = harmonics(build, clock_s, blade_hz, 40, build.uniform(0.5, 1))
    rhythm = np.exp(0.2 * harmonics(build, clock_s, blade_hz / 3, 6, 1))
    wash = noise_with(running, count, hump(count, build.uniform(200, 800), fall=1))
    return normalised(lines + normalised(rhythm * wash))


def under_way(vehicle: int, dive: int, seconds: float, blade_hz: float = 90.0) -> Floats:
    """One vehicle's thruster, over a sea that changes every half minute. Each dive's audio is new."""
    running, count = np.random.default_rng([vehicle, dive, 1]), sample_count(_STRETCH_S)
    stretches = [
        thruster(np.random.default_rng(vehicle), running, count, blade_hz)
        + sea(running, count) * gain(running.uniform(*_SEA_DB))
        for _ in range(math.ceil(seconds / _STRETCH_S))
    ]
    return np.concatenate(stretches)[: sample_count(seconds)]
