"""The runner with AIS. The ships that match are made up, and are sent among real sentences where those are at hand."""

import contextlib
import json
import math
import operator
import os
import socket
import subprocess
import sys
import threading
import time
import tracemalloc
from functools import reduce

import numpy as np
import pytest
from broker import Broker
from log_support import logged, passage_lines, store
from pyais.encode import encode_dict
from support import (
    CLOSE_PASSAGES,
    ROOT,
    SHARED,
    LiveRunner,
    free_port,
    needs,
    noise,
    of_type,
    read_csv,
    runner_refusal,
    scene,
    uatr,
    wait_until,
)

from uatr.ais.geo import EARTH_RADIUS_M, Position
from uatr.ais.sentences import Message
from uatr.ais.traffic import Report, Ship
from uatr.base.errors import UatrError
from uatr.live.ais.receiver import Receiver
from uatr.live.ais.recent import RecentAis, traffic_of
from uatr.live.ais.watch import LiveAis
from uatr.live.outputs.nmea_sentences import match_sentence
from uatr.live.settings import RunnerSettings
from uatr.runtime.lines import EventLine
from uatr.survey.log_ais import read_logged_ais

STATION = Position(48.5, -123.25)
MMSI, NAME = 316001234, '=<B>"A,B*#/+'
START, START_S = "2027-01-02T10:00:00Z", 1_798_884_000
# Received from a Danish base station and a ship far from ours.
FAR = b"!AIVDM,1,1,,B,402=481uaUcf;OQ55JS9ITi025Jp,0*2B\r\n!AIVDM,1,1,,A,33nr7t001f13KNTOahh2@QpF00vh,0*58\r\n"
REAL_LOG = SHARED / "ais" / "stream_example.txt"
REAL = FAR + b"".join(REAL_LOG.read_bytes().splitlines(keepends=True)[:40] if REAL_LOG.exists() else [])


def checksum(body):
    return b"%02X" % reduce(operator.xor, body)


def encoded(**values):
    return "".join(f"{line}\r\n" for line in encode_dict({"mmsi": MMSI, **values}, sentence_type="VDM")).encode()


def tug_at(after_closest_s):
    """Eastwards at 5 m/s, passing 500 m north of the station."""
    north = math.degrees(500 / EARTH_RADIUS_M)
    east = math.degrees(5 * after_closest_s / EARTH_RADIUS_M) / math.cos(math.radians(STATION.latitude))
    return encoded(type=1, lat=STATION.latitude + north, lon=STATION.longitude + east, speed=9.7, status=0)


GPS_BODY = b"GPRMC,100000,A,4830.000,N,12315.000,W,0.0,0.0,020127,,"
GPS = b"$%s*%s\r\n" % (GPS_BODY, checksum(GPS_BODY))


class UdpFeed:
    def __init__(self, folder):
        self.port = free_port()
        self.source = f"udp://{self.port}"

    def send(self, data):
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(data, ("127.0.0.1", self.port))

    def restore(self):
        pass

    drop = restore


class TcpFeed:
    def __init__(self, folder):
        self.port = free_port()
        self.source = f"tcp://127.0.0.1:{self.port}"
        self.server = self.client = None

    def restore(self):
        self.server = socket.create_server(("127.0.0.1", self.port))
        self.server.settimeout(30)

    def send(self, data):
        self.client = self.client or self.server.accept()[0]
        self.client.sendall(data)

    def drop(self):
        for end in filter(None, (self.client, self.server)):
            end.close()
        self.server = self.client = None


class SerialFeed:
    """A link to a pty, which goes and comes back as an adapter's device does."""

    def __init__(self, folder):
        self.link, self.ends = folder / "ttyAIS", ()
        self.source = str(self.link)

    def restore(self):
        self.ends = os.openpty()
        self.link.symlink_to(os.ttyname(self.ends[1]))

    def send(self, data):
        os.write(self.ends[0], data)

    def drop(self):
        self.link.unlink(missing_ok=True)
        for end in self.ends:
            os.close(end)
        self.ends = ()


