"""Streams cut into chunks, which are the units of work and of the cache.

Chunks start at fixed times in the stream, so results do not depend on where the recorder cut its files.
"""

import math
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uatr.audio.files import AudioFile
from uatr.audio.resample import OFFSET_STRETCH_S
from uatr.audio.spans import Span
from uatr.base.arrays import Floats
from uatr.base.errors import UatrError
from uatr.base.labels import BACKGROUND, RESERVED, VESSEL
from uatr.frontend.settings import FrontEnd
from uatr.runtime.classifier import Classifier
from uatr.runtime.levels import band_names
from uatr.runtime.window_result import WindowResult
from uatr.survey.streams import Stream

Arrays = dict[str, NDArray[np.float64]]
"""What a chunk comes to. Its times count from the first sample of the lead-in."""

CHUNK_S = 600
# The filters and the resampler settle well within this many of the front end's blocks.
_MARGIN_BLOCKS = 2
_MIN_LEAD_INS_PER_CHUNK = 10
_NUMBERS = ("start_s", "end_s", "confidence", "level_db", "presence", "lost_s", "band_db")


class Chunk(NamedTuple):
    spans: tuple[Span, ...]
    """All that is read: the lead-in, the chunk itself, and enough more to finish its last window."""
    rate_hz: int
    offset_s: float
    """The stream's time at the first sample that is read."""
    own_frames: range
    """The frames, counted from there, at which the chunk's own windows start."""


def chunks_of(stream: Stream, settings: FrontEnd, hop_frames: int, channel: int) -> Iterator[Chunk]:
    # Reading starts on the grid of both the hop and the blocks, so that each lies where it would in one long pass.
    grid, margin = math.lcm(hop_frames, settings.block_frames), _MARGIN_BLOCKS * settings.block_frames
    lead_in = grid * math.ceil(margin / grid)
    length = lead_in * max(_MIN_LEAD_INS_PER_CHUNK, round(settings.step_frames(CHUNK_S) / lead_in))
    samples_per_frame = stream.rate_hz / settings.frame_rate_hz
    for start in range(0, math.ceil(stream.samples / samples_per_frame), length):
        first, last = max(0, start - lead_in), start + length + settings.window_frames + margin
        end = min(stream.samples, round(last * samples_per_frame))
        # The front end takes its offset from the first samples, so a lead-in begins with the stream's own.
        opening = round(OFFSET_STRETCH_S * stream.rate_hz) if first else 0
        spans = stream.spans(round(first * samples_per_frame) + opening, end, channel)
        if opening:
            spans = stream.spans(0, opening, channel) + spans
        yield Chunk(spans, stream.rate_hz, first / settings.frame_rate_hz, range(start - first, start - first + length))


def classify(chunk: Chunk, classifier: Classifier, hop_s: float) -> Arrays:
    classes, step_frames = classifier.card.labels, classifier.card.front_end.step_frames
    stream = classifier.stream(chunk.rate_hz, hop_s=hop_s)
    levels: list[NDArray[np.float64]] = []

    def keep_own(starts_s: np.ndarray, seconds: np.ndarray, powers: np.ndarray) -> None:
        rows = np.column_stack([starts_s, seconds, powers])
        levels.extend(row for row in rows if step_frames(row[0]) in chunk.own_frames)

    stream.on_levels = keep_own
    every_window = stream.over(_blocks(chunk))
    windows = [window for window in every_window if step_frames(window.start_s) in chunk.own_frames]
    labels = _labels(classes)
    return {
        **{name: np.array([getattr(window, name) for window in windows], float) for name in _NUMBERS},
        "label": np.array([labels.index(window.label) for window in windows], float),
        "scores": np.array([[window.scores.get(name, 0) for name in classes] for window in windows], float),
        "levels": np.array(levels, float).reshape(-1, 3 + len(band_names(classifier.card.front_end))),
    }


def unreadable_files(chunk: Chunk) -> dict[str, str]:
    """The cause for each of a chunk's files that cannot be read."""
    causes = {}
    for span in chunk.spans:
        try:
            deque(_blocks(chunk._replace(spans=(span,))), maxlen=0)
        except UatrError as error:
            causes[span.path] = error.cause
    return causes


def windows_in(arrays: Arrays, classes: tuple[str, ...], offset_s: float) -> Iterator[WindowResult]:
    """With `offset_s` added to their times."""
    labels = _labels(classes)
    columns = [arrays[name].tolist() for name in ("label", "scores", *_NUMBERS)]
    for label, scores, start_s, end_s, confidence, level_db, presence, lost_s, band_db in zip(*columns, strict=True):
        by_class = dict(zip(classes, scores, strict=True)) if any(scores) else {}
        start_s, end_s = round(offset_s + start_s, 6), round(offset_s + end_s, 6)
        yield WindowResult(
            start_s, end_s, labels[int(label)], confidence, by_class, level_db, presence, lost_s, band_db
        )


def blocks_in(arrays: Arrays, offset_s: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What `ClassifierStream.on_levels` was given, with `offset_s` added to the times."""
    levels = arrays["levels"]
    return offset_s + levels[:, 0], levels[:, 1], levels[:, 2:]


def _labels(classes: tuple[str, ...]) -> list[str]:
    return [*classes, BACKGROUND, VESSEL, *RESERVED]


def _blocks(chunk: Chunk) -> Iterator[Floats]:
    for span in chunk.spans:
        missing = round(span.length_s() * chunk.rate_hz)
        with AudioFile(Path(span.path), channel=span.channel) as audio:
            for block in audio.blocks(span.start_s, span.end_s):
                missing -= len(block)
                yield block
        # A file that ends early must not move the ones after it. Zeros are reported as lost audio.
        for left in range(missing, 0, -chunk.rate_hz):
            yield np.zeros(min(left, chunk.rate_hz), np.float32)
