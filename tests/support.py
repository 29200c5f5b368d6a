"""What several test files use."""

import contextlib
import csv
import io
import json
import os
import queue
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import soundfile

from uatr.cli import main
from uatr.simulation.demo import simulate

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
RUNNER = [sys.executable, str(ROOT / "edge" / "run_stream.py")]
QUICK = "[training]\nepochs = 2\nrefit_epochs = 1\nmin_epoch_windows = 0\nbatch_size = 8\nfolds = 0\n"
CLOSE_PASSAGES = "--merge-gap", 14  # for scenes whose vessels follow one another within a minute
needs_real_audio = pytest.mark.skipif(not SHARED.is_dir(), reason="the real recordings are not beside this clone")


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} is not installed")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def run_uatr(*argv):
    out, err = io.TextIOWrapper(io.BytesIO()), io.TextIOWrapper(io.BytesIO())
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([str(argument) for argument in argv])
    for stream in (out, err):
        stream.seek(0)
    return Outcome(code, out.read(), err.read())


def uatr(*argv):
    outcome = run_uatr(*argv)
    assert outcome.code == 0, outcome.err
    return outcome


def refusal(*argv):
    """The message of a command that must fail with a cause and a remedy."""
    outcome = run_uatr(*argv)
    message = outcome.err[outcome.err.index("error: ") :]
    assert outcome.code == 1
    assert len(message.splitlines()) >= 2
    return message


def noise(seconds, seed=0, rate_hz=16000):
    return np.random.default_rng(seed).normal(0, 0.05, round(seconds * rate_hz)).astype(np.float32)


def scene(*parts):
    """Simulated vessels that no test trains on, one after another: scene(("tug", 30), ("background", 20))."""
    return np.concatenate([simulate(label, 50, place, seconds) for place, (label, seconds) in enumerate(parts)])


def pcm(samples):
    return np.round(samples * 32767).astype("<i2").tobytes()


def write_audio(path, samples, rate_hz=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate_hz, **options)
    return path


def write_files(folder, names, seconds=4.5):
    """A different noise in each."""
    return [write_audio(folder / name, noise(seconds, [*name.encode()])) for name in names]


def write_text(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_json(path):
    return json.loads(path.read_text())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def of_type(lines, kind):
    return [line for line in lines if line["type"] == kind]


def streamed(*options, stdin=b"", env=None, command=RUNNER, seconds=90):
    """Run the runner to its end, and return its lines and its diagnostics."""
    done = subprocess.run(
        [*command, *map(str, options)],
        input=stdin,
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=seconds,
    )
    assert done.returncode == 0, done.stderr.decode()
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr.decode()


def runner_refusal(*options, stdin=b"", env=None):
    done = subprocess.run(
        [*RUNNER, *map(str, options)], input=stdin, capture_output=True, env={**os.environ, **(env or {})}, timeout=60
    )
    assert done.returncode == 1
    assert b"Traceback" not in done.stderr
    return done.stderr.decode()


class LiveRunner:
    """The runner as a process that a test feeds and watches."""

    def __init__(self, *options, env=None, **popen):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(
            [*RUNNER, *map(str, options)], env={**os.environ, **(env or {})}, **pipes, **popen
        )
        self.lines, self.diagnostics, self._unread = [], [], queue.SimpleQueue()
        self._readers = [
            threading.Thread(target=read, daemon=True) for read in (self._read_lines, self._read_diagnostics)
        ]
        for reader in self._readers:
            reader.start()

    def _read_lines(self):
        for text in self.process.stdout:
            self.lines.append({**json.loads(text), "received": time.time()})
            self._unread.put(self.lines[-1])

    def _read_diagnostics(self):
        for text in self.process.stderr:
            self.diagnostics.append(text.decode())

    def feed(self, samples):
        self.process.stdin.write(pcm(samples))
        self.process.stdin.flush()

    def next(self, kind, test=lambda line: True):
        deadline = time.monotonic() + 40
        while True:
            try:
                line = self._unread.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                pytest.fail(f"no such {kind} line came: {self.diagnostics}")
            if line["type"] == kind and test(line):
                return line

    def said(self, words):
        return wait_until(lambda: [text for text in self.diagnostics if words in text])[0]

    def finish(self):
        self.process.stdin.close()
        code = self.process.wait(60)
        for reader in self._readers:
            reader.join(10)
        return code

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self._readers[1].join(10)
        said = "".join(self.diagnostics)
        assert "Traceback" not in said, said  # a thread that dies leaves no other trace
