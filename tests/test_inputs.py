"""The network's inputs and their augmentations, against answers that are known beforehand."""

import dataclasses

import numpy as np
import pytest
import soxr
from support import noise, scene, uatr

from uatr import Classifier, FrontEnd
from uatr.frontend import inputs
from uatr.frontend.erb import centre_frequencies_hz
from uatr.frontend.filterbank import STREAM_VERSIONS
from uatr.frontend.inputs import INPUTS, NetworkInput, network_inputs
from uatr.frontend.whole import first_window
from uatr.runtime.self_test import check_self_test
from uatr.training.augment import Augmenter, SlowRecorder, add_background
from uatr.workflow.recipe import recipe_from

EDGE = FrontEnd(texture=True, modulation=True, lines_hz=1000)
TIME_S = np.arange(64_000) / 16000
MODULATION_HZ = np.arange(1, 129) / 4
LINE_HZ = np.arange(1, 1121) / 1.12


def window_of(samples, rate_hz=16000):
    return first_window(np.asarray(samples, np.float32), rate_hz, EDGE)


def inputs_of(samples, rate_hz=16000):
    return network_inputs(window_of(samples, rate_hz), EDGE)


def beating(rhythm_hz, depth=0.5):
    return noise(4) * (1 + depth * np.sin(2 * np.pi * rhythm_hz * TIME_S))


def with_tone(hz, amplitude=0.01):
    return noise(4) + amplitude * np.sin(2 * np.pi * hz * TIME_S)


@pytest.mark.parametrize("rhythm_hz", [2, 7, 18.5])
def test_a_rhythm_peaks_at_its_own_rate_in_every_band(rhythm_hz):
    assert list(MODULATION_HZ[inputs_of(beating(rhythm_hz))["modulation"].argmax(axis=0)]) == [rhythm_hz] * 8


def test_a_rhythms_peak_gives_its_depth():
    # A Hann window of 398 frames sums to 198.5, half of the depth is at +7 Hz, and a 25 ms frame passes sinc(0.175).
    peak = inputs_of(beating(7, 0.4))["modulation"][27, -1]
    assert peak == pytest.approx(np.log10(198.5 * 0.4 / 2 * np.sinc(7 * 0.025)), abs=0.03)


@pytest.mark.parametrize("hz", [50, 312.5, 875])
def test_a_tone_stands_out_at_its_frequency_by_its_power_over_the_noises(hz):
    lines = inputs_of(with_tone(hz))["lines"][:, 0]
    assert LINE_HZ[lines.argmax()] == pytest.approx(hz, abs=0.45)
    # A Hann-windowed bin is 1.5 / 1.12 Hz wide. The tone's three bins raise the floor of 33 by 0.15 bel.
    ratio = (0.01**2 / 2) / (0.05**2 / 8000 * 1.5 / 1.12)
    assert lines.max() == pytest.approx(np.log10(ratio) - 0.15, abs=0.2)
    assert np.abs(np.median(lines)) < 0.05


@pytest.mark.parametrize("speed", [0.88, 1.12])
def test_a_change_of_speed_gives_the_lines_and_rhythm_of_a_faster_engine(speed):
    window = window_of(beating(10) + 0.02 * np.sin(2 * np.pi * 400 * TIME_S))
    found = network_inputs(Augmenter(recipe_from({})).sped_up([window], np.array([speed])), EDGE)
    assert LINE_HZ[found["lines"][0].argmax()] == pytest.approx(400 * speed, abs=1)
    assert MODULATION_HZ[found["modulation"][0, :, -1].argmax()] == pytest.approx(10 * speed, abs=0.25)


def test_background_is_added_at_the_stated_ratio_of_power():
    window, background = window_of(noise(4, 1)), window_of(7 * noise(4, 2))
    before = {name: rows.copy() for name, rows in window.items()}
    add_background(window, background, 6)
    assert np.mean(window["envelope"] ** 2) / np.mean(before["envelope"] ** 2) == pytest.approx(1.251, abs=0.002)
    assert window["spectrum"].mean() / before["spectrum"].mean() == pytest.approx(1.251, abs=0.03)


