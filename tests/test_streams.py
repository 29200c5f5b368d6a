"""An archive's results do not depend on how its audio is stored in files."""

import json
import shutil
import struct
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest
from support import noise, pcm, read_csv, scene, uatr, write_audio, write_text

from uatr import Classifier
from uatr.runtime.levels import MinuteLevels
from uatr.survey import chunks, probes

RATE_HZ = 16_000
START_S = datetime(2027, 1, 1, 12, tzinfo=UTC).timestamp()
SEA = np.round(32767 * scene(("background", 20), ("tug", 50), ("background", 30), ("cargo", 30))).astype(np.int16)
LOSSLESS = [("wav", "PCM_16"), ("wav", "PCM_24"), ("flac", "PCM_16"), ("flac", "PCM_24"), ("aiff", "PCM_16")]
LOSSLESS += [("w64", "PCM_32"), ("rf64", "PCM_16")]


def record(folder, start_s, samples, ending="wav", rate_hz=RATE_HZ, **options):
    """As a recorder does, with whole seconds in the name."""
    name = f"6742.{datetime.fromtimestamp(START_S + start_s, UTC):%y%m%d%H%M%S}.{ending}"
    return write_audio(folder / name, samples, rate_hz, **options)


def seconds(start_s, end_s):
    return SEA[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)]


@pytest.fixture
def analyze(model):
    def run(archive, *options):
        return uatr("analyze", archive, "--model", model, "--output", f"{archive}-out", "--jobs", 1, *options)

    return run


def table(archive, name):
    return read_csv(archive.with_name(f"{archive.name}-out") / f"{name}.csv")


def results(archive):
    """All but what names a file, or counts from its start."""
    by_file = ("file", "end_file", "start_s", "end_s", "peak_s")
    return [
        {column: cell for column, cell in row.items() if column not in by_file}
        for name in ("windows", "events", "summary", "hourly", "levels")
        for row in table(archive, name)
    ]


def starts_s(archive):
    return [datetime.fromisoformat(row["time"]).timestamp() - START_S for row in table(archive, "windows")]


