"""Fourier transforms in single precision, without the 27 MB that importing SciPy's would cost the runner.

Each one divides by its length. NumPy is only fast that way: with no scaling, it works in double precision.
"""

from importlib import import_module
from itertools import count

import numpy as np
from numpy.typing import NDArray

from uatr.base.arrays import Floats

Spectra = NDArray[np.complex64]

# NumPy 1, which 32-bit boards have, transforms only in double precision. There SciPy is worth its memory.
_IS_NUMPY_1 = np.__version__.startswith("1.")
_library = import_module("scipy.fft" if _IS_NUMPY_1 else "numpy.fft")


def scaled_rfft(samples: Floats, size: int | None = None, axis: int = -1) -> Spectra:
    """The one-sided spectrum of `size` samples, divided by `size`."""
    spectra: Spectra = _library.rfft(samples, size, axis, norm="forward")
    return spectra


def irfft(spectra: Spectra, size: int) -> Floats:
    samples: Floats = _library.irfft(spectra, size)
    return samples


def ifft_in_place(spectra: Spectra) -> Spectra:
    signal: Spectra = _library.ifft(spectra, overwrite_x=True) if _IS_NUMPY_1 else _library.ifft(spectra, out=spectra)
    return signal


def fast_length(least: int, largest_factor: int = 5) -> int:
    """The first length from `least` up whose prime factors are all small, which makes its transform fast.

    >>> fast_length(111), fast_length(111, largest_factor=11)
    (120, 112)
    """

    def is_fast(length: int) -> bool:
        for factor in range(2, largest_factor + 1):
            while length % factor == 0:
                length //= factor
        return length == 1

    return next(filter(is_fast, count(max(1, least))))
