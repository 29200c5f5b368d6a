"""The built-in model, the presence that it gives to users' models, and the command that trains it."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import scipy.signal
import soxr
from support import QUICK, SHARED, needs_real_audio, read_csv, refusal, scene, uatr, wait_until, write_audio, write_text

from uatr import Classifier
from uatr.runtime.decision import Calibration, Decider
from uatr.runtime.model_file import BUILT_IN_FOLDER
from uatr.runtime.self_test import check_self_test
from uatr.simulation.scenes import soundscape

TEACHER = SHARED.parent / "models/yamnet.tflite"
COUNT = 8 * 16000


@pytest.fixture(scope="module")
def built_in():
    return Classifier()


def presences(classifier, samples, rate_hz=16000):
    return np.array([window.presence for window in classifier.classify(samples, rate_hz)])


def soundscapes(count):
    """Of a seed that the model did not learn from. Every second one has a vessel."""
    return np.concatenate(
        [soundscape(np.random.default_rng([77, n]), 64_000, with_vessel=n % 2 == 1) / 50 for n in range(count)]
    )


def test_it_is_small_self_tested_fit_for_a_coral_and_credits_its_teacher(built_in):
    from uatr.training.edge_tpu import broken_rules

    check_self_test(built_in)
    assert (BUILT_IN_FOLDER / "model.tflite").stat().st_size <= 150_000
    assert broken_rules(built_in.file.network) == []
    assert (built_in.card.labels, built_in.card.simulated) == (("background", "vessel"), False)
    assert "YAMNet" in built_in.card.provenance["teacher"]
    assert "real clips" in built_in.card.known_error


@pytest.mark.parametrize("rate_hz", [2000, 4000, 8000, 48000])
def test_it_finds_a_vessel_at_any_rate_down_to_2_khz(built_in, rate_hz):
    windows = built_in.classify(soxr.resample(scene(("cargo", 8), ("background", 8)), 16000, rate_hz), rate_hz)
    assert [window.label for window in windows] == ["vessel"] * 2 + ["background"] * 2
    assert all(
        window.scores == pytest.approx({"background": 1 - window.presence, "vessel": window.presence})
        for window in windows
    )


@pytest.mark.parametrize("seed", range(40))
def test_plain_noise_of_any_colour_is_never_a_vessel(built_in, seed):
    random = np.random.default_rng(seed)
    white = random.normal(size=COUNT)
    if seed % 2:
        noise = np.fft.irfft(np.fft.rfft(white) * (1 + np.fft.rfftfreq(COUNT, 1 / 16000)) ** random.uniform(-1.5, 1))
    else:
        low_hz = 20 * 50 ** random.random()
        band_hz = low_hz, min(7900, low_hz * random.uniform(1.5, 30))
        band = scipy.signal.butter(random.integers(1, 5), band_hz, "bandpass", fs=16000, output="sos")
        noise = scipy.signal.sosfilt(band, white)
    rate_hz = int(random.choice([2000, 8000, 16000, 16000]))
    assert presences(built_in, soxr.resample(0.03 * noise / noise.std(), 16000, rate_hz), rate_hz).max() < 0.5


@pytest.mark.parametrize("seed", range(20))
def test_a_humming_sensor_is_never_a_vessel(built_in, seed):
    random = np.random.default_rng(seed)
    cycles = random.choice([50, 60]) * random.uniform(0.999, 1.001) * np.arange(COUNT) / 16000
    orders = range(1, random.integers(2, 40), random.integers(1, 3))
    hum = sum(np.sin(2 * np.pi * (order * cycles + random.random())) / order for order in orders)
    assert presences(built_in, 0.05 * hum + 0.05 * 10 ** -random.uniform(0, 3) * random.normal(size=COUNT)).max() < 0.5


@needs_real_audio
def test_it_tells_real_vessels_from_real_whales_and_weather(built_in):
    from benchmarks.presence import find_clips, read

    clips = [clip for clip in find_clips(SHARED) if not clip.is_set_aside]
    found = np.array([presences(built_in, read(clip)).mean() >= 0.5 for clip in clips])
    has_vessel = np.array([clip.has_vessel for clip in clips])
    assert found[has_vessel].mean() >= 0.93
    assert found[~has_vessel].mean() <= 0.07


def test_with_no_model_named_commands_take_the_default_runs_or_else_the_built_in_one(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audio = write_audio(tmp_path / "a.wav", scene(("tug", 24)))

    def labels(*options):
        said = uatr("analyze", audio, "--output", "out", "--jobs", 1, *options).err
        return said, {row["label"] for row in read_csv(tmp_path / "out/windows.csv")}

    said, found = labels()
    assert ("built-in model" in said, "simulated" in said, found) == (True, False, {"vessel"})
    (tmp_path / "runs/default").mkdir(parents=True)
    shutil.copy(model, tmp_path / "runs/default")
    said, found = labels()
    assert ("Using runs/default/model.tflite" in said, found) == (True, {"tug"})
    assert labels("--model", "builtin")[1] == {"vessel"}
    assert "There is no model at" in refusal("analyze", audio, "--output", "out", "--model", "missing.tflite")


def test_a_model_trained_with_no_background_has_the_built_in_presence(built_in, quick_run, tmp_path):
    recipe = write_text(tmp_path / "vessels.toml", QUICK + '[data]\ndrop = ["background"]')
    uatr("features", "--run", quick_run, "--recipe", recipe, "--jobs", 1)
    uatr("train", "--run", quick_run)
    from uatr.training.convert import convert
    from uatr.training.trained import Trained
    from uatr.workflow.run import Run

    run = Run.open(quick_run)
    own = Classifier(convert(Trained.load(run.trained()), run.store, run.split.train, "int8"))
    audio = soundscapes(40)
    assert np.abs(presences(own, audio) - presences(built_in, audio)).mean() < 0.02
    for window in own.classify(audio, 16000):
        assert sum(window.scores.values()) == pytest.approx(1, abs=1e-5)
        assert (window.label == "background") == (window.presence < 0.5)


@pytest.mark.parametrize("no_vessel", [(), ("a",), ("a", "c"), ("a", "b", "c")])
def test_scores_sum_to_1_and_the_label_agrees_with_presence(no_vessel):
    random = np.random.default_rng(0)
    outputs = {
        "presence": random.normal(0, 9, (500, 1)).astype("f"),
        "type": random.normal(0, 60, (500, 3)).astype("f"),
    }
    decider = Decider("abc", no_vessel, Calibration(0.5))
    decided = decider(outputs)
    np.testing.assert_allclose(decided.scores.sum(axis=1), 1, atol=1e-5)
    is_vessel = [decider.names[place] not in (*no_vessel, "background") for place in decided.label]
    assert is_vessel == list(outputs["presence"][:, 0] >= 0)


@pytest.mark.skipif(not TEACHER.exists(), reason="the teacher is not beside this clone")
def test_training_it_again_resumes_after_a_kill(tmp_path):
    command = ["builtin", "--teacher", TEACHER, "--run", tmp_path, "--windows", "128", "--epochs", "30", "--jobs", "1"]
    process = subprocess.Popen([sys.executable, "-m", "uatr", *command], stderr=subprocess.DEVNULL)
    wait_until(lambda: len(list(tmp_path.glob("examples/[!.]*.npz"))) == 2, 200)
    process.kill()
    process.wait()
    said = uatr(*command).err
    assert "0 of 1 shards" in said
    assert "Resuming after epoch" in said
    check_self_test(Classifier(tmp_path / "model.tflite"))
    assert "is not YAMNet" in refusal("builtin", "--teacher", tmp_path / "model.tflite", "--run", tmp_path)
