"""Stretches of audio files, and reading several of them as one signal."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from uatr.audio.files import AudioFile, seconds_of
from uatr.base.arrays import Floats
from uatr.base.errors import UatrError


class Span(NamedTuple):
    """A stretch of one channel of one audio file. With no `end_s` it runs to the end."""

    path: str
    start_s: float = 0.0
    end_s: float | None = None
    channel: int = 1
    """Counting from 1."""

    def length_s(self) -> float:
        """This reads the file's header if the span runs to the end."""
        end_s = seconds_of(self.path) if self.end_s is None else self.end_s
        return end_s - self.start_s


def read_spans(spans: tuple[Span, ...]) -> tuple[int, Iterator[Floats]]:
    """The sample rate of `spans`, and their samples in order. The first file is opened at once."""
    first = _open(spans[0])

    def blocks() -> Iterator[Floats]:
        for index, span in enumerate(spans):
            with first if index == 0 else _open(span) as audio:
                if audio.rate_hz != first.rate_hz:
                    raise UatrError(
                        f"{span.path} is sampled at {audio.rate_hz} Hz, but the clips before it at {first.rate_hz} Hz.",
                        "Restore the original clip.",
                    )
                yield from audio.blocks(span.start_s, span.end_s)

    return first.rate_hz, blocks()


def _open(span: Span) -> AudioFile:
    return AudioFile(Path(span.path), channel=span.channel)
