"""From a station's own time back to files and UTC."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from uatr.audio.spans import Span
from uatr.survey.streams import Stream, Stretch

# Times that have been rounded still fall on the right side of a file's edge.
ROUNDING_S = 1e-6


class Timeline:
    """A station's time starts at 0, and counts samples within streams and the pauses between them. It never falls."""

    def __init__(self, streams: list[Stream]) -> None:
        self.offsets_s = [0.0]
        """Where each stream starts."""
        for earlier, later in pairwise(streams):
            self.offsets_s.append(self.offsets_s[-1] + earlier.seconds + max(0, earlier.pause_before(later)))
        self._stretches = [stretch for stream in streams for stretch in stream.stretches]
        self._starts_s = [
            offset_s + place / stream.rate_hz
            for stream, offset_s in zip(streams, self.offsets_s, strict=True)
            for place in stream.places
        ]

    def starting_at(self, time_s: float) -> tuple[Stretch, float]:
        """The stretch that holds what starts at a time, and the seconds into its file."""
        return self._within(self._first(time_s), time_s)

    def ending_at(self, time_s: float) -> tuple[Stretch, float]:
        return self._within(self._last(time_s), time_s)

    def unix_time(self, time_s: float) -> float | None:
        stretch, file_s = self.starting_at(time_s)
        return stretch.unix_time(file_s)

    def spans(self, start_s: float, end_s: float, channel: int = 1) -> Iterator[tuple[Span, float | None]]:
        """The audio between two times, file by file, each with the Unix time of its start."""
        for number in range(self._first(start_s), self._last(end_s) + 1):
            stretch, from_s = self._within(number, start_s)
            until_s = min(from_s + end_s - start_s, stretch.end / stretch.rate_hz)
            from_s = max(from_s, stretch.start_s)
            if until_s > from_s:
                yield Span(stretch.path, from_s, until_s, channel), stretch.unix_time(from_s)

    def unix_periods(self, start_s: float = 0, end_s: float = math.inf) -> list[tuple[float, float]]:
        """When the dated audio between two times starts and ends, file by file."""
        spans = self.spans(start_s, end_s)
        return [(unix_s, unix_s + span.length_s()) for span, unix_s in spans if unix_s is not None]

    def edges_of(self, path: str, start_s: float, end_s: float) -> tuple[float, float] | None:
        """The times of a stretch of a file, or None if another file holds that audio."""
        edges_s = []
        for stretch, stretch_s in self._by_path[path]:
            from_s, until_s = max(start_s, stretch.start_s), min(end_s, stretch.end / stretch.rate_hz)
            if until_s > from_s:
                edges_s += [stretch_s + file_s - stretch.start_s for file_s in (from_s, until_s)]
        return (min(edges_s), max(edges_s)) if edges_s else None

    @cached_property
    def _by_path(self) -> dict[str, list[tuple[Stretch, float]]]:
        by_path = defaultdict(list)
        for stretch, start_s in zip(self._stretches, self._starts_s, strict=True):
            by_path[stretch.path].append((stretch, start_s))
        return by_path

    def _first(self, time_s: float) -> int:
        return max(0, bisect_right(self._starts_s, time_s + ROUNDING_S) - 1)

    def _last(self, time_s: float) -> int:
        return max(0, bisect_left(self._starts_s, time_s - ROUNDING_S) - 1)

    def _within(self, number: int, time_s: float) -> tuple[Stretch, float]:
        stretch = self._stretches[number]
        return stretch, round(stretch.start_s + time_s - self._starts_s[number], 6) + 0.0  # never -0.0
