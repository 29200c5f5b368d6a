"""Telling a dead or saturated sensor from a quiet sea, on the samples as the converter gave them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from uatr.base.arrays import Floats, Tape
from uatr.frontend.fft import fast_length, scaled_rfft
from uatr.frontend.filterbank import Streams
from uatr.frontend.settings import FrontEnd

HEALTH = "health"
"""A stream with one row per block: the mean square about the offset, and 1 where there is no signal."""

_COUNT = 2.0**-15
# Converter noise is a count or two. So is a quiet sea, but that is not both white and steady.
_CONVERTER_POWER = (3 * _COUNT) ** 2
_ROUNDING_POWER = (0.35 * _COUNT) ** 2
_FLICKER_CORNER_HZ = 300
# An input that is left open picks up hum, and has more flicker noise.
_OPEN_INPUT_CORNER_HZ = 2_000
_SPARSE_SAMPLES = 4_000
_SATURATED_SHARE = 0.2
_MAINS_HZ = (50, 60)
_MAINS_DRIFT = 0.005
_MAINS_TOP_HZ = 3_000
_HUM_OVER_REST = 300
_WHITE_SPREAD = 1.3
_FLOOR_BINS = 30
_STEADY_PARTS = 40


class HealthMonitor:
    """Judges each block of the front end's grid."""

    def __init__(self, settings: FrontEnd, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._block_samples = settings.block_frames / settings.frame_rate_hz * rate_hz
        self._audio = Tape()
        self._blocks = 0
        self.dead_blocks = 0
        """How many of the latest blocks in a row have no signal."""

    def push(self, samples: Floats, *, last: bool = False) -> list[Streams]:
        """Keeps `samples`, which the caller must not change afterwards."""
        tape, rows = self._audio, []
        tape.append(samples)
        while (end := round((self._blocks + 1) * self._block_samples)) <= tape.end or (last and tape.start < tape.end):
            power, is_dead = judge(tape.read(tape.start, end), self._rate_hz)
            rows.append((power, is_dead))
            self.dead_blocks = self.dead_blocks + 1 if is_dead else 0
            tape.forget_before(end)
            self._blocks += 1
        return [{HEALTH: np.array(rows, np.float32)}] if rows else []


def judge(samples: Floats, rate_hz: float) -> tuple[float, bool]:
    """The power of about a second of audio, and whether it comes from a dead or saturated sensor."""
    # A few thousand samples show whether there is any need to look at them all.
    stride = len(samples) // _SPARSE_SAMPLES | 1
    sparse = samples[::stride].copy()
    low, high = sparse.min(), sparse.max()
    if low == high and samples.min() == samples.max():
        return 0.0, True
    mean = float(np.einsum("i->", samples)) / len(samples)
    power = float(samples @ samples) / len(samples) - mean**2
    if power < mean**2 / 10:  # the offset has swamped the sums' precision
        centred = samples - np.float32(mean)
        power = max(0.0, float(centred @ centred) / len(samples) - (float(centred.sum()) / len(samples)) ** 2)
    # That many samples at the rails would bring at least this much power, so there is seldom a need to count.
    if power >= 0.9 * _SATURATED_SHARE * min(mean - low, high - mean) ** 2 and _is_saturated(samples):
        return power, True
    # A tenth of a second is a whole number of cycles of either mains, so hum repeats at that lag.
    lag = round(rate_hz / 10)
    if len(samples) <= 2 * lag:
        return power, False
    later = samples[lag::stride] - np.float32(mean)
    repeats = float(later @ (sparse[: len(later)] - np.float32(mean))) > 0.3 * power * len(later)
    if not repeats and power >= 2 * _CONVERTER_POWER:
        return power, False
    centred = samples - np.float32(mean)
    if not repeats and float(centred[1:] @ centred[:-1]) > 0.7 * power * len(samples):
        return power, False  # far from white, which is known without a spectrum
    return power, _is_electrical(centred, power, rate_hz)


def _is_saturated(samples: Floats) -> bool:
    low, high = samples.min(), samples.max()
    at_rails = np.count_nonzero(samples == low) + np.count_nonzero(samples == high)
    # A very quiet sea also spends much of its time at the ends of its few values.
    return bool(at_rails > _SATURATED_SHARE * len(samples) and high - low > 8 * _COUNT)


class _Mains(NamedTuple):
    hz: float
    bins: np.ndarray
    """The bins of the spectrum that its harmonics reach."""
    harmonics: np.ndarray
    """Which harmonic reaches each of those."""


def _is_electrical(centred: Floats, power: float, rate_hz: float) -> bool:
    """Whether there is nothing here but mains hum and converter noise."""
    window, size, supplies = _spectral_plan(len(centred), rate_hz)
    spectrum = np.abs(scaled_rfft(centred * window, size))
    spectrum *= spectrum
    total, bin_hz = max(float(spectrum.sum()), 1e-30), rate_hz / size
    mains = max(supplies, key=lambda supply: float(spectrum[supply.bins].sum()))
    corner_hz = _OPEN_INPUT_CORNER_HZ if _stands_out(spectrum, mains.hz, bin_hz) else _FLICKER_CORNER_HZ
    is_clear = np.ones(len(spectrum), bool)
    if not _is_one_tone(spectrum, mains, bin_hz):
        is_clear[mains.bins] = False
    spectrum *= is_clear
    remainder = power * min(1, float(spectrum.sum()) / total * min(1.25, len(spectrum) / np.count_nonzero(is_clear)))
    if remainder < power / _HUM_OVER_REST:
        return True
    is_humming = remainder < power / 2
    if remainder >= (4 if is_humming else 1) * _CONVERTER_POWER:
        return False
    if remainder < _ROUNDING_POWER and _is_16_bit(centred):
        return True
    return _is_white(spectrum, is_clear, corner_hz / bin_hz) and (is_humming or _is_steady(centred))


def _stands_out(spectrum: Floats, line_hz: float, bin_hz: float) -> bool:
    """Whether there is a line at `line_hz`, 17 dB above the bins around it."""
    line = round(line_hz / bin_hz)
    return bool(spectrum[line] > 50 * np.median(spectrum[line // 2 : 2 * line]))


def _is_steady(samples: Floats) -> bool:
    """Whether the level varies no more than by chance. Clicks, snaps and waves make it vary."""
    steps = np.diff(samples)
    length = len(steps) // _STEADY_PARTS
    parts = steps[: length * _STEADY_PARTS].reshape(_STEADY_PARTS, length)
    powers = np.einsum("ij,ij->i", parts, parts)
    return bool(powers.std() * np.sqrt(length) <= 3.2 * powers.mean())  # white noise gives 1.7


def _is_16_bit(samples: Floats) -> bool:
    steps = np.diff(samples[:256]) / _COUNT
    return bool((np.abs(steps - np.rint(steps)) < 1e-3).all())


def _is_one_tone(spectrum: Floats, mains: _Mains, bin_hz: float) -> bool:
    """Whether what lies on the mains' harmonics is a lone line, as of a calibrator or a whale, and not the mains."""
    on_mains = spectrum[mains.bins]
    if not len(on_mains):
        return True
    lines = np.bincount(mains.harmonics, on_mains)
    peak_hz = mains.bins[on_mains.argmax()] * bin_hz
    return bool(lines.max() > 0.98 * lines.sum() and abs(peak_hz - mains.hz) > 0.75 * bin_hz)


def _is_white(spectrum: Floats, is_clear: np.ndarray, corner_bin: float) -> bool:
    """Whether the clear bins are white, but for the rise that flicker noise brings at low frequencies."""
    edges = _band_edges(len(spectrum))
    counts = np.maximum(1, np.add.reduceat(is_clear, edges, dtype=int)[:-1])
    levels = np.add.reduceat(spectrum, edges)[:-1] / counts
    flicker = 1 + corner_bin / edges[:-1]
    chance = 1 + 5 / np.sqrt(counts)
    floor = (levels * chance).min(where=counts >= _FLOOR_BINS, initial=np.inf)
    return bool((levels <= _WHITE_SPREAD * chance * flicker * floor).all())


@lru_cache(maxsize=4)
def _band_edges(bins: int) -> np.ndarray:
    """From above any drift to below the anti-alias filter."""
    top = bins * 4 // 5
    return np.unique(np.concatenate([np.geomspace(8, top // 8, 9), np.linspace(top // 4, top, 5)]).astype(int))


@lru_cache(maxsize=4)
def _spectral_plan(count: int, rate_hz: float) -> tuple[Floats, int, list[_Mains]]:
    """The window times the FFT's size, that size, and where each mains frequency would show."""
    size = fast_length(count)
    hz, supplies = np.fft.rfftfreq(size, 1 / rate_hz), []
    hz = hz[hz <= _MAINS_TOP_HZ]
    for mains_hz in _MAINS_HZ:
        harmonics = np.maximum(1, np.rint(hz / mains_hz)).astype(int)
        harmonic_hz = harmonics * mains_hz
        bins = np.flatnonzero(np.abs(hz - harmonic_hz) <= 3 * rate_hz / count + _MAINS_DRIFT * harmonic_hz)
        supplies.append(_Mains(mains_hz, bins, harmonics[bins]))
    return (size * np.hanning(count)).astype(np.float32), size, supplies
