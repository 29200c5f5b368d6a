import numpy as np
import pytest
import soxr
from gammatone import filters, gtgram
from support import SHARED, needs_real_audio, noise, scene, write_audio

import uatr
from benchmarks import literal
from benchmarks.envelope import error_db
from uatr.audio.files import AudioFile
from uatr.frontend.erb import centre_frequencies_hz
from uatr.frontend.inputs import network_inputs
from uatr.frontend.stream import FeatureStream
from uatr.frontend.whole import first_window

AUDIO = scene(("cargo", 4))


def test_four_seconds_give_the_documented_shape():
    envelope = uatr.gammatone_envelope(AUDIO, 16000)
    assert (envelope.shape, envelope.dtype) == ((64, 398), np.float32)
    np.testing.assert_allclose(
        uatr.cochleagram(AUDIO, 16000), np.log10(1 + 1000 * envelope / envelope.mean()), atol=1e-5
    )


@pytest.mark.parametrize(("count", "frames"), [(0, 0), (399, 0), (400, 1), (16_239, 99), (16_240, 100), (16_400, 101)])
def test_only_whole_frames_are_given(count, frames):
    assert uatr.cochleagram(AUDIO[:count], 16000).shape == (64, frames)


@pytest.mark.parametrize(("rate_hz", "channels", "low_hz"), [(16000, 64, 50), (8000, 32, 25), (32000, 45, 100)])
def test_the_envelope_is_the_literal_definitions(rate_hz, channels, low_hz):
    samples = soxr.resample(AUDIO, 16000, rate_hz)
    settings = uatr.FrontEnd(sample_rate_hz=rate_hz, channels=channels, low_hz=low_hz)
    exact = literal.envelope(
        samples, rate_hz, channels=channels, low_hz=low_hz, frame=rate_hz // 40, hop=rate_hz // 100
    )
    error = literal.error_db(uatr.gammatone_envelope(samples, rate_hz, settings=settings), exact)
    assert error.mean() < 0.05
    assert np.quantile(error, 0.99) < 0.5


@pytest.mark.parametrize("seed", range(12))
def test_any_bank_and_frame_give_the_literal_definition(seed):
    random = np.random.default_rng(seed)
    rate_hz, hop_s = (
        int(random.choice([1000, 4000, 11025, 16000, 22050])),
        random.choice([0.002, 0.005, 0.01, 0.0137, 0.1]),
    )
    bank = {
        "channels": int(random.integers(8, 80)),
        "low_hz": random.uniform(10, 200),
        "high_hz": random.uniform(400, 12000),
    }
    frame_s = min(0.25, max(0.02, hop_s * random.choice([1, 2.5, 3.3, 20])))
    settings = uatr.FrontEnd(sample_rate_hz=rate_hz, hop_s=hop_s, frame_s=frame_s, window_s=8, **bank)
    samples = soxr.resample(AUDIO[:40_000], 16000, rate_hz)
    exact = literal.envelope(samples, rate_hz, frame=settings.frame_samples, hop=settings.hop_samples, **bank)
    error = literal.error_db(uatr.gammatone_envelope(samples, rate_hz, settings=settings), exact)
    assert error.mean() < 0.05
    assert np.quantile(error, 0.99) < 0.5


