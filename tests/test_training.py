import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import QUICK, of_type, read_json, refusal, scene, streamed, uatr, wait_until, write_audio, write_text

from uatr import Classifier, UatrError
from uatr.datasets.catalogue import Piece
from uatr.simulation.demo import write_data_set
from uatr.training import convert
from uatr.training.augment import Augmenter
from uatr.training.backend import tf
from uatr.training.calibrate import calibrate
from uatr.training.edge_tpu import COMPILER, broken_rules, compile_for_edge_tpu
from uatr.training.record import read_record
from uatr.training.sampler import Sampler
from uatr.training.trained import Trained
from uatr.workflow.recipe import recipe_from
from uatr.workflow.run import Run


def test_classes_are_drawn_equally_however_much_audio_each_has(quick_run):
    run = Run.open(quick_run)
    lopsided = [piece for piece in run.store.whole() if piece.recording in (0, 1, 2)] + [Piece(3, 0, 398)]
    sampler = Sampler(run.store, lopsided, run.recipe)
    drawn = np.concatenate([sampler.batch(number).targets.argmax(axis=1) for number in range(40)])
    assert np.mean(drawn == 1) == pytest.approx(0.5, abs=0.1)
    np.testing.assert_equal(sampler.batch(3), sampler.batch(3))


def test_a_change_of_speed_moves_lines_and_rhythm_together():
    spectrum, envelope = np.zeros((4, 1000), np.float32), np.zeros((398, 64), np.float32)
    spectrum[:, 199], envelope[::22] = 1, 1
    faster = Augmenter(recipe_from({})).sped_up(
        [{"envelope": envelope, "spectrum": np.pad(spectrum, ((0, 0), (0, 200)))}], np.array([1.1])
    )
    assert faster["spectrum"][0, 0].argmax() == 219
    assert list(np.flatnonzero(faster["envelope"][0, :100, 30])) == [0, 20, 40, 60, 80]


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    honest = random.normal(0, 1.5, (6000, 3))
    classes = (honest + random.gumbel(size=honest.shape)).argmax(axis=1)
    assert calibrate((2 * honest).astype(np.float32), classes).temperature == pytest.approx(2, rel=0.4)


def test_a_killed_training_resumes_to_the_same_weights_and_never_learns_from_the_test_side(quick_run, tmp_path):
    write_text(tmp_path / "recipe.toml", QUICK.replace("epochs = 2", "epochs = 6"))
    twin = shutil.copytree(quick_run, tmp_path / "twin")
    process = subprocess.Popen([sys.executable, "-m", "uatr", "train", "--run", quick_run])
    run = Run.open(twin)
    for piece in run.split.test:  # huge values, which would change every weight
        stored = run.store.stored[piece.recording]
        with (twin / "features" / stored.shard).open("r+b") as file:
            file.seek(stored.extent[0])
            file.write(b"\x47" * (stored.extent[1] - stored.extent[0]))
    wait_until((quick_run / "checkpoint.npz").exists, 200)
    process.kill()
    process.wait()
    assert "Resuming after epoch" in uatr("train", "--run", quick_run).err
    uatr("train", "--run", twin)
    assert read_record(quick_run / "model.keras") == read_record(twin / "model.keras")
    assert "up to date" in uatr("train", "--run", twin).out
    write_text(tmp_path / "recipe.toml", QUICK)
    assert "before the data or the recipe changed" in refusal("export", "--run", twin)


def test_the_paper_recipe_keeps_its_best_epoch_and_exports_and_streams(quick_run, tmp_path):
    text = 'base = "paper"\n[network]\nwidth = 0.25\n[training]\nepochs = 4\nbatch_size = 4\nlearning_rate = 0.002'
    uatr("features", "--run", quick_run, "--recipe", write_text(tmp_path / "paper.toml", text), "--jobs", 1)
    uatr("train", "--run", quick_run)
    run, trained = Run.open(quick_run), Trained.load(quick_run / "model.keras")
    losses = [epoch.validation_loss for epoch in trained.record.history]
    assert trained.record.best_epoch == 1 + np.argmin(losses)
    windows = run.store.windows(run.split.validation)
    again = calibrate(trained.score.stored(run.store, windows)["type"], run.store.classes(windows))
    assert again.temperature == pytest.approx(trained.record.calibration.temperature, rel=1e-3)
    assert broken_rules(convert.convert(trained, run.store, run.split.train, "int8").network) == []
    assert "cannot run it" in uatr("export", "--run", quick_run, "--precision", "float16").out
    lines, _ = streamed(
        "--model", quick_run / "model.tflite", "--input", write_audio(tmp_path / "a.wav", scene(("tug", 5)))
    )
    assert len(of_type(lines, "window")) == 2


