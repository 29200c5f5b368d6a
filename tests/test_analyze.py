import shutil
import subprocess
import sys
from typing import NamedTuple

import crowsetta
import numpy as np
import pytest
from conftest import AWKWARD_NAMES
from label_scenes import POSITION, record_sea, record_transits
from support import free_port, noise, read_csv, refusal, scene, uatr, wait_until, write_audio, write_text

from uatr.base.cells import as_text, from_text
from uatr.simulation.traffic import Transit, write_ais
from uatr.workflow.run import Run

DAY = scene(("background", 20), ("tug", 60), ("background", 40), ("passengership", 28), ("background", 32))
CLOSE = "--merge-gap", 20


@pytest.fixture
def archive(tmp_path):
    """Three consecutive SoundTrap files over midnight, in folders by day. The tug is in the first two."""
    names = [
        "2026-12-31/6742.261231235900.wav",
        "2027-01-01/6742.270101000000.wav",
        "2027-01-01/6742.270101000100.flac",
    ]
    for name, samples in zip(names, np.split(DAY, 3), strict=True):
        write_audio(tmp_path / "archive" / name, samples)
    return tmp_path / "archive"


def analyze(archive, model, output, *options):
    return uatr("analyze", archive, "--model", model, "--output", output, "--jobs", 1, *options)


def results(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("[!.]*.*")
        if ".cache" not in path.parts
    }


def test_a_passage_is_followed_across_files_and_summed_by_day(archive, model, tmp_path):
    write_text(archive / "broken.wav", "x")
    write_audio(archive / "slow.wav", noise(9), 2000)
    said = analyze(archive, model, tmp_path / "out", "--pictures", *CLOSE)
    assert "broken.wav cannot be read" in said.err
    assert "slow.wav is sampled at 2 kHz" in said.err
    assert "3 files analysed, 2 skipped: 45 windows, 2 passages" in said.out
    tug, ferry = read_csv(tmp_path / "out/events.csv")
    assert (tug["label"], tug["time"], tug["end_time"]) == (
        "tug",
        "2026-12-31T23:59:20.000Z",
        "2027-01-01T00:00:20.000Z",
    )
    assert (tug["file"][-10:], tug["end_file"][-10:], ferry["start_s"]) == ("235900.wav", "000000.wav", "0.0")
    summary = [
        (row["day"], row["label"], row["passages"], round(3600 * float(row["hours"])))
        for row in read_csv(tmp_path / "out/summary.csv")
    ]
    assert summary == [
        ("2026-12-31", "tug", "1", 40),
        ("2027-01-01", "passengership", "1", 28),
        ("2027-01-01", "tug", "0", 20),
    ]
    pictures = ["6742.261231235900-at-20s.png", "6742.270101000100-at-0s.png"]
    assert [path.name for path in sorted(tmp_path.glob("out/pictures/*/*.png"))] == pictures
    # By default the two are one passage, and the other's picture goes.
    analyze(archive, model, tmp_path / "out", "--zone", "UTC+2", "--pictures")
    assert [path.name for path in tmp_path.glob("out/pictures/*/*.png")] == pictures[:1]
    assert read_csv(tmp_path / "out/events.csv")[0]["time"] == "2026-12-31T21:59:20.000Z"


def test_two_recorders_passages_are_never_joined(model, tmp_path):
    for seed, name in enumerate(["1111.270101000000.wav", "2222.270101000024.wav", "one.wav", "one.flac"]):
        write_audio(tmp_path / "archive" / name, scene(("tug", 24)) + noise(24, seed) / 100)
    analyze(tmp_path / "archive", model, tmp_path / "out")
    assert len(read_csv(tmp_path / "out/events.csv")) == len(list(tmp_path.glob("out/audacity/*.txt"))) == 4


@pytest.mark.parametrize("kind", ["raven", "audacity"])
def test_label_files_are_read_by_crowsetta_and_once_corrected_by_features(archive, model, tmp_path, kind):
    output = tmp_path / "out"
    analyze(archive, model, output, *CLOSE)
    path = next(output.glob(f"{kind}/2026-12-31/*"))
    if kind == "raven":
        found = [(box.onset, box.offset, box.label) for box in crowsetta.formats.bbox.Raven.from_file(path).to_bbox()]
    else:
        found = [
            (one.onset_s, one.offset_s, one.label)
            for one in crowsetta.formats.seq.AudSeq.from_file(path).to_seq().segments
        ]
    assert found == [(20, 60, "tug")]

    path.write_text(corrected := path.read_text().replace("tug", "Trawler"))
    assert "you have edited" in analyze(archive, model, output, *CLOSE).err
    assert path.read_text() == corrected
    for right in list(output.glob(f"{kind}/2027-01-01/*")):
        (output / kind / "checked").mkdir(exist_ok=True)
        shutil.move(right, output / kind / "checked")
    uatr("features", output / kind, "--run", tmp_path / "run", "--jobs", 1)
    recordings = Run.open(tmp_path / "run").store.recordings
    assert [(item.spans[0].start_s, item.spans[0].end_s, item.label) for item in recordings] == [
        (20, 60, "trawler"),
        (0, 20, "trawler"),  # the same passage, so the second run gave it the corrected label
        (0, 28, "passengership"),
    ]
    other = next(output.glob(f"{'audacity' if kind == 'raven' else 'raven'}/2026-12-31/*"))
    other.write_text(other.read_text().replace("trawler", "dredger"))
    assert "labels of" in refusal("features", output, "--run", tmp_path / "run")


