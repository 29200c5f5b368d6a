import contextlib
import json
import random
import resource
import shutil
import socket
import socketserver
import sqlite3
import subprocess
import threading
from urllib.parse import unquote

import numpy as np
import pytest
from broker import Broker
from conftest import AWKWARD_NAMES
from log_support import typed
from support import (
    CLOSE_PASSAGES,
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

from uatr.base.errors import UatrError
from uatr.live.addresses import broker_address
from uatr.live.outputs.database import damaged_files
from uatr.live.outputs.mqtt.outbox import Outbox
from uatr.live.outputs.mqtt.publisher import Mqtt
from uatr.live.outputs.output import Message
from uatr.live.settings import RunnerSettings
from uatr.runtime.open_passage import OpenPassage

PIPE = "--input", "-", "--rate", 16000, *CLOSE_PASSAGES
PASSAGE = scene(("tug", 24), ("background", 26))
MEASURED = {"confidence": 0.9, "level_db": -20.0, "boot_id": "a"}
EVERY_CLASS = scene(
    *(part for label in ("cargo", "passengership", "tanker", "tug") for part in ((label, 24), ("background", 26)))
)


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


def self_signed(folder):
    key, certificate = folder / "key.pem", folder / "cert.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    request += " -addext subjectAltName=DNS:localhost"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return key, certificate


@needs("mosquitto", "mosquitto_passwd", "openssl")
def test_the_outbox_outlives_the_runner_and_is_sent_over_tls_with_a_password(model, tmp_path):
    key, certificate = self_signed(tmp_path)
    passwords = tmp_path / "passwords"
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


def event(number, state, label="tug", start_s=None):
    start_s = 100.0 * number if start_s is None else start_s
    times = {"start_s": start_s, "end_s": start_s + 12, "time": None, "end_time": None}
    return {"type": "event", **times, "event": number, "state": state, "label": label, **MEASURED}


def window(start_s, **fields):
    line = {
        "type": "window",
        "start_s": start_s,
        "end_s": start_s + 4,
        "time": None,
        "label": "tug",
        "scores": {},
        **MEASURED,
    }
    return {**line, **fields}


def passages(count, label="tug"):
    return [event(number, state, label) for number in range(1, count + 1) for state in ("open", "close")]


def open_outbox(path):
    return contextlib.closing(Outbox(path, lambda line: "uatr/event"))


def store(outbox, lines):
    for line in lines:
        outbox.add(typed(line))
    outbox.store()


def waiting(outbox):
    outbox.store()
    outbox.rewind()
    return [json.loads(one.payload) for one in outbox.take(10_000, skipping=())]


@contextlib.contextmanager
def mqtt_output(url, folder, lines=(), **settings):
    output = Mqtt(RunnerSettings(input="a.wav", mqtt=url, mqtt_outbox=str(folder / "outbox"), **settings), None)
    try:
        for line in lines:
            output.write(Message(typed(line)))
        yield output
    finally:
        with contextlib.suppress(OSError):
            output.close()


def tick_until(output, condition):
    """`condition` is given the output's problem, or an empty string."""

    def ticked():
        try:
            output.tick()
        except OSError as error:
            return condition(str(error))
        return condition("")

    wait_until(ticked, 30)


@pytest.mark.parametrize("next_run", [window(0.0), window(900.0, boot_id="b")])
def test_an_open_passage_ends_at_the_last_window_of_its_own_run(next_run):
    passage = OpenPassage()
    for line in (event(1, "open"), window(200.0, time="2027-01-02T10:00:00.000Z"), next_run, window(950.0)):
        passage.follow(typed(line))
    ending = {"end_s": 204.0, "end_time": "2027-01-02T10:00:04.000Z", "cut_short": True}
    assert passage.closing_line() == typed({**event(1, "close"), **ending})
    passage.follow(typed(event(1, "close")))
    assert passage.closing_line() is None


@needs("mosquitto")
def test_after_kill_9_the_next_start_sends_the_passages_close_once(model, tmp_path):
    with Broker(tmp_path) as broker:
        options = "--model", model, *PIPE, "--mqtt", f"mqtt://127.0.0.1:{broker.port}", "--mqtt-outbox", tmp_path / "o"
        with LiveRunner(*options) as runner:
            runner.feed(PASSAGE[: 24 * 16000])
            wait_until(broker.events)
            for _ in range(5):
                runner.feed(PASSAGE[: 24 * 16000])
            assert "Another runner" in runner_refusal(*options)
        for _ in range(2):
            streamed(*options, stdin=pcm(PASSAGE[-80_000:]))
        (close,) = wait_until(lambda: [line for _, line in broker.received if line.get("state") == "close"])
    last = [line for line in runner.lines if line["type"] == "window"][-1]
    assert (close["cut_short"], close["boot_id"], close["label"]) == (True, last["boot_id"], "tug")
    assert last["end_s"] - 60 < close["end_s"] <= last["end_s"]


@pytest.mark.parametrize("hop_s", [0.5, 1, 29, 45])
def test_the_stored_passage_is_never_a_minute_short_and_is_rarely_written(hop_s, tmp_path):
    ends = set()
    with open_outbox(tmp_path / "o") as outbox:
        store(outbox, [event(0, "open")])
        with contextlib.closing(sqlite3.connect(tmp_path / "o")) as reader:
            for start_s in np.arange(10, 600, hop_s).tolist():
                store(outbox, [window(start_s)])
                end_s = json.loads(reader.execute("SELECT payload FROM open_passage").fetchone()[0])["end_s"]
                assert start_s + 4 - end_s < 30
                ends.add(end_s)
    assert len(ends) <= 21


@needs("mosquitto")
def test_an_outbox_of_format_1_is_sent_whole(tmp_path):
    lines = passages(30)
    with contextlib.closing(sqlite3.connect(tmp_path / "outbox")) as old, old:
        old.executescript(
            "PRAGMA auto_vacuum = FULL; PRAGMA user_version = 1; PRAGMA journal_mode = WAL;"
            "CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, payload TEXT NOT NULL)"
        )
        old.executemany("INSERT INTO outbox VALUES (NULL, 'old/event/tug', ?)", [[json.dumps(one)] for one in lines])
    with Broker(tmp_path) as broker, mqtt_output(f"mqtt://127.0.0.1:{broker.port}", tmp_path) as output:
        tick_until(output, lambda _: len(broker.received) >= len(lines))
    assert broker.received == [("old/event/tug", line) for line in lines]


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE casts (depth)",
        "CREATE TABLE outbox (letter); PRAGMA user_version = 1; PRAGMA journal_mode = WAL",
        "CREATE TABLE outbox (id); PRAGMA user_version = 99",
        None,
    ],
)
def test_a_file_that_is_not_our_outbox_is_refused_and_unchanged(script, tmp_path):
    path = tmp_path / "theirs"
    if script:
        with contextlib.closing(sqlite3.connect(path)) as theirs:
            theirs.executescript(script)
    else:
        write_text(path, "Notes from the cruise")
    before = path.read_bytes()
    with pytest.raises(UatrError, match=r"did not write|format 99"):
        open_outbox(path)
    assert path.read_bytes() == before


