"""The one form that every data-set layout is turned into."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from uatr.audio.files import AudioFile
from uatr.base.arrays import Floats
from uatr.base.errors import UatrError

PARTITIONS = ("train", "validation", "test")


class Span(NamedTuple):
    """A stretch of one audio file. With no `end_s` it runs to the end."""

    path: str
    start_s: float = 0.0
    end_s: float | None = None


class Recording(NamedTuple):
    """Continuous audio with one label."""

    name: str
    spans: tuple[Span, ...]
    label: str
    vessel: str = ""
    group: str = ""
    """Anything else that must stay on one side of a split: a station, a day, a passage."""
    subset: str = ""
    partition: str = ""
    """One of `SIDES`, where the data set gives its own split."""
    day: str = ""

    @property
    def unit(self) -> str:
        """The vessel, or what stands in for it."""
        return self.vessel or self.group


@dataclass
class DataSet:
    layout: str
    recordings: list[Recording]
    warnings: list[str] = field(default_factory=list)
    simulated: bool = False


def read_spans(spans: tuple[Span, ...], channel: int) -> tuple[int, Iterator[Floats]]:
    """The sample rate of `spans`, and their samples in order. The first file is opened at once."""
    first = AudioFile(Path(spans[0].path), channel=channel)

    def blocks() -> Iterator[Floats]:
        for index, span in enumerate(spans):
            with AudioFile(Path(span.path), channel=channel) if index else first as audio:
                if audio.rate_hz != first.rate_hz:
                    raise UatrError(
                        f"{span.path} is sampled at {audio.rate_hz} Hz, but the clips before it at {first.rate_hz} Hz.",
                        "Restore the original clip.",
                    )
                yield from audio.blocks(span.start_s, span.end_s)

    return first.rate_hz, blocks()
