import dataclasses
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import soundfile
import soxr
from support import ROOT, SHARED, needs_real_audio, noise, scene

from uatr import Classifier, UatrError
from uatr.frontend.inputs import network_inputs
from uatr.runtime.health import judge
from uatr.runtime.model_file import ModelFile
from uatr.runtime.self_test import check_self_test
from uatr.simulation.demo import CLASSES
from uatr.workflow.run import Run

AUDIO = scene(*((label, 12) for label in CLASSES))
COUNT = 2.0**-15


@pytest.fixture(scope="module")
def classifier(model):
    return Classifier(model)


def labels(classifier, samples, rate_hz=16000, **options):
    return np.array([window.label for window in classifier.classify(samples, rate_hz, **options)])


def test_unheard_simulated_vessels_get_their_class_at_any_rate_down_to_8_khz(classifier):
    for rate_hz in (8000, 16000, 44100):
        assert (
            np.mean(labels(classifier, soxr.resample(AUDIO, 16000, rate_hz), rate_hz) == np.repeat(CLASSES, 3)) > 0.75
        )
    with pytest.raises(UatrError, match="needs at least 8 kHz"):
        classifier.classify(AUDIO, 2000)


@pytest.mark.parametrize("seed", range(4))
def test_results_do_not_depend_on_how_the_audio_is_cut(classifier, seed):
    random = np.random.default_rng(seed)
    rate_hz, hop_s = int(random.choice([16000, 44100])), float(random.choice([0.37, 1, 5]))
    samples = soxr.resample(AUDIO[100_000:400_000], 16000, rate_hz)
    pieces = np.split(samples, np.sort(random.integers(len(samples), size=300)))
    whole = classifier.classify(samples, rate_hz, hop_s=hop_s)
    stream = classifier.stream(rate_hz, hop_s=hop_s)
    assert [window for piece in pieces for window in stream.push(piece)] + stream.finish() == whole
    assert len(whole) == (18.75 - 4) // hop_s + 1


