"""The Python interface against the `gammatone` package."""

import time
from functools import partial

import numpy as np
import soundfile
import soxr
from gammatone.fftweight import fft_gtgram
from gammatone.gtgram import gtgram

import uatr
from benchmarks.tools import Bench, Rows, peer
from uatr.arrays import Floats
from uatr.audio.files import AudioFile
from uatr.data.simulator import RATE_HZ
from uatr.timing import median_s


def speed(bench: Bench) -> Rows:
    for name, samples in (("4 s", bench.audio[: 4 * RATE_HZ]), ("10 min", np.tile(bench.audio, 2))):
        ours_s = median_s(partial(uatr.gammatone_envelope, samples, RATE_HZ), for_s=1)
        for function, target in ((gtgram, 80), (fft_gtgram, 4)):
            # A minute at a time, because ten would take `gtgram` 10 GB.
            if len(samples) > 60 * RATE_HZ:
                start_s = time.perf_counter()
                for minute in np.split(samples, 10):
                    peer(function, minute)
                theirs_s = time.perf_counter() - start_s
            else:
                theirs_s = median_s(partial(peer, function, samples), for_s=1)
            result = f"{theirs_s / ours_s:.1f}× ({1000 * ours_s * RATE_HZ / len(samples):.2f} ms per s)"
            yield f"Front end on {name}, against `{function.__name__}`", result, f"{target}×"


def file_to_labels(bench: Bench) -> Rows:
    """`gtgram` is always given 16 kHz, so at other rates only our side pays for reading and resampling."""
    classifier, path, minute = (uatr.Classifier(bench.model), bench.folder / "minute.wav", bench.audio[: 60 * RATE_HZ])

    def from_file() -> object:
        with AudioFile(path) as audio:
            return list(classifier.stream(audio.rate_hz).over(audio.blocks()))

    for rate_hz in (16_000, 44_100, 192_000):
        soundfile.write(path, soxr.resample(minute, RATE_HZ, rate_hz), rate_hz)
        ratio = 60 * bench.gtgram_s() / median_s(from_file, for_s=1)
        yield (
            f"File at {rate_hz / 1000:g} kHz to labels, against `gtgram`",
            f"{ratio:.0f}×",
            "40×" if rate_hz == RATE_HZ else "",
        )

    def from_reads(reads: list[Floats]) -> object:
        return list(classifier.stream(RATE_HZ, hop_s=1).over(reads))

    for name, count in (("10 ms", 6000), ("10 s", 6)):
        ratio = 60 * bench.gtgram_s() / median_s(partial(from_reads, np.split(minute, count)), for_s=1)
        yield f"Reads of {name} to labels at a 1 s hop, against `gtgram`", f"{ratio:.0f}×", ""
