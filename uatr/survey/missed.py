"""Vessels that a person heard, which become passages if the model found none there."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from uatr.survey.archive import Station
from uatr.survey.checks import Checks
from uatr.survey.decisions import Decision
from uatr.survey.timeline import Timeline

# Label files round their times, so the halves of a passage that crosses two files may not quite touch.
_TOUCHING_S = 0.05


class Heard(NamedTuple):
    """In the timeline's seconds."""

    start_s: float
    end_s: float
    decision: Decision


class MissedVessels:
    def __init__(self, station: Station, timeline: Timeline, checks: Checks) -> None:
        paths = {stretch.path for stream in station.streams for stretch in stream.stretches} if checks else set()
        found = [
            Heard(*edges_s, decision)
            for path in sorted(paths)
            for decision, part in checks.vessels_in(path)
            if (edges_s := timeline.edges_of(path, part.start_s, part.end_s))
        ]
        self._waiting: deque[Heard] = deque()
        for heard in sorted(found, key=lambda one: one.start_s):
            last = self._waiting[-1] if self._waiting else None
            if last and _continues(last, heard):
                self._waiting[-1] = last._replace(end_s=max(last.end_s, heard.end_s))
            else:
                self._waiting.append(heard)

    def before(self, start_s: float, end_s: float) -> Iterator[Heard]:
        """Those that end before the model's next passage. Those that overlap it are counted with it."""
        while self._waiting and self._waiting[0].start_s < end_s:
            heard = self._waiting.popleft()
            if heard.end_s <= start_s:
                yield heard


def _continues(last: Heard, following: Heard) -> bool:
    is_alike = (last.decision.label, last.decision.vessel) == (following.decision.label, following.decision.vessel)
    touches = following.start_s <= last.end_s + _TOUCHING_S
    return last.decision is following.decision or (is_alike and touches)
