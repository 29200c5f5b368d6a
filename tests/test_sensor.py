"""A quiet sea is not a dead sensor, and lost samples are not sound."""

import numpy as np
import pytest
import soundfile
import soxr
from support import SHARED, needs_real_audio, noise, of_type, scene, streamed, write_audio

from uatr import Classifier
from uatr.live.losses import LossReporter
from uatr.runtime.dropouts import DropoutPatcher
from uatr.runtime.health import judge

COUNT = 2.0**-15
TUG = scene(("tug", 12))


@pytest.fixture(scope="module")
def classifier():
    return Classifier()


def labels(windows):
    return [window.label for window in windows]


def turned_down(samples, counts, bits=16):
    steps = 2 ** (bits - 16)
    return (np.round((samples - samples.mean()) / samples.std() * counts * steps) / steps * COUNT).astype("f")


def with_losses(samples, first_s=1.0, lost_s=0.3, rate_hz=16000):
    """Zeros in every 3 s."""
    is_lost = (np.arange(len(samples)) - round(first_s * rate_hz)) % (3 * rate_hz) < round(lost_s * rate_hz)
    return np.where(is_lost, 0, samples).astype("f")


def ships(step):
    return [
        soundfile.read(path, 12 * 16000, dtype="float32")[0] for path in sorted(SHARED.glob("shipsear/*/*"))[::step]
    ]


@needs_real_audio
def test_a_real_sea_with_dolphins_at_under_three_counts_is_heard(classifier):
    found = classifier.classify(*soundfile.read(SHARED / "recorders/sample_220925_223450.wav"), hop_s=1)
    assert [(window.label, window.lost_s) for window in found] == [("background", 0)] * 7


@needs_real_audio
def test_a_real_recorders_hum_and_flicker_noise_are_no_signal(classifier):
    found = classifier.classify(*soundfile.read(SHARED / "recorders/channelA_2021-10-11_13-11-09.wav"))
    assert labels(found) == ["no_signal"] * 7


@needs_real_audio
@pytest.mark.parametrize(("rate_hz", "counts", "bits"), [(8000, 3, 16), (16000, 2, 16), (48000, 1, 16), (96000, 1, 24)])
def test_real_ships_turned_down_are_neither_dead_nor_lost(classifier, rate_hz, counts, bits):
    for samples in ships(6):
        quiet = turned_down(soxr.resample(samples[:64000], 16000, rate_hz), counts, bits)
        (window,) = classifier.classify(quiet, rate_hz)
        assert window.label != "no_signal"
        assert window.lost_s == 0


@pytest.mark.parametrize("rate_hz", [2000, 8000, 44100, 192000])
@pytest.mark.parametrize(("counts", "hum_counts"), [(0.3, 0), (0.5, 0), (1, 0), (2.5, 0), (1, 5), (2, 40), (0, 8)])
def test_converter_noise_and_hum_are_caught_at_any_rate(rate_hz, counts, hum_counts):
    phase = 2 * np.pi * 50.1 * np.arange(rate_hz) / rate_hz
    hum = hum_counts * (np.sin(phase) + 0.3 * np.sin(3 * phase))
    for seed in range(5):
        samples = np.round(400 + hum + 20 * counts * noise(1, seed, rate_hz)) * COUNT
        assert judge(samples.astype("f"), rate_hz)[1]


@pytest.mark.parametrize("tone_hz", [20, 52, 100, 250, 1000])
@pytest.mark.parametrize("sea_counts", [2, 30])
def test_a_loud_steady_tone_over_the_sea_is_not_hum(classifier, tone_hz, sea_counts):
    tone = 0.3 * np.sin(2 * np.pi * tone_hz * np.arange(len(TUG)) / 16000)
    assert "no_signal" not in labels(classifier.classify(turned_down(TUG, sea_counts) + tone, 16000))


