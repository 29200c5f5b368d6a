"""What a vessel radiates (Ross, Mechanics of Underwater Noise, 1976).

Its propellers cavitate, which is broad noise whose strength follows the shaft and the blades. Its engines, gears and
pumps add lines. A vessel's build is drawn apart from its passage, so that one vessel can pass many times.
"""

from dataclasses import dataclass

import numpy as np

from uatr.base.arrays import Floats
from uatr.simulation.signals import (
    RATE_HZ,
    Random,
    elapsed_s,
    fading,
    harmonics,
    hump,
    log_uniform,
    noise_with,
    normalised,
    resonance,
    wander,
)

Range = tuple[float, float]


@dataclass(frozen=True)
class VesselKind:
    """The ranges that a vessel's build is drawn from, evenly in their logarithms."""

    shaft_hz: Range
    firing_hz: Range
    cavitation_peak_hz: Range
    modulation_depth: Range
    lines_to_noise: Range
    """The RMS of the lines over that of the cavitation."""
    most_engines: int = 1
    most_auxiliaries: int = 0
    unsteadiness: Range = (0.001, 0.002)
    """How far its speed wanders, as a share."""


SHIP = VesselKind((1, 4), (4, 25), (30, 300), (0.03, 0.6), (0.1, 1.5), 3, 6, (0.0002, 0.003))
WORKBOAT = VesselKind((3, 16), (5, 60), (70, 900), (0.02, 0.5), (0.12, 2.5), 3, 6, (0.0003, 0.008))
SMALL_CRAFT = VesselKind((10, 60), (12, 130), (150, 2500), (0.02, 0.5), (0.15, 3), 2, 4, (0.0005, 0.015))


def radiated(kind: VesselKind, build: Random, passage: Random, count: int) -> Floats:
    """At an RMS of 1. `build` decides the vessel, and `passage` its speed and its noise this time."""
    unsteadiness = np.float32(log_uniform(build, *kind.unsteadiness))
    clock_s = elapsed_s(passage.uniform(0.96, 1.04) * (1 + unsteadiness * wander(passage, count, 0.5)))
    cavitation = _cavitation(kind, build, passage, clock_s)
    lines = _machinery(kind, build, passage, clock_s)
    return normalised(cavitation + lines * np.float32(log_uniform(build, *kind.lines_to_noise)))


def _cavitation(kind: VesselKind, build: Random, passage: Random, clock_s: np.ndarray) -> Floats:
    count = len(clock_s)
    shaft_hz = log_uniform(build, *kind.shaft_hz)
    blade_hz = shaft_hz * int(build.integers(3, 6))
    shaft_share = np.float32(build.uniform(0.1, 0.7))
    rhythm = shaft_share * harmonics(build, clock_s, shaft_hz, 8, 1)
    rhythm += (1 - shaft_share) * harmonics(build, clock_s, blade_hz, 3, 1.5)
    strength = np.exp(rhythm * np.float32(log_uniform(build, *kind.modulation_depth)))
    if build.random() < 0.3:  # clouds of bubbles that collapse unevenly, which crackles
        strength *= fading(passage, count, build.uniform(0, 0.7), log_uniform(build, 50, 600))

    peak_hz = log_uniform(build, *kind.cavitation_peak_hz)
    colour = hump(count, peak_hz, fall=build.uniform(0.4, 1.6), rise=build.uniform(0.7, 3))
    noise = normalised(strength * noise_with(passage, count, colour))
    if kind.most_auxiliaries and build.random() < 0.5:  # the hull rings, and a propeller may sing
        modes = sum(
            resonance(count, log_uniform(build, 80, 3000), log_uniform(build, 0.004, 0.08)) * build.lognormal(0, 0.7)
            for _ in range(build.integers(1, 8))
        )
        ringing = noise_with(passage, count, np.asarray(modes, np.float32))
        noise += ringing * np.sqrt(strength) * np.float32(log_uniform(build, 0.1, 0.8))
    return normalised(noise)


def _machinery(kind: VesselKind, build: Random, passage: Random, clock_s: np.ndarray) -> Floats:
    count = len(clock_s)
    lines = np.zeros(count, np.float32)
    for _ in range(build.integers(1, kind.most_engines + 1)):
        firing_hz = log_uniform(build, *kind.firing_hz)
        engine = harmonics(build, clock_s, firing_hz, int(build.integers(12, 120)), build.uniform(0, 1))
        engine *= fading(passage, count, log_uniform(build, 0.02, 0.3), log_uniform(build, 0.5, 5))
        lines += engine * np.float32(log_uniform(build, 0.2, 1))
    steady_s = np.arange(count) / RATE_HZ  # generators and their pumps do not follow the throttle
    for _ in range(build.integers(kind.most_auxiliaries + 1)):
        own_clock_s = steady_s if build.random() < 0.5 else clock_s
        whine = harmonics(build, own_clock_s, log_uniform(build, 40, 2500), int(build.integers(1, 4)), 1)
        lines += whine * np.float32(log_uniform(build, 0.03, 0.6))
    return normalised(lines)
