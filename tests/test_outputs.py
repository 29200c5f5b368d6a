import json
import os
import pkgutil
import pty
import socket
import subprocess
import symtable
import threading
import urllib.error
import urllib.request
from urllib.parse import unquote

import pynmea2
import pytest
from conftest import AWKWARD_NAMES
from paho.mqtt import client as paho
from support import (
    ROOT,
    LiveRunner,
    free_port,
    needs,
    pcm,
    runner_refusal,
    scene,
    streamed,
    wait_until,
    write_text,
)

from uatr.live.outputs.feed import Feed
from uatr.live.outputs.nmea import sentence
from uatr.live.outputs.output import Message, Output

PIPE = "--input", "-", "--rate", 16000
PASSAGE = scene(("tug", 24), ("background", 26))
EVERY_CLASS = scene(
    *(part for label in ("cargo", "passengership", "tanker", "tug") for part in ((label, 24), ("background", 26)))
)


def test_no_packages_own_name_is_one_that_importing_its_module_would_replace():
    for path in ROOT.glob("uatr/**/__init__.py"):
        names = symtable.symtable(path.read_text(), path.name, "exec").get_symbols()
        modules = {module.name for module in pkgutil.iter_modules([str(path.parent)])}
        assert not modules & {name.get_name() for name in names if name.is_assigned()}, path


def test_an_output_that_hangs_costs_no_waiting_and_bounded_memory_and_loses_no_event():
    release, written = threading.Event(), []

    class Stuck(Output):
        def write(self, message):
            release.wait()
            written.append(message.line["type"])

    feed = Feed("stuck", Stuck())
    for number in range(10_000):
        feed.offer(Message({"type": "window" if number % 100 else "event"}))
    assert len(feed.queue) < 2_200
    release.set()
    feed.close()
    feed.thread.join()
    assert (written.count("event"), len(written) + feed.dropped) == (100, 10_000)