@needs_real_audio
def test_regular_losses_leave_real_ships_results_as_they_were(classifier):
    pairs = [
        pair
        for samples in ships(4)
        for pair in zip(
            classifier.classify(samples, 16000), classifier.classify(with_losses(samples), 16000), strict=True
        )
    ]
    assert np.mean([whole.label != lossy.label for whole, lossy in pairs]) < 0.05
    assert np.mean([abs(whole.presence - lossy.presence) for whole, lossy in pairs]) < 0.03


@pytest.mark.parametrize(("first_s", "expected"), [(0, [0.6, 0.3, 0.3]), (0.9, [0.4, 0.5, 0.3])])
@pytest.mark.parametrize("offset", [0, 0.2])
def test_losses_are_reported_and_change_neither_label_nor_level(model, first_s, expected, offset):
    classifier = Classifier(model)
    whole, lossy = (classifier.classify(one, 16000) for one in (TUG, with_losses(TUG + offset, first_s)))
    assert labels(lossy) == labels(whole)
    assert [window.lost_s for window in lossy] == expected
    assert [window.level_db for window in lossy] == pytest.approx([window.level_db for window in whole], abs=0.5)


def test_a_held_value_is_lost_audio_but_clipping_is_not(classifier):
    samples = TUG.copy()
    samples[20_000:23_200] = samples[20_000]
    samples[80_000:80_400] = 1
    assert [window.lost_s for window in classifier.classify(samples, 16000)] == [0.2, 0, 0]


def test_a_window_that_lost_too_much_is_no_signal(classifier):
    found = classifier.classify(with_losses(TUG, first_s=0.1, lost_s=0.8), 16000)
    assert [(window.label == "no_signal", window.lost_s) for window in found] == [
        (True, 1.6),
        (False, 0.8),
        (False, 0.8),
    ]
    (silent,) = classifier.classify(np.zeros(64000), 16000)
    assert (silent.label, silent.lost_s, silent.level_db) == ("no_signal", 4, -200)


@pytest.mark.parametrize("seed", range(40))
def test_patching_does_not_depend_on_how_the_audio_is_cut(seed):
    random = np.random.default_rng(seed)
    samples = turned_down(noise(8, seed, 4000), random.choice([0.4, 2, 500]))
    for start in random.choice([0, *random.integers(len(samples), size=12)], 8):
        samples[start : start + round(10 ** random.uniform(1, 3.9))] = random.choice([0, samples[start]])

    def patched(pieces):
        patcher, lost = DropoutPatcher(4000), np.zeros(len(samples), int)
        parts = [patcher.push(piece) for piece in pieces] + [patcher.push(samples[:0], last=True)]
        for dropout in (dropout for _, dropouts in parts for dropout in dropouts):
            lost[dropout.start : dropout.end] += 1 + dropout.is_patched
        return np.stack([np.concatenate([audio for audio, _ in parts]), lost])

    pieces = np.split(samples, np.sort(random.integers(len(samples), size=random.choice([5, 1000]))))
    np.testing.assert_array_equal(patched(pieces), patched([samples]))


def test_hours_of_losses_make_one_gap_line_in_ten_minutes():
    reporter, lines = LossReporter(lambda _: None), []
    for second in range(7200):
        if second % 3 == 0:
            reporter.add(second, second + 0.3)
        lines += reporter.due(second + 1)
    lines += reporter.flush()
    assert len(lines) == 13
    assert sum(line.lost_s for line in lines) == pytest.approx(720)


def test_the_runner_reports_losses_in_windows_gaps_and_status(model, tmp_path):
    file = write_audio(tmp_path / "lossy.wav", with_losses(TUG))
    lines, _ = streamed("--model", model, "--input", file, "--status-interval", 12)
    assert of_type(lines, "window")[0]["lost_s"] == 0.3
    gaps = of_type(lines, "gap")
    assert (gaps[0]["start_s"], gaps[-1]["end_s"]) == (1, 10.3)
    assert sum(gap["lost_s"] for gap in gaps) == pytest.approx(1.2)
    assert of_type(lines, "status")[-1]["lost_s"] == pytest.approx(1.2, abs=0.002)
