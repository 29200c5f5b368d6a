"""What a vehicle that reads only NMEA knows."""

import socket
import time

import numpy as np
import pynmea2
import pytest
from support import CLOSE_PASSAGES, LiveRunner, of_type, scene

from uatr.live.outputs.nmea_sentences import sentences
from uatr.runtime.lines import EventLine, GapLine, SensorLine, update_line

PIPE = "--input", "-", "--rate", 16000


class Vehicle:
    def __init__(self, receiver):
        self._receiver = receiver
        self.options = "--nmea", f"udp://127.0.0.1:{receiver.getsockname()[1]}"

    def next(self, letter, test=lambda fields: True):
        deadline_s = time.monotonic() + 40
        while time.monotonic() < deadline_s:
            kind, *fields = pynmea2.parse(self._receiver.recv(200).decode(), check=True).data
            if kind == letter and test(fields):
                return fields
        pytest.fail(f"no such $PUAT{letter} came")

    def seconds_until(self, status, state):
        began_s = time.monotonic()
        self.next("H", lambda fields: fields[3:5] == [status, state])
        return time.monotonic() - began_s


@pytest.fixture
def vehicle():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(40)
        yield Vehicle(receiver)


def test_every_passage_is_listed_with_its_start_and_end(model, vehicle):
    options = *CLOSE_PASSAGES, "--start-time", "2027-01-02T23:59:50Z", "--hop", 2
    with LiveRunner("--model", model, *PIPE, *options, *vehicle.options) as runner:
        runner.feed(scene(("tug", 24), ("background", 30), ("cargo", 24)))
        assert vehicle.next("U")[:2] == ["1", "Y"]
        assert runner.finish() == 0
    closes = [line for line in runner.lines if line.get("state") == "close"]
    assert len(closes) == 2
    for close in closes:
        _, number, start_s, end_s, _, _, end_time, end_date = vehicle.next("P", lambda fields: fields[0] == "C")
        assert (int(number), float(start_s), float(end_s)) == (close["event"], close["start_s"], close["end_s"])
        assert (end_time, end_date) == (close["end_time"][11:22].replace(":", ""), "030127")


def test_a_dead_sensor_is_known_from_five_seconds_of_audio_even_with_a_long_hop(model, vehicle):
    with LiveRunner("--model", model, *PIPE, "--hop", 60, *vehicle.options) as runner:
        runner.feed(scene(("background", 6)))
        vehicle.seconds_until("A", "ok")
        runner.feed(np.zeros(5 * 16000))
        assert vehicle.seconds_until("V", "dead") < 5


def test_a_live_pipe_that_stalls_is_reported_and_later_times_stay_right(model, vehicle):
    with LiveRunner("--model", model, *PIPE, "--trust-clock", *vehicle.options) as runner:
        assert runner.next("status")["windows"] == 0
        runner.feed(scene(("background", 5)))
        stopped_s = time.monotonic()
        assert vehicle.seconds_until("V", "stalled") < 10
        time.sleep(max(0, stopped_s + 8 - time.monotonic()))
        stall_s = time.monotonic() - stopped_s
        runner.feed(scene(("background", 5)))
        assert float(vehicle.next("G")[-1]) == pytest.approx(stall_s - 5, abs=0.7)
        assert vehicle.seconds_until("A", "ok") < 5
        assert runner.finish() == 0
    (gap,) = of_type(runner.lines, "gap")
    assert of_type(runner.lines, "window")[-1]["start_s"] >= gap["end_s"]


def test_a_missing_device_is_unplugged(model, vehicle):
    with LiveRunner("--model", model, "--device", "no such hydrophone", *vehicle.options):
        assert vehicle.next("H")[3] == "V"
        assert vehicle.seconds_until("V", "unplugged") < 10


def test_every_sentence_fits_after_thirty_years_at_sea():
    when = {"start_s": 999_999_990.0, "time": "2057-01-02T10:00:00.000Z"}
    heard = {"label": "é" * 99, "confidence": 1.0, "level_db": -100.0}
    ship = {"ais": "no_coverage", "mmsi": 316001234, "cpa_m": 20_000, "ais_type": "passenger", "vessel_name": "," * 20}
    event = EventLine(
        **when, **heard, **ship, end_s=999_999_999.0, end_time=when["time"], event=9_999_999, state="close"
    )
    lines = [
        event,
        update_line(event, heard=True, trend="louder"),
        GapLine(**when, end_s=1e10, reason=""),
        SensorLine(**when, state="unplugged", problem=None, for_s=1e9, lost_s=1e9, event=9_999_999),
    ]
    for text in (text for line in lines for text in sentences(line)):
        assert len(text) <= 82
        pynmea2.parse(text.decode(), check=True)
