import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile
from support import noise, refusal, uatr, wait_until, write_audio, write_files, write_text

from uatr import gammatone_envelope
from uatr.base.storage import locked
from uatr.features.extract import read_shards
from uatr.workflow.recipe import BUILT_IN, FOLDER, changes_in, recipe_from
from uatr.workflow.run import Run


def contents(folder):
    store = Run.open(folder).store
    return [(store.recordings[n].name, start, store.read(n, start)) for n, start, _ in store.windows(store.whole())]


def test_stored_features_are_the_front_ends_and_tensorflow_reads_the_records(tmp_path):
    from uatr.training.backend import tf

    paths = write_files(tmp_path / "data", ["a/1.wav", "b/1.wav"], 70)
    uatr("features", tmp_path / "data", "--run", tmp_path / "run", "--jobs", 1)
    store, expected = (Run.open(tmp_path / "run").store, gammatone_envelope(soundfile.read(paths[0])[0], 16000).T)
    for start in (0, 3000, len(expected) - 398):  # the second spans two records
        np.testing.assert_array_equal(store.read(0, start)["envelope"], expected[start : start + 398])
    records = tf.data.TFRecordDataset(str(store.folder / store.stored[0].shard)).take(3)
    values = [
        tf.train.Example.FromString(record.numpy()).features.feature["envelope"].bytes_list.value[0]
        for record in records
    ]
    assert b"".join(values) == expected.tobytes()


