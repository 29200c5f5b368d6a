import os
import pty
import signal
import socket
import subprocess

import pytest
import soundfile
from support import (
    ROOT,
    RUNNER,
    LiveRunner,
    noise,
    of_type,
    pcm,
    runner_refusal,
    scene,
    streamed,
    uatr,
    write_audio,
    write_text,
)

from uatr import Classifier
from uatr.runtime.model_file import ModelFile

AUDIO = scene(("background", 10), ("tug", 30), ("background", 25))


@pytest.fixture
def file(tmp_path):
    return write_audio(tmp_path / "20270102T100000Z.wav", AUDIO)


def test_a_file_and_a_pipe_give_the_python_interfaces_results(model, file):
    lines, said = streamed("--model", model, "--input", file, "--status-interval", 30)
    assert "simulated" in said
    samples = soundfile.read(file, dtype="int16")[0]
    piped, _ = streamed("--model", model, "--input", "-", "--rate", 16000, stdin=samples.tobytes() + b"\x01")
    expected = [
        {name: round(score, 4) for name, score in one.scores.items()}
        for one in Classifier(model).classify(samples, 16000, hop_s=1)
    ]
    assert (
        [line["scores"] for line in of_type(lines, "window")]
        == [line["scores"] for line in of_type(piped, "window")]
        == expected
    )
    assert (lines[1]["start_s"], lines[1]["end_s"], lines[1]["time"], piped[1]["time"]) == (
        1,
        5,
        "2027-01-02T10:00:01.000Z",
        None,
    )
    opened, closed = of_type(lines, "event")
    assert (opened["state"], closed["state"], closed["label"]) == ("open", "close", "tug")
    assert (closed["start_s"], closed["end_s"]) == pytest.approx((10, 40), abs=3)
    assert {"level_db", "load", "memory_mb", "lost_s", "unknown_share"} <= of_type(lines, "status")[0].keys()


def test_settings_can_come_from_a_file_and_options_win(model, file, tmp_path):
    config = write_text(tmp_path / "runner.toml", f'model = "{model}"\ndevice = "/dev/audio"\nhop = 10\nduration = 30')
    assert [line["start_s"] for line in of_type(streamed("--config", config, "--input", file)[0], "window")] == [
        0,
        10,
        20,
    ]
    assert "Did you mean hop" in runner_refusal("--config", write_text(config, "hopp = 1"))


def test_bad_input_gets_a_cause_and_a_remedy(model, file, tmp_path):
    assert "make features" in runner_refusal("--model", tmp_path / "none.tflite", "--input", file)
    cases = {
        "needs at least 8 kHz": ["--input", write_audio(tmp_path / "slow.wav", noise(9), 2000)],
        "less audio than one window": ["--input", write_audio(tmp_path / "short.wav", noise(1))],
        "cannot be read as audio": ["--input", write_text(tmp_path / "text.wav", "text")],
        "Add --rate": ["--input", "-"],
        "not raw samples": ["--input", "-", "--rate", 16000],
        "hop of 0 s": ["--input", file, "--hop", 0],
        "not a sound device": ["--device", file],
    }
    for words, options in cases.items():
        assert words in runner_refusal("--model", model, *options, stdin=file.read_bytes()[:9000])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_the_open_event_and_systemd_is_kept_informed(model, tmp_path, number):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name := f"\0uatr-test-{os.getpid()}")
        systemd.settimeout(60)
        with LiveRunner(
            "--model", model, "--input", "-", "--rate", 16000, env={"NOTIFY_SOCKET": f"@{name[1:]}"}
        ) as runner:
            runner.feed(AUDIO[: 35 * 16000])
            runner.next("event")
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            runner.process.send_signal(number)
            assert runner.next("event")["state"] == "close"
            assert runner.process.wait(30) == 0


def test_a_closed_pipe_ends_the_runner_quietly(model):
    with open("/dev/urandom", "rb") as endless:  # noqa: PTH123
        options = ["--model", model, "--input", "-", "--rate", "16000"]
        process = subprocess.Popen([*RUNNER, *options], stdin=endless, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(60) == 0
    assert b"Traceback" not in process.stderr.read()


def test_a_terminal_gets_a_readable_view(model):
    ours, theirs = pty.openpty()
    options = ["--model", model, "--input", "-", "--rate", "16000", "--hop", "4"]
    subprocess.run([*RUNNER, *options], input=pcm(AUDIO), stdout=theirs, check=True, timeout=60)
    text = os.read(ours, 9999).decode()
    assert ">>> passage 1 began: tug" in text
    assert "{" not in text


def test_without_a_working_edge_tpu_the_runner_says_so_and_uses_the_cpu(model, file, tmp_path):
    plain = ModelFile.read(model)
    broken, unmapped = tmp_path / "broken.tflite", tmp_path / "unmapped.tflite"
    broken.write_bytes(ModelFile(plain.network, plain.card, b"edgetpu-custom-op, but not runnable").to_bytes())
    unmapped.write_bytes(ModelFile(plain.network, plain.card, plain.network).to_bytes())
    for path in (model, broken, unmapped):
        lines, said = streamed("--model", path, "--input", file, "--edgetpu", "--duration", 5)
        assert "Falling back from the Edge TPU to the CPU" in said
        assert ("mapped none" in said) == (path == unmapped)
        assert len(of_type(lines, "window")) == 2


def test_bench_times_every_stage(model):
    rows = [line.rsplit(maxsplit=2) for line in uatr("bench", "--model", model).out.splitlines()[1:-1]]
    assert [row[0] for row in rows] == [
        "resampling",
        "sensor check",
        "filter bank",
        "network inputs",
        "network",
        "whole path",
    ]
    assert all(float(row[1]) > 0 for row in rows)


def test_the_settings_file_that_the_service_uses_is_valid(model, file, tmp_path):
    options = "--config", ROOT / "edge/runner.toml", "--model", model, "--input", file, "--log", tmp_path, "--hop", 30
    assert len(of_type(streamed(*options)[0], "window")) == 3