def damage(path, chance):
    content = bytearray(path.read_bytes())
    if chance.random() < 0.4:
        del content[chance.randrange(1, len(content)) :]
    else:
        size = chance.choice([512, 4096])
        for start in chance.sample(range(0, len(content), size), chance.randint(1, 3)):
            content[start : start + size] = bytes(len(content[start : start + size]))
    path.write_bytes(content)
    return bytes(content)


@pytest.mark.parametrize("seed", range(40))
def test_random_damage_costs_only_the_messages_that_it_hit(seed, tmp_path):
    chance, path = random.Random(seed), tmp_path / "o"
    lines = passages(chance.randint(1, 80), label=chance.choice(["tug", 'a"}{\\é']))
    with open_outbox(path) as outbox:
        store(outbox, lines)
    content = damage(path, chance)
    intact = [line for line in lines if json.dumps(line).encode() in content]
    new = [event(999, "open"), event(999, "close")]
    with open_outbox(path) as outbox:
        store(outbox, new)
        assert waiting(outbox) == intact + new
    with open_outbox(path) as outbox:
        assert waiting(outbox) == intact + new


@pytest.mark.parametrize("is_open", [True, False])
def test_after_a_kill_and_damage_a_passage_still_gets_one_close(is_open, tmp_path):
    (tmp_path / "killed").mkdir()
    with open_outbox(tmp_path / "o") as outbox:
        for line in (event(0, "open"), window(50.0), window(90.0)):
            store(outbox, [line])
        if not is_open:
            store(outbox, [event(0, "close")])
        for name in ("o", "o-wal"):
            shutil.copy(tmp_path / name, tmp_path / "killed")
    with (tmp_path / "killed/o").open("r+b") as file:
        file.write(bytes(4096))
    with open_outbox(tmp_path / "killed/o") as outbox:
        closes = [line for line in waiting(outbox) if line["state"] == "close"]
    assert [line["end_s"] for line in closes] == [94.0 if is_open else 12.0]


def test_damage_in_mid_run_is_set_aside_over_nothing_and_leaves_the_passage_open(tmp_path, caplog):
    path, theirs = tmp_path / "o", write_text(tmp_path / "o.damaged-1", "an earlier one")
    lines = [*passages(2000), event(2001, "open")]
    with open_outbox(path) as outbox:
        store(outbox, lines)
        subprocess.run(["dd", "if=/dev/zero", f"of={path}", "bs=4096", "seek=9", "count=1", "conv=notrunc"], check=True)
        kept = waiting(outbox)
    assert len(lines) - 30 < len(kept) < len(lines)
    assert kept == [line for line in lines if line in kept]
    assert damaged_files(path) == [theirs, tmp_path / "o.damaged-2"]
    assert theirs.read_text() == "an earlier one"
    assert "set aside as o.damaged-2" in caplog.text


