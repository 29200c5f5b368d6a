from itertools import groupby

import numpy as np
import pytest
from broker import Broker
from support import needs, of_type, pcm, read_csv, scene, streamed, uatr, wait_until
from test_events import CARD, swell, window

from uatr.live.outputs.log.table import Entry, Loss, parse
from uatr.live.outputs.mqtt.publisher import Mqtt
from uatr.live.outputs.output import Message
from uatr.live.settings import RunnerSettings
from uatr.runtime.events import EventTracker
from uatr.runtime.lines import GapLine, event_line, to_json, update_line, window_line
from uatr.runtime.open_passage import OpenPassage
from uatr.runtime.passage_updates import PassageUpdates, SteadyLabel


def no_time(_):
    return None


def lines_of(windows):
    tracker = EventTracker(CARD, 1)
    updates = PassageUpdates(tracker)
    for one in windows:
        yield window_line(one, no_time)
        for event in tracker.push(one):
            updates.follow(event)
            yield event_line(event, no_time)
        if update := updates.push(one):
            yield update_line(event_line(update.event, no_time), heard=update.heard, trend=update.trend)


def updates_of(windows):
    return [line for line in lines_of(windows) if line.type == "update"]


def runs(values):
    return [value for value, _ in groupby(values)]


def tug_first_taken_for_cargo(seconds):
    return [window(at, swell(at, 400), tug=0.1 if at < 330 else 0.9) for at in range(seconds)]


def test_updates_follow_a_ship_as_it_comes_and_goes():
    updates = updates_of(tug_first_taken_for_cargo(900))
    assert runs(line.label for line in updates) == ["cargo", "tug"]
    assert [trend for trend in runs(line.trend for line in updates) if trend != "steady"] == ["louder", "fading"]
    assert runs(line.heard for line in updates) == [True, False]
    assert 3 * sum(not line.heard for line in updates) == pytest.approx(150 - 15, abs=6)


def test_a_label_that_is_held_has_its_own_low_confidence():
    held = [line for line in updates_of(tug_first_taken_for_cargo(900)) if line.label == "cargo"]
    assert held[0].confidence > 0.8
    assert held[-1].confidence < 0.5


@pytest.mark.parametrize("seed", range(20))
def test_a_label_changes_at_most_three_times_in_twenty_minutes(seed):
    random, label = np.random.default_rng(seed), SteadyLabel("a")
    leaders = np.repeat(random.choice(["a", "b", "c"], 1200), random.integers(1, 20 * (seed + 1), 1200))[:1200]
    assert len(runs(["a", *(label.follow(at, leader) for at, leader in enumerate(leaders))])) <= 4


def test_a_long_passage_is_seldom_pooled(monkeypatch):
    pooled, pool = [], EventTracker.open_passage
    monkeypatch.setattr(EventTracker, "open_passage", lambda *given: pooled.append(1) or pool(*given))
    updates = updates_of(window(at, 30) for at in range(7200))
    assert len(updates) > 2300
    assert len(pooled) < 250
    assert updates[-1].end_s > 7195


def test_a_passage_that_is_cut_short_closes_with_its_last_update():
    passage = OpenPassage()
    for line in lines_of(tug_first_taken_for_cargo(600)):
        passage.follow(line)
    close = passage.closing_line()
    true_close = [line for line in lines_of(tug_first_taken_for_cargo(900)) if line.type == "event"][-1]
    assert (passage.opening.label, close.label, close.cut_short) == ("cargo", "tug", True)
    assert (close.peak_s, close.peak_db, close.end_s) == (true_close.peak_s, true_close.peak_db, true_close.end_s)


@pytest.mark.parametrize(("lost_s", "kind"), [(None, Entry), (0.25, Entry), ("x", Loss)])
def test_the_logs_reader_takes_a_gap_with_or_without_its_lost_time(lost_s, kind):
    gap = GapLine(start_s=1, end_s=9, time=None, reason="zeros", lost_s=lost_s)
    row = parse(b"gap", b"-", to_json(gap).encode())
    assert isinstance(row, kind)
    assert kind is Loss or row.line == gap


def test_a_fast_pipe_prints_no_updates_and_its_log_exports_one_passage(model, tmp_path):
    options = "--model", model, "--input", "-", "--rate", 16000, "--log", tmp_path / "log"
    lines, _ = streamed(*options, stdin=pcm(scene(("tug", 60))))
    assert not of_type(lines, "update")
    assert "missing" not in uatr("log", tmp_path / "log", "--output", tmp_path / "out").err
    assert [row["label"] for row in read_csv(tmp_path / "out" / "events.csv")] == ["tug"]


@needs("mosquitto")
def test_mqtt_gets_an_update_only_for_a_new_label(tmp_path):
    with Broker(tmp_path) as broker:
        settings = RunnerSettings(input="x", mqtt=f"mqtt://127.0.0.1:{broker.port}", mqtt_outbox=str(tmp_path / "o"))
        output = Mqtt(settings, CARD)
        wait_until(lambda: output._link.connection.is_up)
        for line in lines_of(tug_first_taken_for_cargo(900)):
            output.write(Message(line))
            output.tick()
        output.close()
        wait_until(lambda: len(broker.events()) == 2)
    told = [(line["type"], line["label"]) for _, line in broker.received]
    assert told == [("event", "cargo"), ("update", "tug"), ("event", "tug")]
