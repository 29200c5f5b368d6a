"""The front ends that the paper compares with the gammatone. They run in training only, never on the board.

Each gives linear magnitudes on the gammatone's grid of frames and channels, so that everything after it is shared.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from uatr.base.arrays import Floats
from uatr.frontend.erb import Hertz, centre_frequencies_hz, highpass_response
from uatr.frontend.filterbank import ENVELOPE, FilterBank, Filters, Streams, gammatone_bank
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import Bank

MORSE_GAMMA, MORSE_BETA = 3, 20
"""The usual generalised Morse wavelet, with a time-bandwidth product of 60 (Lilly and Olhede, 2012)."""
MORLET_RADIANS = 6
"""Radians of carrier in one standard deviation of the Morlet wavelet's envelope."""


def centres_hz(settings: FrontEnd) -> Hertz:
    if settings.kind == "gammatone":
        return centre_frequencies_hz(settings)
    if settings.kind in ("morse", "morlet"):
        return np.geomspace(settings.low_hz, settings.top_hz, settings.channels, endpoint=False)
    import librosa

    return librosa.mel_frequencies(settings.channels + 2, fmin=settings.low_hz, fmax=settings.top_hz)[1:-1]


@lru_cache(maxsize=8)
def bank_for(settings: FrontEnd) -> Bank:
    """Whichever front end `settings` names."""
    if settings.kind == "gammatone":
        return gammatone_bank(settings)
    if settings.kind in ("mfcc", "log-mel"):
        return _MelBank(settings)
    response, radians = (
        (_morse, (MORSE_BETA * MORSE_GAMMA) ** 0.5) if settings.kind == "morse" else (_morlet, MORLET_RADIANS)
    )
    deviations_hz = centres_hz(settings) / radians
    reach_s = 4 / (2 * np.pi * deviations_hz[0])
    return FilterBank(settings, Filters(centres_hz(settings), 1.3 * deviations_hz, response, reach_s, reach_s + 0.01))


def _morse(frequency_hz: Hertz, centre_hz: Hertz, rate_hz: int) -> NDArray[np.complex128]:
    relative = frequency_hz / centre_hz
    return (relative**MORSE_BETA * np.exp(MORSE_BETA / MORSE_GAMMA * (1 - relative**MORSE_GAMMA))).astype(complex)


def _morlet(frequency_hz: Hertz, centre_hz: Hertz, rate_hz: int) -> NDArray[np.complex128]:
    return np.exp(-0.5 * (MORLET_RADIANS * (frequency_hz / centre_hz - 1)) ** 2).astype(complex)


class _MelBank:
    """The square root of librosa's mel power, of Hann-windowed frames."""

    def __init__(self, settings: FrontEnd) -> None:
        import librosa

        self._settings = settings
        self._size = 1 << (settings.frame_samples - 1).bit_length()
        rate_hz = settings.sample_rate_hz
        mel = librosa.filters.mel(
            sr=rate_hz, n_fft=self._size, n_mels=settings.channels, fmin=settings.low_hz, fmax=settings.top_hz
        )
        highpass = highpass_response(
            librosa.fft_frequencies(sr=rate_hz, n_fft=self._size), settings.highpass_hz, rate_hz
        )
        self._weights = (mel * np.abs(highpass) ** 2).T.astype(np.float32)
        self.lead_samples = (self._size - settings.frame_samples) // 2
        self.step_samples = settings.block_frames * settings.hop_samples
        self.block_samples = self.step_samples - settings.hop_samples + self._size

    def features(self, blocks: Floats) -> Streams:
        import librosa

        settings = self._settings
        spectra = librosa.stft(
            np.ascontiguousarray(blocks),
            n_fft=self._size,
            hop_length=settings.hop_samples,
            win_length=settings.frame_samples,
            center=False,
        )
        power = np.abs(spectra.transpose(0, 2, 1).reshape(-1, spectra.shape[1])) ** 2
        return {ENVELOPE: np.sqrt(power @ self._weights)}
