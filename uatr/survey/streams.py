"""Joining one recorder's files into unbroken streams.

Names give whole seconds, and the converter's clock drifts against the one that names the files. So files are joined
sample to sample wherever their names allow it, and time is counted in samples until a name disagrees.
"""

from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from uatr.audio.spans import Span
from uatr.survey.probes import Index
from uatr.survey.same_audio import place_within

_NAME_STEP_S = 1.0
_MAX_DRIFT = 300e-6
_SMALLEST_OVERLAP_S = 0.01


class Stretch(NamedTuple):
    """Samples `start` up to `end` of one file, and the time of the first."""

    path: str
    rate_hz: int
    start: int
    end: int
    unix_s: float | None

    @property
    def start_s(self) -> float:
        return self.start / self.rate_hz

    @property
    def seconds(self) -> float:
        return (self.end - self.start) / self.rate_hz

    def unix_time(self, file_s: float) -> float | None:
        return None if self.unix_s is None else self.unix_s + file_s - self.start_s

    def pause_before(self, later: "Stretch") -> float:
        """Negative where they overlap."""
        return (later.unix_s or 0) - (self.unix_s or 0) - self.seconds

    def without_first(self, samples: int) -> "Stretch":
        start = self.start + samples
        return self._replace(start=start, unix_s=self.unix_time(start / self.rate_hz))


class Stream:
    """Unbroken audio at one rate."""

    __slots__ = ("places", "rate_hz", "samples", "stretches")

    def __init__(self, first: Stretch) -> None:
        self.rate_hz = first.rate_hz
        self.stretches = [first]
        self.places = [0]
        """The stream's sample at which each stretch starts."""
        self.samples = first.end - first.start

    @property
    def seconds(self) -> float:
        return self.samples / self.rate_hz

    def extend(self, stretch: Stretch) -> None:
        ahead_s = self.stretches[-1].pause_before(stretch)
        if stretch.unix_s is not None and abs(ahead_s) < _NAME_STEP_S:
            stretch = stretch._replace(unix_s=stretch.unix_s - ahead_s)
        self.stretches.append(stretch)
        self.places.append(self.samples)
        self.samples += stretch.end - stretch.start

    def pause_before(self, later: "Stream") -> float:
        return self.stretches[-1].pause_before(later.stretches[0])

    def spans(self, start: int, end: int, channel: int) -> tuple[Span, ...]:
        """Where the stream's samples from `start` up to `end` are."""
        spans = []
        for number in range(bisect_right(self.places, start) - 1, bisect_right(self.places, end - 1)):
            stretch = self.stretches[number]
            to_file = stretch.start - self.places[number]
            first, last = max(stretch.start, start + to_file), min(stretch.end, end + to_file)
            spans.append(Span(stretch.path, first / self.rate_hz, last / self.rate_hz, channel))
        return tuple(spans)


@dataclass
class Joined:
    streams: list[Stream] = field(default_factory=list)
    contained: dict[str, str] = field(default_factory=dict)
    """For each file whose audio is all within another, that other."""
    overlapping: list[str] = field(default_factory=list)
    """Files that begin with samples of the one before."""
    clashing: list[str] = field(default_factory=list)
    """Files that overlap the one before by their times, but not in their samples."""


def join(stretches: list[Stretch], index: Index) -> Joined:
    """One station's stretches as streams, in order of time."""
    joined = Joined()
    ordered = sorted(stretches, key=lambda stretch: (stretch.unix_s or 0, -stretch.seconds, stretch.path))
    pauses_s = [0.0, *(earlier.pause_before(later) for earlier, later in pairwise(ordered)), 0.0]
    joined.streams.append(Stream(last := ordered[0]))
    for number, stretch in enumerate(ordered[1:], 1):
        pause_s = last.pause_before(stretch)
        repeated = _repeated_samples(last, stretch, index) if pause_s < -_SMALLEST_OVERLAP_S else 0
        if repeated and repeated >= stretch.end:
            joined.contained[stretch.path] = last.path
            continue
        if repeated:
            joined.overlapping.append(stretch.path)
            joined.streams[-1].extend(stretch.without_first(repeated))
        elif stretch.rate_hz == last.rate_hz and _follows(last, pause_s, pauses_s[number - 1], pauses_s[number + 1]):
            joined.streams[-1].extend(stretch)
        else:
            joined.streams.append(Stream(stretch))
            if pause_s < -_slack_s(last.seconds):
                joined.clashing.append(stretch.path)
        last = stretch
    return joined


def _slack_s(seconds: float) -> float:
    """By how much two names can disagree with the `seconds` of unbroken audio between them."""
    return _NAME_STEP_S + _MAX_DRIFT * seconds


def _follows(last: Stretch, pause_s: float, *neighbouring_pauses_s: float) -> bool:
    slack_s = _slack_s(last.seconds)
    # Errors of rounding never add up, and the short pauses of a duty cycle do.
    adds_up = any(
        other_s <= slack_s and pause_s + other_s > _slack_s(2 * last.seconds) for other_s in neighbouring_pauses_s
    )
    return abs(pause_s) <= slack_s and not adds_up


def _repeated_samples(last: Stretch, stretch: Stretch, index: Index) -> int:
    """How many samples at the start of `stretch` are also the end of `last`."""
    if stretch.start or stretch.path == last.path or stretch.rate_hz != last.rate_hz:
        return 0
    near_s = round(last.end / last.rate_hz + last.pause_before(stretch), 3)
    place: int | None = index.remembered(place_within, [last.path, stretch.path], near_s)
    return 0 if place is None else max(0, last.end - place)
