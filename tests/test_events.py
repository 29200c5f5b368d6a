from itertools import pairwise

import numpy as np
import pytest
import soxr
from support import of_type, read_csv, streamed, uatr, write_audio

from uatr import Classifier, FrontEnd, PassageSettings, WindowResult
from uatr.runtime.decision import Calibration
from uatr.runtime.events import EventTracker
from uatr.runtime.model_file import ModelCard
from uatr.simulation.demo import simulate

CARD = ModelCard(("background", "cargo", "tug"), ("background",), FrontEnd(), 8000, Calibration(), False, "int8")
SEA_DB = -60


def swell(time_s, peak_s, peak_db=15):
    """The power, over the sea's, of a ship that passes 300 m away at 15 knots."""
    return 10 ** (peak_db / 10) * (1 + ((time_s - peak_s) / 40) ** 2) ** -1.5


def window(start_s, ship, *, other=0.0, tug=0.9):
    """`ship` and `other` are powers over the sea's."""
    presence = 0.02 + 0.96 * ship**2 / (ship**2 + (1 + other) ** 2)
    scores = {"background": 1 - presence, "cargo": presence * (1 - tug), "tug": presence * tug}
    level_db = SEA_DB + 10 * np.log10(1 + ship + other)
    return WindowResult(start_s, start_s + 4, "any", 0, scores, level_db, presence, band_db=level_db)


def events_of(windows, hop_s=4, settings=None, pause_s=0):
    tracker = EventTracker(CARD, hop_s, settings, pause_s=pause_s)
    return [event for one in windows for event in tracker.push(one)] + tracker.finish()


def passages(windows, **options):
    return [event.passage for event in events_of(windows, **options) if event.state == "close"]


def ships(peaks_s, seconds=1800, hop_s=4):
    return [window(at, sum(swell(at + 2, peak_s) for peak_s in peaks_s)) for at in np.arange(0, seconds, hop_s)]


@pytest.mark.parametrize("hop_s", [0.5, 1, 4, 10, 35, 60])
def test_one_ship_is_one_passage_with_its_peak_at_any_hop(hop_s):
    (found,) = passages(ships([900], hop_s=hop_s), hop_s=hop_s)
    assert found.peak_s == pytest.approx(900, abs=max(2, hop_s / 2))
    assert (found.start_s, found.end_s) == pytest.approx((780, 1020), abs=15 + hop_s)
    assert found.listened_s == pytest.approx((found.end_s - found.start_s) * min(1, 4 / hop_s), abs=4)


def test_a_passage_has_its_peak_level_and_its_exposure():
    (found,) = passages(ships([902]))
    assert found.peak_db == pytest.approx(SEA_DB + 10 * np.log10(1 + 10**1.5), abs=0.01)
    exposure = np.sum(1 + swell(np.arange(found.start_s, found.end_s, 0.1), 902)) * 0.1
    assert found.sel_db == pytest.approx(SEA_DB + 10 * np.log10(exposure), abs=0.05)
    assert found.level_db == pytest.approx(found.sel_db - 10 * np.log10(found.listened_s))


def test_three_boats_190_s_apart_are_three_passages_unless_the_merge_gap_is_longer():
    three = ships([600, 790, 980])
    found = passages(three)
    assert [one.peak_s for one in found] == pytest.approx([600, 790, 980], abs=4)
    assert [one.end_s for one in found[:2]] == pytest.approx([695, 885], abs=12)
    assert len(passages(three, settings=PassageSettings(merge_gap_s=300))) == 1


def test_a_change_of_guessed_type_parts_nothing_and_the_loud_part_decides_the_type():
    (found,) = passages(
        [window(at, swell(at, 900), tug=0.9 if abs(at - 900) < 45 else 0.05) for at in range(0, 1800, 4)]
    )
    assert found.label == "tug"


def test_where_no_type_is_more_likely_right_than_wrong_it_is_a_vessel():
    (found,) = passages([window(at, swell(at, 900), tug=0.5) for at in range(0, 1800, 4)])
    assert (found.label, found.confidence) == ("vessel", found.presence)


def test_a_ship_that_is_there_from_the_start_and_stays_for_days_is_one_passage_in_bounded_memory():
    random, tracker = np.random.default_rng(0), EventTracker(CARD, 4)
    events = [
        event for at in range(0, 200_000, 4) for event in tracker.push(window(at, 10 * random.lognormal(0, 0.15)))
    ]
    assert len(tracker._moments) <= 2048
    _, closed = events + tracker.finish()
    assert (closed.passage.start_s, closed.passage.end_s, closed.passage.listened_s) == (0, 200_000, 200_000)