@pytest.fixture(params=[UdpFeed, TcpFeed, SerialFeed])
def feed(request, tmp_path):
    feed = request.param(tmp_path)
    feed.restore()
    yield feed
    feed.drop()


def start_runner(model, source, *options):
    pipe = "--input", "-", "--rate", 16000, "--start-time", START, "--status-interval", 10
    return LiveRunner("--model", model, *pipe, *CLOSE_PASSAGES, "--ais", source, *options)


def send_until_working(runner, feed):
    """What is sent before the runner has opened a UDP or serial port is lost."""
    first = len(runner.lines)

    def is_working():
        feed.send(GPS + FAR)
        time.sleep(0.1)
        return any(not line["ais"]["problem"] for line in of_type(runner.lines[first:], "status"))

    wait_until(is_working)


def play(runner, from_s, samples, send=None):
    """Ten seconds at a time, each after its AIS, and much faster than real time."""
    for step, piece in enumerate(np.split(samples, len(samples) // 160_000)):
        now_s = from_s + 10 * step
        if send:
            send(now_s)
            time.sleep(0.25)  # for the receiver's thread to decode it
        runner.feed(piece)
        runner.next("window", lambda line, now_s=now_s: line["end_s"] >= now_s + 9)


def test_passages_are_matched_while_the_feed_is_dropped_and_restored(model, feed, tmp_path):
    passage = scene(("background", 10), ("tug", 30), ("background", 40))
    named = encoded(type=5, shipname=NAME, ship_type=52, to_bow=20, to_stern=5)
    with socket.socket(type=socket.SOCK_DGRAM) as plotter:
        plotter.bind(("127.0.0.1", 0))
        plotter.settimeout(5)
        outputs = "--log", tmp_path / "log", "--nmea", f"udp://127.0.0.1:{plotter.getsockname()[1]}"
        with start_runner(model, feed.source, *outputs) as runner:
            runner.said("Ready")
            send_until_working(runner, feed)
            play(runner, 0, passage, lambda now_s: feed.send(REAL + GPS + named + tug_at(now_s - 25)))
            sentences = iter(lambda: plotter.recv(100), None)
            closing = next(sentence for sentence in sentences if sentence.startswith(b"$PUATA,C"))

            feed.drop()
            if not isinstance(feed, UdpFeed):  # where silence is the only sign
                runner.next("status", lambda line: line["ais"]["problem"])
            play(runner, 80, np.concatenate([scene(("background", 20))] * 7 + [passage]))
            feed.restore()
            if not isinstance(feed, UdpFeed):
                send_until_working(runner, feed)
            play(runner, 300, passage, lambda now_s: feed.send(REAL + GPS))
            assert runner.finish() == 0

    closes = [line for line in runner.lines if line.get("state") == "close"]
    assert [line["ais"] for line in closes] == ["matched", "no_coverage", "none"]
    match = closes[0]
    assert (match["mmsi"], match["vessel_name"], match["ais_type"]) == (MMSI, NAME, "tug")
    assert match["cpa_m"] == pytest.approx(500, abs=2)
    assert match["cpa_time"][:19] in ("2027-01-02T10:00:24", "2027-01-02T10:00:25")
    assert closing.split(b"*")[0].split(b",")[3:] == [b"matched", b"316001234", b"500", b"tug", b'=<B>"A^2CB^2A#/+']
    assert not of_type(runner.lines, "ais")

    uatr("log", tmp_path / "log", "--output", tmp_path / "tables")
    rows = read_csv(tmp_path / "tables" / "events.csv")
    assert [row["ais"] for row in rows] == ["matched", "no_coverage", "none"]
    assert (rows[0]["mmsi"], rows[0]["vessel_name"]) == (str(MMSI), f"'{NAME}")

    kept = read_logged_ais(tmp_path / "log")
    assert kept.position == STATION
    assert kept.traffic.ships == {MMSI: Ship(MMSI, NAME, 52, 25)}
    assert kept.traffic.time_s - START_S == pytest.approx(range(0, 80, 10), abs=0.5)
    assert np.diff(kept.traffic.heard_s).max() > 200
    assert sorted(kept.clip_ends_s) == sorted((tmp_path / "log" / "clips").iterdir())
    assert START_S + 20 <= min(kept.clip_ends_s.values()) <= START_S + 40


def test_a_flood_stalls_nothing_and_is_not_taken_for_coverage(model, tmp_path):
    feed, stop = UdpFeed(tmp_path), threading.Event()

    def flood():
        while not stop.wait(0.005):
            feed.send(FAR * 300)

    with start_runner(model, feed.source, "--position", "48.5,-123.25") as runner:
        flooder = threading.Thread(target=flood)
        flooder.start()
        try:
            runner.next("status", lambda line: "kB a second" in str(line["ais"]["problem"]))
            play(runner, 0, scene(("background", 10), ("tug", 30), ("background", 40)), lambda now_s: None)
            assert runner.finish() == 0
        finally:
            stop.set()
            flooder.join()
    assert len(of_type(runner.lines, "window")) == 77
    assert [line["ais"] for line in of_type(runner.lines, "event")] == ["no_coverage"] * 2


@needs("mosquitto")
def test_the_match_reaches_mqtt_and_the_name_stays_out_of_the_topic(model, tmp_path):
    feed, named = UdpFeed(tmp_path), encoded(type=5, shipname=NAME, ship_type=52)
    with Broker(tmp_path) as broker:
        outputs = "--mqtt", f"mqtt://127.0.0.1:{broker.port}", "--mqtt-outbox", tmp_path / "outbox.sqlite"
        with start_runner(model, feed.source, *outputs) as runner:
            send_until_working(runner, feed)
            play(runner, 0, scene(("tug", 30)), lambda now_s: feed.send(named + tug_at(now_s - 15)))
            assert runner.finish() == 0
        topic, line = wait_until(lambda: [one for one in broker.received if one[1].get("state") == "close"])[0]
    assert (topic, line["ais"], line["vessel_name"]) == ("uatr/event/tug", "matched", NAME)


def test_the_page_shows_the_ships_name_as_text_and_the_feeds_health(model, browser, tmp_path):
    feed, named = UdpFeed(tmp_path), encoded(type=5, shipname=NAME, ship_type=52)
    with start_runner(model, feed.source, "--page", 0) as runner, contextlib.closing(browser.new_page()) as page:
        url = runner.said("Live page").split()[-1]
        send_until_working(runner, feed)
        play(runner, 0, scene(("tug", 30)), lambda now_s: feed.send(named + tug_at(now_s - 5)))
        page.goto(url)
        page.wait_for_selector("#events li")
        assert f"; {NAME} at 500 m" in page.inner_text("#events")
        assert page.inner_text("#health").split()[-2:] == ["AIS", "working"]


def test_a_report_keeps_its_true_time_while_a_devices_audio_is_behind(tmp_path):
    feed = UdpFeed(tmp_path)
    settings = RunnerSettings(device="unused", ais=feed.source, position=STATION)
    origin_s = time.time() - 130
    with contextlib.closing(LiveAis(settings, lambda stream_s: origin_s + stream_s)) as ais:
        wait_until(lambda: feed.send(tug_at(0)) or ais.health()["messages"])
        sent_s = time.time() - origin_s
        (line,) = ais.flush(100)
    assert line.start_s + line.reports[0][1] == pytest.approx(sent_s, abs=2)


def test_udp_listens_on_loopback_alone_by_default(tmp_path):
    feed = UdpFeed(tmp_path)
    with contextlib.closing(Receiver(feed.source, 38_400)) as receiver:
        wait_until(lambda: feed.send(FAR) or receiver.messages)
        # This would be refused if the receiver had taken the port on every address.
        with socket.socket(type=socket.SOCK_DGRAM) as other:
            other.bind(("127.0.0.2", feed.port))


def test_bytes_that_are_not_ais_are_named_as_the_problem(tmp_path):
    feed = UdpFeed(tmp_path)
    with contextlib.closing(Receiver(feed.source, 38_400)) as receiver:
        wait_until(lambda: feed.send(np.random.default_rng(0).bytes(300)) or "baud rate" in receiver.problem)
        wait_until(lambda: feed.send(FAR) or not receiver.problem)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--input", "a.wav", "--ais", "udp://10110"], "uatr analyze --ais"),
        (["--input", "-", "--rate", 16000, "--ais", "receiver.txt"], "no source of live AIS"),
        (["--input", "-", "--rate", 16000, "--ais", "udp://10110", "--position", "123,48"], "123"),
    ],
)
def test_a_wrong_source_or_position_is_refused(options, words):
    assert words in runner_refusal("--model", "builtin", *options)


