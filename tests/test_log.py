"""The runner's log as it is written: clips, the quota and a full disk."""

import contextlib
import json
import resource
import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from log_support import closes, logged, open_log, passage_lines, store
from support import (
    CLOSE_PASSAGES,
    ROOT,
    LiveRunner,
    noise,
    of_type,
    pcm,
    read_csv,
    runner_refusal,
    scene,
    streamed,
    uatr,
    wait_until,
    write_audio,
    write_text,
)

from uatr.live.outputs.clips import flac_bytes

PIPE = "--input", "-", "--rate", 16000, *CLOSE_PASSAGES
PASSAGE = scene(("tug", 24), ("background", 26))
EVERY_CLASS = scene(
    *(part for label in ("cargo", "passengership", "tanker", "tug") for part in ((label, 24), ("background", 26)))
)


def test_the_log_keeps_clips_under_safe_names_and_exports_to_analyzes_tables(awkward_model, tmp_path):
    file = write_audio(tmp_path / "20270102T100000Z.wav", EVERY_CLASS)
    streamed("--model", awkward_model, "--input", file, *CLOSE_PASSAGES, "--log", tmp_path / "log")
    clips = [tmp_path / "log" / line["clip"] for line in logged(tmp_path / "log") if "clip" in line]
    assert sorted(tmp_path.rglob("*.flac")) == clips
    assert [clip.stem.split("-", 2)[2] for clip in clips[1::2]] == [
        "_SUM_1_2_",
        "a_é_b",
        "_x",
        "_script_alert_1_script_",
    ]
    assert soundfile.info(clips[0]).duration == 10
    uatr("log", tmp_path / "log", "--station", tmp_path.name, "--output", tmp_path / "exported")
    uatr("analyze", file, "--model", awkward_model, "--hop", 1, *CLOSE_PASSAGES, "--output", tmp_path / "analysed")
    for name in ("windows.csv", "events.csv", "summary.csv"):
        assert read_csv(tmp_path / "exported" / name) == read_csv(tmp_path / "analysed" / name) != []


def test_after_kill_9_the_log_has_every_committed_event(model, tmp_path):
    with LiveRunner("--model", model, *PIPE, "--log", tmp_path) as runner:
        runner.feed(np.r_[PASSAGE, PASSAGE[: 24 * 16000]])
        runner.next("event", lambda line: line["event"] == 2)

        def committed():
            with contextlib.suppress(sqlite3.OperationalError):
                return len(of_type(logged(tmp_path), "event")) == 3

        wait_until(committed)
    uatr("log", tmp_path, "--output", tmp_path / "out")
    assert [row["label"] for row in read_csv(tmp_path / "out/events.csv")] == ["tug", "tug"]


def test_the_quota_keeps_every_event_and_logs_what_it_removes(model, tmp_path):
    lines, _ = streamed("--model", model, *PIPE, "--log", tmp_path, "--quota-mb", 1, stdin=pcm(np.tile(PASSAGE, 8)))
    kept = logged(tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 1e6
    assert len(of_type(kept, "window")) == len(of_type(lines, "window"))
    assert sum(len(line["clips"]) for line in of_type(kept, "removal")) + len(list(tmp_path.glob("clips/*"))) == 2 * 8
    streamed("--model", model, *PIPE, "--log", tmp_path, "--quota-mb", 0.25, stdin=pcm(np.tile(PASSAGE, 4)))
    assert of_type(logged(tmp_path), "removal")[-1]["lines"] > 0
    assert len(of_type(logged(tmp_path), "event")) == 24


def logging_with_no_room(model, folder):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))

    env = {"PYTHONDONTWRITEBYTECODE": "1"}
    return LiveRunner("--model", model, *PIPE, "--log", folder, env=env, preexec_fn=no_room)


def test_with_no_room_to_write_the_runner_goes_on_and_says_what_it_cannot_store(model, tmp_path):
    with logging_with_no_room(model, tmp_path) as runner:
        runner.feed(PASSAGE)
        runner.said("cannot be stored")
        runner.feed(np.r_[PASSAGE, PASSAGE])
        assert runner.finish() == 0
    assert len(of_type(runner.lines, "window")) == 147
    assert "cannot be stored" in of_type(runner.lines, "status")[-1]["outputs"]["log"]["problem"]