def test_a_dead_stretch_is_marked_so_that_it_never_becomes_background(model, tmp_path):
    file = write_audio(tmp_path / "a.wav", np.r_[scene(("background", 8)), np.zeros(8 * 16000)])
    analyze(file, model, tmp_path / "out")
    assert (tmp_path / "out/audacity/a.txt").read_text() == "8.000000\t16.000000\tno_signal\n"


def test_names_stay_text_in_a_spreadsheet(awkward_model, tmp_path):
    file = write_audio(tmp_path / "a;=1+1.wav", scene(("cargo", 24)))
    analyze(file, awkward_model, tmp_path / "out")
    (event,) = read_csv(tmp_path / "out/events.csv")
    assert (event["label"], event["file"][-11:]) == (f"'{AWKWARD_NAMES[1]}", "a;'=1+1.wav")
    assert float(event["level_db"]) < 0


def test_guarding_a_cell_leaves_no_formula_and_can_be_undone():
    random = np.random.default_rng(0)
    for _ in range(2000):
        text = "".join(random.choice(list('=+-@;\t "a1'), 5))
        assert from_text(as_text(text)) == text
        assert not any(
            part.lstrip(' "').startswith(tuple("=+-@")) for part in as_text(text).replace("\t", ";").split(";")
        )


@pytest.fixture(scope="module")
def large(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("large")
    for number in range(24):
        write_audio(folder / f"archive/{'ab'[number % 2]}/20270101_{number:02}0000.wav", np.roll(DAY, 99_000 * number))
    analyze(folder / "archive", model, folder / "local")
    return folder


def test_a_run_that_is_killed_and_resumed_equals_one_that_is_not(large, model, tmp_path):
    command = ["analyze", large / "archive", "--model", model, "--output", tmp_path, "--jobs", "2"]
    process = subprocess.Popen([sys.executable, "-m", "uatr", *command])
    wait_until(lambda: list(tmp_path.glob(".cache/[!.]*.windows")))
    process.kill()
    assert process.wait() != 0
    assert "already done" in uatr(*command).err
    assert results(tmp_path) == results(large / "local")


class Cluster(NamedTuple):
    address: str
    client: object
    workers: list


@pytest.fixture
def cluster():
    """A real scheduler and two workers, on loopback."""
    from distributed import Client

    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    no_dashboard = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    scheduler = [*dask, "scheduler", "--host", address, *no_dashboard]
    worker = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", "--host", "127.0.0.1", *no_dashboard]
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in (scheduler, worker, worker)]
    try:
        with Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, 90)
            yield Cluster(address, client, processes[1:])
    finally:
        for process in processes:
            process.kill()


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_results(cluster, large, model, small_set, tmp_path):
    output = tmp_path / "out"
    command = [sys.executable, "-m", "uatr", "analyze", large / "archive", "--model", model, "--output", output]
    process = subprocess.Popen([*command, "--scheduler", cluster.address])
    try:
        wait_until(lambda: list(output.glob(".cache/[!.]*.windows")))
        cluster.workers[0].kill()
        assert len(list(output.glob(".cache/[!.]*.windows"))) < 24  # so there was still work to lose
        assert process.wait(200) == 0
    finally:
        process.kill()
    assert results(output) == results(large / "local")

    plan = write_text(tmp_path / "plan.toml", "recipes = {}\nfolds.vessel = 2")
    for run, where in (("far", ["--scheduler", cluster.address]), ("near", ["--jobs", 1])):
        uatr("features", small_set, "--run", tmp_path / run, *where)
        uatr("compare", "--plan", plan, "--run", tmp_path / run, *where)
        shutil.rmtree(tmp_path / run / "compare/results")
    assert results(tmp_path / "far") == results(tmp_path / "near")


def test_a_dask_cluster_gives_the_local_levels_ships_pictures_and_labels(cluster, model, tmp_path):
    ships = [Transit(227_000_001, "tug", 0), Transit(227_000_002, "tanker", 3600)]
    record_transits(tmp_path / "audio", ships, seconds=140)  # long enough for each to be a job of its own
    record_sea(tmp_path / "audio", 3 * 3600)
    inputs = tmp_path / "audio", "--ais", write_ais(tmp_path / "ais.csv", ships, 4 * 3600), *POSITION

    def jobs_done():
        return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    for run, where in (("near", ["--jobs", 1]), ("far", ["--scheduler", cluster.address])):
        uatr("analyze", *inputs, "--model", model, "--output", tmp_path / run, "--pictures", *where)
        jobs_before_label = jobs_done()
        uatr("label", *inputs, "--output", tmp_path / run / "label/labels.csv", *where)
    assert jobs_before_label == 3 + len(ships)  # the files, and the pictures
    assert jobs_done() - jobs_before_label == 3

    far = tmp_path / "far"
    assert results(far) == results(tmp_path / "near")
    assert [row["mmsi"] for row in read_csv(far / "events.csv")] == [str(ship.mmsi) for ship in ships]
    assert [row["label"] for row in read_csv(far / "label/labels.csv")] == ["tug", "tanker", "background"]
    assert sum(float(row["seconds"]) for row in read_csv(far / "levels.csv")) == 2 * 140 + 24
    assert len(list(far.glob("pictures/*.png"))) == len(ships)
