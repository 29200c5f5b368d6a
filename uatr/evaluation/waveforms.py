"""Going back from a stored window to its audio, for the tests that change the waveform or use the runner's path."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from uatr.audio.resample import Resampler
from uatr.audio.spans import Span, read_spans
from uatr.base.arrays import Floats
from uatr.base.progress import progress_bar
from uatr.datasets.catalogue import Piece
from uatr.evaluation.predictions import Predictions, from_results
from uatr.features.store import FeatureStore
from uatr.runtime.classifier import Classifier


def has_audio(store: FeatureStore, pieces: list[Piece]) -> bool:
    return all(
        Path(store.recordings[number].spans[0].path).exists() for number in {piece.recording for piece in pieces}
    )


def samples_of(store: FeatureStore, piece: Piece) -> Floats:
    """A piece's audio at the front end's rate, without its offset."""
    settings = store.settings
    count = (piece.end - piece.start - 1) * settings.hop_samples + settings.frame_samples
    spans = _stretch(store, piece.recording, piece.start / settings.frame_rate_hz, count / settings.sample_rate_hz)
    rate_hz, blocks = read_spans(tuple(spans))
    samples = Resampler(rate_hz, settings.sample_rate_hz).push(np.concatenate(list(blocks)), last=True)[:count]
    return np.pad(samples, (0, count - len(samples)))


@lru_cache(maxsize=1_024)
def _lengths_s(spans: tuple[Span, ...], digest: str) -> list[float]:
    """Kept, since a recording may be a thousand clips and have as many windows. `digest` is of its audio."""
    return [span.length_s() for span in spans]


def _stretch(store: FeatureStore, number: int, skip_s: float, seconds: float) -> Iterator[Span]:
    spans = store.recordings[number].spans
    for span, length_s in zip(spans, _lengths_s(spans, store.stored[number].audio.digest), strict=True):
        if skip_s < length_s:
            taken_s = min(seconds, length_s - skip_s)
            start_s = span.start_s + skip_s
            yield span._replace(start_s=start_s, end_s=start_s + taken_s)
            if (seconds := seconds - taken_s) < 1e-9:
                return
        skip_s = max(0, skip_s - length_s)


def through_runner(classifier: Classifier, store: FeatureStore, windows: list[Piece]) -> Predictions:
    """`windows`, from their audio files by the path that the board takes."""
    wanted = defaultdict(set)
    for window in windows:
        wanted[window.recording].add(window.start)
    results = []
    for number, starts in progress_bar("classifying", len(wanted), wanted.items(), unit=" recordings"):
        rate_hz, blocks = read_spans(store.recordings[number].spans)
        for result in classifier.stream(rate_hz, source=store.recordings[number].name).over(blocks):
            if store.settings.step_frames(result.start_s) in starts:
                results.append((number, result))
    return from_results(store.labels, store.recordings, results)
