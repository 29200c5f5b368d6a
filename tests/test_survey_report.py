"""survey.html as Chromium shows it."""

import tracemalloc
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from log_support import passage_lines, store
from support import scene, uatr, write_audio, write_text
from survey_tables import UNIT, flat_levels, iso, write_survey, write_tables

from uatr.survey.report import REPORT, About, level_rows, write_report
from uatr.survey.report.reading import read_stations

TUG = scene(("background", 20), ("tug", 40), ("background", 20))
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def show(browser):
    """Opens a folder's report, which must fetch nothing and fit the screen."""
    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def shown(folder, width=390):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((folder / REPORT).as_uri())
        assert {url for url in requests if not url.startswith("data:")} == {page.url}
        assert not complaints
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert "nan" not in text(page).split()
        return page

    yield shown
    page.close()


@pytest.fixture
def analyze(model, tmp_path, show):
    def run(model=model):
        uatr("analyze", tmp_path / "in", "--model", model, "--output", tmp_path / "out", "--jobs", 1)
        return show(tmp_path / "out")

    return run


def texts(page, selector):
    return [" ".join(one.split()) for one in page.locator(selector).all_inner_texts()]


def text(page, selector="body"):
    return " ".join(texts(page, selector))


def test_each_station_has_its_own_count_and_dead_recorders_and_skipped_files_are_named(analyze, tmp_path):
    write_audio(tmp_path / "in/busy/1.270101120000.wav", TUG)
    write_audio(tmp_path / "in/dead/2.270101120000.wav", np.zeros(40 * 16000))
    write_audio(tmp_path / "in/quiet/3.270101120000.wav", scene(("background", 40)))
    write_text(tmp_path / "in/broken.wav", "not audio")
    page = analyze()
    busy, dead, quiet = texts(page, "#stations tr:has(td)")
    assert busy.startswith("busy/1 80 s 1 50% ")
    assert dead.startswith("dead/2 0 s 0 – ")
    assert quiet.startswith("quiet/3 40 s 0 0% ")
    assert "No vessel passed in 40 s of listening (1 Jan 2027)." in text(page)
    assert "dead/2: the recorder was dead or saturated for all of its 40 s" in text(page, ".warning")
    assert "simulated audio" in text(page, ".warning")
    assert "broken.wav" in text(page, "#skipped + ul")


@pytest.mark.parametrize("name", ["1.270101120000.wav", "undated.wav"])
def test_a_file_of_30_s_has_a_report(analyze, tmp_path, name):
    write_audio(tmp_path / "in" / name, scene(("tug", 30)))
    page = analyze()
    assert text(page, ".lead").startswith("1 passage in 28 s of listening")
    assert {"Long-term spectrum", "Passages by type", "Levels with and without vessels"} <= set(texts(page, "h3"))


def test_undated_files_are_one_station_with_their_dead_time(analyze, tmp_path):
    write_audio(tmp_path / "in/a.wav", np.r_[np.zeros(60 * 16000), TUG])
    write_audio(tmp_path / "in/b.wav", np.zeros(20 * 16000))
    page = analyze()
    assert text(page, ".lead").startswith("1 passage in 80 s of listening.")
    assert "2 undated recordings: the recorder was dead or saturated for 80 s" in text(page, ".warning")
    assert "When vessels were there" not in texts(page, "h3")
    # The levels leave out the dead minute, so the passage must be placed without it too.
    (station,) = read_stations(tmp_path / "out", About())
    assert station.passages[["start_s", "end_s"]].tolist() == [(20, 60)]


def test_names_that_hold_markup_stay_text(analyze, awkward_model, tmp_path):
    write_audio(tmp_path / "in" / MARKUP / "1.270101120000.wav", TUG)
    write_text(tmp_path / "in" / f"{MARKUP}.wav", "not audio")
    page = analyze(awkward_model)
    assert f"{MARKUP}/1" in texts(page, "h2")
    assert "<script>alert(1)</script>" in text(page, ".passages table")
    assert MARKUP in text(page, "#skipped + ul")
    assert page.locator("script, [onerror]").count() == 0


