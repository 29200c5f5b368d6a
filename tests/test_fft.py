"""The transforms, and what the runner does without to stay small."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.fft
from support import ROOT, noise, pcm

from uatr.frontend.fft import fast_length, ifft_in_place, irfft, scaled_rfft
from uatr.runtime.self_test import _test_signal


@pytest.mark.parametrize(("largest_factor", "real"), [(5, True), (11, False)])
def test_fast_lengths_are_scipys(largest_factor, real):
    # A block's length decides the narrow-band spectrum's bins, which stored features and models depend on.
    for least in [*range(1, 600), 44_100, 191_999]:
        assert fast_length(least, largest_factor) == scipy.fft.next_fast_len(least, real)


def test_each_transform_divides_by_its_length_and_stays_in_single_precision():
    samples = np.random.default_rng(0).normal(size=(5, 840)).astype(np.float32)
    spectra = scaled_rfft(samples)
    np.testing.assert_allclose(spectra, scipy.fft.rfft(samples) / 840, atol=1e-6)
    again = irfft(spectra, 840)
    np.testing.assert_allclose(again, samples / 840, atol=1e-7)
    analytic = ifft_in_place(spectra.copy())
    np.testing.assert_allclose(analytic, scipy.fft.ifft(spectra), atol=1e-7)
    assert (spectra.dtype, again.dtype, analytic.dtype) == (np.complex64, np.float32, np.complex64)


def test_the_self_tests_signal_is_the_one_that_exported_files_were_given():
    time_s = np.arange(108_000) / 24_000
    hiss = np.random.RandomState(1).uniform(-1, 1, len(time_s))
    then = 0.1 + 0.05 * hiss * (1.5 + np.sin(2 * np.pi * 7 * time_s)) + 0.05 * (time_s * 83 % 1)
    np.testing.assert_array_equal(_test_signal(108_000, 24_000), then.astype(np.float32))


@pytest.mark.skipif(np.__version__.startswith("1."), reason="NumPy 1 has no single-precision transforms")
def test_a_runner_on_a_pipe_loads_none_of_the_large_libraries_that_it_can_do_without():
    program = (
        "import sys; from uatr.cli import main\n"
        "main('stream --model builtin --input - --rate 48000'.split())\n"
        "print(sorted({'scipy', 'numpy.random', 'soundfile', 'pandas'} & set(sys.modules)))"
    )
    audio = pcm(noise(6, rate_hz=48_000))
    done = subprocess.run([sys.executable, "-c", program], input=audio, capture_output=True, cwd=ROOT, check=True)
    assert b'"type": "window"' in done.stdout
    assert done.stdout.splitlines()[-1] == b"[]"