def test_a_recipe_for_a_slow_recorder_with_other_sizes_gives_a_model_for_it(quick_run, tmp_path):
    sizes = "[front_end]\nsample_rate_hz = 2000\nchannels = 10\nwindow_s = 1.5\nhop_s = 0.02"
    recipe = write_text(tmp_path / "slow.toml", QUICK + sizes)
    uatr("features", "--run", quick_run, "--recipe", recipe, "--jobs", 1)
    uatr("train", "--run", quick_run)
    uatr("export", "--run", quick_run, "--precision", "float32")
    slow = write_audio(tmp_path / "a.wav", scene(("tug", 1))[:7000], 2000)
    lines, _ = streamed("--model", quick_run / "model.tflite", "--input", slow)
    assert [line["end_s"] for line in of_type(lines, "window")] == [1.5, 2.5, 3.5]


def test_the_papers_network_has_its_size():
    from uatr.training.networks import build_network

    network = build_network(recipe_from({"base": "paper"}).network, {"cochleagram": (398, 64, 1)}, 5)
    assert round(network.count_params(), -5) == 1_600_000


def test_the_edge_file_is_small_int8_and_fit_for_a_coral(model, demo):
    classifier = Classifier(model)
    assert model.stat().st_size <= 300_000
    assert broken_rules(classifier.file.network) == []
    assert (classifier.card.simulated, classifier.card.min_sample_rate_hz) == (True, 8000)
    assert tf.keras.models.load_model(demo / "model.keras").count_params() == classifier.card.provenance["parameters"]


def test_an_export_that_disagrees_with_keras_keeps_the_previous_file(demo, tmp_path, monkeypatch):
    run = shutil.copytree(demo, tmp_path / "run", ignore=shutil.ignore_patterns("simulated"))
    real = convert.to_flatbuffer

    def on_wrong_ranges(network, precision, examples):
        return real(network, precision, [{name: 300 * values for name, values in examples[0].items()}])

    monkeypatch.setattr(convert, "to_flatbuffer", on_wrong_ranges)
    assert "PRECISION=float16" in refusal("export", "--run", run)
    assert (run / "model.tflite").read_bytes() == (demo / "model.tflite").read_bytes()
    assert not list(run.glob(".partial-*"))


@pytest.mark.skipif(bool(shutil.which(COMPILER)), reason="the compiler is installed")
def test_asking_for_a_coral_without_its_compiler_names_it(model):
    with pytest.raises(UatrError, match="edgetpu_compiler is not installed"):
        compile_for_edge_tpu(Classifier(model).file.network)


def test_training_on_keeps_what_was_learnt_and_adds_a_class(demo, quick_run, tmp_path):
    recipe = QUICK + 'learning_rate = 1e-8\n[data]\nrename = { cargo = "a new class" }'
    uatr("features", "--run", quick_run, "--recipe", write_text(tmp_path / "site.toml", recipe))
    assert "will not know cargo" in uatr("train", "--run", quick_run, "--from", demo).err
    old, new = (Trained.load(folder / "model.keras") for folder in (demo, quick_run))
    assert new.record.labels[0] == "a new class"
    old_kernel, new_kernel = (one.network.get_layer("logits").get_weights()[0] for one in (old, new))
    np.testing.assert_allclose(new_kernel[:, 1], old_kernel[:, 0], atol=1e-4)
    np.testing.assert_allclose(new.network.get_weights()[0], old.network.get_weights()[0], atol=1e-4)
    run = Run.open(quick_run)
    assert run.protocol([run.split]).leaks  # the demo has heard vessels of these names
    uatr("features", "--run", quick_run, "--recipe", "paper", "--jobs", 1)
    assert "another [front_end]" in refusal("train", "--run", quick_run, "--from", demo)


