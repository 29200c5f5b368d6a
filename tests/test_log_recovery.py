"""The log and its export after kills and damage."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import sys

import pytest
from log_support import closes, feed, logged, open_log, passage_lines, store, typed
from support import ROOT, read_csv, refusal, uatr, write_text

from uatr.live.outputs.log.table import FORMATS, Entry, insert
from uatr.live.outputs.output import Message
from uatr.runtime.lines import GapLine

PAGE = 4096


def exported(folder):
    output = folder.with_name(f"{folder.name}-tables")
    uatr("log", folder, "--output", output, "--station", "buoy")
    return read_csv(output / "windows.csv"), read_csv(output / "events.csv")


def spans(events):
    return [(float(row["start_s"]), float(row["end_s"]), row["cut_short"]) for row in events]


def test_a_cut_passage_ends_at_its_last_window_in_the_export_and_after_the_next_start(tmp_path):
    log = tmp_path / "log"
    store(log, passage_lines(1)[:61])
    assert spans(exported(log)[1]) == [(0, 63, "yes")]
    for boot_id in ("second", "third"):
        store(log, passage_lines(1, boot_id))
    assert [(line["end_s"], line.get("cut_short")) for line in closes(logged(log))] == [
        (63, True),
        (70, None),
        (70, None),
    ]
    assert spans(exported(log)[1]) == [(0, 63, "yes"), (0, 70, ""), (0, 70, "")]


@pytest.mark.parametrize("boot_ids", ["ab", "aa"])
def test_a_passage_that_an_older_release_never_closed_takes_nothing_from_the_next_run(tmp_path, boot_ids):
    lines = passage_lines(1, boot_ids[0])[:41] + passage_lines(1, boot_ids[1])
    (tmp_path / "log").mkdir()
    with contextlib.closing(sqlite3.connect(tmp_path / "log/log.sqlite")) as database:
        database.executescript(f"{FORMATS[0]}; PRAGMA user_version = 1")
        insert(database, [Entry("-", typed(line)) for line in lines])
    assert spans(exported(tmp_path / "log")[1]) == [(0, 43, "yes"), (0, 70, "")]


def test_in_a_passage_the_stored_windows_are_never_more_than_half_a_minute_behind(tmp_path):
    with contextlib.closing(open_log(tmp_path)) as log:
        for line in passage_lines(1)[:85]:
            feed(log, [line])
            assert line["end_s"] - logged(tmp_path)[-1]["end_s"] <= 30


def damage(path, seed):
    """Returns how many pages it touched."""
    chance, data = random.Random(seed), bytearray(path.read_bytes())
    if seed == 0:
        data[:PAGE] = bytes(PAGE)
    elif seed == 1:
        del data[-PAGE:]
    elif seed % 4 == 0:
        del data[-chance.randrange(1, 4 * PAGE) :]
    else:
        size = chance.choice([512, PAGE])
        for block in chance.sample(range(len(data) // size), 4):
            data[block * size : (block + 1) * size] = bytes(size)
    path.write_bytes(data)
    return [0, 1, 4][min(seed, 2)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("UATR_TEST_DAMAGES", "12"))))
def test_damage_stops_no_logging_and_gives_no_wrong_or_doubled_row(tmp_path, seed):
    log = tmp_path / "log"
    with contextlib.closing(open_log(tmp_path / "running")) as running:
        feed(running, passage_lines(5))
        running.write(Message(GapLine(start_s=500, end_s=501, time=None, reason="overrun")))
        running.tick()
        if seed % 3 == 2:  # as a kill leaves it, with a write-ahead log
            shutil.copytree(tmp_path / "running", log, ignore=shutil.ignore_patterns("*-shm"))
    if not log.exists():
        shutil.copytree(tmp_path / "running", log)
    true_windows, true_events = exported(tmp_path / "running")
    pages = damage(log / "log.sqlite", seed)
    salvaged = exported(log)
    store(log, passage_lines(2, "next"))
    after = exported(log)
    assert [sum(row["boot_id"] == "next" for row in table) for table in after] == [200, 2]
    for tables in (salvaged, after):
        windows, events = ([row for row in table if row["boot_id"] == "boot"] for table in tables)
        assert windows == [row for row in true_windows if row in windows]
        assert len(windows) >= 500 - 30 * pages
        assert len({row["start_s"] for row in events}) == len(events)
        for row, (start_s, end_s, cut_short) in zip(events, spans(events), strict=True):
            # Until a close is announced, 14 s late, nothing in the log says that the passage has ended.
            assert start_s < end_s <= start_s + 88 if cut_short else row in true_events


def test_damage_in_mid_passage_is_reported_and_leaves_the_passage_whole(tmp_path, caplog):
    folder, lines = tmp_path / "log", passage_lines(60)
    store(folder, passage_lines(5, "earlier"))
    with (folder / "log.sqlite").open("r+b") as file:
        file.seek(5 * PAGE)  # old rows, which only the quota will come back to
        file.write(bytes(PAGE))
    with contextlib.closing(open_log(folder, quota_mb=0.6)) as log:
        for line in lines:
            feed(log, [line])
            if "set aside" in caplog.text and line.get("state") == "close":
                break
    assert "set aside" in caplog.text
    events = [row for row in exported(folder)[1] if row["boot_id"] == "boot"]
    assert spans(events) == [(100 * number, 100 * number + 70, "") for number in range(line["event"])]


@pytest.mark.parametrize("text", ["'{'", "'[]'", "x'ff00'", """'{"type":"window"}'""", "replace(line, 'null', '7')"])
def test_one_bad_row_does_not_stop_the_export(tmp_path, text):
    store(tmp_path / "log", passage_lines(1))
    with contextlib.closing(sqlite3.connect(tmp_path / "log/log.sqlite")) as database, database:
        database.execute(f"UPDATE lines SET line = CAST({text} AS TEXT) WHERE id = 30")
    windows, events = exported(tmp_path / "log")
    assert (len(windows), spans(events)) == (99, [(0, 70, "")])


def test_a_file_that_is_no_log_is_refused(tmp_path):
    assert "not a runner's log" in refusal("log", write_text(tmp_path / "notes", "notes"), "--output", tmp_path / "out")


@pytest.mark.parametrize("killed", [False, True])
def test_a_read_only_folder_is_exported_whole(tmp_path, killed):
    copy = tmp_path / "copy"
    with contextlib.closing(open_log(tmp_path / "log")) as log:
        feed(log, passage_lines(3)[:-15])
        if killed:  # its newest rows are still in the write-ahead log
            shutil.copytree(tmp_path / "log", copy, ignore=shutil.ignore_patterns("*-shm"))
    if not killed:
        shutil.copytree(tmp_path / "log", copy)
    copy.chmod(0o555)
    # Root may write anywhere, until it gives up that capability.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert subprocess.run([*as_user, "touch", copy / "probe"], capture_output=True).returncode
    command = [*as_user, sys.executable, "-m", "uatr", "log", copy, "--output", tmp_path / "out"]
    subprocess.run(command, check=True, cwd=ROOT)
    assert spans(read_csv(tmp_path / "out/events.csv")) == [(0, 70, ""), (100, 170, ""), (200, 270, "")]
    assert len(read_csv(tmp_path / "out/windows.csv")) >= 285
