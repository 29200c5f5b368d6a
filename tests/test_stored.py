"""What an earlier release stored still opens whole.

Each zip is named after the commit that wrote it, from simulated audio: a run with a tiny recipe, a model for the
default front end, and the runner's log with what it printed. 576e7ca, which is release 0.2.0, also has folds, an
MQTT outbox and the folder that `analyze` wrote.
"""

import dataclasses
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, of_type, read_csv, read_json, refusal, streamed, uatr

from uatr import Classifier, FrontEnd, UatrError
from uatr.audio.spans import Span
from uatr.datasets.recordings import Recording
from uatr.features.keys import feature_keys, recordings_stamp
from uatr.frontend import inputs, stream
from uatr.live.outputs.mqtt.outbox import Outbox
from uatr.runtime.decision import Calibration
from uatr.runtime.self_test import check_self_test
from uatr.training.checkpoint import Progress, is_checkpoint
from uatr.training.record import Epoch
from uatr.workflow.folds import finished_folds
from uatr.workflow.run import Run


def unpacked(archive, folder):
    """The run's data and recipe are pointed to where nothing is, whatever lies at the paths that it remembers."""
    shutil.unpack_archive(archive, folder)
    request = read_json(folder / "run/run.json")
    for path in (folder / "run/run.json", folder / "run/features.json"):
        text = path.read_text()
        for name in ("recipe", "data"):
            text = text.replace(f'"{request[name]}', f'"{folder}/gone-{name}')
        path.write_text(text)
    return folder


@pytest.fixture(params=sorted(ROOT.glob("tests/stored/*.zip")), ids=lambda path: path.stem)
def stored(request, tmp_path):
    return unpacked(request.param, tmp_path)


@pytest.fixture
def release(tmp_path):
    """What release 0.2.0 stored."""
    return unpacked(ROOT / "tests/stored/576e7ca.zip", tmp_path)


def printed(stored):
    return of_type(map(json.loads, (stored / "printed.jsonl").read_text().splitlines()), "window")


def test_a_model_passes_its_self_test_and_gives_what_it_gave(stored):
    found = of_type(streamed("--model", stored / "model.tflite", "--input", stored / "audio.flac")[0], "window")
    assert [line["label"] for line in found] == [line["label"] for line in printed(stored)]
    # As far as another processor may differ: int8 turns the least change of input into a step or two of a logit.
    for now, then in zip(found, printed(stored), strict=True):
        assert now["scores"] == pytest.approx(then["scores"], abs=0.03)


def test_its_self_test_still_notices_another_front_end(stored):
    file = Classifier(stored / "model.tflite").file
    card = dataclasses.replace(file.card, front_end=dataclasses.replace(file.card.front_end, low_hz=60))
    with pytest.raises(UatrError, match="front end"):
        check_self_test(Classifier(dataclasses.replace(file, card=card)))


def test_a_run_is_up_to_date_and_exports(stored):
    assert len(Run.open(stored / "run").store.recordings) == 6
    assert "up to date" in uatr("train", "--run", stored / "run").out
    assert "agrees with Keras on 100.0%" in uatr("export", "--run", stored / "run", "--precision", "float32").out


def test_a_log_exports_every_window(stored):
    uatr("log", stored / "log", "--output", stored / "out")
    rows = read_csv(stored / "out/windows.csv")
    assert [(row["label"], float(row["confidence"])) for row in rows] == [
        (line["label"], line["confidence"]) for line in printed(stored)
    ]


def test_a_run_and_its_folds_score_what_they_scored(release):
    then = read_json(release / "run/metrics.json")
    uatr("evaluate", "--run", release / "run")
    now = read_json(release / "run/metrics.json")
    for scores_now, scores_then in ((now, then), (now["cross_validation"], then["cross_validation"])):
        assert scores_now["per_class"] == scores_then["per_class"]
        for name in ("count", "balanced_accuracy", "kappa", "calibration_error", "unknown_share"):
            assert scores_now[name] == pytest.approx(scores_then[name], abs=1e-4)


def test_an_outbox_holds_the_events_that_were_printed(release):
    outbox = Outbox(release / "outbox.sqlite", lambda line: "unused")
    outbox.store()
    waiting = [json.loads(message.payload) for message in outbox.take(10, skipping=())]
    outbox.close()
    assert len(waiting) == 2
    assert waiting == of_type(map(json.loads, (release / "printed.jsonl").read_text().splitlines()), "event")


def test_an_analyze_folder_is_written_again_with_the_same_results(release):
    output, audio = release / "analysed", release / "archive/20270102T100000Z.flac"
    then = {name: read_csv(output / name) for name in ("windows.csv", "events.csv")}
    audio.parent.mkdir()
    shutil.copy(release / "audio.flac", audio)
    uatr("analyze", audio.parent, "--model", release / "model.tflite", "--output", output, "--hop", 1, "--jobs", 1)
    for row_now, row_then in zip(read_csv(output / "windows.csv"), then["windows.csv"], strict=True):
        assert row_now["file"] == str(audio)
        for column in ("start_s", "end_s", "time", "label"):
            assert row_now[column] == row_then[column]
        assert float(row_now["confidence"]) == pytest.approx(float(row_then["confidence"]), abs=0.03)
    (passage,), (passage_then,) = read_csv(output / "events.csv"), then["events.csv"]
    assert [passage[name] for name in ("time", "label")] == [passage_then[name] for name in ("time", "label")]
    # Its last window is `unknown`, which was part of a passage then and is not now.
    assert float(passage["end_s"]) == float(passage_then["end_s"]) - 1


