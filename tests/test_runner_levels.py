import sqlite3
from contextlib import closing

import numpy as np
import pytest
from support import of_type, runner_refusal, scene, streamed, write_audio

from uatr.live.outputs.clips import Clips
from uatr.live.outputs.console import readable
from uatr.live.outputs.database import Database
from uatr.live.outputs.log.space import LogSpace
from uatr.live.outputs.log.table import FILE_NAME, FORMATS, Entry, insert, select
from uatr.live.outputs.nmea_sentences import sentence
from uatr.runtime.lines import GapLine, LevelsLine, WindowLine, to_dict

LEVELS = LevelsLine(start_s=0, end_s=60, time=None, seconds=60, broadband_db=-20, bands={"63": -31.04, "125": None})


def window(**changes):
    return WindowLine(start_s=0, end_s=4, time=None, label="tug", confidence=1, scores={}, **changes)


def test_full_scale_db_moves_every_level_and_names_the_unit(model, tmp_path):
    file = write_audio(tmp_path / "20270102T100030Z.wav", scene(("background", 10), ("tug", 40)))
    options = "--model", model, "--input", file, "--status-interval", 30
    plain, _ = streamed(*options)
    calibrated, _ = streamed(*options, "--full-scale-db", 176)
    assert {line["type"] for line in plain} == {"window", "event", "levels", "status"}
    for before, after in zip(plain, calibrated, strict=True):
        assert (before.get("unit"), after["unit"]) == (None, "dB re 1 uPa")
        for key in (key for key in before if key.endswith("_db")):
            assert after[key] == pytest.approx(before[key] + 176)
        for band, level in before.get("bands", {}).items():
            assert after["bands"][band] == pytest.approx(level + 176)


def test_each_minutes_levels_are_printed_and_logged(tmp_path):
    tone = 0.1 * np.sin(2 * np.pi * 63 * np.arange(80_000) / 8_000)
    file = write_audio(tmp_path / "20270102T100054Z.wav", tone, 8_000)
    lines, _ = streamed("--model", "builtin", "--input", file, "--full-scale-db", 176, "--log", tmp_path / "log")
    levels = of_type(lines, "levels")
    assert [(line["time"][11:], line["seconds"]) for line in levels] == [("10:00:00.000Z", 6), ("10:01:00.000Z", 4)]
    assert (levels[0]["bands"]["63"], levels[0]["bands"]["4000"]) == (pytest.approx(153, abs=0.05), None)
    with closing(sqlite3.connect(tmp_path / "log" / FILE_NAME)) as connection:
        assert of_type([to_dict(entry.line) for entry in select(connection)], "levels") == levels


@pytest.mark.parametrize("given", ["-176", "nan"])
def test_a_sensitivity_is_not_taken_for_a_full_scale_level(given):
    assert "full_scale_db" in runner_refusal("--input", "none.wav", f"--full-scale-db={given}")


@pytest.mark.parametrize(("quota_mb", "kept"), [(0.6, {"gap", "levels"}), (0.25, {"gap"})])
def test_under_the_quota_levels_outlive_windows_and_gaps_outlive_levels(tmp_path, quota_mb, kept):
    gap = GapLine(start_s=0, end_s=1, time=None, reason="overrun")
    lines = [gap, LEVELS, window(level_db=-20), *[LEVELS] * 1_500, *[window(level_db=-20)] * 5_000]
    with closing(Database(tmp_path / FILE_NAME, FORMATS)) as database:
        database.run(lambda connection: insert(connection, [Entry("", line) for line in lines]))
        with closing(LogSpace(database, Clips(tmp_path / "clips"), quota_mb)) as space:
            space.keep_quota()
        oldest = database.run(lambda connection: connection.execute("SELECT type FROM lines WHERE id <= 3").fetchall())
    assert {kind for (kind,) in oldest} == kept


def test_the_terminal_names_the_unit_and_nmea_stays_in_dbfs():
    calibrated = window(level_db=156.0, unit="dB re 1 uPa")
    assert readable(calibrated).endswith("156.0 dB re 1 uPa")
    assert readable(LEVELS).endswith("60 s in dBFS: broadband -20.0, 63 Hz -31.0")
    assert sentence(calibrated, 176) == sentence(window(level_db=-20.0))
