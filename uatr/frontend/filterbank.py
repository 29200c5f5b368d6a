"""Hilbert envelopes of the gammatone bank, for fixed blocks of audio.

A channel is narrow, so its envelope needs far fewer samples than the audio has. Each block gets one real FFT.
A channel takes its slice of that spectrum, times its response. Adding the slice's two halves together and
taking a short inverse FFT gives exact samples of the slice's analytic signal at half the slice's width.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from uatr.arrays import Floats
from uatr.frontend.erb import Hertz, bandwidth_hz, centre_frequencies_hz, gammatone_response, highpass_response
from uatr.frontend.settings import FrontEnd

ENVELOPE = "envelope"
"""`E`: one row per frame, one column per channel."""
SPECTRUM = "spectrum"
"""Narrow-band power: one row per block. Present where `lines_hz` is set."""

Streams = dict[str, Floats]
"""Feature streams by name, each with time as its first axis."""
Spectra = NDArray[np.complex64]

# An envelope is sampled at least this many times its bandwidth `b`, and its slice reaches as far each way.
_RATE_PER_BANDWIDTH = 3.4
# Low channels are cheap, and their skirts hear the loudest neighbours, so their slices are wider than that.
_MIN_RATE_HZ = 600
# After this many periods of `b` an impulse response is 60 dB below its peak.
_RING_PERIODS = 2.4
_LOOK_AHEAD_S = 0.02
_TAPER_S = 0.01
# The FFT library transforms this many rows at once.
_SIMD_ROWS = 4

# glibc hands freed memory back to the system above a limit that it raises to the largest block yet freed. Without
# this, every batch's working arrays are faulted in afresh, which can double the time. The block is never touched.
np.empty(4 << 20, np.uint8)


@dataclass(frozen=True)
class Filters:
    """What a bank must know of its filters."""

    centres_hz: Hertz
    bandwidths_hz: Hertz
    response: Callable[[Hertz, Hertz, int], NDArray[np.complex128]]
    """Of frequency, centre and sample rate."""
    memory_s: float
    look_ahead_s: float


@dataclass(frozen=True)
class _Band:
    """Neighbouring channels that share an envelope rate."""

    channels: slice
    first_bins: NDArray[np.intp]
    responses: Spectra  # [lower or upper half, channel, bin]
    pooling: Floats  # [sample in a hop, 2]: weights for a whole hop, and for the part of one that ends a frame


class FilterBank:
    """Turns blocks of `block_samples` into `settings.block_frames` frames each. It holds no state."""

    def __init__(self, settings: FrontEnd, filters: Filters) -> None:
        self._settings, self._filters = settings, filters
        hops_per_s, hop = settings.frame_rate_hz, settings.hop_samples
        self._whole_hops = settings.frame_samples // hop
        self._lead_hops = math.ceil(filters.memory_s * hops_per_s)
        tail_hops = self._whole_hops + math.ceil(filters.look_ahead_s * hops_per_s)
        self._hops = scipy.fft.next_fast_len(self._lead_hops + settings.block_frames + tail_hops)
        self.lead_samples = self._lead_hops * hop
        self.step_samples = settings.block_frames * hop
        self.block_samples = self._hops * hop
        self.bin_hz = settings.sample_rate_hz / self.block_samples
        self._bins = self.block_samples // 2 + 1
        self.line_bins = min(int(settings.lines_hz / self.bin_hz), self._bins - 2)

        # Without a taper, loud infrasound makes a step where the FFT joins a block's two ends.
        ramp = np.sin(np.linspace(0, np.pi / 2, round(_TAPER_S * settings.sample_rate_hz))) ** 2
        self._taper = np.concatenate([ramp, np.ones(self.block_samples - 2 * len(ramp)), ramp[::-1]]).astype("f")
        self._bands = [self._band(*group) for group in _groups(filters.bandwidths_hz, hops_per_s)]
        self._widest = 2 * max(band.responses.shape[2] for band in self._bands)

    def _band(self, channels: slice, per_hop: int) -> _Band:
        settings, width = self._settings, 2 * per_hop * self._hops
        centre_hz = self._filters.centres_hz[channels, None]
        first_bins = np.rint(centre_hz / self.bin_hz - width / 2).astype(np.intp)
        first_bins = first_bins.clip(0, max(0, self._bins - width))
        bins = first_bins + np.arange(width)
        frequency_hz = bins * self.bin_hz
        # An envelope sample stands in the middle of the audio samples that it represents.
        advance_s = (settings.hop_samples / per_hop - 1) / 2 / settings.sample_rate_hz
        responses = (
            self._filters.response(frequency_hz, centre_hz, settings.sample_rate_hz)
            * highpass_response(frequency_hz, settings.highpass_hz, settings.sample_rate_hz)
            * np.exp(2j * np.pi * frequency_hz * advance_s)
            * np.where(2 * bins == self.block_samples, 1, 2)  # an analytic signal doubles all but Nyquist
            / self.block_samples
        )
        frame_hops = settings.frame_samples / settings.hop_samples
        last_part = np.clip((frame_hops - self._whole_hops) * per_hop - np.arange(per_hop), 0, 1)
        pooling = np.stack([np.ones(per_hop), last_part], axis=1) / (frame_hops * per_hop)
        halves = np.array(np.hsplit(responses, 2), np.complex64)
        return _Band(channels, first_bins[:, 0], halves, pooling.astype(np.float32))

    def features(self, blocks: Floats) -> Streams:
        """[block, sample] → each stream's rows."""
        spectra = self._spectra(blocks)
        envelope = {ENVELOPE: self._envelopes(spectra)}
        return {**envelope, SPECTRUM: self._power(spectra)} if self.line_bins else envelope

    def _spectra(self, blocks: Floats) -> Spectra:
        """[block, sample] → [block, bin]."""
        spectra: Spectra = scipy.fft.rfft(blocks * self._taper, overwrite_x=True)
        if self._widest > self._bins:
            return np.pad(spectra, ((0, 0), (0, self._widest - self._bins)))
        return spectra

    def _envelopes(self, spectra: Spectra) -> Floats:
        """[block, bin] → [frame, channel]. A block's result does not depend on the blocks beside it."""
        settings, count = self._settings, len(spectra)
        sums = np.empty((count, settings.channels * self._hops, 2), np.float32)
        origins = np.arange(0, spectra.size, spectra.shape[1])[:, None]
        for band in self._bands:
            half = band.responses.shape[2]
            # Every run of `half` bins, as `sliding_window_view` gives at several times the cost.
            runs: Spectra = np.ndarray((spectra.size - half + 1, half), np.complex64, spectra, 0, (8, 8))
            starts = origins + band.first_bins
            folded, upper = runs[starts], runs[starts + half]
            folded *= band.responses[0]
            upper *= band.responses[1]
            folded += upper
            magnitude = np.abs(scipy.fft.ifft(folded, overwrite_x=True, norm="forward"))
            rows = slice(band.channels.start * self._hops, band.channels.stop * self._hops)
            np.matmul(magnitude.reshape(count, -1, len(band.pooling)), band.pooling, out=sums[:, rows])

        usable = sums.shape[1] - self._whole_hops
        frames = np.empty(sums.shape[:2], np.float32)
        frames[:, :usable] = sums[:, self._whole_hops :, 1]
        for hop in range(self._whole_hops):
            frames[:, :usable] += sums[:, hop : usable + hop, 0]
        kept = frames.reshape(count, -1, self._hops)[..., self._lead_hops : self._lead_hops + settings.block_frames]
        # Always in one layout, since the order of later sums, and so their last bit, depends on it.
        return np.ascontiguousarray(kept.transpose(0, 2, 1)).reshape(-1, settings.channels)

    def _power(self, spectra: Spectra) -> Floats:
        """[block, bin] → [block, line bin]: the Hann-windowed power from one `bin_hz` up to `lines_hz`."""
        top = self.line_bins
        windowed = spectra[:, 1 : top + 1] - 0.5 * (spectra[:, :top] + spectra[:, 2 : top + 2])
        return np.square(np.abs(windowed) * np.float32(2 / self.block_samples))


