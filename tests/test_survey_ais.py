"""`uatr analyze --ais`, from files and a log to the tables and the report."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from support import read_csv, refusal, scene, uatr, write_audio, write_text

TUG = scene(("background", 20), ("tug", 40), ("background", 20))
QUIET = scene(("background", 80))
NOON = datetime(2023, 6, 1, 12, tzinfo=UTC)
SOUTH = "-33.9,151.3"
NAME = "=1+1<script>x</script>"


def report(mmsi, second, north_m, east_m, knots, name="", kind=""):
    latitude, longitude = -33.9 + north_m / 111_195, 151.3 + east_m / 111_195 / np.cos(np.radians(33.9))
    time = NOON + timedelta(seconds=second)
    return f"{mmsi},{time:%Y-%m-%dT%H:%M:%S},{latitude:.5f},{longitude:.5f},{knots},{name},{kind}\n"


def write_log(path, minutes, *, down=()):
    """A ship passes at 300 m in the middle of each file that starts at one of `minutes`, and one lies moored."""
    rows = [report(503_999_000, 60 * minute, -200, 0, 0) for minute in range(-60, 600) if minute not in down]
    for minute in minutes:
        rows += [
            report(503_000_000 + minute, 60 * minute + 40 + s, 300, 7 * s, 14, NAME, 52) for s in (-90, -30, 30, 90)
        ]
    write_text(path, "MMSI,BaseDateTime,LAT,LON,SOG,VesselName,VesselType\n" + "".join(rows))


@pytest.fixture
def record(tmp_path):
    def write(minute, samples=TUG, station="a"):
        # Each file is its own, or it would be taken for a copy.
        samples = samples + np.random.default_rng(minute).normal(0, 1e-4, len(samples))
        write_audio(tmp_path / f"in/{station}/11.{NOON + timedelta(minutes=minute):%y%m%d%H%M%S}.wav", samples)

    return write


@pytest.fixture
def command(model, tmp_path):
    return ["analyze", tmp_path / "in", "--model", model, "--output", tmp_path / "out", "--jobs", 1]


def states(folder):
    return [row["ais"] for row in read_csv(folder / "out/events.csv")]


def test_each_passage_and_each_ship_is_accounted_for(record, command, tmp_path):
    for minute in (0, 37, 90):
        record(minute)
    record(150, QUIET)
    write_log(tmp_path / "ais.csv", [0, 150, 300], down=range(60, 120))
    said = uatr(*command, "--ais", tmp_path / "ais.csv", "--position", SOUTH)
    assert "1 matched, 0 several, 1 none, 1 no_coverage" in said.out
    assert states(tmp_path) == ["matched", "none", "no_coverage"]
    first = read_csv(tmp_path / "out/events.csv")[0]
    assert [first[name] for name in ("mmsi", "vessel_name", "ais_type", "cpa_m", "cpa_time")] == [
        *("503000000", f"'{NAME}", "tug", "300", "2023-06-01T12:00:40.000Z")
    ]
    ships = read_csv(tmp_path / "out/ais_ships.csv")
    assert [(row["mmsi"], row["heard"]) for row in ships] == [("503000000", "yes"), ("503000150", "no")]
    page = (tmp_path / "out/survey.html").read_text()
    assert "1 of 2 passages\n(50%) had no AIS" in page
    assert "Of the 2 passages that the AIS log covers, 1 had no AIS." in page
    assert "<th>0 to 0.5 km</th><td>2</td><td>1</td>" in page
    assert "<th>=1+1&lt;script&gt;" in page
    assert "AIS's type in 1 of the 1 passage" in page

    uatr(*command)
    assert states(tmp_path) == ["", "", ""]
    assert not (tmp_path / "out/ais_ships.csv").exists()
    assert "Passages and AIS" not in (tmp_path / "out/survey.html").read_text()


def test_a_wrong_clock_names_no_ship_until_its_remedy_is_followed(record, command, tmp_path):
    minutes = [0, 23, 60, 141, 190, 275]  # the third ship passes just as the first seems to
    for minute in minutes:
        record(minute + 60)
    write_log(tmp_path / "ais.csv", minutes)
    command += ["--ais", tmp_path / "ais.csv", "--position", SOUTH]
    said = uatr(*command).err
    assert "1 h ahead" in said
    assert "--zone UTC+01:00" in said
    assert "1 h ahead" in (tmp_path / "out/survey.html").read_text()
    assert states(tmp_path) == ["no_coverage"] * 6
    uatr(*command, "--zone", "UTC+01:00")
    assert [int(row["mmsi"]) % 1000 for row in read_csv(tmp_path / "out/events.csv")] == minutes


def test_each_station_is_matched_at_its_own_position(record, command, tmp_path):
    for minute, station in enumerate("abc"):
        record(minute, station=station)
    write_log(tmp_path / "ais.csv", [0])
    table = write_text(tmp_path / "stations.csv", f"station,latitude,longitude\na,{SOUTH}\nb,33.9,151.3\nc,,\n")
    said = uatr(*command, "--ais", tmp_path / "ais.csv", "--stations", table).err
    assert states(tmp_path) == ["matched", "no_coverage", "no_coverage"]
    assert "at b/11. No ship in the AIS log ever comes within 8 km" in said
    assert "at c/11. No position is known" in said


def test_a_log_of_another_time_is_said_to_be(record, command, tmp_path):
    record(5000)
    write_log(tmp_path / "ais.csv", [0])
    assert "has nothing from the audio's" in uatr(*command, "--ais", tmp_path / "ais.csv", "--position", SOUTH).err
    assert states(tmp_path) == ["no_coverage"]


def test_a_log_without_a_position_is_refused(record, command, tmp_path):
    record(0)
    assert "--position" in refusal(*command, "--ais", tmp_path / "ais.csv")