@pytest.mark.parametrize("rate_hz", [8000, 11025])
def test_a_slow_recorder_gives_the_inputs_of_audio_that_really_was_slow(rate_hz):
    real, unlimited, limited = [], [], []
    for samples in np.split(scene(("tug", 16), ("cargo", 16), ("background", 16)), 12):
        real.append(inputs_of(soxr.resample(samples, 16000, rate_hz), rate_hz))
        unlimited.append(inputs_of(samples))
        window = window_of(samples)
        SlowRecorder(EDGE, rate_hz).limit(window["envelope"])
        limited.append(network_inputs(window, EDGE))

    def error(found, name, part):
        return np.mean([one[name][part] - other[name][part] for one, other in zip(found, real, strict=True)])

    top_band, lost_means = np.s_[:, -1], np.s_[centre_frequencies_hz(EDGE) > rate_hz / 2, 0]
    assert abs(error(unlimited, "modulation", top_band)) > 0.15
    assert abs(error(limited, "modulation", top_band)) < 0.05
    assert abs(error(limited, "profile", lost_means)) < 0.1


@pytest.mark.parametrize(("name", "augmentation"), [(one.name, each) for one in INPUTS for each in one.augmentations])
def test_each_augmentation_reaches_each_input_that_asks_for_it(name, augmentation, monkeypatch):
    (declared,) = [one for one in INPUTS if one.name == name]
    monkeypatch.setattr(inputs, "INPUTS", [dataclasses.replace(declared, augmentations=(augmentation,))])
    window = window_of(scene(("tug", 4.1)))
    recipe = recipe_from({"front_end": {"spectrum": True}})
    changed = Augmenter(recipe)([window] * 16, [window_of(noise(4))] * 16, np.random.default_rng(0))
    before, after = network_inputs(window, recipe.front_end), network_inputs(changed, recipe.front_end)
    assert max(np.abs(after[tensor] - before[tensor]).max() for tensor in before) > 0.2


# Of a fixed signal. Where one of these moves, raise that version, so that stored features and models are redone.
PINNED = {
    ("envelope", 2): 0.982424,
    ("spectrum", 1): 9.268984,
    ("cochleagram", 1): 3.944678,
    ("modulation", 1): -0.105265,
    ("lines", 1): -0.018190,
    ("signature", 1): -0.030311,
}


def checksum(values):
    """A weighted sum, which nearly any change moves."""
    return float(np.random.RandomState(0).normal(size=values.size) @ values.ravel() / np.sqrt(values.size))


def test_what_the_front_end_computes_does_not_change_without_a_new_version():
    random = np.random.RandomState(0)
    window = window_of(0.05 * random.normal(size=64_000) * (1.5 + np.sin(44 * TIME_S)) + 0.05 * (TIME_S * 83 % 1))
    found = {(name, version): checksum(np.log10(window[name])) for name, version in STREAM_VERSIONS.items()}
    # Inputs get made-up streams, so that a new filter bank does not move them.
    made_up = {name: random.rayleigh(size=rows.shape).astype(np.float32) for name, rows in window.items()}
    for one in INPUTS:
        found[one.name, one.version] = sum(map(checksum, one.compute(made_up[one.stream], EDGE).values()))
    assert found == pytest.approx(PINNED, abs=5e-5)


def test_an_input_and_an_output_are_each_added_in_one_place(quick_run, monkeypatch):
    from uatr.training import fit, networks, transfer

    def loudness(envelope, settings):
        return {"loudness": inputs.compress(envelope, settings.alpha).mean(axis=-1)[..., ::10]}

    def with_an_output(*arguments):
        network = transfer.starting_network(*arguments)
        echo = networks.layers.ReLU()(network.input["loudness"])
        return networks.keras.Model(network.input, {**network.output, "echo": echo})

    added = NetworkInput("loudness", "envelope", 1, lambda settings: True, loudness, ("speed",))
    monkeypatch.setattr(inputs, "INPUTS", [*INPUTS, added])
    monkeypatch.setattr(fit, "starting_network", with_an_output)
    uatr("train", "--run", quick_run)
    uatr("export", "--run", quick_run, "--precision", "float32")
    classifier = Classifier(quick_run / "model.tflite")
    check_self_test(classifier)
    assert "echo" in classifier.card.outputs.keys() & classifier.card.self_test.outputs.keys()
    assert classifier.card.input_versions["loudness"] == 1
    given = inputs_of(beating(2))
    np.testing.assert_allclose(classifier.network(given)["echo"], given["loudness"], atol=1e-6)
    assert len(classifier.classify(noise(8), 16000)) == 2
