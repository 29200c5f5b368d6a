"""Stations are kept apart, each with its own settings."""

import sys
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pytest
from support import read_csv, refusal, scene, streamed, uatr, write_audio, write_text

from uatr.base.errors import UatrError
from uatr.survey import cache
from uatr.survey.hourly import COLUMNS, Hours
from uatr.survey.stations import Position, StationSettings, read_stations

TUG = scene(("background", 20), ("tug", 40), ("background", 20))
TONE = 0.1 * np.sin(2 * np.pi * 125 * np.arange(60 * 16000) / 16000)
VIGO = StationSettings(Position(42.125, -8.75), 176.5, ZoneInfo("Europe/Madrid"), 2)
HEADER = "station,latitude,longitude,full_scale_db,zone,channel\n"


@pytest.fixture
def analyze(model, tmp_path):
    def run(*options):
        return uatr("analyze", tmp_path / "in", "--model", model, "--output", tmp_path / "out", "--jobs", 1, *options)

    return run


def columns(path, *names):
    return [tuple(row[name] for name in names) for row in read_csv(path)]


def test_each_station_has_its_own_rows_zone_channel_and_calibration(analyze, tmp_path):
    write_audio(tmp_path / "in/north/11.270101120000.wav", np.c_[np.zeros(len(TUG)), TUG])
    write_audio(tmp_path / "in/south/22.270101120000.wav", TUG)
    table = write_text(tmp_path / "stations.csv", HEADER + "North,,,170,UTC+2,2\nwest,,,,,\n")
    said = analyze("--stations", table)
    assert "match no station: west." in said.err
    assert "take the command's options: south/22." in said.err
    north, south = read_csv(tmp_path / "out/events.csv")
    assert (north["station"], north["time"], north["unit"]) == ("north/11", "2027-01-01T10:00:20.000Z", "dB re 1 uPa")
    assert (south["station"], south["time"], south["unit"]) == ("south/22", "2027-01-01T12:00:20.000Z", "dBFS")
    for level in ("level_db", "peak_db", "sel_db"):
        assert float(north[level]) - float(south[level]) == pytest.approx(170)
    assert columns(tmp_path / "out/summary.csv", "station", "passages") == [("north/11", "1"), ("south/22", "1")]
    assert columns(tmp_path / "out/hourly.csv", "station", "hour", "seconds_listened", "seconds_with_vessel") == [
        ("north/11", "2027-01-01T10:00:00.000Z", "80.0", "40.0"),
        ("south/22", "2027-01-01T12:00:00.000Z", "80.0", "40.0"),
    ]
    for name in ("windows", "events", "summary"):
        assert list(read_csv(tmp_path / f"out/{name}.csv")[0])[-1] == "station"


def test_a_tone_has_its_true_level_and_new_options_recompute_no_audio(analyze, tmp_path, monkeypatch):
    write_audio(tmp_path / "in/11.270101120030.wav", TONE)
    analyze()
    monkeypatch.setattr(cache, "classify", lambda *_: pytest.fail("audio was analysed again"))
    analyze("--full-scale-db", 176, "--merge-gap", 20, "--min-presence", 0.7, "--min-duration", 5)
    minutes = read_csv(tmp_path / "out/levels.csv")
    assert [row["time"][11:19] for row in minutes] == ["12:00:00", "12:01:00"]
    for row in minutes:
        assert [float(row["band_125"]), float(row["broadband_db"])] == pytest.approx([153, 153], abs=0.2)
        assert (float(row["seconds"]), row["unit"]) == (pytest.approx(30, abs=1), "dB re 1 uPa")


def test_a_duty_cycles_pauses_are_spanned_but_not_listened_to(analyze, tmp_path):
    ship = np.split(scene(("tug", 80)), 4)
    for time, samples in zip(["1258", "1259", "1300", "1301", "1302"], [*ship, np.zeros(20 * 16000)], strict=True):
        write_audio(tmp_path / f"in/11.270101{time}00.wav", samples)
    analyze()
    hours = columns(tmp_path / "out/hourly.csv", "seconds_listened", "seconds_dead", "seconds_with_vessel")
    assert hours == [("40.0", "0.0", "40.0"), ("40.0", "20.0", "40.0")]
    (day,) = read_csv(tmp_path / "out/summary.csv")
    assert [round(3600 * float(day[name])) for name in ("hours", "hours_listened")] == [200, 80]


