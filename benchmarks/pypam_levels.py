"""pypam's side of the benchmarks, which run this in pypam's own environment and read the JSON that it prints."""

import json
import sys
import time
from typing import Any

import numpy as np
import soundfile
import xarray
from pypam import utils
from pypam.signal import Signal

_SEGMENT_S = 2


def measure(path: str, longest_s: int) -> dict[str, Any]:
    info = soundfile.info(path)
    rate_hz = info.samplerate
    samples = soundfile.read(path, min(longest_s, int(info.duration)) * rate_hz, always_2d=True)[0][:, 0]
    samples -= samples.mean()

    nfft = _SEGMENT_S * rate_hz
    hz, density, _ = Signal(samples, rate_hz).spectrum(nfft=nfft, db=False, overlap=0.75)
    bin_hz = rate_hz / nfft
    limits, centres = utils.get_decidecade_limits([10, min(10_000, rate_hz / 2)], nfft, rate_hz)
    spectra = xarray.DataArray(density[None] * bin_hz, coords={"id": [0], "frequency": hz}, dims=["id", "frequency"])
    # It takes each bin's power, and gives each band's mean density.
    densities = utils.spectra_ds_to_bands(spectra, limits, centres, bin_hz, db=False).to_numpy()[0]

    # Only timed. In pypam 1.0.0 these filters put a 500 Hz tone in the 1000 Hz band.
    times_s = []
    for _ in range(2):  # the first includes compiling
        start_s = time.process_time()
        Signal(samples, rate_hz).third_octave_levels()
        times_s.append(time.process_time() - start_s)
    return {
        "samples": len(samples),
        "spectrum": {"hz": list(centres), "db": list(10 * np.log10(densities * np.diff(limits)))},
        "filters_cpu_s": min(times_s),
    }


if __name__ == "__main__":
    longest, *paths = sys.argv[1:]
    print(json.dumps([measure(path, int(longest)) for path in paths]))
