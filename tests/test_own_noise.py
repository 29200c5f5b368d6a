import json
import shutil

import numpy as np
import pytest
import soundfile
from support import QUICK, noise, refusal, uatr, write_text

from uatr.frontend.inputs import network_inputs
from uatr.runtime.classifier import Classifier
from uatr.runtime.network import PRESENCE, TYPE
from uatr.simulation.own_noise import under_way
from uatr.simulation.scenes import soundscape, vessel
from uatr.simulation.signals import RATE_HZ, gain, sample_count
from uatr.training.presence import presence_of
from uatr.training.record import read_record
from uatr.training.teaching import simulated_vessel, taught
from uatr.training.trained import Trained
from uatr.workflow.run import Run

VEHICLE = 0


def write_sound(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE_HZ)


def thruster(dive, seconds):
    return under_way(VEHICLE, dive, seconds) / 20


def share_heard(classifier, clips):
    return np.mean([window.presence >= 0.5 for clip in clips for window in classifier.classify(clip, RATE_HZ)])


def share_of_thruster(trained, run):
    """Of the held-out windows that a Keras model takes for a vessel."""
    return np.mean(trained.score.stored(run.store, run.store.windows(run.split.test))[PRESENCE] >= 0)


def type_weights(trained):
    layers = [layer for layer in trained.network.layers if layer is not presence_of(trained.network)]
    return {layer.name: [weight.tobytes() for weight in layer.get_weights()] for layer in layers}


@pytest.fixture(scope="session")
def lesson(once):
    """Ten minutes of a thruster in one file, taken through every stage."""

    def build(folder):
        write_sound(folder / "data/background/dive.wav", thruster(0, 600))
        uatr("features", folder / "data", "--run", folder / "run", "--jobs", 1)
        said = [uatr(stage, "--run", folder / "run").out for stage in ("train", "export", "evaluate")]
        write_text(folder / "said.txt", "".join(said))

    return once("own_noise", build)


@pytest.fixture(scope="session")
def deaf_to_it(lesson):
    return Classifier(lesson / "run/model.tflite")


def test_new_audio_of_a_learnt_thruster_gives_no_passage(deaf_to_it):
    audio = thruster(1, 300)
    assert Classifier().passages(audio, RATE_HZ)
    assert not deaf_to_it.passages(audio, RATE_HZ)
    assert {window.label for window in deaf_to_it.classify(audio, RATE_HZ)} == {"background"}


def test_vessels_10_db_above_a_learnt_thruster_are_found(deaf_to_it):
    random, beds = np.random.default_rng(5), np.split(thruster(2, 240), 60)
    clips = [vessel(random, len(bed)) * bed.std() + bed * gain(-10) for bed in beds]
    assert share_heard(deaf_to_it, clips) >= 0.8
    assert "vessel" in {deaf_to_it.classify(clip, RATE_HZ)[0].label for clip in clips[:5]}


def test_teaching_changes_little_at_other_sites(deaf_to_it):
    random = np.random.default_rng(6)
    for with_vessel in (False, True):
        clips = [soundscape(random, sample_count(4), with_vessel=with_vessel) / 20 for _ in range(60)]
        assert share_heard(deaf_to_it, clips) == pytest.approx(share_heard(Classifier(), clips), abs=0.06)


def test_the_stages_say_what_was_learnt_and_what_it_cost(lesson):
    said, metrics = (lesson / "said.txt").read_text(), json.loads((lesson / "run/metrics.json").read_text())
    assert said.count("held-out background's windows") == said.count("10 dB above") == 2
    assert "keeps to the Edge TPU's rules" in said
    assert metrics["heard_as_vessel"]["before"]["background"] > 0.5
    assert metrics["heard_as_vessel"]["after"]["background"] == 0
    assert "up to date" in uatr("train", "--run", lesson / "run").out
    assert "no vessels" in refusal("crossval", "--run", lesson / "run")


def test_teaching_is_repeatable_and_never_reads_the_held_out_end(lesson, tmp_path):
    audio = thruster(0, 600)
    audio[-55 * RATE_HZ :] = noise(55)
    write_sound(tmp_path / "data/background/dive.wav", audio)
    uatr("features", tmp_path / "data", "--run", tmp_path / "run", "--jobs", 1)
    uatr("train", "--run", tmp_path / "run")
    assert read_record(tmp_path / "run/model.keras").weights == read_record(lesson / "run/model.keras").weights


