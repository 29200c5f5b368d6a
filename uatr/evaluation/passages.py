"""How well events find passages, on one stream spliced from held-out recordings with background between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle, pairwise
from typing import Any

import numpy as np

from uatr.base.arrays import evenly
from uatr.datasets.catalogue import Piece
from uatr.evaluation.waveforms import samples_of
from uatr.features.store import FeatureStore
from uatr.runtime.classifier import Classifier
from uatr.runtime.events import Event, EventTracker
from uatr.runtime.passage_settings import PassageSettings
from uatr.runtime.passage_track import Passage

HOP_S = 1.0
_PAUSE_S = 60
# The spliced passages follow one another far more closely than ships do.
_SETTINGS = PassageSettings(merge_gap_s=_PAUSE_S / 2)
_LONGEST_S = 300
_MOST_PASSAGES = 40


@dataclass
class PassageCounts:
    """Counts, so that folds can be added up."""

    passages: int = 0
    right_class: int = 0
    delays_s: list[float] = field(default_factory=list)
    """For each passage found, from its start until an event was open."""
    false_alarms: int = 0
    background_s: float = 0.0
    window_changes: int = 0
    event_changes: int = 0

    def figures(self) -> dict[str, Any]:
        return {
            "passages": self.passages,
            "found": len(self.delays_s),
            "right_class": self.right_class,
            "median_delay_s": float(np.median(self.delays_s)) if self.delays_s else None,
            "false_alarms": self.false_alarms,
            "background_hours": self.background_s / 3600,
            "false_alarms_per_hour": 3600 * self.false_alarms / self.background_s,
            "window_changes": self.window_changes,
            "event_changes": self.event_changes,
        }


def _spliced(store: FeatureStore, test: list[Piece], no_vessel: tuple[str, ...]) -> Iterator[tuple[Piece, bool]]:
    """Pieces in order, each with whether it is a vessel. Background is repeated where it runs short."""
    frames = store.settings.step_frames
    quiet = [piece for piece in test if store.recordings[piece.recording].label in no_vessel]
    vessels = [
        piece._replace(end=min(piece.end, piece.start + frames(_LONGEST_S)))
        for piece in test
        if store.recordings[piece.recording].label not in no_vessel
        and piece.end - piece.start >= frames(_SETTINGS.min_duration_s)
    ]
    if not (quiet and vessels):
        return
    pauses = cycle(
        Piece(number, at, min(end, at + frames(_PAUSE_S)))
        for number, start, end in quiet
        for at in range(start, end, frames(_PAUSE_S))
    )
    for passage in [*evenly(vessels, _MOST_PASSAGES), None]:
        left = frames(_PAUSE_S)
        while left > 0:
            pause = next(pauses)
            left -= pause.end - pause.start
            yield pause, False
        if passage:
            yield passage, True


def count_passages(classifier: Classifier, store: FeatureStore, test: list[Piece], counts: PassageCounts) -> None:
    """Add the passages in `test` to `counts`. Without both background and long enough passages, nothing is added."""
    rate_hz = store.settings.sample_rate_hz
    stream, tracker = classifier.stream(rate_hz, hop_s=HOP_S), EventTracker(classifier.card, HOP_S, _SETTINGS)
    truth, labels, position_s = [], [], 0.0
    announced: list[tuple[Event, float]] = []
    for piece, is_vessel in _spliced(store, test, classifier.card.no_vessel):
        samples = samples_of(store, piece)
        start_s, position_s = position_s, position_s + len(samples) / rate_hz
        if is_vessel:
            truth.append((start_s, position_s, store.recordings[piece.recording].label))
        else:
            counts.background_s += position_s - start_s
        for window in stream.push(samples):
            labels.append(window.label)
            announced += [(event, window.end_s) for event in tracker.push(window)]
    announced += [(event, position_s) for event in tracker.finish()]
    announced_s = {event.number - 1: at_s for event, at_s in announced if event.state == "open"}
    events = [event.passage for event, _ in announced if event.state == "close"]

    def shared_s(event: Passage, start_s: float, end_s: float) -> float:
        return min(event.end_s, end_s) - max(event.start_s, start_s)

    for start_s, end_s, label in truth:
        counts.passages += 1
        best = max(events, key=lambda event: shared_s(event, start_s, end_s), default=None)
        over = [event for event in events if shared_s(event, start_s, end_s) > 0]
        if best and sum(shared_s(event, start_s, end_s) for event in over) >= (end_s - start_s) / 2:
            counts.delays_s.append(max(0, announced_s[events.index(over[0])] - start_s))
            counts.right_class += best.label == label
    # An event is a false alarm where most of it lies outside every passage.
    counts.false_alarms += sum(
        sum(max(0, shared_s(event, start_s, end_s)) for start_s, end_s, _ in truth) < (event.end_s - event.start_s) / 2
        for event in events
    )
    counts.window_changes += sum(first != second for first, second in pairwise(labels))
    counts.event_changes += len({time_s for event in events for time_s in (event.start_s, event.end_s)})