@needs("mosquitto")
def test_with_no_room_for_an_outbox_events_go_straight_to_the_broker(model, tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))

    with Broker(tmp_path) as broker:
        mqtt = "--mqtt", f"mqtt://127.0.0.1:{broker.port}", "--mqtt-outbox", tmp_path / "o"
        env = {"PYTHONDONTWRITEBYTECODE": "1"}
        with LiveRunner("--model", model, *PIPE, *mqtt, env=env, preexec_fn=no_room) as runner:
            runner.feed(PASSAGE)
            runner.said("cannot be stored")
            wait_until(lambda: len(broker.events()) == 2)


@needs("mosquitto")
def test_a_denied_topic_is_kept_and_reported_while_others_flow(tmp_path):
    rules = write_text(tmp_path / "acl", "topic read #\ntopic write uatr/event/cargo\n")
    lines = [*passages(30, "tug"), event(31, "open", "cargo"), event(31, "close", "cargo")]
    with Broker(tmp_path, f"allow_anonymous true\nacl_file {rules}") as broker:
        with mqtt_output(f"mqtt://127.0.0.1:{broker.port}", tmp_path, lines) as output:
            tick_until(output, lambda problem: "denies uatr/event/tug (Not authorized)" in problem)
            tick_until(output, lambda _: len(broker.received) == 2)
            broker.stop()
            write_text(rules, "topic readwrite #\n")
            broker.start()
            tick_until(output, lambda problem: len(broker.events()) == len(lines) and not problem)
        with open_outbox(tmp_path / "outbox") as outbox:
            assert waiting(outbox) == []


@contextlib.contextmanager
def without_mqtt_5(broker, reply):
    """Mosquitto cannot turn MQTT 5 off, so this stands before it and answers that version as older brokers do."""

    def copy(source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(4096):
                target.sendall(data)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            connect = self.request.recv(4096)
            if b"MQTT\x05" in connect:
                self.request.sendall(reply)
                return
            with socket.create_connection(("127.0.0.1", broker.port)) as onward:
                onward.sendall(connect)
                threading.Thread(target=copy, args=(onward, self.request), daemon=True).start()
                copy(self.request, onward)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@needs("mosquitto")
@pytest.mark.parametrize("reply", [b"\x20\x02\x00\x01", b""], ids=["refuses", "hangs up"])
def test_a_broker_without_mqtt_5_gets_every_event_by_3_1_1(reply, tmp_path, caplog):
    with (
        Broker(tmp_path) as broker,
        without_mqtt_5(broker, reply) as port,
        mqtt_output(f"mqtt://127.0.0.1:{port}", tmp_path, passages(2)) as output,
    ):
        tick_until(output, lambda _: len(broker.events()) == 4)
    assert "speaks MQTT 3.1.1" in caplog.text


@needs("mosquitto", "openssl")
@pytest.mark.parametrize(
    ("host", "has_ca", "words"),
    [("localhost", False, "certificate is not trusted: self"), ("127.0.0.1", True, "is not for 127.0.0.1")],
)
def test_a_tls_failure_is_named(host, has_ca, words, tmp_path):
    key, certificate = self_signed(tmp_path)
    broker = Broker(tmp_path, f"allow_anonymous true\ncertfile {certificate}\nkeyfile {key}")
    broker.client.tls_set(str(certificate))
    ca = str(certificate) if has_ca else ""
    with broker, mqtt_output(f"mqtts://{host}:{broker.port}", tmp_path, mqtt_ca=ca) as output:
        tick_until(output, lambda problem: words in problem)


@pytest.mark.parametrize(("name", "words"), [("missing.pem", "cannot be read: No such file"), ("a.txt", "no PEM")])
def test_a_bad_ca_file_is_refused_by_name(name, words, tmp_path):
    write_text(tmp_path / "a.txt", "not a certificate")
    url = f"mqtts://127.0.0.1:{free_port()}"
    with pytest.raises(UatrError, match=f"{name} .*{words}"), mqtt_output(url, tmp_path, mqtt_ca=str(tmp_path / name)):
        pass


@pytest.mark.parametrize(
    "rest",
    ["[::1", "::1]", "[nonsense]", "::1", "", "a..b", "a" * 64, "a b", "a\0", "a℀b", "a:0", "a:65536", "a:x"]
    + [f"a/{prefix}" for prefix in ("+", "#", "b?c", "\x01", "\udcff", "b" * 1001)],
    ids=lambda rest: ascii(rest[:12]),
)
def test_a_malformed_address_gets_a_clear_error(rest):
    with pytest.raises(UatrError, match="is not an MQTT address"):
        broker_address(f"mqtt://{rest}")


def test_an_ipv6_address_needs_both_brackets(model):
    assert broker_address("mqtts://[::1]/bouée/7/") == ("::1", 8883, "bouée/7", True)
    assert "is not an MQTT address" in runner_refusal("--model", model, *PIPE, "--mqtt", "mqtt://[::1")