def test_a_second_run_computes_only_what_changed_and_drops_what_was_removed(tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    paths = write_files(data, [f"{label}/{n}.wav" for label in "ab" for n in range(3)])
    assert "(6 newly computed)" in uatr("features", data, "--run", run).out
    assert "(0 newly computed)" in uatr("features", "--run", run).out
    paths[0].unlink()
    write_audio(paths[1], noise(9))
    assert "has changed" in refusal("train", "--run", run)
    assert "5 recordings ready (1 newly computed)" in uatr("features", "--run", run).out
    assert len(read_shards(run / "features")) == 5
    uatr("features", data, "--run", tmp_path / "fresh")
    np.testing.assert_equal(contents(run), contents(tmp_path / "fresh"))


def test_a_run_that_is_killed_at_any_point_resumes_to_the_same_features(tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    write_files(data, [f"{label}/{n}.wav" for label in "ab" for n in range(10)], 70)
    random, killed = np.random.default_rng(0), 0
    for jobs in (1, 2, 1, 2):
        before = set(run.glob("features/*"))
        process = subprocess.Popen([sys.executable, "-m", "uatr", "features", data, "--run", run, "--jobs", str(jobs)])
        wait_until(lambda: set(run.glob("features/*")) - before or process.poll() is not None)  # noqa: B023
        time.sleep(random.uniform(0, 0.15))
        process.kill()
        killed += process.wait() != 0
    assert killed
    uatr("features", "--run", run, "--jobs", 1)
    uatr("features", data, "--run", tmp_path / "fresh", "--jobs", 1)
    np.testing.assert_equal(contents(run), contents(tmp_path / "fresh"))
    assert not list(run.rglob(".partial-*"))


def test_each_bad_file_is_named_with_its_cause_and_skipped(tmp_path):
    data = tmp_path / "data"
    write_files(data, ["a/1.wav", "b/1.wav"], 9)
    write_text(data / "a/empty.wav", "")
    write_text(data / "a/damaged.wav", "not audio")
    write_audio(data / "a/short.wav", noise(1))
    write_audio(data / "a/nan.wav", np.r_[noise(40), np.nan], subtype="FLOAT")
    said = uatr("features", data, "--run", tmp_path / "run")
    for cause in ("empty.wav is empty", "damaged.wav cannot be read", "short.wav gives 1 s", "nan.wav holds NaN"):
        assert cause in said.err
    assert "2 recordings ready" in said.out
    assert "4 skipped" in said.out
    (data / "a/1.wav").unlink()
    assert "No usable recording is left in a" in refusal("features", "--run", tmp_path / "run")


def test_data_that_cannot_be_learnt_from_is_refused_and_leaves_no_run(tmp_path):
    write_files(tmp_path / "data", ["tug/1.wav", "tug/2.wav"])
    assert "one class only" in refusal("features", tmp_path / "data", "--run", tmp_path / "run")
    assert "does not exist" in refusal("features", tmp_path / "nowhere", "--run", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_folder_inside_the_data_is_not_data(tmp_path):
    write_files(tmp_path, ["a/1.wav", "b/1.wav"], 9)
    uatr("features", tmp_path, "--run", tmp_path / "runs/default")
    write_files(tmp_path, ["runs/default/example.wav"])
    assert Run.open(tmp_path / "runs/default").store.labels == ["a", "b"]


@pytest.mark.parametrize("stage", ["train", "evaluate", "export", "crossval"])
def test_a_stage_that_is_run_too_early_names_the_one_before(tmp_path, stage):
    assert "make features" in refusal(stage, "--run", tmp_path / "run")


def test_outside_a_clone_a_remedy_names_the_program_and_not_make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "`uatr features PATH --run 'my run'`" in refusal("train", "--run", "my run")
    assert "`uatr features PATH && uatr train && uatr export`" in refusal("stream", "--input", "a.wav", "--model", "m")


def test_a_changed_recipe_or_a_lost_shard_is_noticed(quick_run):
    assert "make train" in refusal("evaluate", "--run", quick_run)
    write_text(quick_run.with_name("recipe.toml"), "[front_end]\nchannels = 32")
    assert "has changed" in refusal("train", "--run", quick_run)
    uatr("features", "--run", quick_run, "--jobs", 1)
    shard = next(quick_run.glob("features/*.tfrecord"))
    shard.write_bytes(shard.read_bytes()[:-9])
    assert "cut short" in refusal("train", "--run", quick_run)


def test_a_run_opens_elsewhere_without_its_data_or_recipe(quick_run, tmp_path):
    before = contents(quick_run)
    shutil.rmtree(tmp_path / "data")
    (tmp_path / "recipe.toml").unlink()
    np.testing.assert_equal(contents(quick_run.rename(tmp_path / "moved")), before)


def test_the_simulated_set_never_replaces_a_users_run(quick_run, tmp_path):
    assert "your own data" in refusal("demo", "--run", quick_run)
    assert "simulated audio" not in uatr("features", "--run", quick_run).err
    write_text(tmp_path / "board/model.tflite", "a model copied here")
    assert "holds a model" in refusal("features", "--run", tmp_path / "board")


def test_two_commands_cannot_work_in_one_run(quick_run):
    with locked(quick_run):
        assert "Another command" in refusal("features", "--run", quick_run)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[training]\nepocs = 3", "Did you mean epochs"),
        ("[trainig]\nepochs = 3", "Did you mean training"),
        ('[training]\nepochs = "3"', "whole number"),
        ("[training]\nepochs = 0", "from 1 to"),
        ('[split]\nby = "ship"', "one of"),
        ('base = "tiny"', "base must be"),
        ("[training]\nunknown = false", "no longer a setting"),
        ("[training\n", "not valid TOML"),
    ],
)
def test_a_wrong_recipe_names_the_key(tmp_path, text, words):
    assert words in refusal("features", "--run", tmp_path / "run", "--recipe", write_text(tmp_path / "r.toml", text))


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_copy_of_a_built_in_recipe_is_that_recipe(tmp_path, name):
    copy = write_text(tmp_path / "copy.toml", (FOLDER / f"{name}.toml").read_text().replace("\n", "\r\n"), "utf-8-sig")
    assert recipe_from(changes_in(str(copy))) == recipe_from(changes_in(name))


@pytest.mark.parametrize(
    "change", [{"network": {"width": 2}}, {"network": {"start": "nothing"}}, {"front_end": {"channels": 32}}]
)
def test_a_network_that_starts_from_nothing_trains_for_longer_unless_told_otherwise(change):
    assert recipe_from({}).training.epochs == 3
    assert recipe_from(change).training.epochs == 10
    told = recipe_from({**change, "training": {"epochs": 4}}).training
    assert (told.epochs, told.refit_epochs) == (4, 10)
