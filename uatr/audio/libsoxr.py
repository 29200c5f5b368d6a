"""The system's libsoxr, for 32-bit ARM, where the `soxr` package that wraps the same library has no build."""

import ctypes
import math
import weakref
from ctypes import POINTER, c_char_p, c_double, c_size_t, c_uint, c_void_p

import numpy as np

from uatr.base.arrays import Floats
from uatr.base.errors import UatrError

try:
    _library = ctypes.CDLL("libsoxr.so.0")
except OSError:
    raise UatrError(
        "No resampler is installed.",
        "Run: pip install -r edge/requirements.txt (and on 32-bit ARM: sudo apt install libsoxr0)",
    ) from None
_library.soxr_create.argtypes = [c_double, c_double, c_uint, c_void_p, c_void_p, c_void_p, c_void_p]
_library.soxr_create.restype = c_void_p
_library.soxr_process.argtypes = [c_void_p, c_void_p, c_size_t, c_void_p, c_void_p, c_size_t, POINTER(c_size_t)]
_library.soxr_process.restype = c_char_p
_library.soxr_delay.argtypes = [c_void_p]
_library.soxr_delay.restype = c_double
_library.soxr_delete.argtypes = [c_void_p]


class ResampleStream:
    """As `soxr.ResampleStream` with its defaults, which are also the library's: float32, at high quality."""

    def __init__(self, from_hz: float, to_hz: float, channels: int) -> None:
        self._ratio = to_hz / from_hz
        self._handle = _library.soxr_create(from_hz, to_hz, channels, None, None, None, None)
        weakref.finalize(self, _library.soxr_delete, self._handle)

    def resample_chunk(self, samples: Floats, last: bool = False) -> Floats:
        done = self._process(np.ascontiguousarray(samples))
        return np.concatenate([done, self._process(None)]) if last else done

    def _process(self, samples: Floats | None) -> Floats:
        """Pass None at the end of the stream, to get the samples that the library still holds."""
        address, count = (None, 0) if samples is None else (samples.ctypes.data, len(samples))
        room = np.empty(math.ceil(count * self._ratio + _library.soxr_delay(self._handle)) + 2, np.float32)
        filled = c_size_t()
        if error := _library.soxr_process(self._handle, address, count, None, room.ctypes.data, len(room), filled):
            raise OSError(f"libsoxr: {error.decode()}")
        return room[: filled.value]
