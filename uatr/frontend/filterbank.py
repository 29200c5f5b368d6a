"""Hilbert envelopes of the gammatone bank, for fixed blocks of audio.

A channel is narrow, so its envelope needs far fewer samples than the audio has. Each block gets one real FFT.
A channel takes its slice of that spectrum, times its response. Adding the slice's two halves together and
taking a short inverse FFT gives exact samples of the slice's analytic signal at half the slice's width.
"""

import math
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uatr.base.arrays import Floats, strided, unbuffered
from uatr.frontend.bands import Band, plan_bands
from uatr.frontend.erb import Hertz, bandwidth_hz, centre_frequencies_hz, gammatone_response, highpass_response
from uatr.frontend.fft import Spectra, fast_length, ifft_in_place, scaled_rfft
from uatr.frontend.settings import FrontEnd

ENVELOPE = "envelope"
"""`E`: one row per frame, one column per channel."""
SPECTRUM = "spectrum"
"""Narrow-band power: one row per block. Present where `lines_hz` is set."""
STREAM_VERSIONS = {ENVELOPE: 2, SPECTRUM: 1}
"""Raise one with any change to what it holds. tests/test_inputs.py fails until you do."""

Streams = dict[str, Floats]
"""Feature streams by name, each with time as its first axis."""

# After this many periods of `b` an impulse response is 60 dB below its peak.
_RING_PERIODS = 2.4
_LOOK_AHEAD_S = 0.02
_TAPER_S = 0.01
_CACHE_LINE_BYTES = 64

# glibc hands freed memory back to the system above a limit that it raises to the largest block yet freed. Without
# this, every batch's working arrays are faulted in afresh, which can double the time. The block is never touched.
np.empty(16 << 20, np.uint8)


@dataclass(frozen=True)
class Filters:
    """What a bank must know of its filters."""

    centres_hz: Hertz
    bandwidths_hz: Hertz
    response: Callable[[Hertz, Hertz, int], NDArray[np.complex128]]
    """Of frequency, centre and sample rate."""
    memory_s: float
    look_ahead_s: float


class _Weights(NamedTuple):
    responses: Spectra  # [lower or upper half, channel, bin]
    pooling: Floats  # [kind of hop, sample in it]