def test_the_final_fit_takes_its_settings_from_the_folds_and_the_report_leads_with_them(quick_run):
    uatr("crossval", "--run", quick_run, "--folds", 2, "--jobs", 1)
    assert read_json(quick_run / "metrics.json")["cross_validation"]["count"] == 45
    assert "Cross-validation, 2 folds pooled. The test rests on 15" in (quick_run / "report.html").read_text()
    assert "0 of 2 folds are still to be trained" in uatr("train", "--run", quick_run, "--final").err
    final, own = (read_record(quick_run / name) for name in ("final/model.keras", "model.keras"))
    assert final.best_epoch == max(read_json(path)["best_epoch"] for path in quick_run.glob("folds/*/result.json"))
    assert final.calibration.temperature not in (1, own.calibration.temperature)
    assert set(final.heard) > set(own.heard)
    uatr("export", "--run", quick_run, "--final", "--precision", "float32")
    assert Classifier(quick_run / "final/model.tflite").card.calibration == final.calibration


def test_several_devices_train_together(quick_run, tmp_path):
    write_text(tmp_path / "recipe.toml", QUICK.replace("min_epoch_windows = 0", "min_epoch_windows = 200"))
    script = f"""
import tensorflow as tf
(processor,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(processor, [tf.config.LogicalDeviceConfiguration()] * 2)
from uatr.cli import main
raise SystemExit(main(["train", "--run", {str(quick_run)!r}]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "Training on 2 devices" in done.stderr
    history = read_record(quick_run / "model.keras").history
    assert history[-1].loss < history[0].loss


def test_a_trained_networks_normalisation_is_that_of_its_final_weights(quick_run, tmp_path):
    # Two epochs are a few steps here, after which a running mean would still be near where it began.
    text = 'base = "paper"\n[network]\nwidth = 0.125\n[training]\nepochs = 2\nbatch_size = 8\nlearning_rate = 0.01'
    uatr("features", "--run", quick_run, "--recipe", write_text(tmp_path / "paper.toml", text), "--jobs", 1)
    uatr("train", "--run", quick_run)
    run, network = Run.open(quick_run), Trained.load(quick_run / "model.keras").network
    sampler = Sampler(run.store, run.split.train, run.recipe)
    windows = np.concatenate([sampler.batch(number).inputs["cochleagram"] for number in range(1000, 1012)])
    layers = [layer for layer in network.layers if isinstance(layer, tf.keras.layers.BatchNormalization)]
    seen = tf.keras.Model(network.input, [layer.input for layer in layers])({"cochleagram": windows})
    for layer, values in zip(layers, seen, strict=True):
        mean, deviation = np.mean(values, axis=(0, 1, 2)), np.std(values, axis=(0, 1, 2))
        assert np.median(np.abs(layer.moving_mean - mean) / deviation) < 0.15
        assert np.median(np.sqrt(layer.moving_variance) / deviation) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("drop", ["[]", '["background"]'])
def test_the_fleet_recipe_exports_a_small_file_and_takes_presence_from_its_own_background(tmp_path, drop):
    write_data_set(tmp_path / "data", vessels=2, passages=1, seconds=12)
    recipe, run = write_text(tmp_path / "r.toml", f'base = "fleet"\n{QUICK}[data]\ndrop = {drop}'), tmp_path / "run"
    uatr("features", tmp_path / "data", "--recipe", recipe, "--run", run, "--jobs", 1)
    uatr("train", "--run", run)
    opened = Run.open(run)
    model = convert.convert(Trained.load(run / "model.keras"), opened.store, opened.split.train, "int8")
    assert len(model.to_bytes()) <= 300_000
    assert broken_rules(model.network) == []
    assert ("presence" in model.card.outputs) == ("background" in drop)
    assert len(Classifier(model).classify(scene(("tug", 8)), 16000)) == 2
