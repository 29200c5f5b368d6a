"""Telling a dead or saturated sensor from a quiet sea, on the samples as the converter gave them."""

from functools import lru_cache

import numpy as np
import scipy.fft

from uatr.base.arrays import Floats, Tape
from uatr.frontend.filterbank import Streams
from uatr.frontend.settings import FrontEnd

HEALTH = "health"
"""A stream with one row per block: the mean square about the offset, and 1 where there is no signal."""

_COUNT = 2.0**-15
# Converter noise is a count or two. The quietest real sea recordings have five.
_CONVERTER_POWER = (3 * _COUNT) ** 2
_SATURATED_SHARE = 0.2
_MAINS_HZ = (50, 60)
_MAINS_DRIFT = 0.005
_MAINS_TOP_HZ = 3_000
_WHITE_SPREAD = 4.0


class HealthMonitor:
    """Judges each block of the front end's grid."""

    def __init__(self, settings: FrontEnd, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._block_samples = settings.block_frames / settings.frame_rate_hz * rate_hz
        self._audio = Tape()
        self._blocks = 0

    def push(self, samples: Floats, *, last: bool = False) -> list[Streams]:
        """Keeps `samples`, which the caller must not change afterwards."""
        tape, rows = self._audio, []
        tape.append(samples)
        while (end := round((self._blocks + 1) * self._block_samples)) <= tape.end or (last and tape.start < tape.end):
            rows.append(judge(tape.read(tape.start, end), self._rate_hz))
            tape.forget_before(end)
            self._blocks += 1
        return [{HEALTH: np.array(rows, np.float32)}] if rows else []


def judge(samples: Floats, rate_hz: float) -> tuple[float, bool]:
    """The power of about a second of audio, and whether it comes from a dead or saturated sensor."""
    low, high = samples.min(), samples.max()
    if low == high:
        return 0.0, True
    mean = np.add.reduce(samples) / np.float32(len(samples))
    centred = samples - mean
    power = float(centred @ centred) / len(samples)
    # That many samples at the rails would bring at least this much power, so there is seldom a need to count.
    if power >= _SATURATED_SHARE * min(mean - low, high - mean) ** 2:
        at_rails = np.count_nonzero(samples == low) + np.count_nonzero(samples == high)
        if at_rails > _SATURATED_SHARE * len(samples):
            return power, True
    # A tenth of a second is a whole number of cycles of either mains, so hum repeats at that lag.
    lag = round(rate_hz / 10)
    if len(samples) <= 2 * lag:
        return power, False
    repeats = float(centred[lag:] @ centred[:-lag]) > 0.3 * power * (len(samples) - lag)
    is_suspect = repeats or power < 4 * _CONVERTER_POWER
    return power, is_suspect and _is_electrical(samples, centred, power, rate_hz)


def _is_electrical(samples: Floats, centred: Floats, power: float, rate_hz: float) -> bool:
    """Whether there is nothing here but mains hum and converter noise."""
    window, size, clear_of_mains = _spectral_plan(len(samples), rate_hz)
    spectrum = np.abs(scipy.fft.rfft(centred * window, size, overwrite_x=True))
    spectrum *= spectrum
    total = max(float(spectrum.sum()), 1e-30)
    low, high = np.split(spectrum, [len(clear_of_mains[0])])
    rest = np.concatenate([min((low[clear] for clear in clear_of_mains), key=np.sum), high])
    remainder = power * min(1, float(rest.sum()) / total * min(1.25, len(spectrum) / len(rest)))
    if remainder < power / 300:
        return True
    if remainder >= max(_CONVERTER_POWER, power / 2):
        return False
    # Finer than 16 bits, a level this low can still be a real sea, which is never white.
    is_16_bit = bool((np.diff(samples[:256]) % _COUNT == 0).all())
    return (remainder < _CONVERTER_POWER and is_16_bit) or _is_white(rest)


def _is_white(spectrum: Floats) -> bool:
    bands = [band.mean() for band in np.array_split(spectrum[len(spectrum) // 50 : len(spectrum) * 4 // 5], 8)]
    return bool(max(bands) < _WHITE_SPREAD * min(bands) and np.mean(spectrum > 0.3 * spectrum.mean()) > 0.5)


@lru_cache(maxsize=4)
def _spectral_plan(count: int, rate_hz: float) -> tuple[Floats, int, list[np.ndarray]]:
    """The window, the FFT's size, and for each mains frequency the low bins that its harmonics leave clear."""
    size = scipy.fft.next_fast_len(count, real=True)
    hz, clear = scipy.fft.rfftfreq(size, 1 / rate_hz), []
    hz = hz[hz <= _MAINS_TOP_HZ]
    for mains_hz in _MAINS_HZ:
        harmonic_hz = np.maximum(1, np.rint(hz / mains_hz)) * mains_hz
        clear.append(np.abs(hz - harmonic_hz) > 3 * rate_hz / count + _MAINS_DRIFT * harmonic_hz)
    return np.hanning(count).astype(np.float32), size, clear
