"""Writing and reading logs without a model, so that a test can make hours of lines at once."""

import contextlib
import json
import sqlite3
from types import SimpleNamespace

import numpy as np

from uatr.live.outputs.log.writer import Log
from uatr.live.outputs.output import Message
from uatr.live.settings import RunnerSettings
from uatr.runtime.lines import from_json


def typed(values):
    return from_json(json.dumps(values))


def passage_lines(passages, boot_id="boot"):
    """Every 100 s, a tug that is heard for 70 s. Each passage has 102 lines."""
    lines = []
    for number in range(passages):
        result = {"time": None, "label": "tug", "confidence": 0.9, "level_db": -20.0, "boot_id": boot_id}
        for second in range(100):
            now_s = 100.0 * number + second
            lines.append({"type": "window", "start_s": now_s, "end_s": now_s + 4, **result, "scores": {"tug": 0.9}})
            event = {"type": "event", "start_s": 100.0 * number, "event": number + 1, "end_time": None, **result}
            if second == 10:
                lines.append({**event, "end_s": now_s, "state": "open"})
            if second == 84:
                lines.append({**event, "end_s": now_s - 14, "state": "close"})
    return lines


def open_log(folder, quota_mb=1000):
    card = SimpleNamespace(front_end=SimpleNamespace(sample_rate_hz=16000))
    return Log(RunnerSettings(model="unused", input="-", rate=16000, log=str(folder), quota_mb=quota_mb), card)


def feed(log, lines, clip_s=0):
    sound = np.random.default_rng(0).normal(size=round(16000 * clip_s)).astype(np.float32)
    for line in lines:
        log.write(Message(typed(line), sound if clip_s and line.get("state") == "open" else None))
        log.tick()


def store(folder, lines, clip_s=0, quota_mb=1000):
    """One run, which leaves open whatever its lines leave open."""
    with contextlib.closing(open_log(folder, quota_mb)) as log:
        feed(log, lines, clip_s)


def logged(folder):
    with contextlib.closing(sqlite3.connect(folder / "log.sqlite")) as database:
        return [json.loads(text) for (text,) in database.execute("SELECT line FROM lines ORDER BY id")]


def closes(lines):
    return [line for line in lines if line.get("state") == "close"]