def test_once_there_is_room_again_the_log_stores_what_it_held_and_goes_on(model, tmp_path):
    with logging_with_no_room(model, tmp_path) as runner:
        runner.feed(np.r_[PASSAGE, PASSAGE])
        runner.next("window", lambda line: line["end_s"] > 95)
        runner.said("The log output has a problem")
        resource.prlimit(runner.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        runner.feed(PASSAGE)
        assert runner.finish() == 0
    for kind, count in (("window", 147), ("event", 6)):
        starts = [[line["start_s"] for line in of_type(lines, kind)] for lines in (logged(tmp_path), runner.lines)]
        assert (starts[0], len(starts[0])) == (starts[1], count)
    assert soundfile.info(tmp_path / of_type(logged(tmp_path), "event")[-2]["clip"]).duration == 10


def folder_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_the_quota_neither_counts_nor_removes_the_users_files_and_removes_older_releases_clips(tmp_path):
    clips = tmp_path / "clips"
    store(tmp_path, passage_lines(1), clip_s=1)
    (ours,) = clips.iterdir()
    theirs = [
        write_audio(clips / "2019 dive.flac", noise(60)),
        write_audio(clips / "00000002-0s-tug.flac", noise(10)),  # the very name of the next clip
        write_text(clips / "00000003-100s-tug.flac", "notes"),
        shutil.copy(ours, clips / "00000001-0s-tug_to_keep.flac"),
    ]
    (clips / "00000004-0s-folder.flac").mkdir()
    unsigned = clips / "00000000-20270102T100000Z-tug.flac"
    unsigned.write_bytes(flac_bytes(noise(1), 16000))
    before = [path.read_bytes() for path in theirs]
    store(tmp_path, passage_lines(2), clip_s=1, quota_mb=0.5)
    assert not of_type(logged(tmp_path), "removal")
    store(tmp_path, passage_lines(20), clip_s=1, quota_mb=0.5)
    assert [path.read_bytes() for path in theirs] == before
    assert (ours.exists(), unsigned.exists()) == (False, False)
    assert soundfile.info(tmp_path / of_type(logged(tmp_path), "event")[-2]["clip"]).duration == 1


def test_clips_and_windows_each_keep_a_share_of_a_full_quota(tmp_path):
    store(tmp_path, passage_lines(80), clip_s=1, quota_mb=1)
    assert folder_bytes(tmp_path) < 1e6
    assert folder_bytes(tmp_path / "clips") > 0.3e6
    assert (tmp_path / "log.sqlite").stat().st_size > 0.3e6
    assert len(closes(logged(tmp_path))) == 80


def test_a_damaged_file_gives_up_its_windows_to_the_quota_and_keeps_its_events(tmp_path):
    lines = passage_lines(60)
    store(tmp_path / "log", lines[:3120], quota_mb=1)  # in mid-passage
    with (tmp_path / "log/log.sqlite").open("r+b") as file:
        file.write(bytes(4096))
    store(tmp_path / "log", passage_lines(60, boot_id="next"), quota_mb=1)
    assert folder_bytes(tmp_path / "log") < 1e6
    uatr("log", tmp_path / "log", "--output", tmp_path / "out")
    events = read_csv(tmp_path / "out/events.csv")
    assert [row["cut_short"] for row in events] == [""] * 30 + ["yes"] + [""] * 60
    assert float(events[30]["end_s"]) == lines[3119]["end_s"]


@pytest.mark.parametrize("kind", ["text", "database"])
def test_another_programs_log_sqlite_is_refused_and_unchanged(model, tmp_path, kind):
    path = tmp_path / "log.sqlite"
    if kind == "text":
        write_text(path, "my notes")
    else:
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.execute("CREATE TABLE dives (depth)")
    before = path.read_bytes()
    assert "did not write it" in runner_refusal("--model", model, *PIPE, "--log", tmp_path)
    assert path.read_bytes() == before


def test_a_second_runner_on_one_log_is_refused(model, tmp_path):
    with contextlib.closing(open_log(tmp_path)):
        assert "Another runner" in runner_refusal("--model", model, *PIPE, "--log", tmp_path)


FILL_THE_DISK = """
import contextlib, json, sys
from pathlib import Path
from log_support import *

disk, clip_s = Path(sys.argv[1]), float(sys.argv[2])
lines = passage_lines(70)
with contextlib.closing(open_log(disk)) as log:
    feed(log, lines[:5100], clip_s)
    clips = len(list(disk.glob("clips/*")))
    with contextlib.suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    feed(log, lines[5100:], clip_s)
kept = logged(disk)
windows = sum(line["type"] == "window" for line in kept)
print(json.dumps([len(closes(kept)), windows, sum(len(line.get("clips", [])) for line in kept)]))
"""


@pytest.mark.parametrize("clip_s", [2, 0])
def test_on_a_full_disk_clips_and_then_windows_give_way_to_events(tmp_path, clip_s):
    mount = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=8m none "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("a small disk cannot be mounted here")
    command = [
        *mount,
        "env",
        f"PYTHONPATH={ROOT}:{ROOT}/tests",
        sys.executable,
        "-c",
        FILL_THE_DISK,
        tmp_path,
        str(clip_s),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    passages, windows, removed_clips = json.loads(done.stdout)
    assert passages == 70
    if clip_s:
        assert (windows, removed_clips > 0) == (7000, True)
    else:
        assert 1000 < windows < 7000
