"""Pooling windows into passages. Live and batch runs both use this.

Each possible change (a vessel arrives, it leaves, another class takes over) has a running sum of the evidence
for it, which never falls below zero (Page's CUSUM, 1954). The change is made when its sum passes a threshold,
and is dated from when the sum last left zero. So a passage is announced late, but its times are not late.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from uatr.base.labels import NO_SIGNAL, VESSEL
from uatr.runtime.classifier import WindowResult
from uatr.runtime.model_file import ModelCard

# Seconds of certain evidence that each change needs. Weaker evidence needs longer.
ARRIVE_S = 10.0
LEAVE_S = 14.0
CHANGE_CLASS_S = 30.0
# Evidence must beat this to count, so that a toss-up changes nothing however long it lasts.
_MARGIN = 0.1
LONGEST_SILENCE_S = 30.0
"""A passage goes on across lost audio or a dead sensor for this long."""


@dataclass(frozen=True)
class Event:
    number: int
    """Ties a passage's `close` to its `open`."""
    state: Literal["open", "close"]
    start_s: float
    end_s: float
    """At `open`, how far the passage has got."""
    label: str
    confidence: float
    """The label's mean score over the passage."""
    level_db: float
    presence: float
    """Its mean over the passage."""


class _Mark(NamedTuple):
    """Running totals at a point between two windows."""

    time_s: float
    windows: int
    power: float
    evidence: tuple[float, ...]


class EventTracker:
    def __init__(self, card: ModelCard, hop_s: float) -> None:
        self._labels = [label for label in card.labels if label not in card.no_vessel] or [VESSEL]
        self._weight_s = min(hop_s, card.front_end.window_s)
        self._count = 0
        self._reset()

    def _reset(self) -> None:
        self._now = _Mark(-math.inf, 0, 0.0, (0.0,) * len(self._labels))
        self._start: _Mark | None = None
        # For a change of presence (None) or to a class (its place): the sum, and where it left zero.
        self._sums: dict[int | None, tuple[float, _Mark]] = {}

    def push(self, window: WindowResult, *, offset_s: float = 0.0) -> list[Event]:
        """What this window opens or closes. Windows come in order of time, once `offset_s` is added."""
        events = self.advance(offset_s + window.start_s)
        if window.label == NO_SIGNAL:
            return events
        scores = [window.scores.get(label, 0) + 1e-30 for label in self._labels]
        evidence = [window.presence * score / sum(scores) for score in scores]
        # Overlapping windows each speak for their middle, so that passages neither overlap nor leave holes.
        inset_s = (window.end_s - window.start_s - self._weight_s) / 2
        before = self._now._replace(time_s=offset_s + window.start_s + inset_s)
        self._now = _Mark(
            offset_s + window.end_s - inset_s,
            before.windows + 1,
            before.power + 10 ** (window.level_db / 10),
            tuple(total + new for total, new in zip(before.evidence, evidence, strict=True)),
        )
        presence = 2 * sum(evidence) - 1
        if self._start is None:
            if arrival := self._add(None, presence, before, ARRIVE_S):
                events.append(self._open(arrival))
        elif departure := self._add(None, -presence, before, LEAVE_S):
            events.append(self._event("close", departure))
            self._reset()
        else:
            # A rival is weighed against the class that the passage had before the rival began to gain.
            for place, score in enumerate(evidence):
                since = self._sums[place][1] if place in self._sums else before
                leader = self._leader(since)
                if change := self._add(place, score - evidence[leader], before, CHANGE_CLASS_S):
                    events += [self._event("close", change), self._open(change)]
                    break
        return events

    def advance(self, time_s: float) -> list[Event]:
        """Time has passed with no window to go on."""
        return self.finish() if time_s - self._now.time_s > LONGEST_SILENCE_S else []

    def finish(self) -> list[Event]:
        """Close whatever is open, where it was last heard."""
        events = []
        if self._start is not None:
            events = [self._event("close", self._sums[None][1] if None in self._sums else self._now)]
        self._reset()
        return events

    def _add(self, change: int | None, evidence: float, before: _Mark, needed_s: float) -> _Mark | None:
        total, since = self._sums.pop(change, (0.0, before))
        total += (evidence - _MARGIN) * self._weight_s
        if total > 0:
            self._sums[change] = total, since
        return since if total >= needed_s else None

    def _open(self, start: _Mark) -> Event:
        self._start, self._sums = start, {}
        self._count += 1
        return self._event("open", self._now)

    def _pooled(self, end: _Mark) -> list[float]:
        assert self._start is not None
        return [after - before for after, before in zip(end.evidence, self._start.evidence, strict=True)]

    def _leader(self, end: _Mark) -> int:
        pooled = self._pooled(end)
        return pooled.index(max(pooled))

    def _event(self, state: Literal["open", "close"], end: _Mark) -> Event:
        assert self._start is not None
        windows, leader = end.windows - self._start.windows, self._leader(end)
        return Event(
            self._count,
            state,
            round(self._start.time_s, 3),
            round(end.time_s, 3),
            self._labels[leader],
            self._pooled(end)[leader] / windows,
            10 * math.log10(max((end.power - self._start.power) / windows, 1e-20)),
            sum(self._pooled(end)) / windows,
        )