def test_a_blip_and_a_swell_that_is_no_vessel_open_nothing():
    assert passages([window(at, 30 * (400 <= at < 408), other=swell(at, 900)) for at in range(0, 1800, 4)]) == []


def test_a_doubtful_sound_opens_a_passage_only_if_the_level_rises_with_it():
    def heard(rise_db):
        scores = {"background": 0.3, "cargo": 0.7, "tug": 0}
        doubtful = [WindowResult(at, at + 4, "", 0, scores, -60, 0.7, 0, SEA_DB + rise_db) for at in range(600, 900, 4)]
        return len(passages(ships([], 600) + doubtful))

    assert (heard(0), heard(6)) == (0, 1)


@pytest.mark.parametrize(("on_s", "every_s"), [(10, 60), (60, 120), (60, 300), (120, 600)])
def test_one_ship_across_a_duty_cycles_pauses_is_one_passage(on_s, every_s):
    slow_ship = [window(at, swell(at / 5, 600)) for at in range(0, 6000, 4) if at % every_s + 4 <= on_s]
    (found,) = passages(slow_ship, pause_s=every_s - on_s)
    assert found.listened_s < 0.7 * (found.end_s - found.start_s)


def test_vessels_in_files_that_are_hours_apart_are_separate_passages():
    windows = [window(4 * 3600 * file + at, 100) for file in range(3) for at in range(0, 20, 4)]
    assert len(passages(windows, pause_s=4 * 3600 - 20)) == 3


@pytest.mark.parametrize("seed", range(30))
def test_every_event_opens_once_closes_once_and_overlaps_no_other(seed):
    random = np.random.default_rng(seed)
    hop_s = float(random.choice([0.5, 1, 4, 10, 200]))
    powers = np.repeat(random.choice([0, 0, 0.5, 1.2, 3, 30, 300], 60), random.geometric(0.03, 60))
    windows = [window(place * hop_s, power * random.lognormal(0, 0.5)) for place, power in enumerate(powers)]
    settings = PassageSettings(random.uniform(0.2, 0.8), random.uniform(1, 20), random.uniform(1, 200))
    events = events_of([one for one in windows if random.random() > 0.1], hop_s, settings)
    count = len(events) // 2
    assert count
    assert [(event.number, event.state) for event in events] == [
        (n + 1, state) for n in range(count) for state in ("open", "close")
    ]
    for opened, closed in zip(events[::2], events[1::2], strict=True):
        assert opened.passage.start_s == closed.passage.start_s <= closed.passage.peak_s <= closed.passage.end_s
    assert all(first.passage.end_s <= second.passage.start_s for first, second in pairwise(events[1::2]))


@pytest.fixture(scope="module")
def two_boats():
    time_s = np.arange(420 * 16000) / 16000
    samples = np.tile(simulate("background", 0, 0, 60), 7)
    for label, peak_s in (("cargo", 110), ("tug", 310)):
        samples += np.tile(simulate(label, 50, 0, 20), 21) * np.sqrt(swell(time_s, peak_s, 0))
    return soxr.resample(samples, 16000, 8000)


def test_the_runner_analyze_and_python_give_the_same_passages(two_boats, tmp_path):
    audio = write_audio(tmp_path / "20270102T100000Z.wav", two_boats, 8000, subtype="FLOAT")
    uatr("analyze", audio, "--model", "builtin", "--hop", 1, "--output", tmp_path / "out", "--jobs", 1)
    rows = read_csv(tmp_path / "out/events.csv")
    closes = of_type(streamed("--model", "builtin", "--input", audio)[0], "event")[1::2]
    for name in ("time", "end_time", "peak_time", "peak_db", "sel_db", "presence", "label"):
        assert [row[name] for row in rows] == [str(line[name]) for line in closes]
    in_python = Classifier().passages(two_boats, 8000, hop_s=1)
    assert [one.peak_s for one in in_python] == [line["peak_s"] for line in closes] == pytest.approx([110, 310], abs=15)

    again = uatr("analyze", audio, "--model", "builtin", "--hop", 1, "--output", tmp_path / "out", "--merge-gap", 400)
    assert "1 of 1 parts of the audio are already done" in again.err
    assert len(read_csv(tmp_path / "out/events.csv")) == 1


def test_a_duty_cycle_is_recognised_from_the_files(tmp_path):
    for number in range(6):
        write_audio(
            tmp_path / f"in/20270102T10{5 * number:02}00Z.wav", simulate("cargo", 50, 0, 10) * (1 + number / 99)
        )
    uatr("analyze", tmp_path / "in", "--model", "builtin", "--output", tmp_path / "out", "--jobs", 1)
    (row,) = read_csv(tmp_path / "out/events.csv")
    assert (row["time"][11:19], row["end_time"][11:19], row["listened_s"]) == ("10:00:00", "10:25:08", "48.0")