def test_a_runner_without_ais_imports_none_of_it():
    code = "import sys; from uatr.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    options = "stream", "--model", "builtin", "--input", "-", "--rate", "16000"
    audio = (noise(5) * 32767).astype("<i2").tobytes()
    done = subprocess.run([sys.executable, "-c", code, *options], input=audio, capture_output=True, cwd=ROOT)
    modules = done.stderr.decode().split()
    assert "uatr.live.runner" in modules
    assert [name for name in modules if name.startswith(("pyais", "uatr.ais", "uatr.live.ais"))] == []


def test_a_long_name_is_cut_to_fit_a_sentence():
    times = {"start_s": 9e7, "end_s": 9e7, "time": None, "end_time": None}
    ship = {"ais": "matched", "mmsi": 1, "cpa_m": 7999, "ais_type": "passengership", "vessel_name": "$\r\n,*" * 4}
    event = EventLine(**times, **ship, event=1, state="open", label="tug", confidence=1, level_db=0)
    sentence = match_sentence(event)
    body, given = sentence[1:-2].split(b"*")
    assert (len(sentence) <= 82, body.count(b","), given) == (True, 7, checksum(body))


def test_memory_stays_flat_over_months_of_new_ships():
    recent = RecentAis(STATION)

    def run(numbers):
        for number in numbers:
            at_s = 600.0 * number
            report = Report(0, number, *STATION, 10, False)
            recent.add(Message(0, report, Ship(number, "NEW")), at_s, is_coverage=True)
            recent.finished_line(at_s)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        full, later = run(range(7_000)), run(range(7_000, 14_000))
    finally:
        tracemalloc.stop()
    assert later < 1.2 * full
    traffic = traffic_of((line.start_s, line) for line in recent.lines)
    assert traffic.heard_s.tolist() == traffic.time_s.tolist()
    assert np.ptp(traffic.time_s) == pytest.approx(6 * 3600, abs=600)


