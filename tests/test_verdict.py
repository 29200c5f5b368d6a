"""What `make train` says of a model, and how far its confidence can be believed."""

import numpy as np
import pytest
from scipy.special import softmax
from support import QUICK, read_json, refusal, uatr, write_text

from uatr.datasets.recordings import Recording
from uatr.evaluation.metrics import scores_at_both_levels
from uatr.evaluation.plain_words import in_plain_words
from uatr.evaluation.predictions import Predictions
from uatr.runtime.model_file import BUILT_IN_FOLDER, ModelFile
from uatr.runtime.passage_track import Moment, summarise, tempered
from uatr.simulation.demo import simulate, write_data_set, write_wav
from uatr.training.backend import keras
from uatr.training.calibrate import calibrate_types
from uatr.training.record import read_record
from uatr.training.trained import Trained
from uatr.workflow.folds import calibration_from, finished_folds
from uatr.workflow.run import Run


def made_up_logits(seed, sharpness):
    """400 passages of 10 windows. A passage's windows share most of their error, as one vessel's do."""
    random = np.random.default_rng(seed)
    classes, recordings = np.repeat(random.integers(4, size=400), 10), np.repeat(np.arange(400), 10)
    logits = np.eye(4)[classes] + random.normal(0, 0.8, (400, 4))[recordings] + random.normal(0, 0.8, (4000, 4))
    return (sharpness * logits).astype(np.float32), classes, recordings


@pytest.mark.parametrize("sharpness", [0.5, 1, 6])
def test_confidence_matches_accuracy_on_other_windows_and_passages(sharpness):
    calibration = calibrate_types(*made_up_logits(0, sharpness))
    logits, classes, _ = made_up_logits(1, sharpness)
    windows = softmax(logits / calibration.temperature, axis=1)
    passages = tempered(windows.reshape(400, 10, 4).mean(axis=1), calibration.passage_temperature)
    for found, truth in ((windows, classes), (passages, classes[::10])):
        assert found.max(axis=1).mean() == pytest.approx(np.mean(found.argmax(axis=1) == truth), abs=0.05)


def test_a_passage_is_typed_by_its_calibrated_confidence():
    moments = [Moment(0, 10, 10, 0.9, -30, 1e-3, 1e-3, True, (0.6, 0.2, 0.2))]
    assert summarise(moments, ["tug", "cargo", "ferry"], temperature=0.5).confidence == pytest.approx(0.36 / 0.44)
    assert summarise(moments, ["tug", "cargo", "ferry"], temperature=2).label == "vessel"


def test_the_label_given_is_scored_and_a_type_that_is_guessed_is_named():
    labels = ["background", "ferry", "tug"]
    recordings = [Recording(f"{label}{n}", (), label, vessel=f"{label}{n}") for label in labels[1:] for n in range(4)]
    # The likeliest class is background, but presence is 0.6, so every window is labelled a tug.
    scores = np.tile(np.float32([0.4, 0.25, 0.35]), (8, 1))
    found = Predictions(labels, recordings, np.arange(8), np.zeros(8), scores, np.zeros(8, bool), np.full(8, 2))
    scored = scores_at_both_levels(found, ["background"])
    assert (scored["accuracy"], scored["mean_confidence"]) == pytest.approx((0.5, 0.35))
    said = " ".join(in_plain_words(found, scored, ["background"]))
    assert "among the 2 types would give 50" in said
    assert "better than guessing: ferry (0.0%)." in said
    assert "4 get the right type, 4 a wrong one, and 0" in said


def test_training_starts_from_the_built_in_network_and_ships_what_the_folds_found(tmp_path):
    write_data_set(tmp_path / "data", vessels=4, passages=1, seconds=8)
    text = QUICK.replace("folds = 0", "folds = 2") + "learning_rate = 1e-8"
    run = tmp_path / "run"
    uatr("features", tmp_path / "data", "--recipe", write_text(tmp_path / "r.toml", text), "--run", run, "--jobs", 1)
    said = uatr("train", "--run", run, "--jobs", 1).out
    assert "Cross-validation, 2 folds pooled" in said
    assert "Guessing among the 4 types would give 25" in said

    def kernels(network):
        return sorted(float(one.kernel.numpy().std()) for one in network.layers if isinstance(one, keras.layers.Conv2D))

    built_in = keras.saving.load_model(BUILT_IN_FOLDER / "model.keras", compile=False)
    assert kernels(Trained.load(run / "model.keras").network) == pytest.approx(kernels(built_in), rel=1e-3)

    uatr("export", "--run", run, "--precision", "float32")
    opened = Run.open(run)
    from_folds = calibration_from(finished_folds(opened), leave_out=opened.split.test)
    assert ModelFile.read(run / "model.tflite").card.calibration == from_folds
    assert from_folds.passage_temperature != 1
    assert uatr("evaluate", "--run", run).out.startswith("Cross-validation")
    assert read_json(run / "metrics.json")["cross_validation"]["passage_labels"]["count"] == 16


def test_a_model_that_training_made_worse_is_exported_only_when_asked(demo, tmp_path):
    rows, mistaken = ["path,label,vessel,split"], {"cargo": "tug", "tug": "cargo"}
    for label in ("cargo", "tug"):
        for vessel in range(200, 206):  # none that the demo's model has heard
            write_wav(tmp_path / f"{label}{vessel}.wav", simulate(label, vessel, 0, 12))
            given, side = (mistaken[label], "train") if vessel < 203 else (label, "test")
            rows.append(f"{label}{vessel}.wav,{given},{label}{vessel},{side}")
    run, manifest = tmp_path / "run", write_text(tmp_path / "site.csv", "\n".join(rows))
    text = QUICK.replace("windows = 0", "windows = 160") + '[split]\nby = "given"'
    uatr("features", manifest, "--recipe", write_text(tmp_path / "r.toml", text), "--run", run, "--jobs", 1)
    assert "the model that it started from scores" in uatr("train", "--run", run, "--from", demo).out
    comparison = read_record(run / "model.keras").against_start
    assert comparison.trained < comparison.start
    assert "made the model worse" in refusal("export", "--run", run)
    assert not (run / "model.tflite").exists()
    uatr("export", "--run", run, "--allow-worse", "--precision", "float32")
    assert (run / "model.tflite").exists()
