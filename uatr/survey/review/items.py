"""What is put before the reviewer, and in what order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from uatr.audio.spans import Span
from uatr.survey.parts import Part

UNDETECTED_EVERY = 10


class Audio(NamedTuple):
    """An item's audio. Times are Unix seconds if it is `dated`, and otherwise seconds from its first file's start."""

    parts: tuple[Part, ...]
    """What a decision is about."""
    spans: tuple[Span, ...]
    """What is drawn and played."""
    starts_s: tuple[float, ...]
    dated: bool
    peak_s: float | None = None
    clips: tuple[str, ...] = ()


@dataclass(kw_only=True)
class Item:
    """A passage, or a stretch in which none was detected."""

    label: str
    confidence: float | None
    """None for a stretch in which no passage was detected."""
    station: str
    time: str | None
    file: str
    start_s: float
    seconds: float
    mmsi: str = ""
    vessel_name: str = ""
    simulated: bool = False
    was_checked: bool = False
    """Whether the survey already counts it as checked, perhaps in Raven or Audacity."""
    names: tuple[str, ...]
    """The paths of its files, or for a log its recording's name. They tell cheaply that no decision is about it."""
    open_audio: Callable[[], Audio]
    """It opens files, so it is called only for the items that are looked at."""


class Found(NamedTuple):
    passages: list[Item]
    undetected: list[Item]
    types: list[str]
    """The model's classes."""


def in_order_of_doubt(passages: Sequence[Item], undetected: Sequence[Item]) -> list[Item]:
    """The least confident passages first. Every tenth item is an undetected stretch, while they last."""
    items = sorted(passages, key=lambda item: (item.was_checked, item.confidence or 0))
    for number, stretch in enumerate(undetected, start=1):
        items.insert(number * UNDETECTED_EVERY - 1, stretch)
    return items
