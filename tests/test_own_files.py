"""No command replaces or removes a file that uatr did not write."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import QUICK, ROOT, read_csv, refusal, scene, uatr, write_audio, write_text

from uatr.base.ownership import RECORD, Output, writing
from uatr.base.storage import locked
from uatr.base.storage import write_text as write_own

SINCE_0_2_0 = ["hourly.csv", "levels.csv", "survey.html"]
TABLES = ["windows.csv", "events.csv", "summary.csv", *SINCE_0_2_0]
FEATURES = ["run.json", "features.json", "skipped.txt", "split.csv"]
TRAINING = ["model.keras", "checkpoint.npz", "start.keras"]
SCORES = ["metrics.json", "report.html"]
SIMULATED = ["simulated/manifest.csv", "simulated/tug/00-0.wav"]
DEMO_ONLY = ["example.wav", "practice/recordings/simulated-buoy/20230601T100000.wav", "survey/survey.html"]
REPLACED = {
    "features": FEATURES,
    "train": TRAINING,
    "final": ["final/model.keras", "final/checkpoint.npz", "start.keras", "folds/folds.json"],
    "export": ["model.tflite"],
    "evaluate": SCORES,
    "crossval": [*TRAINING, *SCORES, "folds/folds.json"],
    "compare": [f"compare/results/plan/results.{ending}" for ending in ("json", "csv", "svg", "txt")],
    "demo": [*FEATURES, *TRAINING, *SCORES, *SIMULATED, "model.tflite", *DEMO_ONLY],
    "score": SCORES,
    "analyze": [*TABLES, "skipped.txt", ".tables.json", "raven/label-sources.tsv", ".cache"],
    "log": TABLES,
}
BESIDE = [
    *(".lock", ".partial-download", ".partial-12-events.csv", ".cache/pip/a", ".cache/a.windows", ".cache/a.npy"),
    *("features/a.tfrecord", "features/a.json", "features/.partial-1", "folds/fold-1/model.keras", "folds/run-2"),
    *("pictures/a.png", "audacity/a.txt", "raven/a.Table.1.selections.txt", "simulated/b.wav", "compare/.lock"),
    *("compare/features/a.tfrecord", "compare/folds/fold-1/result.json", "final/notes.txt"),
]
NEED_FEATURES = ("train", "final", "export", "evaluate", "crossval")


def plant(folder, names):
    for name in names:
        write_text(folder / name, json.dumps({"format": 1, "mine": name}))
    return {name: (folder / name).read_bytes() for name in names}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def commands(tmp_path, small_set, model):
    """Each command that writes, aimed at one folder."""
    shutil.unpack_archive(min(ROOT.glob("tests/stored/*.zip")), tmp_path / "stored")
    audio = write_audio(tmp_path / "a.wav", scene(("tug", 24)))
    recipe = write_text(tmp_path / "quick.toml", QUICK.replace("epochs = 2", "epochs = 1"))
    plan = write_text(tmp_path / "plan.toml", "recipes = {}\nfolds.vessel = 2")
    run, output, alone = ["--run", tmp_path / "theirs"], ["--output", tmp_path / "theirs"], ["--jobs", 1]
    return {
        "features": ["features", small_set, "--recipe", recipe, *run, *alone],
        "train": ["train", *run],
        "crossval": ["crossval", "--folds", 2, *run, *alone],
        "final": ["train", "--final", *run, *alone],
        "export": ["export", "--precision", "float32", *run],
        "evaluate": ["evaluate", *run],
        "compare": ["compare", small_set, "--plan", plan, *run, *alone],
        "demo": ["demo", "--recipe", recipe, *run],
        "score": ["score", small_set, "--model", model, *output, *alone],
        "analyze": ["analyze", audio, "--pictures", "--model", model, *output, *alone],
        "log": ["log", tmp_path / "stored/log", *output],
    }


@pytest.mark.parametrize("command", REPLACED)
def test_a_command_names_a_foreign_file_in_its_way_and_touches_nothing(command, commands, tmp_path):
    folder = tmp_path / "theirs"
    if command in NEED_FEATURES:
        uatr(*commands["features"])
    for name in REPLACED[command]:
        plant(folder, [name])
        before = contents(folder)
        assert str(folder / name) in refusal(*commands[command])
        assert {**contents(folder), ".lock": b""} == {**before, ".lock": b""}
        (folder / name).unlink()


@pytest.mark.parametrize("chain", ["features train crossval final export evaluate compare", "score", "analyze", "log"])
def test_foreign_files_beside_ours_are_left_alone(chain, commands, tmp_path):
    folder, chain = tmp_path / "theirs", chain.split()
    taken = {name for command in chain for name in REPLACED[command]} | {".cache"}
    theirs = plant(folder, [*BESIDE, *{name for names in REPLACED.values() for name in names} - taken])
    for command in [*chain, chain[0]]:
        uatr(*commands[command])
    assert theirs.items() <= contents(folder).items()


def test_the_demo_leaves_foreign_files_beside_its_own(commands, demo, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "theirs")
    theirs = plant(folder, BESIDE)
    printed = uatr(*commands["demo"]).out
    assert printed.endswith(f"The survey report is {folder / 'survey/survey.html'}\n")
    assert '"type"' not in printed  # the runner's JSON is summed up, not shown
    assert theirs.items() <= contents(folder).items()


def test_new_features_remove_our_outdated_report_but_not_the_users(commands, demo, tmp_path):
    folder = tmp_path / "theirs"
    theirs = plant(folder, ["metrics.json"])
    shutil.copy(demo / "report.html", folder)
    uatr(*commands["features"])
    assert theirs.items() <= contents(folder).items()
    assert not (folder / "report.html").exists()


def test_a_model_of_a_later_format_is_not_trained_over(quick_run):
    with zipfile.ZipFile(quick_run / "model.keras", "w") as archive:
        archive.writestr("uatr.json", '{"format": 99}')
    before = contents(quick_run)
    assert "Upgrade" in refusal("train", "--run", quick_run)
    assert contents(quick_run) == before


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize(("first", "second"), [("analyze", "log"), ("log", "analyze")])
def test_tables_belong_to_the_command_that_wrote_them_until_they_are_edited(
    first, second, has_record, commands, tmp_path
):
    folder, events = tmp_path / "theirs", tmp_path / "theirs/events.csv"
    uatr(*commands[first])
    if not has_record:  # as release 0.2.0 left it
        for name in (RECORD, *SINCE_0_2_0):
            (folder / name).unlink()
        shutil.rmtree(folder / "pictures", ignore_errors=True)  # which had other names
        last_columns = {"events.csv": b",simulated", "windows.csv": b",simulated", "summary.csv": b",hours_listened"}
        for name, last in last_columns.items():
            header, _, rows = (folder / name).read_bytes().partition(b"\r\n")
            (folder / name).write_bytes(header.partition(last)[0] + last + b"\r\n" + rows)
    assert "windows.csv" in refusal(*commands[second])
    ours, status = events.read_bytes(), events.stat()
    events.write_bytes(ours + b"my own note\r\n")
    os.utime(events, (status.st_atime, status.st_mtime + 600))
    assert "events.csv" in refusal(*commands[first])
    events.write_bytes(ours)
    uatr(*commands[first])
    assert read_csv(folder / "windows.csv")


def test_a_foreign_file_with_a_pictures_name_is_kept(commands, tmp_path):
    theirs = plant(tmp_path / "theirs", ["pictures/a-at-0s.png"])
    assert "a-at-0s.png" in refusal(*commands["analyze"])
    assert theirs.items() <= contents(tmp_path / "theirs").items()


@pytest.mark.parametrize("stage", ["export", "evaluate"])
def test_a_stage_stays_out_of_a_folder_that_another_is_working_in(quick_run, stage):
    with locked(quick_run):
        assert "Another command" in refusal(stage, "--run", quick_run)


@pytest.mark.parametrize("renamed", [False, True])
def test_a_stop_on_either_side_of_the_rename_leaves_the_file_ours(tmp_path, monkeypatch, renamed):
    def write(text):
        with writing(tmp_path, "a test", {"a.txt": Output()}):
            write_own(tmp_path / "a.txt", text)

    def stop(scratch, path):
        if renamed:
            scratch.rename(path)
        raise KeyboardInterrupt

    write("first")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop)
        write("second")
    write("third")
    assert (tmp_path / "a.txt").read_text() == "third"


def test_damage_to_the_cache_never_changes_the_results(model, tmp_path):
    for number, label in enumerate(["tug", "cargo", "tanker"]):
        write_audio(tmp_path / f"archive/{number}.wav", scene((label, 24)))
    folder, random = tmp_path / "out", np.random.default_rng(0)
    command = ["analyze", tmp_path / "archive", "--model", model, "--output", folder, "--jobs", 1]
    for options in [[]] * 20 + [["--pictures"]] * 2:
        uatr(*command, *options)
        whole = contents(folder)
        for path in random.choice([*sorted(folder.glob(".cache/*")), folder / ".tables.json"], 2, replace=False):
            data = path.read_bytes()
            start, end = sorted(random.integers(len(data) + 1, size=2))
            zeroed = data[:start] + bytes(int(end - start)) + data[end:]
            path.write_bytes([data[:start], data[: start // 8 * 8], zeroed, bytes(len(data))][random.integers(4)])
        assert "edited" not in uatr(*command, *options).err
        assert contents(folder) == whole


def test_no_bad_file_stops_an_archive_or_a_data_set(model, tmp_path):
    data = tmp_path / "data"
    good = write_audio(data / "tug/a.wav", scene(("tug", 12))).read_bytes()
    write_audio(data / f"cargo/{'b' * 250}.wav", scene(("cargo", 12)))
    write_audio(data / "cargo/20270101T000000+2399.wav", scene(("cargo", 16)))
    for name in ("loop.wav", "loop"):
        (data / "tug" / name).symlink_to(name)
    for name in ("tug/pipe.wav", "manifest.csv"):
        os.mkfifo(data / name)
    (data / "tug/gone.wav").symlink_to("nowhere")
    fast = good[:24] + (1 << 31).to_bytes(4, "little") + good[28:]
    (data / "tug/fast.wav").write_bytes(fast)
    (data / "tug/unfinished.wav").write_bytes(fast[:40] + bytes(4) + fast[44:])
    (data / "tug/closed").mkdir(0)
    bad = ["loop.wav", "loop cannot", "pipe.wav", "gone.wav", "fast.wav", "unfinished.wav"]
    bad += ["closed cannot"] if os.geteuid() else []  # root reads every folder
    analysed = uatr("analyze", data, "--model", model, "--output", tmp_path / "out", "--jobs", 1)
    prepared = uatr("features", data, "--run", tmp_path / "run", "--jobs", 1)
    (data / "tug/closed").rmdir()
    assert "3 files analysed" in analysed.out
    assert "3 recordings ready" in prepared.out
    for said in (analysed.err, prepared.err, (tmp_path / "out/skipped.txt").read_text()):
        assert [name for name in bad if name not in said] == []
