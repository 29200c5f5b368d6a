"""What an earlier release stored still opens whole.

Each zip is named after the commit that wrote it, from simulated audio: a run with a tiny recipe, a model for the
default front end, and the runner's log with what it printed.
"""

import dataclasses
import json
import shutil

import pytest
from support import ROOT, of_type, read_csv, streamed, uatr

from uatr import Classifier, UatrError
from uatr.runtime.self_test import check_self_test
from uatr.workflow.run import Run


@pytest.fixture(params=sorted(ROOT.glob("tests/stored/*.zip")), ids=lambda path: path.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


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
