"""Simulated sea sounds that are not vessels: weather, shrimp, animal calls, pings and blasts.

A network shown only vessels and one site's background has no reason to doubt anything. These are the
examples of `unknown` that it trains on.
"""

import numpy as np
import scipy.fft

from uatr.base.arrays import Floats
from uatr.simulation.simulator import RATE_HZ, Signal, shaped_noise

Random = np.random.Generator


def other_sound(random: Random, seconds: float) -> Floats:
    """A sea of any colour at `RATE_HZ`, with up to two kinds of sound over it."""
    count = round(seconds * RATE_HZ)
    samples = _sea(random, count)
    for make in random.choice([_clicks, _calls, _calls, _bursts], random.integers(3)):  # type: ignore[arg-type]
        sound = make(random, count)
        samples += sound * (10 ** random.uniform(-0.7, 1.2) / (sound.std() + 1e-9))
    return samples.astype(np.float32)


def _between(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _coloured(random: Random, count: int) -> Signal:
    return shaped_noise(random, count, _between(random, 15, 6000), random.uniform(0, 1.6))


def _slow(random: Random, count: int, rate_hz: float) -> Signal:
    knots = random.standard_normal(2 + int(rate_hz * count / RATE_HZ), np.float32)
    ramp = np.linspace(0, 1, -(-count // (len(knots) - 1)), endpoint=False, dtype=np.float32)
    return (knots[:-1, None] + np.diff(knots)[:, None] * ramp).ravel()[:count]


def _sea(random: Random, count: int) -> Signal:
    """Wind, rain and flow: two broad noises, which gust."""
    return sum(
        _coloured(random, count)
        * np.exp(_between(random, 0.01, 0.5) * _slow(random, count, _between(random, 0.3, 4)))
        * strength
        for strength in (1, _between(random, 0.03, 1))
    )  # type: ignore[return-value]


def _clicks(random: Random, count: int) -> Signal:
    """Shrimp, raindrops and echolocation: impulses at random times, of widely varying strength."""
    number = 1 + round(_between(random, 1, 600) * count / RATE_HZ)
    train = np.zeros(count, np.float32)
    train[random.integers(count, size=number)] = random.lognormal(0, random.uniform(0.5, 1.4), number)
    size = round(_between(random, 0.002, 0.03) * RATE_HZ)
    click = _coloured(random, 512)[:size] * np.exp(-5 * np.arange(size, dtype=np.float32) / size)
    return scipy.fft.irfft(scipy.fft.rfft(train) * scipy.fft.rfft(click, count), count)


def _calls(random: Random, count: int) -> Signal:
    """Moans, grunts, whistles and sonar: tones that start, glide and stop. An engine's do not stop."""
    pitch_hz, length_s = _between(random, 18, 6000), _between(random, 0.03, 2)
    glide, harmonics = _between(random, 0.01, 0.6), random.integers(1, 9)
    sound = np.zeros(count, np.float32)
    for _ in range(random.integers(1, 2 + min(30, int(1.5 * count / RATE_HZ / length_s)))):
        size = min(count, round(length_s * random.uniform(0.6, 1.4) * RATE_HZ))
        hz = pitch_hz * np.exp(glide * (0.4 * random.normal() + 0.6 * _slow(random, size, 2)))
        phase = (2 * np.pi / RATE_HZ * np.cumsum(hz, dtype=np.float64)).astype(np.float32)
        tone = sum(np.sin(n * phase) / n for n in range(1, harmonics + 1) if n == 1 or n * hz.max() < RATE_HZ / 2)
        start = random.integers(count - size + 1)
        sound[start : start + size] += (
            tone * np.sin(np.linspace(0, np.pi, size, dtype=np.float32)) * random.lognormal(0, 0.5)
        )
    return sound


def _bursts(random: Random, count: int) -> Signal:
    """Breaking waves, blasts, knocks and bubbles: noise that starts at once and dies away."""
    strength = np.zeros(count, np.float32)
    decay = np.exp(np.maximum(-30, np.arange(count, dtype=np.float32) / (-_between(random, 0.02, 1) * RATE_HZ)))
    for start in random.integers(count, size=random.integers(1, 10)):
        strength[start:] += random.lognormal(0, 0.7) * decay[: count - start]
    return strength * _coloured(random, count)
