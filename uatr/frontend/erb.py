"""The ERB-rate scale, and the filters' frequency responses."""

import numpy as np
from numpy.typing import NDArray

from uatr.frontend.settings import FrontEnd

Hertz = NDArray[np.float64]
_CORNER_HZ = 1 / 4.37e-3


def erb_hz(centre_hz: Hertz) -> Hertz:
    """Equivalent rectangular bandwidth of the auditory filter (Glasberg and Moore, 1990)."""
    return 24.7 * (centre_hz / _CORNER_HZ + 1)


def bandwidth_hz(centre_hz: Hertz) -> Hertz:
    """The decay rate `b` that gives a fourth-order gammatone a width of one ERB (Patterson et al., 1992)."""
    return 1.019 * erb_hz(centre_hz)


def centre_frequencies_hz(settings: FrontEnd) -> Hertz:
    """Even on the ERB-rate scale from `low_hz` up to, but not including, the top (Slaney, 1993)."""
    low, top = settings.low_hz + _CORNER_HZ, settings.top_hz + _CORNER_HZ
    return np.geomspace(low, top, settings.channels, endpoint=False) - _CORNER_HZ


def gammatone_response(frequency_hz: Hertz, centre_hz: Hertz, rate_hz: int) -> NDArray[np.complex128]:
    """Exact response of the sampled `t³·exp(−2πbt)·cos(2π·fc·t)`, at unit gain at `fc`.

    The two arrays broadcast against each other.
    """
    pole = np.exp(2 * np.pi * (1j * centre_hz - bandwidth_hz(centre_hz)) / rate_hz)

    def unscaled(at_hz: Hertz) -> NDArray[np.complex128]:
        # The cosine is two conjugate exponentials, and Σ n³·xⁿ = x·(1 + 4x + x²) / (1 − x)⁴.
        delay = np.exp(-2j * np.pi * at_hz / rate_hz)
        upper, lower = (x * (1 + x * (4 + x)) / ((1 - x) ** 2) ** 2 for x in (pole * delay, pole.conj() * delay))
        return upper + lower

    return unscaled(frequency_hz) / np.abs(unscaled(centre_hz))


def highpass_response(frequency_hz: Hertz, cutoff_hz: float, rate_hz: int) -> NDArray[np.complex128]:
    """Response of the causal second-order Butterworth high-pass, by the bilinear transform."""
    warped = 1j * np.tan(np.pi * frequency_hz / rate_hz) / np.tan(np.pi * cutoff_hz / rate_hz)
    return warped**2 / (warped**2 + np.sqrt(2) * warped + 1)