class FilterBank:
    """Turns blocks of `block_samples` into `settings.block_frames` frames each. It holds no state."""

    def __init__(self, settings: FrontEnd, filters: Filters) -> None:
        self._settings, self._filters = settings, filters
        hops_per_s, hop = settings.frame_rate_hz, settings.hop_samples
        self._whole_hops = settings.frame_samples // hop
        # A frame weighs its own hops and the one before. Those away from its ends all have the same weights.
        span = self._whole_hops + 2
        self._distinct_hops = sorted({0, 1, 2, span - 2, span - 1})
        self._kinds = [bisect(self._distinct_hops, place) - 1 for place in range(span)]
        self._lead_hops = math.ceil(filters.memory_s * hops_per_s)
        tail_hops = self._whole_hops + math.ceil(filters.look_ahead_s * hops_per_s)
        self._hops = fast_length(self._lead_hops + settings.block_frames + tail_hops, largest_factor=11)
        self.lead_samples = self._lead_hops * hop
        self.step_samples = settings.block_frames * hop
        self.block_samples = self._hops * hop
        self.bin_hz = settings.sample_rate_hz / self.block_samples
        self._bins = self.block_samples // 2 + 1
        self.line_bins = min(int(settings.lines_hz / self.bin_hz), self._bins - 2)

        # Without a taper, loud infrasound makes a step where the FFT joins a block's two ends.
        ramp = np.sin(np.linspace(0, np.pi / 2, round(_TAPER_S * settings.sample_rate_hz))) ** 2
        self.taper = np.concatenate([ramp, np.ones(self.block_samples - 2 * len(ramp)), ramp[::-1]]).astype("f")
        self._scaled_taper = self.taper * np.float32(self.block_samples)  # which the transform divides by
        bands = plan_bands(filters.centres_hz, filters.bandwidths_hz, settings.sample_rate_hz, hop, self._hops)
        self._bands = [(band, self._weights(band)) for band in bands]
        self._largest = max(weights.responses[0].size for _, weights in self._bands)
        self._widest = 2 * self._hops * max(band.per_hop for band in bands)

    def _weights(self, band: Band) -> _Weights:
        settings, per_hop = self._settings, band.per_hop
        centres_hz, half = self._filters.centres_hz[band.channels], per_hop * self._hops
        responses = _aligned(2 * len(centres_hz) * half).reshape(2, -1, half)
        # A channel at a time, since the working arrays of a whole band would stay in the process's memory.
        for row in range(len(centres_hz)):
            bins = band.first_bin + band.step_bins * row + np.arange(2 * half)
            responses[:, row] = self._response(bins, centres_hz[row : row + 1], per_hop).reshape(2, half)
        places = np.arange(-per_hop, (self._whole_hops + 1) * per_hop + 1)
        frame = (settings.frame_samples / settings.hop_samples * per_hop - places).clip(0, 1) * (places >= 0)
        # Euler and Maclaurin's correction to the midpoint rule, which changes only the weights at the two ends.
        pooling = np.convolve(frame, [1, 22, 1], "same")[:-1].reshape(-1, per_hop)
        return _Weights(responses, (pooling[self._distinct_hops] / pooling.sum()).astype(np.float32))

    def _response(self, bins: NDArray[np.intp], centre_hz: Hertz, per_hop: int) -> NDArray[np.complex128]:
        settings, frequency_hz = self._settings, bins.astype(np.float64) * self.bin_hz
        # An envelope sample stands in the middle of the audio samples that it represents.
        advance_s = (settings.hop_samples / per_hop - 1) / 2 / settings.sample_rate_hz
        response: NDArray[np.complex128] = (
            self._filters.response(frequency_hz, centre_hz, settings.sample_rate_hz)
            * highpass_response(frequency_hz, settings.highpass_hz, settings.sample_rate_hz)
            * np.exp(2j * np.pi * frequency_hz * advance_s)
            * np.where(2 * bins == self.block_samples, 1, 2)  # an analytic signal doubles all but Nyquist
            * (per_hop / settings.hop_samples)  # the short transform's length over the block's
        )
        return response

    def features(self, blocks: Floats) -> Streams:
        """[block, sample] → each stream's rows."""
        return self.features_of(self.spectra(blocks))

    def features_of(self, spectra: Spectra) -> Streams:
        envelope = {ENVELOPE: self._envelopes(spectra)}
        return {**envelope, SPECTRUM: self._power(spectra)} if self.line_bins else envelope

    def spectra(self, blocks: Floats) -> Spectra:
        """[block, sample] → [block, bin]."""
        spectra = scaled_rfft(blocks * self._scaled_taper)
        if self._widest > self._bins:
            return np.pad(spectra, ((0, 0), (0, self._widest - self._bins)))
        return spectra

    def _envelopes(self, spectra: Spectra) -> Floats:
        """[block, bin] → [frame, channel]. A block's result does not depend on the blocks beside it."""
        settings, count = self._settings, len(spectra)
        first, hops = self._lead_hops - 1, settings.block_frames + len(self._kinds) - 1
        sums = np.empty((count, len(self._distinct_hops), settings.channels * hops), np.float32)
        # Two working arrays for all the bands, which so find them in the processor's cache.
        room = _aligned(2 * count * self._largest).reshape(2, -1)
        with unbuffered():
            for (own, per_hop, first_bin, step_bins), (responses, pooling) in self._bands:
                _, channels, half = responses.shape
                halves = strided(spectra, first_bin, (2, count, channels, half), (half, spectra.shape[1], step_bins, 1))
                folded, upper = room[:, : count * channels * half].reshape(halves.shape)
                np.multiply(halves[0], responses[0], out=folded)
                folded += np.multiply(halves[1], responses[1], out=upper)
                analytic = ifft_in_place(folded)
                magnitude = np.ndarray((count, channels, hops * per_hop), np.float32, room[1])
                np.abs(analytic[..., first * per_hop : (first + hops) * per_hop], out=magnitude)
                by_hop = magnitude.reshape(count, -1, per_hop).transpose(0, 2, 1)
                np.matmul(pooling, by_hop, out=sums[..., own.start * hops : own.stop * hops])
            frames = sums[:, 0]
            for place, kind in enumerate(self._kinds[1:], 1):
                frames[:, :-place] += sums[:, kind, place:]
        kept = frames.reshape(count, -1, hops)[..., : settings.block_frames]
        # Always in one layout, since the order of later sums, and so their last bit, depends on it.
        return np.ascontiguousarray(kept.transpose(0, 2, 1)).reshape(-1, settings.channels)

    def _power(self, spectra: Spectra) -> Floats:
        """[block, bin] → [block, line bin]: the Hann-windowed power from one `bin_hz` up to `lines_hz`."""
        top = self.line_bins
        windowed = spectra[:, 1 : top + 1] - 0.5 * (spectra[:, :top] + spectra[:, 2 : top + 2])
        return np.square(np.abs(windowed) * np.float32(2 / self.block_samples))


def _aligned(count: int) -> Spectra:
    """An empty array that starts on a cache line, so that no vector of it lies across two."""
    spare = np.empty(count + _CACHE_LINE_BYTES // 8, np.complex64)
    first = -spare.ctypes.data % _CACHE_LINE_BYTES // 8
    return spare[first : first + count]


@lru_cache(maxsize=8)
def gammatone_bank(settings: FrontEnd) -> FilterBank:
    centres_hz = centre_frequencies_hz(settings)
    widths_hz = bandwidth_hz(centres_hz)
    filters = Filters(centres_hz, widths_hz, gammatone_response, _RING_PERIODS / widths_hz[0], _LOOK_AHEAD_S)
    return FilterBank(settings, filters)
