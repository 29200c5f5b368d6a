"""The noises, tones and filters that the simulated sounds are built from."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import scipy.fft

from uatr.base.arrays import Floats

RATE_HZ = 16_000
Random = np.random.Generator
Source = Callable[[Random, int], Floats]
"""From a generator and a number of samples to a sound of any level."""

_PERIOD_SAMPLES = 1 << 14
_HIGHEST_TONE_HZ = 7_600


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def normalised(samples: np.ndarray) -> Floats:
    """At an RMS of 1."""
    samples = samples.astype(np.float32, copy=False)
    return samples * np.float32(1 / (np.sqrt(samples @ samples / len(samples)) + 1e-12))


def sample_count(seconds: float) -> int:
    return max(1, round(seconds * RATE_HZ))


@lru_cache(maxsize=4)
def frequencies_hz(count: int) -> Floats:
    """Of the bins of `spectrum_of`. The first is raised a little above zero, so that each has a logarithm."""
    size = scipy.fft.next_fast_len(count, real=True)
    return np.maximum(scipy.fft.rfftfreq(size, 1 / RATE_HZ), 0.01).astype(np.float32)


def spectrum_of(samples: Floats, count: int) -> np.ndarray:
    return scipy.fft.rfft(samples, scipy.fft.next_fast_len(count, real=True))


def waveform_of(spectrum: np.ndarray, count: int) -> Floats:
    size = scipy.fft.next_fast_len(count, real=True)
    return scipy.fft.irfft(spectrum.astype(np.complex64, copy=False), size)[:count]


def filtered(samples: Floats, response: np.ndarray) -> Floats:
    """`response` is given at `frequencies_hz`. What rings past the end comes round to the start."""
    return waveform_of(spectrum_of(samples, len(samples)) * response, len(samples))


def hump(count: int, peak_hz: float, fall: float, rise: float = 1.0) -> Floats:
    """A response that rises as frequency ** `rise` to about `peak_hz`, and then falls as frequency ** -`fall`."""
    relative = frequencies_hz(count) / np.float32(peak_hz)
    return np.exp(np.float32(rise) * np.log(relative) - np.float32((rise + fall) / 2) * np.log(1 + relative**2))


def resonance(count: int, centre_hz: float, width: float) -> Floats:
    """A bell-shaped response. `width` is its deviation, as a share of the centre."""
    distance = np.log(frequencies_hz(count) / np.float32(centre_hz)) / np.float32(width)
    return np.exp(np.maximum(-0.5 * distance**2, -20))


def noise_with(random: Random, count: int, response: np.ndarray) -> Floats:
    """Gaussian noise of that colour, at an RMS of 1. White noise has a white spectrum, so that is drawn directly."""
    white = random.standard_normal(2 * len(response), np.float32).view(np.complex64)
    return normalised(waveform_of(white * response, count))


def wander(random: Random, count: int, rate_hz: float) -> Floats:
    """A random curve with a deviation of about 1, which turns `rate_hz` times a second."""
    step = sample_count(1 / rate_hz)
    knots = random.standard_normal(count // step + 3, np.float32)
    ramp = np.linspace(0, 1, step, endpoint=False, dtype=np.float32)
    curve = (knots[:-1, None] + np.diff(knots)[:, None] * ramp).ravel()
    start = random.integers(step)
    return curve[start : start + count]


def fading(random: Random, count: int, depth: float, rate_hz: float) -> Floats:
    """A gain that wanders about 1, by `depth` nepers."""
    return np.exp(np.float32(depth) * wander(random, count, rate_hz))


def elapsed_s(speed: np.ndarray) -> np.ndarray:
    """The clock of a source that runs at `speed` times its nominal rate. Times a pitch, it counts cycles."""
    return np.cumsum(speed, dtype=np.float64) / RATE_HZ


def harmonics(random: Random, clock_s: np.ndarray, pitch_hz: float, most: int, decay: float) -> Floats:
    """A periodic wave at an RMS of 1. Its harmonics have uneven strengths, which fall as order ** -`decay`."""
    orders = np.arange(1, max(1, min(most, int(_HIGHEST_TONE_HZ / pitch_hz))) + 1)
    strengths = random.lognormal(0, random.uniform(0.4, 1.3), len(orders)) / orders**decay
    spectrum = np.r_[0, strengths * np.exp(2j * np.pi * random.random(len(orders)))]
    period = normalised(scipy.fft.irfft(spectrum.astype(np.complex64), _PERIOD_SAMPLES))
    places = (clock_s * (pitch_hz * _PERIOD_SAMPLES)).astype(np.int64)
    return period[places & (_PERIOD_SAMPLES - 1)]


def impulses(random: Random, count: int, rate_hz: float, spread: float) -> Floats:
    """At random times, and at least one. `spread` is the deviation of their strengths, in nepers."""
    number = 1 + round(rate_hz * count / RATE_HZ)
    train = np.zeros(count, np.float32)
    train[random.integers(count, size=number)] = random.lognormal(0, spread, number) * random.choice([-1, 1], number)
    return train


def decay(seconds: float) -> Floats:
    """A gain that falls by 50 dB in `seconds`."""
    return np.exp(np.linspace(0, -5.8, sample_count(seconds), dtype=np.float32))


def add_at(sound: Floats, start: int, part: Floats) -> None:
    """Add `part` in place. It may begin before the sound does, or outlast it."""
    visible = part[max(0, -start) : max(0, len(sound) - start)]
    sound[max(0, start) : max(0, start) + len(visible)] += visible


def onsets(random: Random, count: int, length: int, interval_s: float, jitter: float) -> list[int]:
    """Where a sound of `length` samples starts, if it repeats. At least one is heard."""
    step = interval_s * RATE_HZ
    first = random.uniform(-length / 2, min(step, count) - length / 2)
    places = np.arange(first, max(count, first + 1), step)
    return [round(place + jitter * step * random.normal()) if place > first else round(place) for place in places]
