"""A vehicle's own noise. The built-in model has not learnt from it, and takes it for a vessel."""

import numpy as np

from uatr.base.arrays import Floats
from uatr.simulation.signals import Random, elapsed_s, harmonics, hump, noise_with, normalised, wander


def thruster(build: Random, running: Random, count: int, blade_hz: float = 90.0) -> Floats:
    """At an RMS of 1. `build` decides the thruster, and `running` its noise and its wavering speed this time."""
    clock_s = elapsed_s(running.uniform(0.99, 1.01) * (1 + 0.003 * wander(running, count, 0.5)))
    lines = harmonics(build, clock_s, blade_hz, 40, build.uniform(0.5, 1))
    rhythm = np.exp(0.2 * harmonics(build, clock_s, blade_hz / 3, 6, 1))
    wash = noise_with(running, count, hump(count, build.uniform(200, 800), fall=1))
    return normalised(lines + normalised(rhythm * wash))