def _groups(bandwidths_hz: Hertz, hops_per_s: float) -> list[tuple[slice, int]]:
    """Channels grouped from the top down, each group with its envelope samples per hop."""
    needed = np.maximum(_RATE_PER_BANDWIDTH * bandwidths_hz, _MIN_RATE_HZ) / hops_per_s
    # Even, so that a frame of two and a half hops is a whole number of samples.
    per_hop = [2 * scipy.fft.next_fast_len(math.ceil(samples / 2)) for samples in needed]
    groups, stop = [], len(per_hop)
    for start in range(stop - _SIMD_ROWS, 0, -_SIMD_ROWS):
        if per_hop[start - 1] <= 0.82 * per_hop[stop - 1]:
            groups.append((slice(start, stop), per_hop[stop - 1]))
            stop = start
    return [*groups, (slice(0, stop), per_hop[stop - 1])]


@lru_cache(maxsize=8)
def gammatone_bank(settings: FrontEnd) -> FilterBank:
    centres_hz = centre_frequencies_hz(settings)
    widths_hz = bandwidth_hz(centres_hz)
    filters = Filters(centres_hz, widths_hz, gammatone_response, _RING_PERIODS / widths_hz[0], _LOOK_AHEAD_S)
    return FilterBank(settings, filters)
