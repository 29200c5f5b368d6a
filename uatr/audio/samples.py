"""Samples as callers, files and cards give them, turned into one checked channel of float32."""

import math

import numpy as np
from numpy.typing import ArrayLike

from uatr.base.arrays import Floats
from uatr.base.errors import UatrError


def one_channel(samples: ArrayLike) -> np.ndarray:
    array = np.asarray(samples)
    if array.ndim == 2 and 1 in array.shape:
        array = array.reshape(-1)
    if array.ndim != 1 or array.dtype.kind not in "fiu":
        raise UatrError(
            f"The samples are {array.dtype} of shape {array.shape}, not one channel of real numbers.",
            "Pass one channel, such as samples[:, 0].",
        )
    return array


def as_samples(samples: ArrayLike, source: str = "The audio") -> Floats:
    """One channel as float32, with integer PCM scaled to ±1."""
    array = one_channel(samples)
    if array.dtype.kind != "f":
        scaled = array.astype(np.float32)
        scaled *= 2.0 ** (1 - 8 * array.itemsize)
        return scaled - 1 if array.dtype.kind == "u" else scaled
    floats = array.astype(np.float32, copy=False)
    if not math.isfinite(np.vdot(floats, floats)):  # one quick pass, which no finite sound can overflow
        raise UatrError(f"{source} holds NaN or infinite samples.", "Repair or cut out that stretch.")
    return floats