class Broker:
    """Mosquitto on loopback, with a subscriber whose session it keeps across a restart."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port, self.received = free_port(), []
        text = (
            f"listener {self.port} 127.0.0.1\n{settings}\npersistence true\npersistence_location {folder}/\nuser root\n"
        )
        self._config = write_text(folder / "mosquitto.conf", text)
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, "shore", clean_session=False)
        self.client.on_message = lambda _client, _data, message: self.received.append(
            (message.topic, json.loads(message.payload))
        )
        self.client.reconnect_delay_set(1, 1)

    def start(self):
        self._process = subprocess.Popen(["mosquitto", "-c", self._config], stderr=subprocess.DEVNULL)

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_until(listening)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def events(self):
        return {(line["event"], line["state"]): topic for topic, line in self.received if line["type"] == "event"}

    def __enter__(self):
        self.start()
        subscribed = threading.Event()
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.connect("localhost", self.port)
        self.client.subscribe("#", qos=1)
        self.client.loop_start()
        assert subscribed.wait(30)
        return self

    def __exit__(self, *exception):
        self.client.loop_stop()
        self.stop()


@needs("mosquitto")
def test_every_event_arrives_though_the_broker_stops_in_mid_run(awkward_model, tmp_path):
    with Broker(tmp_path) as broker:
        mqtt = "--mqtt", f"mqtt://127.0.0.1:{broker.port}/buoy/7", "--mqtt-outbox", tmp_path / "outbox"
        with LiveRunner("--model", awkward_model, *PIPE, *mqtt, "--log", tmp_path / "log") as runner:
            runner.feed(EVERY_CLASS[: 50 * 16000])
            wait_until(broker.events)
            broker.stop()
            runner.feed(EVERY_CLASS[50 * 16000 :])
            runner.said("wait in the outbox")
            broker.start()
            wait_until(lambda: len(broker.events()) == 8)
    topics = [topic.split("/") for (_, state), topic in sorted(broker.events().items()) if state == "close"]
    assert [[*topic[:3], *map(unquote, topic[3:])] for topic in topics] == [
        ["buoy", "7", "event", name] for name in AWKWARD_NAMES[1:]
    ]


@needs("mosquitto", "mosquitto_passwd", "openssl")
def test_the_outbox_outlives_the_runner_and_is_sent_over_tls_with_a_password(model, tmp_path):
    key, certificate, passwords = (tmp_path / name for name in ("key.pem", "cert.pem", "passwords"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    request += " -addext subjectAltName=DNS:localhost"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "buoy", "right"], check=True)
    broker = Broker(tmp_path, f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}")
    broker.client.tls_set(str(certificate))
    broker.client.username_pw_set("buoy", "right")
    options = "--model", model, *PIPE, "--mqtt", f"mqtts://localhost:{broker.port}", "--mqtt-ca", certificate
    env = {"UATR_MQTT_USERNAME": "buoy", "XDG_STATE_HOME": str(tmp_path)}
    with broker:
        streamed(*options, stdin=pcm(PASSAGE), env={**env, "UATR_MQTT_PASSWORD": "wrong"})
        assert not broker.received
        streamed(*options, stdin=pcm(PASSAGE[-80_000:]), env={**env, "UATR_MQTT_PASSWORD": "right"})
        wait_until(lambda: len(broker.events()) == 2)


def test_credentials_on_the_command_line_are_refused_and_not_repeated(model):
    said = runner_refusal("--model", model, *PIPE, "--mqtt", "mqtts://buoy:hunter2@localhost:1")
    assert "UATR_MQTT_PASSWORD" in said
    assert "hunter2" not in said


@pytest.mark.parametrize("link", ["udp", "serial"])
def test_pynmea2_parses_the_sentences(awkward_model, link):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        ours, theirs = pty.openpty()
        target, source = (
            (f"udp://127.0.0.1:{receiver.getsockname()[1]}", receiver.fileno())
            if link == "udp"
            else (os.ttyname(theirs), ours)
        )
        options = "--nmea", target, "--hop", 4, "--start-time", "2027-01-02T10:00:00Z"
        lines, _ = streamed("--model", awkward_model, *PIPE, *options, stdin=pcm(scene(("passengership", 24))))
        data = b""
        while data.count(b"\r\n") < len(lines):
            data += os.read(source, 999)
    fields = [pynmea2.parse(text, check=True).data for text in data.decode("ascii").splitlines()]
    assert [one[1] for one in fields] == [line.get("state", "window")[0].upper() for line in lines]
    assert fields[1][2:5] == ["100004.00", "020127", "4.0"]
    assert unquote(fields[-1][5].replace("^", "%")) == AWKWARD_NAMES[2]


def test_a_long_name_is_cut_to_fit_a_sentence():
    line = {"type": "window", "time": None, "start_s": 1e7, "label": "é" * 99, "confidence": 1, "level_db": -100}
    assert len(sentence(line)) <= 82
    assert set(unquote(pynmea2.parse(sentence(line).decode(), check=True).data[5].replace("^", "%"))) == {"é"}


def status_of(url, **headers):
    try:
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({}))
            .open(urllib.request.Request(url, headers=headers))
            .status
        )
    except urllib.error.HTTPError as error:
        return error.code


@pytest.mark.xdist_group("browser")
@pytest.mark.parametrize("width", [1200, 360])
def test_the_live_page_shows_scores_events_clips_and_health(awkward_model, browser, width):
    token = "0123456789abcdef"
    with LiveRunner(
        "--model", awkward_model, *PIPE, "--page", 0, "--status-interval", 10, env={"UATR_PAGE_TOKEN": token}
    ) as runner:
        url = runner.said("Live page").split()[-1].partition("?")[0]
        runner.feed(PASSAGE[: 22 * 16000])
        page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"{url}?token={token}")
        page.wait_for_selector("#events audio")
        assert page.inner_text("#events strong") == page.inner_text("h1") == AWKWARD_NAMES[4]
        assert page.locator("script").count() == 1
        page.click("h1")  # a browser plays sound only after a gesture
        assert "Audio lost" in page.inner_text("#health")
        assert (
            page.evaluate("async () => { const a = events.querySelector('audio'); await a.play(); return a.duration }")
            == 10
        )
        assert page.evaluate("new Set(cochleagram.getContext('2d').getImageData(500, 0, 100, 64).data).size") > 50
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert all(request.startswith((url, "data:")) for request in requests)
        assert [status_of(url + path) for path in ("", "state.json", "clips/1.flac", "state.json?token=wrong")] == [
            403
        ] * 4
    page.wait_for_selector("#alert:has-text('does not answer')")
    page.close()


def test_the_page_is_for_this_machine_only_unless_it_has_a_token(model):
    assert "needs a token" in runner_refusal("--model", model, *PIPE, "--page", "0.0.0.0:0")
    with LiveRunner("--model", model, *PIPE, "--page", 0) as runner:
        url = runner.said("Live page").split()[-1]
        assert url.startswith("http://127.0.0.1:")
        assert [status_of(url), status_of(url, Host="elsewhere.example"), status_of(url + "page.py")] == [200, 403, 404]