@needs_real_audio
@pytest.mark.parametrize("pattern", ["shipsear/*/*", "deepship/*/*.wav", "sanctsound/vessel/*", "sanctsound/weather/*"])
def test_the_envelope_of_real_recordings_is_the_literal_definitions(pattern):
    paths = sorted(SHARED.glob(pattern))
    for path in paths[:: len(paths) // 3]:
        error = error_db(path)
        assert error.mean() < 0.05, path
        assert np.quantile(error, 0.99) < 0.5, path


def test_the_gammatone_package_has_the_same_centres_and_levels():
    np.testing.assert_allclose(
        centre_frequencies_hz(uatr.FrontEnd()), filters.centre_freqs(16000, 64, 50)[::-1], rtol=1e-4
    )
    # It gives each band's RMS. Of Gaussian noise, the mean envelope is sqrt(pi / 2) times that.
    samples = noise(8)
    theirs = np.sqrt(np.mean(gtgram.gtgram(samples, 16000, 0.025, 0.01, 64, 50) ** 2, axis=1) * np.pi / 2)
    assert np.abs(20 * np.log10(uatr.gammatone_envelope(samples, 16000).mean(axis=1) / theirs)).max() < 0.3


@pytest.mark.parametrize("seed", range(6))
def test_features_do_not_depend_on_how_the_audio_is_cut(seed):
    random = np.random.default_rng(seed)
    rate_hz, settings = int(random.choice([8000, 16000, 44100])), uatr.FrontEnd(lines_hz=1000)
    samples = noise(random.uniform(1, 7), seed, rate_hz) + 0.1
    pieces = np.split(samples, np.sort(random.integers(len(samples), size=60)))
    whole, cut = (list(FeatureStream(settings, rate_hz).over(blocks)) for blocks in ([samples], pieces))
    for name in ("envelope", "spectrum"):
        np.testing.assert_array_equal(*(np.concatenate([part[name] for part in parts]) for parts in (whole, cut)))


@pytest.mark.parametrize("rate_hz", [16000, 48000])
@pytest.mark.parametrize(("gain", "offset"), [(10, 0), (0.1, 0), (1, 0.3)])
def test_gain_and_offset_leave_the_cochleagram_unchanged(gain, offset, rate_hz):
    samples = soxr.resample(AUDIO, 16000, rate_hz)
    np.testing.assert_allclose(
        uatr.cochleagram(gain * samples + offset, rate_hz), uatr.cochleagram(samples, rate_hz), atol=2e-3
    )


def test_a_batch_of_windows_gives_each_ones_own_inputs():
    settings = uatr.FrontEnd(texture=True, modulation=True, lines_hz=1000)
    windows = [first_window(samples, 16000, settings) for samples in (AUDIO, 0 * AUDIO, noise(4))]
    batch = network_inputs({name: np.array([one[name] for one in windows]) for name in windows[0]}, settings)
    for row, window in enumerate(windows):
        for name, values in network_inputs(window, settings).items():
            np.testing.assert_allclose(batch[name][row], values, atol=1e-5, equal_nan=False)


def test_silence_gives_zeros_and_integers_are_scaled():
    assert not uatr.cochleagram(np.zeros(8000), 16000).any()
    counts = np.round(AUDIO * 32768).astype(np.int16)
    np.testing.assert_array_equal(
        uatr.gammatone_envelope(counts, 16000), uatr.gammatone_envelope(counts / 32768, 16000)
    )


@pytest.mark.parametrize(
    ("samples", "rate_hz", "words"),
    [(np.zeros((800, 2)), 16000, "one channel"), (np.full(800, np.nan), 16000, "NaN"), (np.zeros(800), 16, "16 Hz")],
)
def test_bad_samples_are_refused(samples, rate_hz, words):
    with pytest.raises(uatr.UatrError, match=words):
        uatr.cochleagram(samples, rate_hz)


def test_a_12_khz_tone_at_48_khz_leaves_no_alias_above_minus_80_db():
    envelope = uatr.gammatone_envelope(np.sin(2 * np.pi * 12000 * np.arange(96_000) / 48000), 48000)
    assert 20 * np.log10(envelope[:, 30:-30].max()) < -80


@pytest.mark.parametrize(
    ("name", "options", "rate_hz"),
    [
        ("a.wav", {"subtype": "PCM_16"}, 32000),
        ("a.WAV", {"subtype": "PCM_24", "format": "WAVEX"}, 44100),
        ("a.wav", {"subtype": "PCM_32", "format": "RF64"}, 96000),
        ("é 音.wav", {"subtype": "FLOAT"}, 192000),
        ("a.flac", {"subtype": "PCM_24"}, 576000),
        ("a.aiff", {"subtype": "PCM_16"}, 16000),
    ],
)
def test_every_lossless_format_and_rate_gives_the_same_cochleagram(tmp_path, name, options, rate_hz):
    # Neither sound near 8 kHz nor a step at either end has an exact copy at another rate.
    original = soxr.resample(soxr.resample(scene(("tug", 3)), 16000, 14000), 14000, 16000)
    original *= np.interp(np.arange(48000), [0, 200, 47800, 48000], [0, 1, 1, 0])
    path = write_audio(tmp_path / name, soxr.resample(original, 16000, rate_hz, "VHQ"), rate_hz, **options)
    with AudioFile(path) as audio:
        found = uatr.cochleagram(np.concatenate(list(audio.blocks())), audio.rate_hz)
    error = 20 * np.abs(found - uatr.cochleagram(original, 16000))
    assert error[centre_frequencies_hz(uatr.FrontEnd()) < 7000].max() < 0.15
