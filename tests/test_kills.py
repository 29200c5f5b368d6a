"""The runner killed at random points, with the log and a real broker on."""

import json
import os
import random
import time
from collections import defaultdict

import numpy as np
from broker import Broker
from log_support import logged
from support import CLOSE_PASSAGES, LiveRunner, needs, of_type, read_csv, scene, uatr, wait_until

KILLS = int(os.environ.get("UATR_TEST_KILLS", "4"))
RATE_HZ = 16000
STEP_S = 5


def feed_in_step(runner, sound, seconds):
    """A device gives audio no faster than the outputs take it, which a pipe would."""
    for start_s in range(0, seconds, STEP_S):
        runner.feed(sound[start_s * RATE_HZ : (start_s + STEP_S) * RATE_HZ])
        if start_s:
            runner.next("window", lambda line, start_s=start_s: line["end_s"] >= start_s)
        time.sleep(0.03)


def passage(line):
    return line["boot_id"], line["event"]


def passages_in(events):
    """For each passage, its lines by state."""
    found = defaultdict(lambda: {"open": [], "close": []})
    for line in events:
        found[passage(line)][line["state"]].append(line)
    return found


@needs("mosquitto")
def test_after_kills_every_open_has_one_close_and_no_passage_is_a_minute_short(model, tmp_path):
    chance, printed = random.Random(13), []
    sound = np.concatenate([np.tile(scene(("tug", 30)), 5), scene(("background", 30), ("cargo", 40))])
    with Broker(tmp_path) as broker:
        options = "--model", model, "--input", "-", "--rate", RATE_HZ, "--log", tmp_path / "log", *CLOSE_PASSAGES
        options += "--mqtt", f"mqtt://127.0.0.1:{broker.port}", "--mqtt-outbox", tmp_path / "outbox"
        for kill in range(KILLS):
            with LiveRunner(*options) as runner:  # leaving it is kill -9
                if kill % 4 == 3:  # while it starts, and closes the last run's passage
                    time.sleep(chance.uniform(0, 1.5))
                else:
                    feed_in_step(runner, sound, chance.randrange(100, 150) if kill == 0 else chance.randrange(10, 220))
                    time.sleep(chance.uniform(0, 0.02))
            printed += runner.lines

        def received():
            messages = {json.dumps(line, sort_keys=True) for _, line in broker.received}  # repeats are allowed
            return passages_in(of_type(map(json.loads, messages), "event"))

        with LiveRunner(*options) as runner:
            feed_in_step(runner, sound, 25)
            last = wait_until(lambda: of_type(runner.lines, "event"))[0]
            assert runner.finish() == 0
        printed += runner.lines
        wait_until(lambda: received()[passage(last)]["close"])  # the outbox is sent in order
        sent = received()

    stored = passages_in(of_type(logged(tmp_path / "log"), "event"))
    announced = passages_in(of_type(printed, "event"))
    last_window_s = {line["boot_id"]: line["end_s"] for line in of_type(printed, "window")}
    for name, passages in (("log", stored), ("broker", sent)):
        shortfalls_s = []
        for (boot_id, number), lines in passages.items():
            assert (len(lines["open"]), len(lines["close"])) == (1, 1), (name, lines)
            true_close = announced.get((boot_id, number), {}).get("close")
            true_end_s = true_close[0]["end_s"] if true_close else last_window_s[boot_id]
            shortfalls_s.append(true_end_s - lines["close"][0]["end_s"])
        # A passage may be missing only if it opened just before the kill.
        for (boot_id, number), lines in announced.items():
            assert (boot_id, number) in passages or last_window_s[boot_id] - lines["open"][0]["start_s"] <= 60
        cut = [lines["close"][0] for lines in passages.values() if lines["close"][0].get("cut_short")]
        print(f"{KILLS} kills, {name}: {len(passages)} passages, {len(cut)} cut, at most {max(shortfalls_s)} s short")
        assert max(shortfalls_s) <= 60
        assert max(line["end_s"] - line["start_s"] for line in cut) > 60
    uatr("log", tmp_path / "log", "--output", tmp_path / "out")
    ends_s = [float(row["end_s"]) for row in read_csv(tmp_path / "out/events.csv")]
    assert ends_s == [lines["close"][0]["end_s"] for lines in stored.values()]