def test_a_checkpoint_without_field_names_resumes(tmp_path):
    path, stamp = tmp_path / "checkpoint.npz", "a" * 20
    np.savez(path, json.dumps([1, stamp, [[0.9, 0.8, 0.5]], 1, [1.5, [0.0, -1.0]], 1]), [1.0], [2.0])
    expected = Progress(stamp, [Epoch(0.9, 0.8, 0.5)], 1, Calibration(1.5, (0.0, -1.0)), [[1.0]], [[2.0]])
    assert is_checkpoint(path)
    assert Progress.resumed(path, stamp) == expected
    expected.save(path)
    assert is_checkpoint(path)
    assert Progress.resumed(path, stamp) == expected


def test_spans_that_were_stored_without_a_channel_get_the_run_s(release):
    for path in (release / "run/run.json", release / "run/features.json"):
        path.write_text(path.read_text().replace('"channel": 1', '"channel": 2'))
    assert {span.channel for item in Run.open(release / "run").store.recordings for span in item.spans} == {2}


# What 576e7ca computes for `RECORDING`, whose file cannot exist, with lines_hz = 1000.
FEATURE_KEY, LISTING_STAMP = "80650552f2b6afc2fae0", "c28713d00b961666169e"
RECORDING = Recording("a.wav", (Span("/dev/null/a.wav", 1.5, 9.0, channel=2),), "tug", "Ada")


def test_features_keep_their_keys():
    assert feature_keys([RECORDING], FrontEnd(lines_hz=1000.0)) == [FEATURE_KEY]
    assert recordings_stamp([FEATURE_KEY], [RECORDING], False) == LISTING_STAMP
    assert feature_keys([RECORDING.on_channel(1)], FrontEnd(lines_hz=1000.0)) != [FEATURE_KEY]


NEW_KEYS = [
    ("training/settings.py", "    seed: int\n", "    seed: int\n    dropout: float = 0.0\n"),
    ("frontend/settings.py", "    channels: int = 64\n", "    channels: int = 64\n    order: int = 4\n"),
]
RETIRED_KEY = [
    ("training/settings.py", "    schedule: Literal", "    # schedule: Literal"),
    ("training/settings.py", "RETIRED_KEYS: frozenset[str] =", "RETIRED_KEYS = {'training.schedule'} |"),
]
REPORT_ON_RUN = f"""
from pathlib import Path
import uatr
from uatr.audio.spans import Span
from uatr.datasets.recordings import Recording
from uatr.features.keys import feature_keys
from uatr.workflow.folds import finished_folds
from uatr.workflow.run import Run

run = Run.open(Path("run"))
print(run.stamp, run.trained(), len(finished_folds(run)), *feature_keys([{RECORDING}], uatr.FrontEnd(lines_hz=1000.0)))
"""


@pytest.mark.parametrize("edits", [NEW_KEYS, RETIRED_KEY], ids=["added", "retired"])
def test_a_release_with_other_recipe_keys_keeps_the_model_folds_and_features(release, edits):
    # The later release is a copy of the package, which Python finds first because it is in the working folder.
    shutil.copytree(ROOT / "uatr", release / "uatr")
    for name, old, new in edits:
        path = release / "uatr" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    later = subprocess.run([sys.executable, "-c", REPORT_ON_RUN], cwd=release, capture_output=True, text=True)
    assert later.returncode == 0, later.stderr
    stamp_of_new_models, *found = later.stdout.split()
    assert stamp_of_new_models != Run.open(release / "run").stamp  # so the edits did take effect
    assert found == ["run/model.keras", "2", FEATURE_KEY]


def raised(versions):
    return lambda settings: {name: version + 1 for name, version in versions(settings).items()}


def test_a_new_version_of_a_stream_outdates_the_features(release, monkeypatch):
    for module in ("uatr.workflow.run", "uatr.features.keys"):
        monkeypatch.setattr(f"{module}.stream_versions", raised(stream.stream_versions))
    assert "another version of the front end" in refusal("train", "--run", release / "run")
    assert feature_keys([RECORDING], FrontEnd(lines_hz=1000.0)) != [FEATURE_KEY]


def test_a_new_version_of_an_input_outdates_the_model_and_folds_but_not_the_features(release, monkeypatch):
    monkeypatch.setattr("uatr.workflow.run.input_versions", raised(inputs.input_versions))
    run = Run.open(release / "run")
    assert not finished_folds(run)
    with pytest.raises(UatrError, match="another front end"):
        run.trained()


def test_a_changed_recipe_value_outdates_the_model_and_folds(release):
    run = Run.open(release / "run")
    training = dataclasses.replace(run.recipe.training, seed=1)
    changed = dataclasses.replace(run, recipe=dataclasses.replace(run.recipe, training=training))
    assert not finished_folds(changed)
    assert not changed.current_record(release / "run/model.keras")
