"""A passage's picture shows a known signal at its true level, frequency, depth and time."""

import io
from datetime import UTC, datetime

import numpy as np
import pytest
import scipy.signal
from matplotlib import image
from matplotlib.figure import Figure
from support import noise, write_audio

from uatr.audio.spans import Span
from uatr.survey import sonar
from uatr.survey.pictures import Passage, draw_passage

NOON_S = datetime(2027, 1, 1, 12, tzinfo=UTC).timestamp()


def sine(hz, seconds=5, rate_hz=16000):
    return np.sin(2 * np.pi * hz * np.arange(seconds * rate_hz) / rate_hz)


@pytest.fixture
def span_of(tmp_path):
    return lambda samples, rate_hz=16000: Span(str(write_audio(tmp_path / "a.wav", samples, rate_hz)))


@pytest.fixture
def draw(monkeypatch):
    """Draws the real picture, and returns its figure."""
    figures, save = [], Figure.savefig

    def save_and_keep(figure, *arguments, **options):
        figures.append(figure)
        save(figure, *arguments, **options)

    def drawn(passage):
        assert image.imread(io.BytesIO(draw_passage(passage))).shape[:2] == (1100, 1100)
        return figures[-1]

    monkeypatch.setattr(Figure, "savefig", save_and_keep)
    return drawn


@pytest.mark.parametrize(("rate_hz", "channel"), [(8000, 10), (16000, 30), (48000, 45)])
def test_a_tone_has_its_true_level_in_its_own_channel(span_of, rate_hz, channel):
    tone = 0.1 * sine(sonar.CHANNELS_HZ[channel], rate_hz=rate_hz)
    shown = sonar.displays([span_of(tone, rate_hz)], [0])
    assert set(np.nanargmax(shown.cochleagram_dbfs, axis=1)) == {channel}
    assert shown.cochleagram_dbfs[:, channel] == pytest.approx(10 * np.log10(0.1**2 / 2), abs=0.3)
    assert (np.isnan(shown.cochleagram_dbfs[0]) == (rate_hz / 2 < sonar.CHANNELS_HZ)).all()


def test_a_line_stands_over_the_continuum_by_its_true_ratio(span_of):
    shown = sonar.displays([span_of(noise(20) + 0.02 * sine(147, 20))], [0])
    assert set(sonar.LINES_HZ[shown.lines_db.argmax(axis=1)]) == {147}
    noise_in_a_bin = 0.05**2 / 8000 * 1.5  # a Hann window's bin is 1.5 Hz wide
    assert shown.lines_db.max(axis=1).mean() == pytest.approx(10 * np.log10(0.02**2 / 2 / noise_in_a_bin), abs=1)


@pytest.mark.parametrize(("hz", "percent"), [(4, 20), (12.5, 50), (45, 30)])
def test_modulated_noise_shows_its_true_rate_and_depth(span_of, hz, percent):
    shown = sonar.displays([span_of(noise(10) * (1 + percent / 100 * sine(hz, 10)))], [0])
    assert set(sonar.MODULATION_HZ[shown.modulation_percent.argmax(axis=1)]) == {hz}
    assert shown.modulation_percent.max(axis=1).mean() == pytest.approx(percent, abs=1)


def test_a_dated_picture_has_utc_times_a_calibrated_scale_and_its_peak(span_of, draw):
    span = span_of(0.1 * sine(sonar.CHANNELS_HZ[30], 10))
    figure = draw(Passage(r"$\frac$ <b>", (span,), (NOON_S,), peak_s=NOON_S + 7, full_scale_db=170))
    cochleagram, _, modulation, scale, *_ = figure.axes
    assert figure.get_suptitle() == r"$\frac$ <b>"
    assert modulation.get_xlabel() == "Time (UTC), from 2027-01-01 12:00:00"
    assert "12:00:05" in [label.get_text() for label in modulation.get_xticklabels()]
    assert scale.get_ylabel() == "Channel level (dB re 1 µPa)"
    assert scale.get_ylim()[1] == pytest.approx(170 - 23, abs=0.3)
    (peak,) = cochleagram.child_axes
    assert peak.get_xticks() * 86_400 - NOON_S == pytest.approx([7], abs=0.01)


def test_the_pauses_of_a_duty_cycle_are_empty_and_keep_their_length(span_of, draw):
    path = span_of(noise(10)).path
    figure = draw(Passage("cycle", (Span(path, 0, 5), Span(path, 5, 10)), (NOON_S, NOON_S + 15)))
    for display in figure.axes[:3]:
        empty = display.images[0].get_array().mask.all(axis=0)
        assert empty.tolist() == [False] * 10 + [True] * 20 + [False] * 10


def test_an_undated_picture_counts_seconds_into_its_file(span_of, draw):
    figure = draw(Passage("undated", (Span(span_of(noise(8)).path, 3, 8),), (3,), dated=False))
    _, _, modulation, scale, *_ = figure.axes
    assert (modulation.get_xlabel(), modulation.get_xlim()) == ("Time into the file (s)", (3, 8))
    assert scale.get_ylabel() == "Channel level (dBFS)"


@pytest.mark.parametrize(("count", "segment", "size"), [(64_000, 16_000, 16_000), (811, 400, 400), (399, 399, 400)])
def test_the_displays_spectra_are_those_of_scipys_welch(count, segment, size):
    samples = np.random.default_rng(count).normal(3, 1, count).astype(np.float32)
    _, expected = scipy.signal.welch(samples.astype(float), nperseg=segment, nfft=size, scaling="spectrum")
    np.testing.assert_allclose(sonar.welch_power(samples, segment, size), expected, rtol=1e-3)