def test_hours_agree_with_counting_second_by_second():
    random = np.random.default_rng(0)
    is_listened, is_inside = np.repeat(random.random(360) < 0.6, 30), np.zeros(3 * 3600, bool)
    passages = {end: start for start, end in np.sort(random.choice(3 * 3600, 20, replace=False)).reshape(-1, 2)}
    hours = Hours()
    for second in range(3 * 3600):
        if is_listened[second]:
            hours.add_listening(second, second + 1, 1, 0.5)
        if second in passages:
            hours.add_passage(passages[second], second, second)
            is_inside[passages[second] : second] = True
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in hours.rows("a")]
    assert [row["seconds_with_vessel"] for row in rows] == list((is_listened & is_inside).reshape(3, -1).sum(axis=1))
    assert [row["passages"] for row in rows] == list(np.bincount([end // 3600 for end in passages], minlength=3))


def test_a_logs_station_is_its_folder_and_its_levels_can_be_calibrated_afterwards(analyze, model, tmp_path):
    file = write_audio(tmp_path / "in/pier/20270102T100000Z.wav", TUG)
    streamed("--model", model, "--input", file, "--log", tmp_path / "pier")
    table = write_text(tmp_path / "stations.csv", HEADER + "pier,,,170,,\n")
    uatr("log", tmp_path / "pier", "--output", tmp_path / "logged", "--stations", table)
    analyze("--hop", 1, "--stations", table)
    for name in ("events", "hourly", "levels"):
        assert read_csv(tmp_path / f"logged/{name}.csv") == read_csv(tmp_path / f"out/{name}.csv") != []
    assert columns(tmp_path / "logged/events.csv", "station", "unit") == [("pier", "dB re 1 uPa")]


def test_without_the_report_extra_the_tables_come_and_no_outdated_report_stays(analyze, tmp_path, monkeypatch):
    write_audio(tmp_path / "in/11.270101120000.wav", TUG)
    analyze()
    assert (tmp_path / "out/survey.html").exists()
    monkeypatch.delitem(sys.modules, "uatr.survey.report.page")
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert 'pip install ".[report]"' in analyze().err
    assert read_csv(tmp_path / "out/hourly.csv")
    assert not (tmp_path / "out/survey.html").exists()


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "Vigo,42.125,-8.75,176.5,Europe/Madrid,2",
        "Moorings\n\nSite;Lat;Lon;Full scale (dB);Time zone;Channel\nVigo;42,125;−8,750;176,5 dB;Europe/Madrid;2,0",
        HEADER + "Vigo,42°7'30″N,8° 45' w,176.5,Europe/Madrid,2",
    ],
)
def test_the_table_is_read_as_people_write_it(tmp_path, text):
    assert read_stations(write_text(tmp_path / "a.csv", text), StationSettings()).rows == {"Vigo": VIGO}


def test_a_spreadsheets_empty_cells_take_the_commands_options(tmp_path):
    book = openpyxl.Workbook()
    for row in (HEADER.strip().split(","), [6742, None, None, 170]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    table = read_stations(tmp_path / "a.xlsx", VIGO)
    assert table.settings_of(table.row_for("north/6742")) == StationSettings(VIGO.position, 170, VIGO.zone, 2)
    assert table.row_for("north/67420") is None


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        ("a,91,0,,,", "latitude is '91'"),
        ("a,8 W,42 N,,,", "latitude is '8 W'"),
        ("a,42,,,,", "longitude is empty"),
        ("a,,,-176,,", "-176 is not a full-scale level"),
        ("a,,,,Mars,", "zone is 'Mars'"),
        ("a,,,,,0", "channel is '0'"),
        ("a,,,170,,\nA,,,171,,", "line 3: a already has a row"),
        ("north,,,170,,\n6742,,,171,,", "north and 6742 both fit"),
    ],
)
def test_a_table_that_is_wrong_or_ambiguous_is_refused_by_name(tmp_path, rows, named):
    with pytest.raises(UatrError, match=named):
        read_stations(write_text(tmp_path / "a.csv", HEADER + rows), StationSettings()).row_for("north/6742")


def test_a_missing_table_is_named(tmp_path):
    assert "gone.csv" in refusal("log", tmp_path, "--output", tmp_path / "out", "--stations", tmp_path / "gone.csv")