def test_a_model_keeps_its_types_when_it_is_taught(lesson, demo, tmp_path):
    uatr("features", lesson / "data", "--run", tmp_path, "--jobs", 1)
    assert "will not know" not in uatr("train", "--run", tmp_path, "--from", demo).err
    run, old, new = Run.open(tmp_path), Trained.load(demo / "model.keras"), Trained.load(tmp_path / "model.keras")
    windows = [simulated_vessel(number, run.store.settings) for number in range(8)]
    assert (new.record.labels, new.record.calibration) == (old.record.labels, old.record.calibration)
    assert type_weights(new) == type_weights(old)
    # TensorFlow fuses the two graphs differently, which moves the last bit.
    assert new.score(windows)[TYPE] == pytest.approx(old.score(windows)[TYPE], abs=1e-4)
    assert np.all(new.score(windows)[PRESENCE] <= old.score(windows)[PRESENCE] + 1e-4)

    uatr("export", "--run", tmp_path)
    assert (tmp_path / "model.tflite").stat().st_size < 300_000
    exported, first = Classifier(tmp_path / "model.tflite"), Run.open(demo)
    assert not exported.passages(thruster(1, 120), RATE_HZ)
    # Its int8 ranges were set without any of the vessels that the types came from.
    windows = [first.store.read(*window[:2]) for window in first.store.windows(first.split.test)]
    found = [exported.network(network_inputs(window, run.store.settings))[TYPE].argmax() for window in windows]
    assert np.mean(found == old.score(windows)[TYPE].argmax(axis=1)) >= 0.95


def test_background_beside_types_is_learnt_too(lesson, small_set, tmp_path):
    shutil.copytree(small_set, tmp_path / "data", ignore=shutil.ignore_patterns("*.csv"))
    for dive in range(3, 7):
        write_sound(tmp_path / f"data/noise/dive{dive}/a.wav", thruster(dive, 60))
    recipe = write_text(tmp_path / "recipe.toml", QUICK)
    uatr("features", tmp_path / "data", "--recipe", recipe, "--run", tmp_path / "run", "--jobs", 1)
    uatr("train", "--run", tmp_path / "run")
    assert share_of_thruster(Trained.load(tmp_path / "run/model.keras"), Run.open(lesson / "run")) < 0.1


def test_types_that_are_learnt_later_keep_the_lesson(lesson, quick_run):
    uatr("train", "--run", quick_run, "--from", lesson / "run")
    trained = Trained.load(quick_run / "model.keras")
    assert TYPE in trained.network.output
    assert share_of_thruster(trained, Run.open(lesson / "run")) == 0


def test_a_second_lesson_keeps_the_first(lesson, tmp_path):
    write_sound(tmp_path / "data/noise/pump.wav", under_way(4, 0, 180, blade_hz=37) / 20)
    uatr("features", tmp_path / "data", "--run", tmp_path / "run", "--jobs", 1)
    uatr("train", "--run", tmp_path / "run", "--from", lesson / "run")
    first, second = Run.open(lesson / "run"), Run.open(tmp_path / "run")
    trained = Trained.load(second.trained())
    assert share_of_thruster(Trained.load(first.trained()), second) > 0.5
    assert share_of_thruster(trained, first) == share_of_thruster(trained, second) == 0


def test_each_recording_is_learnt_from_and_background_that_misleads_nobody_changes_nothing(tmp_path):
    for seed, seconds in enumerate((5, 9, 13, 61)):
        write_sound(tmp_path / f"data/background/{seed}.wav", noise(seconds, seed))
    uatr("features", tmp_path / "data", "--run", tmp_path / "run", "--jobs", 1)
    run, built_in = Run.open(tmp_path / "run"), presence_of(None)
    split = run.split
    assert {piece.recording for piece in split.train} == {0, 1, 2, 3}
    assert sorted(run.store.windows(split.train + split.validation + split.test)) == run.store.windows(
        run.store.whole()
    )
    assert taught(built_in, run.store, split.train, run.recipe) is built_in


def test_background_alone_is_refused_for_a_network_that_lacks_the_built_in_presence(tmp_path):
    write_sound(tmp_path / "data/background/sea.wav", noise(20))
    recipe = write_text(tmp_path / "recipe.toml", "[front_end]\nchannels = 32\n")
    uatr("features", tmp_path / "data", "--recipe", recipe, "--run", tmp_path / "run", "--jobs", 1)
    assert "The data has no vessels" in refusal("train", "--run", tmp_path / "run")
