"""An event's audio as FLAC."""

import io

import numpy as np
import soundfile

from uatr.arrays import Floats


def flac_bytes(samples: Floats, rate_hz: int) -> bytes:
    """Scaled to a peak of half full scale, since a quiet sea has few bits to lose. The event gives its level."""
    file = io.BytesIO()
    peak = max(float(np.abs(samples).max()), 1e-9)
    soundfile.write(file, samples * np.float32(0.5 / peak), rate_hz, "PCM_16", format="FLAC")
    return file.getvalue()
