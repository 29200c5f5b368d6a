"""`uatr label`: from unlabelled audio and AIS to a manifest, and on to a model that gives types."""

import shutil

import numpy as np
import pytest
from label_scenes import POSITION, record, record_sea, record_transits, write_buoy_log
from support import read_csv, refusal, uatr, write_text

from uatr.datasets.layouts import find_recordings
from uatr.datasets.settings import DataSettings
from uatr.simulation.demo import simulate
from uatr.simulation.traffic import Transit, write_ais

TUG = Transit(227_000_001, "tug", 0)
HOUR_S, DAY_S = 3600, 86_400


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def command(site, *options):
    return "label", site / "audio", "--ais", site / "ais.csv", "--output", site / "labels.csv", "--jobs", 1, *options


def labels(site, *options):
    uatr(*command(site, *POSITION, *options))
    return read_csv(site / "labels.csv")


def recordings(manifest, **rename):
    return find_recordings(manifest, DataSettings(("background",), rename, (), (), "")).recordings


def tug_and_sea(site, tug=TUG, outage_s=(0, 0)):
    record_transits(site / "audio", [tug])
    record_sea(site / "audio", 2 * HOUR_S)
    write_ais(site / "ais.csv", [tug], 3 * HOUR_S, outage_s)


def test_unlabelled_audio_and_ais_become_a_model_that_gives_passages_their_types(site, tmp_path):
    times_s = np.cumsum(np.random.default_rng(0).integers(2500, 5000, 12)).tolist()
    ships = [Transit(227_000_000 + n, ("tug", "tanker")[n % 2], time_s) for n, time_s in enumerate(times_s)]
    record_transits(site / "audio", ships)
    for number in range(12):
        record_sea(site / "audio", DAY_S + number * DAY_S // 4)
    write_ais(site / "ais.csv", ships, 4 * DAY_S)
    summary = uatr(*command(site, *POSITION)).out
    assert "Too few vessels to learn a type from: tanker (6), tug (6)." in summary

    moved, run = shutil.move(site, tmp_path / "moved"), tmp_path / "run"
    recipe = write_text(
        tmp_path / "recipe.toml",
        'data = { rename = { tug = "workboat" } }\n'
        "training = { epochs = 15, refit_epochs = 0, min_epoch_windows = 0, batch_size = 16 }",
    )
    uatr("features", moved / "labels.csv", "--recipe", recipe, "--run", run, "--jobs", 1)
    uatr("train", "--run", run)
    uatr("export", "--run", run)

    unseen = [Transit(227_000_050, "tug", 0), Transit(227_000_051, "tanker", HOUR_S)]
    record_transits(tmp_path / "new", unseen, seconds=40)
    record_sea(tmp_path / "new", 3 * HOUR_S, seconds=40)
    uatr("analyze", tmp_path / "new", "--model", run / "model.tflite", "--output", tmp_path / "out", "--jobs", 1)
    assert [row["label"] for row in read_csv(tmp_path / "out/events.csv")] == ["workboat", "tanker"]


def test_a_lone_ship_is_labelled_with_its_type_mmsi_and_range_and_a_moored_one_does_not_count(site):
    tug_and_sea(site)
    tug, sea = labels(site)
    assert (tug["path"], tug["label"], tug["vessel"]) == ("audio/20230601T095948.wav", "tug", "227000001")
    assert (float(tug["start_s"]), float(tug["end_s"])) == (0, 24)
    assert float(tug["range_m"]) == pytest.approx(300, abs=2)
    assert (sea["label"], sea["vessel"], sea["range_m"]) == ("background", "", "")


def test_a_stretch_over_several_files_is_cut_at_the_range_and_read_back_as_one_recording(site):
    for start_s in (-60, -20, 20):
        record(site / "audio", start_s, simulate("tug", 1, start_s + 60, 40))
    write_ais(site / "ais.csv", [TUG], HOUR_S)
    labels(site, "--within", 500)  # which a ship that passes at 300 m and 8 m/s is within for 50 s on each side
    (recording,) = recordings(site / "labels.csv")
    times_s = [time_s for span in recording.spans for time_s in (span.start_s, span.end_s)]
    assert times_s == pytest.approx([10, 40, 0, 40, 0, 30], abs=0.5)
    assert recording.vessel == "227000001"


def test_the_three_ranges_are_options(site):
    tug_and_sea(site)
    others = [Transit(227_000_002, "cargo", 0, north_m=3000), Transit(227_000_003, "cargo", 2 * HOUR_S, north_m=7000)]
    write_ais(site / "ais.csv", [TUG, *others], 3 * HOUR_S)
    assert "can be labelled" in refusal(*command(site, *POSITION))
    assert [row["label"] for row in labels(site, "--alone-within", 2500)] == ["tug"]
    assert [row["label"] for row in labels(site, "--empty-within", 6000)] == ["background"]
    assert "--alone-within" in refusal(*command(site, *POSITION, "--within", 5000))
    assert "--within" in refusal(*command(site, *POSITION, "--within", "nan"))


def test_an_hour_when_the_receiver_was_down_is_not_background(site):
    tug_and_sea(site, outage_s=(1.5 * HOUR_S, 2.5 * HOUR_S))
    assert [row["label"] for row in labels(site)] == ["tug"]


def test_a_vessel_with_no_ais_and_a_dead_sensor_are_not_background(site):
    tug_and_sea(site)
    record_transits(site / "audio", [Transit(7, "tug", HOUR_S)])
    record(site / "audio", 3 * HOUR_S, np.zeros(24 * 16000))
    assert [row["time"][11:19] for row in labels(site)] == ["09:59:48", "12:00:00"]


def test_a_ship_that_sent_no_type_is_listed_but_is_no_class(site):
    tug_and_sea(site, TUG._replace(kind=""))
    assert [row["label"] for row in labels(site)] == ["unknown", "background"]
    assert [recording.label for recording in recordings(site / "labels.csv")] == ["background"]


def test_a_recorder_on_local_time_gets_its_shift_and_no_labels(site):
    times_s = np.cumsum(np.random.default_rng(1).integers(2500, 9000, 8)).tolist()
    ships = [Transit(227_000_000 + number, "tug", time_s) for number, time_s in enumerate(times_s)]
    record_transits(site / "audio", ships, clock_ahead_s=HOUR_S)
    write_ais(site / "ais.csv", ships, DAY_S)
    assert "--zone UTC+01:00" in refusal(*command(site, *POSITION))
    assert not (site / "labels.csv").exists()
    assert [int(row["vessel"]) for row in labels(site, "--zone", "UTC+01:00")] == [ship.mmsi for ship in ships]


@pytest.mark.parametrize("position", ["48,5", "48.5,-5"])
def test_a_position_that_no_ship_comes_near_gives_no_labels(site, position):
    tug_and_sea(site)
    assert "No ship in the AIS log ever comes" in refusal(*command(site, "--position", position))
    assert not (site / "labels.csv").exists()
    assert not list(site.rglob("*.windows")), "it is refused before any audio is classified"


def test_a_log_of_other_days_is_named_with_both_dates(site):
    record_sea(site / "audio", 5 * DAY_S)
    write_ais(site / "ais.csv", [TUG], HOUR_S)
    message = refusal(*command(site, *POSITION))
    assert "audio is from 2023-06-06" in message
    assert "only from 2023-06-01" in message


def test_what_is_missing_is_named(site):
    tug_and_sea(site)
    assert "--position" in refusal(*command(site))
    assert "--ais" in refusal("label", site / "audio", *POSITION, "--output", site / "labels.csv")
    assert ".csv" in refusal(*command(site, *POSITION, "--output", site))
    for number, path in enumerate(sorted((site / "audio").iterdir())):
        path.rename(path.with_name(f"take{number}.wav"))
    assert "--time-format" in refusal(*command(site, *POSITION))


def test_a_stations_own_position_and_channel_are_used_and_reach_training(site):
    sound = simulate("tug", 1, 0, 24)
    record(site / "audio/pier", -12, np.column_stack([np.zeros_like(sound), sound]))
    write_ais(site / "ais.csv", [TUG], HOUR_S)
    stations = write_text(site / "stations.csv", "station,latitude,longitude,channel\npier,48,-5,2\n")
    uatr(*command(site, "--stations", stations))
    assert [span.channel for recording in recordings(site / "labels.csv") for span in recording.spans] == [2]
    write_text(site / "labels.csv", (site / "labels.csv").read_text().replace(",2\n", ",left\n"))
    assert "line 2: audio_channel is 'left'" in refusal("inspect", site / "labels.csv")


def test_a_ships_name_stays_text(site):
    tug_and_sea(site, TUG._replace(name='=HYPERLINK("A,B")'))
    assert labels(site)[0]["vessel_name"] == '\'=HYPERLINK("A,B")'
    assert [recording.vessel for recording in recordings(site / "labels.csv")] == ["227000001", ""]


def test_a_second_run_classifies_nothing_and_an_edited_manifest_is_kept(site):
    tug_and_sea(site)
    labels(site)
    assert "2 of 2 parts of the audio are already done" in uatr(*command(site, *POSITION)).err
    edited = (site / "labels.csv").read_text().replace("tug", "pilot")
    write_text(site / "labels.csv", edited)
    assert "not replaced" in refusal(*command(site, *POSITION))
    assert (site / "labels.csv").read_text() == edited


def test_the_work_of_analyze_is_used_beside_its_tables(site, tmp_path):
    tug_and_sea(site)
    uatr("analyze", site / "audio", "--model", "builtin", "--output", tmp_path / "out", "--jobs", 1)
    outcome = uatr(*command(site, *POSITION, "--output", tmp_path / "out/labels.csv"))
    assert "2 of 2 parts of the audio are already done" in outcome.err
    assert len(recordings(tmp_path / "out/labels.csv")) == 2


def test_a_southern_latitude_is_not_taken_for_an_option(site):
    tug_and_sea(site)
    write_text(site / "ais.csv", (site / "ais.csv").read_text().replace(",48.", ",-48.").replace(",47.", ",-47."))
    uatr(*command(site, "--position", "-48,-5"))
    assert [row["label"] for row in read_csv(site / "labels.csv")] == ["tug", "background"]


def test_a_buoys_clips_are_labelled_from_the_ais_in_its_log(site):
    silent = Transit(0, "tug", HOUR_S)
    tanker = Transit(227_000_002, "tanker", 2 * HOUR_S, north_m=700)
    write_buoy_log(site, sending=[TUG, tanker], heard=[TUG, silent, tanker], until_s=3 * HOUR_S)
    summary = uatr("label", site, "--output", site / "labels.csv").out
    rows = read_csv(site / "labels.csv")
    assert [(row["label"], row["vessel"]) for row in rows] == [("tug", "227000001"), ("tanker", "227000002")]
    assert [float(row["range_m"]) for row in rows] == pytest.approx([300, 700], abs=2)
    assert [recording.spans[0].length_s() for recording in recordings(site / "labels.csv")] == [10, 10]
    assert "There is no background" in summary
