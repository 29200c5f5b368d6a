"""One steady account of the open passage, every few seconds, for a person or a vehicle to act on."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from uatr.base.labels import NO_SIGNAL, VESSEL
from uatr.runtime.events import Event, EventTracker, smoothed
from uatr.runtime.lines import Trend
from uatr.runtime.window_result import WindowResult

UPDATE_S = 3.0
_UNHEARD_AFTER_S = 15.0
# A long passage's figures move slowly, so they are pooled again only once it has grown by this share.
_REPOOL_GROWTH = 0.02
_LONGEST_UNPOOLED_S = 60.0
# Another label must lead for this long to be shown, and each change makes the next wait longer.
_FIRST_LEAD_S = 15.0
_LEAD_GROWTH = 4.0
_QUICK_LEVEL_S = 10.0
_SLOW_LEVEL_S = 40.0
_TREND_BEGINS_DB = 1.5
_TREND_ENDS_DB = 0.5


class Update(NamedTuple):
    event: Event
    """The passage so far, under its steady label."""
    heard: bool
    trend: Trend


class PassageUpdates:
    """Give it each event that the tracker makes, and each window after the tracker has had it."""

    def __init__(self, tracker: EventTracker) -> None:
        self._tracker = tracker
        self._level = _LevelTrend()
        self._label = SteadyLabel(VESSEL)
        self._event: Event | None = None
        self._due_s = self._repool_s = 0.0

    def follow(self, event: Event) -> None:
        self._event = event if event.state == "open" else None
        self._label = SteadyLabel(event.passage.label)
        self._due_s = self._repool_s = 0.0

    def push(self, window: WindowResult) -> Update | None:
        now_s = window.end_s
        if window.label != NO_SIGNAL:
            self._level.follow(now_s, window.band_db)
        if self._event is None or now_s < self._due_s:
            return None
        self._due_s = now_s + UPDATE_S - 1e-6
        passage = self._event.passage
        if now_s >= self._repool_s and (pooled := self._tracker.open_passage(partial(self._label.follow, now_s))):
            self._repool_s = now_s + min(_REPOOL_GROWTH * (now_s - pooled.start_s), _LONGEST_UNPOOLED_S)
            passage = pooled
        heard_until_s = self._tracker.heard_until_s
        self._event = replace(self._event, passage=replace(passage, end_s=heard_until_s))
        is_heard = window.label != NO_SIGNAL and window.start_s - heard_until_s < _UNHEARD_AFTER_S
        return Update(self._event, is_heard, self._level.trend)


class SteadyLabel:
    def __init__(self, label: str) -> None:
        self._shown = self._leader = label
        self._leads_since_s = 0.0
        self._needed_lead_s = _FIRST_LEAD_S

    def follow(self, now_s: float, leader: str) -> str:
        """The label to show, now that the pooled evidence favours `leader`."""
        if leader != self._leader:
            self._leader, self._leads_since_s = leader, now_s
        if leader != self._shown and now_s - self._leads_since_s >= self._needed_lead_s:
            self._shown = leader
            self._needed_lead_s *= _LEAD_GROWTH
        return self._shown


class _LevelTrend:
    """Compares the level of the last few seconds with that of the last minute or so."""

    def __init__(self) -> None:
        self.trend: Trend = "steady"
        self._quick_db = self._slow_db = 0.0
        self._at_s = float("-inf")

    def follow(self, now_s: float, band_db: float) -> None:
        elapsed_s, self._at_s = now_s - self._at_s, now_s
        self._quick_db = smoothed(self._quick_db, band_db, elapsed_s / _QUICK_LEVEL_S)
        self._slow_db = smoothed(self._slow_db, band_db, elapsed_s / _SLOW_LEVEL_S)
        rise_db = self._quick_db - self._slow_db
        if rise_db > (_TREND_ENDS_DB if self.trend == "louder" else _TREND_BEGINS_DB):
            self.trend = "louder"
        elif -rise_db > (_TREND_ENDS_DB if self.trend == "fading" else _TREND_BEGINS_DB):
            self.trend = "fading"
        else:
            self.trend = "steady"