@pytest.mark.parametrize("rate_hz", [16000, 44100])
def test_small_pushes_from_one_buffer_give_each_window_as_soon_as_one_large_push_would(classifier, rate_hz):
    samples = np.round(32768 * soxr.resample(AUDIO[: 7 * 16000], 16000, rate_hz)).astype(np.int16)
    stream, buffer, found = classifier.stream(rate_hz, hop_s=1), np.empty(rate_hz // 100, np.float32), []
    for end in range(len(buffer), len(samples), len(buffer)):
        buffer[:] = samples[end - len(buffer) : end] / 32768
        if windows := stream.push(buffer):
            assert classifier.stream(rate_hz, hop_s=1).push(samples[: end - len(buffer)]) == found
            found += windows
    assert found == classifier.classify(samples, rate_hz, hop_s=1)[:3]
    with pytest.raises(UatrError, match="NaN"):
        stream.push(np.full(4, np.nan))


def test_scores_are_those_of_the_training_path(classifier, demo):
    store = Run.open(demo).store
    streamed = classifier.classify(soundfile.read(store.recordings[30].spans[0].path)[0], 16000, hop_s=0.7)
    for window, piece in zip(streamed, store.windows([store.whole()[30]], hop_s=0.7), strict=True):
        outputs = classifier.network(network_inputs(store.read(30, piece.start), store.settings))
        decided = classifier.decider({name: values[None] for name, values in outputs.items()})
        assert list(window.scores.values()) == decided.scores[0].tolist()


@pytest.mark.parametrize(("gain", "offset"), [(10, 0), (0.1, 0), (1, 0.3)])
def test_gain_and_offset_change_at_most_2_percent_of_labels(classifier, gain, offset):
    assert np.mean(labels(classifier, gain * AUDIO + offset, hop_s=0.5) != labels(classifier, AUDIO, hop_s=0.5)) <= 0.02


def hum(mains_hz, counts):
    time_s = np.arange(8 * 16000) / 16000
    return counts * COUNT * sum(np.sin(2 * np.pi * n * mains_hz * time_s + n) / n for n in (1, 2, 3, 5, 7))


def converted(samples, noise_counts=0.0):
    return np.round(samples / COUNT + noise_counts * 20 * noise(len(samples) / 16000)) * COUNT


DEAD = {
    "zeros": np.zeros(128_000),
    "constant": np.full(128_000, 0.2),
    "saturated": np.clip(200 * noise(8), -1, 1),
    "saturated one way": np.clip(noise(8) + 1, -1, 1),
    "converter noise": converted(np.full(128_000, 0.01), 0.4),
    "two counts of noise": converted(np.zeros(128_000), 2),
    "faint hum": converted(hum(50, 6), 1),
    "loud hum": converted(hum(60, 3000), 2),
    "drifting hum": converted(hum(49.9, 300), 1.5),
}


@pytest.mark.parametrize("fault", DEAD)
def test_a_dead_or_saturated_sensor_is_no_signal(classifier, fault):
    found = classifier.classify(DEAD[fault], 16000)
    assert [(window.label, window.scores) for window in found] == [("no_signal", {})] * 2


def test_a_vessel_heard_over_hum_is_not_no_signal(classifier):
    assert "no_signal" not in labels(classifier, scene(("tug", 8)) + hum(50, 1000))


@needs_real_audio
def test_real_sea_is_not_no_signal_even_at_five_counts():
    dead = []
    for path in [*SHARED.glob("shipsear/*/*"), *SHARED.glob("sanctsound/[vw]*/*")]:
        for second in soundfile.read(path, 4 * 16000)[0].reshape(-1, 16000):
            for scaled in (second, converted(second * 5 * COUNT / second.std())):
                dead += [path.name] * judge(scaled.astype("f"), 16000)[1]
    assert dead == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[:9000],
        lambda b: b"",
        lambda b: b[:500] + b"\xff\xfe" + b[502:],
        lambda b: b[:-300] + b"xx" + b[-298:],
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, damage):
    (tmp_path / "m.tflite").write_bytes(damage(model.read_bytes()))
    with pytest.raises(UatrError, match="damaged"):
        Classifier(tmp_path / "m.tflite")


def test_a_model_from_a_later_release_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.tflite", "w") as archive:
        archive.writestr("uatr.json", json.dumps({"format": 99}))
    with pytest.raises(UatrError, match="Upgrade"):
        Classifier(tmp_path / "m.tflite")


def test_the_self_test_notices_another_front_end_or_network(classifier):
    check_self_test(classifier)
    card, test = classifier.card, classifier.card.self_test
    logits = test.outputs["type"]
    changes = {
        "front end": {"front_end": dataclasses.replace(card.front_end, low_hz=60)},
        "network": {"self_test": dataclasses.replace(test, outputs={"type": (logits[0] + 1, *logits[1:])})},
    }
    for part, change in changes.items():
        with pytest.raises(UatrError, match=part):
            check_self_test(Classifier(ModelFile(classifier.file.network, dataclasses.replace(card, **change))))


def imported_by(code):
    script = f"import sys\ntry:\n {code}\nfinally:\n print(*sys.modules, file=sys.stderr)"
    return set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.split())


def test_the_boards_modules_import_no_training_library():
    paths = [
        path
        for part in ("audio", "frontend", "runtime", "live", "cli")
        for path in ROOT.glob(f"uatr/{part}/**/[!_]*.py")
    ]
    found = imported_by("import " + ", ".join(".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths))
    assert {"uatr.live.outputs.page", "uatr.runtime.stage_times"} <= found
    assert not found & {"tensorflow", "keras", "sklearn", "librosa", "matplotlib", "scipy.signal"}


@pytest.mark.parametrize("argv", [["--help"], ["train", "--help"], ["stream", "--hop", "x"], ["stream"]])
def test_help_and_argument_errors_import_nothing_heavy(argv):
    found = imported_by(f"from uatr.cli import main; main({argv})")
    assert "uatr.cli.train" in found
    assert not found & {"tensorflow", "numpy"}
