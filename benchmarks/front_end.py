"""The Python interface against the `gammatone` package."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import soundfile
import soxr
from gammatone.fftweight import fft_gtgram
from gammatone.gtgram import gtgram

import uatr
from benchmarks.tools import Bench, Rows, against, peer
from uatr.audio.files import AudioFile
from uatr.base.arrays import Floats
from uatr.base.timing import median_s
from uatr.simulation.signals import RATE_HZ


def _peer_s(function: Callable[..., object], samples: Floats, rate_hz: int = RATE_HZ, channels: int = 64) -> float:
    """For each second of audio. A long clip is timed once, on its first minute: ten would take `gtgram` 10 GB."""
    call, seconds = partial(peer, function, samples[: 60 * rate_hz], rate_hz, channels), len(samples) / rate_hz
    if seconds < 60:
        return median_s(call) / seconds
    start_s = time.perf_counter()
    call()
    return (time.perf_counter() - start_s) / 60


def speed(bench: Bench) -> Rows:
    for name, samples in (("4 s", bench.audio[: 4 * RATE_HZ]), ("10 min", np.tile(bench.audio, 2))):
        ours = partial(uatr.gammatone_envelope, samples, RATE_HZ)
        for function, target in ((gtgram, "120×"), (fft_gtgram, "4×")):
            result = against(partial(_peer_s, function, samples), ours, len(samples) / RATE_HZ)
            yield f"Front end on {name}, against `{function.__name__}`", result, target


def other_banks(bench: Bench) -> Rows:
    """Both sides have the same filters, up to half the rate."""
    for channels, rate_hz in ((32, 16_000), (128, 16_000), (64, 8_000), (64, 44_100)):
        samples = soxr.resample(bench.audio[: 8 * RATE_HZ], RATE_HZ, rate_hz)
        settings = uatr.FrontEnd(sample_rate_hz=rate_hz, channels=channels, high_hz=rate_hz / 2)
        ours = partial(uatr.gammatone_envelope, samples, rate_hz, settings=settings)
        result = against(partial(_peer_s, gtgram, samples, rate_hz, channels), ours, 8)
        yield f"Front end of {channels} filters at {rate_hz / 1000:g} kHz on 8 s, against `gtgram`", result, ""


def file_to_labels(bench: Bench) -> Rows:
    """`gtgram` is always given 16 kHz, so at other rates only our side pays for reading and resampling."""
    classifier, minute = uatr.Classifier(bench.model), bench.audio[: 60 * RATE_HZ]

    def from_file(name: str) -> object:
        with AudioFile(bench.folder / name) as audio:
            return list(classifier.stream(audio.rate_hz).over(audio.blocks()))

    kinds = (16_000, 16, "WAV"), (44_100, 16, "WAV"), (44_100, 16, "FLAC"), (192_000, 16, "WAV"), (192_000, 24, "WAV")
    for rate_hz, bits, kind in kinds:
        soundfile.write(bench.folder / f"a.{kind}", soxr.resample(minute, RATE_HZ, rate_hz), rate_hz, f"PCM_{bits}")
        result = against(bench.gtgram_s, partial(from_file, f"a.{kind}"), 60)
        yield (
            f"{bits}-bit {kind} at {rate_hz / 1000:g} kHz to labels, against `gtgram`",
            result,
            "40×" if rate_hz == RATE_HZ else "",
        )


def arrays_to_labels(bench: Bench) -> Rows:
    classifier, minute = uatr.Classifier(bench.model), bench.audio[: 60 * RATE_HZ]
    result = against(bench.gtgram_s, partial(classifier.classify, minute[: 4 * RATE_HZ], RATE_HZ), 4)
    yield "`classify` on one 4 s clip, against `gtgram`", result, ""

    def from_pushes(pieces: list[Floats]) -> object:
        stream = classifier.stream(48_000, hop_s=1)
        return [*map(stream.push, pieces), stream.finish()]

    for name, count in (("10 ms", 6000), ("10 s", 6)):
        pieces = np.split(soxr.resample(minute, RATE_HZ, 48_000), count)
        result = against(bench.gtgram_s, partial(from_pushes, pieces), 60)
        yield f"`push` of {name} at 48 kHz and a 1 s hop, against `gtgram`", result, ""
