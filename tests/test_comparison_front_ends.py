import numpy as np
import pytest
import pywt
import scipy.fft

from uatr.features import front_ends
from uatr.frontend.inputs import network_inputs
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import FeatureStream
from uatr.simulation.demo import simulate

AUDIO = simulate("cargo", 0, 0, 5)
INNER = slice(30, -30)


def ours(kind, samples=AUDIO):
    settings = FrontEnd(kind=kind)
    parts = FeatureStream(settings, 16000, front_ends.bank_for(settings)).over([samples])
    return np.concatenate([part["envelope"] for part in parts])


def framed(magnitudes):
    return np.lib.stride_tricks.sliding_window_view(magnitudes, 400, axis=1)[:, ::160].mean(axis=2).T


def shape_error_db(found, expected):
    """Libraries scale each wavelet in their own way, so every channel is compared about its own mean."""
    ratio_db = 20 * np.log10(found / expected)[INNER]
    return np.abs(ratio_db - ratio_db.mean(axis=0)).mean()


def test_the_morlet_transform_is_that_of_pywavelets():
    centres_hz = front_ends.centres_hz(FrontEnd(kind="morlet"))[4:52:6]
    cycles = front_ends.MORLET_RADIANS / (2 * np.pi)
    expected, _ = pywt.cwt(
        AUDIO.astype(float), cycles * 16000 / centres_hz, f"cmor2.0-{cycles}", method="fft", precision=18
    )
    assert shape_error_db(ours("morlet")[:, 4:52:6], framed(np.abs(expected))) < 0.05


def test_the_morse_transform_is_that_of_ssqueezepy():
    from ssqueezepy._gmw import gmw_l1

    gamma, beta = front_ends.MORSE_GAMMA, front_ends.MORSE_BETA
    wavelet = gmw_l1(gamma, beta, centered_scale=True, dtype="float64")
    hz, spectrum = scipy.fft.fftfreq(len(AUDIO), 1 / 16000), scipy.fft.fft(AUDIO)
    rows = [scipy.fft.ifft(spectrum * wavelet(hz / centre)) for centre in front_ends.centres_hz(FrontEnd(kind="morse"))]
    assert np.abs(20 * np.log10(ours("morse") / framed(np.abs(rows))))[INNER].mean() < 0.05


def test_log_mel_and_mfcc_are_those_of_tensorflow_and_librosa():
    import librosa

    from uatr.training.backend import tf

    centred = np.pad(AUDIO - AUDIO[:4000].mean(), 56)
    power = librosa.feature.melspectrogram(
        y=centred, sr=16000, n_fft=512, win_length=400, hop_length=160, center=False, n_mels=64, fmin=50
    )
    assert np.abs(20 * np.log10(ours("log-mel") / np.sqrt(power.T))).max() < 0.05

    window = {"envelope": ours("mfcc")[:398]}
    log_mel, mfcc = (network_inputs(window, FrontEnd(kind=kind))["cochleagram"][..., 0] for kind in ("log-mel", "mfcc"))
    expected = tf.signal.mfccs_from_log_mel_spectrograms(log_mel).numpy()
    expected[:, 0] /= np.sqrt(2)  # TensorFlow's transform is not orthonormal in its first term
    np.testing.assert_allclose(mfcc, expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["log-mel", "morse", "morlet"])
def test_a_tone_is_loudest_in_the_channel_at_its_frequency_and_frames_match_the_gammatones(kind):
    centre_hz = front_ends.centres_hz(FrontEnd(kind=kind))[30]
    tone = np.sin(2 * np.pi * centre_hz * np.arange(40_123) / 16000).astype(np.float32)
    envelope = ours(kind, tone)
    assert envelope.mean(axis=0).argmax() == 30
    assert envelope.shape == ours("gammatone", tone).shape