def test_a_runners_log_has_a_report(show, tmp_path):
    lines = [
        {**line, "time": iso(line["start_s"])} | ({"end_time": iso(line["end_s"])} if "state" in line else {})
        for line in passage_lines(3)
    ]
    store(tmp_path / "log", lines)
    uatr("log", tmp_path / "log", "--station", "=pier", "--output", tmp_path / "out")
    page = show(tmp_path / "out")
    assert text(page, ".lead").startswith("3 passages in 5 min of listening (1 Jan 2025). A vessel was there for 69%")
    assert texts(page, "h2") == ["=pier"]
    assert "runner's log" in text(page, "#model")


def test_percentiles_gaps_and_local_hours_are_those_of_the_tables(show, tmp_path):
    levels_db = np.random.default_rng(0).normal(np.r_[[120] * 21, [90] * 39], 5).round(1)
    write_tables(
        tmp_path,
        hourly=[["a", iso(0), 3600, 0, 21 * 60], ["a", iso(4 * 3600), 3600, 0, 0]],
        events=[["a", 0, 0, iso(0), iso(21 * 60), "tug", 130, UNIT]],
        levels=[["a", iso(60 * minute), 60, *flat_levels(level), UNIT] for minute, level in enumerate(levels_db)],
    )
    write_report(tmp_path, About(zone=ZoneInfo("Asia/Tokyo")))
    page = show(tmp_path)
    true_db = np.ravel([np.percentile(own, [5, 50, 95], method="inverted_cdf") for own in np.split(levels_db, [21])])
    shown_db = np.array(texts(page, ".levels td"), float).reshape(3, 6)
    assert shown_db == pytest.approx(np.array([true_db - 6, true_db - 9, true_db]))  # 63 Hz, 125 Hz and broadband
    assert texts(page, ".effort li") == ["3.0 h from 1 Jan 2025 10:00"]
    assert "began at 09:00, with a vessel for 35%" in text(page, ".presence")


def test_stations_are_in_order_of_number_and_a_late_passage_adds_no_day(show, tmp_path):
    late_s = 23 * 3600
    write_tables(
        tmp_path,
        hourly=[[name, iso(late_s), 3600, 0, 60] for name in ("M10", "M2")],
        events=[[name, 0, 0, iso(late_s + 1800), iso(late_s + 1860), "tug", 130, UNIT] for name in ("M10", "M2")],
    )
    write_report(tmp_path, About())
    page = show(tmp_path)
    assert texts(page, "h2") == ["M2", "M10"]
    assert "at 2 stations (1 Jan 2025)." in text(page, ".lead")


@pytest.mark.parametrize("width", [390, 1200])
def test_no_labels_of_an_axis_touch(show, tmp_path, width):
    write_survey(tmp_path, ["north", "a" * 80, "south"], days=6)
    write_report(tmp_path, About())
    areas = show(tmp_path, width).evaluate(
        """[...document.querySelectorAll('.area')].map(
             area => [...area.querySelectorAll('.x')].map(label => label.getBoundingClientRect().toJSON()))"""
    )
    assert len(areas) >= 15
    for labels in areas:
        assert len(labels) >= 2
        assert all(one["right"] < after["left"] for one, after in pairwise(labels))


def test_memory_does_not_grow_with_the_minutes_of_levels(tmp_path):
    def peak_bytes(days):
        write_survey(tmp_path, ["a"], days)
        tracemalloc.start()
        read_stations(tmp_path, About())
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    assert peak_bytes(12) < 1.1 * peak_bytes(4)


def test_levels_are_read_as_written_whatever_the_names_blanks_and_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(level_rows, "_BATCH_CHARACTERS", 300)
    random, names = np.random.default_rng(0), ["", "#1", "a,,b", 'say "x",,\r\n,,y', " nan "]
    levels_db = random.uniform(-90, 120, (200, len(flat_levels(0)))).round(2)
    levels_db[random.random(levels_db.shape) < 0.4] = np.nan
    marks = [(str(random.choice(names)), iso(60 * row) if row % 7 else None) for row in range(200)]
    cells = np.where(np.isnan(levels_db), None, levels_db)
    write_tables(tmp_path, levels=[[*mark, 60, *row, UNIT] for mark, row in zip(marks, cells, strict=True)])
    found = list(level_rows.minutes_in(tmp_path / "levels.csv"))
    assert [(one.station, time) for one in found for time in one.times or [None] * len(one.seconds)] == marks
    np.testing.assert_array_equal(np.concatenate([one.levels_db for one in found]), levels_db)