def ais_line(start_s, time=None, position=STATION):
    reports = [[MMSI + number, 1.0, *STATION, 9.7, False] for number in range(10)]
    values = {"position": position, "heard_s": [1.0], "reports": reports, "ships": [], "boot_id": "boot"}
    return {"type": "ais", "start_s": start_s, "time": time, **values}


def test_kept_ais_gives_way_to_events_under_the_quota(tmp_path):
    store(tmp_path, [*passage_lines(2), *(ais_line(200 + 30.0 * step) for step in range(2_000))], quota_mb=0.5)
    lines = logged(tmp_path)
    assert sum(file.stat().st_size for file in tmp_path.iterdir() if file.is_file()) <= 500_000
    assert len(of_type(lines, "event")) == 4
    assert of_type(lines, "ais")[-1] == json.loads(json.dumps(ais_line(200 + 30.0 * 1_999)))


def test_logged_ais_is_dated_by_a_later_time_and_left_out_where_the_buoy_was_elsewhere(tmp_path):
    ashore = ais_line(0.0, position=(48.6, -123.25))
    store(tmp_path, [ashore, ais_line(30.0), ais_line(60.0, "2027-01-02T10:01:00.000Z")])
    kept = read_logged_ais(tmp_path)
    assert (kept.position, list(kept.traffic.heard_s - START_S)) == (STATION, [31, 61])


def test_a_log_without_ais_says_so(tmp_path):
    store(tmp_path, passage_lines(1))
    with pytest.raises(UatrError, match="holds no AIS"):
        read_logged_ais(tmp_path)
