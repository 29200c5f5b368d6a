"""From one window's streams to what the network is given. None of it depends on the recorder's gain."""

from functools import lru_cache

import numpy as np
import scipy.fft

from uatr.arrays import Floats
from uatr.frontend.filterbank import ENVELOPE, SPECTRUM, Streams
from uatr.frontend.settings import FrontEnd

_TINY = np.float32(1e-30)
MODULATION_BANDS = 8
_MODULATION_BINS = 128
_FLOOR_BINS = 32
_TEXTURE_GAIN = 6
_TEXTURE_LIMIT = 4


def compress(envelope: Floats, alpha: float) -> Floats:
    """`log10(1 + α·E / mean(E))`. Digital silence gives zeros."""
    mean = float(np.ascontiguousarray(envelope).mean()) if envelope.size else 0.0
    scaled = envelope * np.float32(alpha / max(mean, 1e-30))
    scaled += 1
    np.log(scaled, out=scaled)  # which NumPy vectorises on more processors than log10
    scaled *= np.float32(1 / np.log(10))
    return scaled


def parted(image: Floats) -> dict[str, Floats]:
    """A cochleagram less each channel's mean, and [channel, 2] of those means and the deviations about them.

    Range, depth and the recorder colour the mean but leave the rest alone. Apart, each also fills int8's range.
    """
    over_time = np.full(len(image), 1 / len(image), np.float32)
    mean = over_time @ image
    texture = image - mean
    texture *= _TEXTURE_GAIN
    deviation = np.sqrt(over_time @ np.square(texture))
    texture.clip(-_TEXTURE_LIMIT, _TEXTURE_LIMIT, out=texture)
    return {
        "cochleagram": texture.reshape(*image.shape, 1),
        "profile": np.stack([mean - 2.5, deviation.clip(0, 3)], axis=1),
    }


def modulation_spectrum(envelope: Floats) -> Floats:
    """The rhythm of blades and shafts: [frame, channel] → [modulation frequency, band], in bels."""
    frames, channels = envelope.shape
    mean = np.full(frames, 1 / frames, np.float32) @ envelope
    depth = envelope @ (_band_means(channels) / (mean[:, None] + _TINY)) - 1
    spectrum = scipy.fft.rfft(depth * _hann(frames), max(frames + 2, 2 * _MODULATION_BINS), axis=0)
    return np.log10(np.abs(spectrum[1 : _MODULATION_BINS + 1]) + np.float32(0.1))


def line_prominence(power: Floats) -> Floats:
    """How far each narrow bin stands above its neighbourhood: [block, bin] → [bin, 1], in bels."""
    mean = power.mean(axis=0)
    level = np.log10(mean + (mean.max() * np.float32(1e-10) + _TINY))
    reach = np.arange(-1 - _FLOOR_BINS // 2, len(level) + _FLOOR_BINS // 2)
    totals = level.take(reach, mode="clip").cumsum(dtype=np.float64)
    floor = (totals[_FLOOR_BINS + 1 :] - totals[: -_FLOOR_BINS - 1]) / (_FLOOR_BINS + 1)
    return np.clip(level - floor, -1, 2.5).astype(np.float32).reshape(-1, 1)


def network_inputs(window: Streams, settings: FrontEnd) -> dict[str, Floats]:
    """The network's inputs by name. `cochleagram` is [frame, channel, 1]."""
    envelope = window[ENVELOPE]
    image = compress(envelope, settings.alpha)
    if settings.kind == "mfcc":
        from uatr.evaluation.front_ends import cepstrum

        image = cepstrum(image)
    inputs = parted(image) if settings.texture else {"cochleagram": image.reshape(*image.shape, 1)}
    if settings.modulation:
        inputs["modulation"] = modulation_spectrum(envelope)
    if settings.lines_hz:
        inputs["lines"] = line_prominence(window[SPECTRUM])
    return inputs


@lru_cache
def _band_means(channels: int) -> Floats:
    members = np.arange(channels)[:, None] * MODULATION_BANDS // channels == np.arange(MODULATION_BANDS)
    return (members / members.sum(axis=0)).astype(np.float32)


@lru_cache
def _hann(frames: int) -> Floats:
    return np.hanning(frames).astype(np.float32).reshape(-1, 1)
