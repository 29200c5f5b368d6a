import numpy as np
import pytest
import scipy.fft

from uatr.frontend.decidecades import band_edges_hz
from uatr.runtime.classifier import Classifier, ClassifierStream
from uatr.runtime.levels import MinuteLevels, band_names

RATES_HZ = [2_000, 8_000, 11_025, 16_000, 44_100, 96_000, 576_000]


@pytest.fixture(scope="module")
def classifier():
    return Classifier()


def minutes(classifier, samples, rate_hz, *, piece=None, unix_time=lambda _: None, full_scale_db=None):
    # Made directly, since levels are right even at rates that the model refuses.
    stream = ClassifierStream(classifier, rate_hz, classifier.hop_frames(600), 0.0)
    pool, lines = MinuteLevels(classifier.card.front_end, unix_time, full_scale_db), []
    stream.on_levels = lambda *blocks: lines.extend(pool.add(*blocks))
    for start in range(0, len(samples), piece or len(samples)):
        stream.push(samples[start : start + (piece or len(samples))].astype(np.float32))
    stream.finish()
    return lines + pool.flush()


def tone(hz, seconds, rate_hz, amplitude=0.1):
    return amplitude * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate_hz)) / rate_hz + 1)


def noise(seconds, rate_hz=16_000):
    return 0.01 * np.random.default_rng(0).standard_normal(round(seconds * rate_hz))


def filled(line):
    return [level for level in line.bands.values() if level is not None]


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_a_tone_in_each_band_has_its_own_level(classifier, rate_hz):
    edges_hz = band_edges_hz(classifier.card.front_end, rate_hz)
    generator = np.random.default_rng(rate_hz)
    amplitudes = generator.uniform(0.005, 0.02, len(edges_hz) - 1)
    # Whole cycles in the 6 s, anywhere in the middle half of each band.
    bins = np.rint(6 * (edges_hz[:-1] + np.diff(edges_hz) * generator.uniform(0.25, 0.75, len(amplitudes))))
    spectrum = np.zeros(3 * rate_hz + 1, complex)
    spectrum[bins.astype(int)] = amplitudes / 2 * np.exp(2j * np.pi * generator.random(len(amplitudes)))
    [line] = minutes(classifier, scipy.fft.irfft(spectrum, norm="forward"), rate_hz)
    assert filled(line) == pytest.approx(10 * np.log10(amplitudes**2 / 2), abs=0.2)
    assert line.broadband_db == pytest.approx(10 * np.log10(sum(amplitudes**2 / 2)), abs=0.05)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("db_per_decade", [0, -30])
def test_noise_has_the_level_of_its_spectrum(classifier, rate_hz, db_per_decade):
    seconds = 10 if rate_hz > 100_000 else 59
    hz = scipy.fft.rfftfreq(seconds * rate_hz, 1 / rate_hz)
    power = 1e-4 / len(hz) * (hz.clip(2) / 1_000) ** (db_per_decade / 10) / (1e5 if db_per_decade else 1)
    phases = np.exp(2j * np.pi * np.random.default_rng(1).random(len(hz)))
    [line] = minutes(classifier, scipy.fft.irfft(np.sqrt(power / 2) * phases, norm="forward"), rate_hz)
    expected, _ = np.histogram(hz, band_edges_hz(classifier.card.front_end, rate_hz), weights=power)
    # Ten seconds of noise hold too few cycles to fix the level of the narrowest bands.
    first = 7 if seconds == 10 else 0
    assert filled(line)[first:] == pytest.approx(10 * np.log10(expected[first:]), abs=0.2)


def test_full_scale_db_turns_levels_into_pressure(classifier):
    [line] = minutes(classifier, tone(125, 5, 16_000), 16_000, full_scale_db=176)
    assert (line.bands["125"], line.unit) == (pytest.approx(153.0, abs=0.05), "dB re 1 uPa")


def test_bands_above_the_recorders_own_are_empty(classifier):
    [line] = minutes(classifier, noise(5, 2_000), 2_000)
    assert list(line.bands) == band_names(classifier.card.front_end)
    assert [name for name, level in line.bands.items() if level is not None][-3:] == ["500", "630", "800"]


def test_a_tone_near_an_edge_stays_in_its_band(classifier):
    [line] = minutes(classifier, tone(69.3, 20, 16_000), 16_000)  # the edge is at 70.8 Hz
    assert line.bands["63"] == pytest.approx(-23.01, abs=0.05)
    assert line.bands["80"] < line.bands["63"] - 25


@pytest.mark.parametrize("at_s", [4.0, 4.25, 4.5, 4.97])
def test_a_low_pulse_counts_the_same_whenever_it_comes(classifier, at_s):
    time_s = np.arange(160_000) / 16_000 - at_s
    pulse = 0.5 * np.exp(-((time_s / 0.05) ** 2)) * np.sin(2 * np.pi * 125 * time_s)
    [line] = minutes(classifier, pulse + noise(10), 16_000)
    assert line.bands["125"] == pytest.approx(10 * np.log10(np.mean(pulse**2)), abs=0.2)


def test_dead_and_lost_audio_is_left_out(classifier):
    samples = noise(30)
    [whole] = minutes(classifier, samples, 16_000)
    samples[160_000:320_000] = 0
    samples[400_000:408_000] = 0
    [line] = minutes(classifier, samples, 16_000)
    assert line.seconds == pytest.approx(30 - 11 - 0.5, abs=0.01)  # the second after an outage goes too
    assert line.broadband_db == pytest.approx(whole.broadband_db, abs=0.1)


def test_a_dead_minute_has_no_levels(classifier):
    [line] = minutes(classifier, np.zeros(80_000), 16_000)
    assert (line.seconds, line.broadband_db, filled(line)) == (0, None, [])


def test_minutes_are_those_of_utc_however_the_audio_is_cut(classifier):
    whole, cut = (
        minutes(classifier, noise(70.5), 16_000, piece=piece, unix_time=lambda at_s: 55 + at_s)
        for piece in (None, 3001)
    )
    assert [(line.time[11:19], line.seconds) for line in whole] == [("00:00:00", 5), ("00:01:00", 60), ("00:02:00", 5)]
    for one, other in zip(whole, cut, strict=True):
        assert filled(one) == pytest.approx(filled(other), abs=0.011)
