"""The power in decidecade bands, from the spectra that the filter bank makes anyway.

The wide bands are sums over a block's spectrum. That would leak too much between the narrow bands at the bottom,
since a block is hardly tapered. So the spectrum's lowest bins are turned back into sound at a low rate, and each
block of that is analysed together with the one before, under a sine window. The squares of those windows add up
to one, so a pulse counts the same whenever it comes.
"""

import math

import numpy as np

from uatr.base.arrays import Floats, strided
from uatr.frontend.fft import Spectra, fast_length, irfft, scaled_rfft
from uatr.frontend.filterbank import FilterBank
from uatr.frontend.settings import FrontEnd

_FIRST_BAND = 13  # band n is centred on 10 ** (n / 10) Hz
_NOMINAL = (1, 1.25, 1.6, 2, 2.5, 3.15, 4, 5, 6.3, 8)
# The resampler is flat up to this share of half the rate. Above it, so are few recorders.
_FLAT_SHARE = 0.91
_NARROW_BANDS = 14  # up to the 400 Hz band, which ends at 447 Hz
_LOW_RATE_HZ = 1_200
_LOW_FLAT_HZ = 450
_EDGE_TAPER_SHARE = 0.03


def band_edges_hz(settings: FrontEnd, rate_hz: float = math.inf) -> np.ndarray:
    """The edges of the bands that lie wholly inside the front end's band, and that of a recorder at `rate_hz`."""
    top_hz = min(settings.high_hz, _FLAT_SHARE * min(settings.sample_rate_hz, rate_hz) / 2)
    last_band = math.floor(10 * math.log10(top_hz) - 0.5)
    return 10 ** ((np.arange(_FIRST_BAND, last_band + 2) - 0.5) / 10)


def band_names(settings: FrontEnd) -> list[str]:
    """Each band's nominal centre in Hz.

    >>> band_names(FrontEnd())[:4]
    ['20', '25', '31.5', '40']
    """
    numbers = range(_FIRST_BAND, _FIRST_BAND + len(band_edges_hz(settings)) - 1)
    return [f"{_NOMINAL[number % 10] * 10 ** (number // 10):g}" for number in numbers]


class BandMeter:
    """Measures one stream's blocks, which it must be given in order from the first."""

    def __init__(self, settings: FrontEnd, rate_hz: float, bank: FilterBank) -> None:
        edges_hz = band_edges_hz(settings, rate_hz)
        self._bank = bank
        self._wide_edges = 2 * np.ceil(edges_hz[_NARROW_BANDS:] / bank.bin_hz).astype(int)  # in real numbers
        self._wide_scale = np.float32(2 / bank.block_samples / (bank.taper @ bank.taper))
        ramp_samples = round(_EDGE_TAPER_SHARE * bank.block_samples)
        self._edge_ramp = np.sin(np.linspace(0, np.pi / 2, ramp_samples, dtype=np.float32)) ** 2

        hop = settings.hop_samples
        per_hop = fast_length(math.ceil(_LOW_RATE_HZ / settings.frame_rate_hz))
        self._low_block = bank.block_samples // hop * per_hop
        self._low_lead = bank.lead_samples // hop * per_hop
        self._low_step = step = settings.block_frames * per_hop
        low_rate_hz = per_hop * settings.frame_rate_hz
        kept_hz = np.arange(min(self._low_block, bank.block_samples) // 2 + 1) * bank.bin_hz
        fall = ((kept_hz - _LOW_FLAT_HZ) / (kept_hz[-1] - _LOW_FLAT_HZ)).clip(0, 1)
        self._low_pass = (np.cos(np.pi / 2 * fall) ** 2 * self._low_block / bank.block_samples).astype(np.complex64)
        self._window = _scaled(np.sin(np.pi * (np.arange(2 * step) + 0.5) / (2 * step)))
        # The first block has none before it, so its window lies within it.
        self._first_window = _scaled(np.concatenate([np.zeros(step), np.hanning(step)]))
        self._narrow_shares = _bin_shares(edges_hz[: _NARROW_BANDS + 1], low_rate_hz / (2 * step))
        self._previous = np.zeros((1, step), np.float32)
        self.blocks = 0

    def measure(self, spectra: Spectra, stream_samples: int) -> Floats:
        """[block, bin] → [block, band] of mean squares. The stream so far has `stream_samples` of real sound."""
        powers = self._narrow(spectra)
        if len(self._wide_edges) > 1:
            powers = np.concatenate([powers, self._wide(spectra, stream_samples)], axis=1)
        self.blocks += len(spectra)
        return powers

    def _narrow(self, spectra: Spectra) -> Floats:
        step = self._low_step
        low = irfft(spectra[:, : len(self._low_pass)] * self._low_pass, self._low_block)
        sound = np.concatenate([self._previous, low[:, self._low_lead : self._low_lead + step]])
        self._previous = sound[-1:]
        pairs = strided(sound, 0, (len(spectra), 2 * step), (step, 1))
        windowed = pairs * self._window
        if not self.blocks:
            windowed[0] = pairs[0] * self._first_window
        parts = scaled_rfft(windowed).view(np.float32)[:, : len(self._narrow_shares)]
        powers: Floats = np.square(parts) @ self._narrow_shares
        return powers

    def _wide(self, spectra: Spectra, stream_samples: int) -> Floats:
        bank = self._bank
        powers = self._wide_sums(spectra) * self._wide_scale
        for row, spectrum in enumerate(spectra):
            start = (self.blocks + row) * bank.step_samples - bank.lead_samples
            if start < 0 or start + bank.block_samples > stream_samples:
                powers[row] = self._wide_of_part(spectrum, max(0, -start), stream_samples - start)
        return powers

    def _wide_of_part(self, spectrum: Spectra, start: int, end: int) -> Floats:
        """A stream's first and last blocks are partly padding. The step to it would leak into every band."""
        sound = irfft(spectrum[: self._bank.block_samples // 2 + 1], self._bank.block_samples)
        part, ramp = sound[start:end], self._edge_ramp
        part[: len(ramp)] *= ramp
        part[-len(ramp) :] *= ramp[::-1]
        taper_energy = len(part) - 2 * (len(ramp) - ramp @ ramp)
        [sums] = self._wide_sums(scaled_rfft(part, len(sound))[None])
        powers: Floats = sums * 2 * len(sound) / taper_energy
        return powers

    def _wide_sums(self, spectra: Spectra) -> Floats:
        edges = self._wide_edges
        parts = spectra.view(np.float32)[:, edges[0] : edges[-1]]
        sums: Floats = np.add.reduceat(np.square(parts), edges[:-1] - edges[0], axis=1)
        return sums


def _scaled(window: np.ndarray) -> Floats:
    """So that the squares of `scaled_rfft` add up to the sound's mean square."""
    scaled: Floats = (window * math.sqrt(2 * len(window) / (window @ window))).astype(np.float32)
    return scaled


def _bin_shares(edges_hz: np.ndarray, bin_hz: float) -> Floats:
    """[a bin's real and then imaginary part, band]: the share of the bin's width that lies in the band."""
    lower_ends = np.arange(math.ceil(edges_hz[-1] / bin_hz) + 1) - 0.5
    below_edge = (edges_hz / bin_hz - lower_ends[:, None]).clip(0, 1)
    shares: Floats = np.diff(below_edge).repeat(2, axis=0).astype(np.float32)
    return shares
