from itertools import pairwise

import numpy as np
import pytest

from uatr import FrontEnd, WindowResult
from uatr.runtime.decision import Calibration
from uatr.runtime.events import EventTracker
from uatr.runtime.model_file import ModelCard

CARD = ModelCard(("background", "cargo", "tug"), ("background",), FrontEnd(), 8000, Calibration(), False, "int8")


def events_of(labels, hop_s=1):
    tracker, events = EventTracker(CARD, hop_s), []
    for place, label in enumerate(labels):
        scores = {} if label == "no_signal" else {name: 0.9 if name == label else 0.05 for name in CARD.labels}
        presence = 0 if label in ("unknown", "no_signal") else 1 - scores["background"]
        events += tracker.push(WindowResult(place * hop_s, place * hop_s + 4, label, 0.9, scores, -30, presence))
    return events + tracker.finish()


def passages(*runs, hop_s=1):
    events = events_of([label for label, seconds in runs for _ in range(seconds // hop_s)], hop_s)
    return [(event.label, event.start_s, event.end_s) for event in events if event.state == "close"]


@pytest.mark.parametrize(("hop_s", "inset_s"), [(1, 1.5), (4, 0)])
def test_a_passage_is_dated_from_its_start_though_it_is_announced_later(hop_s, inset_s):
    assert passages(("background", 60), ("tug", 120), ("background", 60), hop_s=hop_s) == [
        ("tug", 60 + inset_s, 180 + inset_s)
    ]


def test_blips_and_lulls_change_nothing():
    assert passages(("background", 30), ("tug", 6), ("background", 30)) == []
    assert passages(("tug", 40), ("background", 8), ("cargo", 10), ("no_signal", 10), ("tug", 40)) == [
        ("tug", 1.5, 109.5)
    ]


def test_another_class_taking_over_or_a_long_silence_parts_two_passages():
    assert passages(("tug", 90), ("cargo", 90)) == [("tug", 1.5, 91.5), ("cargo", 91.5, 181.5)]
    assert passages(("tug", 40), ("no_signal", 60), ("tug", 40)) == [("tug", 1.5, 41.5), ("tug", 101.5, 141.5)]


def test_sustained_unknown_from_an_old_model_is_no_passage():
    assert passages(("unknown", 30)) == []


@pytest.mark.parametrize("seed", range(20))
def test_every_event_opens_once_closes_once_and_overlaps_no_other(seed):
    random = np.random.default_rng(seed)
    labels = np.repeat(random.choice([*CARD.labels, "unknown", "no_signal"], 80), random.geometric(0.06, 80))
    events = events_of(labels, float(random.choice([0.5, 1, 4, 10])))
    count = len(events) // 2
    assert count
    assert [(event.number, event.state) for event in events] == [
        (n + 1, state) for n in range(count) for state in ("open", "close")
    ]
    assert all(event.start_s < event.end_s and 0 <= event.confidence <= 1 for event in events)
    assert all(first.end_s <= second.start_s for first, second in pairwise(events[1::2]))