@pytest.mark.parametrize(("seed", "hop_s"), [(0, 4), (1, 1), (2, 2.5), (3, 4)])
def test_results_do_not_depend_on_where_files_are_cut_or_their_formats(analyze, tmp_path, monkeypatch, seed, hop_s):
    monkeypatch.setattr(chunks, "CHUNK_S", 40)
    random = np.random.default_rng(seed)
    record(tmp_path / "whole", 0, SEA)
    cut_seconds = np.sort(random.choice(np.arange(1, 129), 30, replace=False))
    cuts = [0, *(cut_seconds * RATE_HZ + random.integers(RATE_HZ, size=30)), len(SEA)]
    for start, end in pairwise(cuts):
        ending, subtype = LOSSLESS[random.integers(len(LOSSLESS))]
        record(tmp_path / "cut", start // RATE_HZ, SEA[start:end], ending, subtype=subtype)
    analyze(tmp_path / "whole", "--hop", hop_s)
    assert "31 files analysed, 0 skipped" in analyze(tmp_path / "cut", "--hop", hop_s).out
    assert table(tmp_path / "cut", "events")
    assert results(tmp_path / "cut") == results(tmp_path / "whole")


@pytest.mark.parametrize(("rate_hz", "hop_s"), [(16_000, 4), (44_100, 1.5)])
def test_chunks_give_what_one_pass_does(analyze, model, tmp_path, monkeypatch, rate_hz, hop_s):
    monkeypatch.setattr(chunks, "CHUNK_S", 10)
    record(tmp_path / "a", 0, SEA, rate_hz=rate_hz)
    analyze(tmp_path / "a", "--hop", hop_s)
    assert len(list(tmp_path.glob("a-out/.cache/*.windows"))) > 1
    expected, rows = Classifier(model).classify(SEA / 32768, rate_hz, hop_s=hop_s), table(tmp_path / "a", "windows")
    assert [float(row["start_s"]) for row in rows] == [window.start_s for window in expected]
    assert [float(row["presence"]) for row in rows] == pytest.approx([one.presence for one in expected], abs=0.002)

    stream, blocks = Classifier(model).stream(rate_hz), []
    stream.on_levels = lambda *run: blocks.append(run)
    list(stream.over([(SEA / 32768).astype(np.float32)]))
    pool = MinuteLevels(Classifier(model).card.front_end, lambda at_s: START_S + at_s)
    minutes = [line for run in blocks for line in pool.add(*run)] + pool.flush()
    rows = table(tmp_path / "a", "levels")
    assert [(row["time"], float(row["seconds"])) for row in rows] == [(line.time, line.seconds) for line in minutes]
    for row, line in zip(rows, minutes, strict=True):
        assert {name: float(row[f"band_{name}"]) for name in line.bands} == pytest.approx(line.bands, abs=0.05)


def test_a_drifting_clock_keeps_one_stream_and_follows_the_names(analyze, tmp_path):
    # Each file takes 2% longer than its samples say: far more than any card, so that a short test shows it.
    for number in range(13):
        record(tmp_path / "a", int(10.2 * number), seconds(10 * number, 10 * number + 10))
    analyze(tmp_path / "a")
    assert starts_s(tmp_path / "a") == [4 * number + 4 * number // 50 for number in range(32)]


def test_the_short_pauses_of_a_duty_cycle_are_not_closed_up(analyze, tmp_path):
    for start_s in (0, 10, 20):
        record(tmp_path / "a", start_s, seconds(start_s, start_s + 9))
    analyze(tmp_path / "a")
    assert starts_s(tmp_path / "a") == [0, 4, 10, 14, 20, 24]


def test_the_same_audio_is_counted_once(analyze, tmp_path):
    record(tmp_path / "once", 0, SEA)
    folder = tmp_path / "twice"
    for start_s, end_s in ((0, 43.3), (40, 81), (80.5, 130), (90, 100)):
        last = record(folder, int(start_s), seconds(start_s, end_s))
    record(folder, 0, seconds(0, 43.3), "flac")
    (folder / "latest.wav").symlink_to(last)
    write_audio(folder / "for Ana.flac", seconds(40, 81))
    (folder / "backup").mkdir()
    shutil.copy(last, folder / "backup")
    analyze(tmp_path / "once")
    said = analyze(folder)
    assert results(folder) == results(tmp_path / "once")
    assert "3 files analysed, 5 skipped" in said.out
    assert (tmp_path / "twice-out/skipped.txt").read_text().count("counted once") == 5
    assert "the end of the one before, which is counted once: 2" in said.err


def test_files_that_only_look_alike_are_all_counted(analyze, tmp_path):
    write_audio(tmp_path / "a/one.wav", seconds(0, 8))
    write_audio(tmp_path / "a/two.wav", np.r_[seconds(0, 7), seconds(20, 21)])
    for station in ("north", "south"):
        record(tmp_path / "a" / station, 0, np.zeros(8 * RATE_HZ))
    record(tmp_path / "a/reset", 0, seconds(30, 38))
    record(tmp_path / "a/reset", 4, seconds(50, 58))
    said = analyze(tmp_path / "a")
    assert "6 files analysed, 0 skipped: 12 windows" in said.out
    assert "can date them): 2." in said.err
    assert "so both are counted: 1." in said.err


def test_a_file_that_fails_in_mid_stream_loses_only_itself(analyze, tmp_path):
    for number in range(3):
        samples = seconds(12 * number, 12 * number + 12) / 32768
        samples[-99] = np.nan if number == 1 else 0
        record(tmp_path / "a", 12 * number, samples, subtype="FLOAT")
    write_text(tmp_path / "a/b.sud", "x")
    for _ in range(2):
        assert "2 files analysed, 2 skipped" in analyze(tmp_path / "a").out
        assert starts_s(tmp_path / "a") == [0, 4, 8, 24, 28, 32]
    assert "b.sud" in (tmp_path / "a-out/skipped.txt").read_text()


def test_a_rerun_probes_only_a_new_file_and_redoes_only_the_end(analyze, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_S", 40)
    for start_s in (0, 50):
        record(tmp_path / "a", start_s, seconds(start_s, start_s + 50))
    analyze(tmp_path / "a")
    new, opened, real = record(tmp_path / "a", 100, seconds(100, 116)), [], probes.AudioFile
    monkeypatch.setattr(probes, "AudioFile", lambda path, **options: opened.append(path) or real(path, **options))
    assert "2 of 3 parts" in analyze(tmp_path / "a").err
    assert opened == [new]


def test_a_table_of_times_inside_a_file_dates_each_stretch(analyze, tmp_path):
    parts = [pcm(scene(("tug", 20))), pcm(noise(20))]
    harp = struct.pack("<B10s4s4s8sB8sHiih8x", 1, b"0", b"0001", b"SITE", b"TEST", 1, b"0", 2, 0, 0, 100)
    place = 12 + 24 + 8 + len(harp) + 64 + 8
    for minute, part in zip((0, 15), parts, strict=True):
        harp += struct.pack("<6BHIIIIB7x", 27, 1, 1, 12, minute, 0, 0, place, len(part), 1, RATE_HZ, 1)
        place += len(part)
    form = struct.pack("<HHIIHH", 1, 1, RATE_HZ, 2 * RATE_HZ, 2, 16)
    contents = {b"fmt ": form, b"harp": harp, b"data": b"".join(parts)}
    body = b"WAVE" + b"".join(name + struct.pack("<I", len(data)) + data for name, data in contents.items())
    (tmp_path / "a").mkdir()
    (tmp_path / "a/SITE_270101_120000.x.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    analyze(tmp_path / "a")
    assert starts_s(tmp_path / "a") == [*range(0, 20, 4), *range(900, 920, 4)]
    assert [float(row["start_s"]) for row in table(tmp_path / "a", "windows")] == list(range(0, 40, 4))


def test_a_time_format_dates_and_so_joins_other_names(analyze, tmp_path):
    for second in (0, 6):
        write_audio(tmp_path / f"a/s{second:02}m00h12 on 1~1~2027.wav", seconds(second, second + 6))
    analyze(tmp_path / "a", "--time-format", "s%Sm%Mh%H on %d~%m~%Y")
    assert starts_s(tmp_path / "a") == [0, 4, 8]


def test_inspect_lists_an_archive_s_stations_dates_rates_duty_cycles_and_gaps(tmp_path):
    for minute in (0, 1, 2, 3, 10, 11):
        record(tmp_path / "north/2027-01-01", 60 * minute, noise(10, minute))
    for start_s in (0, 5, 10, 100):
        record(tmp_path / "south", start_s, noise(5, start_s + 50, 8000), rate_hz=8000)
    write_audio(tmp_path / "south/test.wav", noise(2, 99))
    found = json.loads(uatr("inspect", tmp_path, "--json").out)
    north, south = found["stations"]
    assert north == {
        "station": "north/6742",
        "files": 6,
        "time": "2027-01-01T12:00:00.000Z",
        "end_time": "2027-01-01T12:11:10.000Z",
        "seconds": 60,
        "rates_hz": [16000],
        "duty_cycle": {"on_s": 10, "every_s": 60},
        "gaps": [{"time": "2027-01-01T12:03:10.000Z", "seconds": 410}],
    }
    assert (south["rates_hz"], south["duty_cycle"]) == ([8000], None)
    assert south["gaps"] == [{"time": "2027-01-01T12:00:15.000Z", "seconds": 85}]
    assert found["undated_files"] == 1
    for place in ("", "north", "north/2027-01-01"):
        assert "10 s in 60 s" in uatr("inspect", tmp_path / place).out
    assert "class folders" in uatr("inspect", tmp_path, "--as", "data-set", "--jobs", 1).out


def test_inspect_takes_dated_files_in_folders_named_for_classes_as_a_data_set(tmp_path):
    for seed, label in enumerate(["tug", "background"]):
        record(tmp_path / label, 600 * seed, noise(5, seed))
    assert json.loads(uatr("inspect", tmp_path, "--json", "--jobs", 1).out)["layout"] == "class folders"
