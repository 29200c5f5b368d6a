"""Which stretches of sound the runner keeps."""

import numpy as np
import pytest
import soundfile
from log_support import closes, logged
from scipy.signal import correlate
from support import CLOSE_PASSAGES, noise, of_type, pcm, scene, streamed, uatr, write_audio

from uatr.live.clip_choice import ClipChoice
from uatr.live.outputs.clips import Clips
from uatr.runtime.lines import ClipLine
from uatr.runtime.passage_track import Passage
from uatr.runtime.window_result import WindowResult


@pytest.mark.parametrize("is_piped", [True, False])
def test_the_log_has_a_clip_at_the_peak_and_one_of_background(model, tmp_path, is_piped):
    tug = scene(("tug", 100))
    tug = tug * (1 + 2 * np.exp(-(((np.arange(len(tug)) / 16000 - 70) / 15) ** 2))) / 3
    sound = np.r_[tug, scene(("background", 300)) / 3]
    source = ("-", "--rate", 16000) if is_piped else (write_audio(tmp_path / "sea.wav", sound),)
    options = "--input", *source, *CLOSE_PASSAGES, "--log", tmp_path
    printed, _ = streamed("--model", model, *options, stdin=pcm(sound) if is_piped else b"")
    (close,) = closes(logged(tmp_path))
    peak, background = of_type(logged(tmp_path), "clip")
    assert "missing" not in uatr("log", tmp_path, "--output", tmp_path / "tables").err
    assert not of_type(printed, "clip")
    assert (peak["event"], background["label"]) == (close["event"], "background")
    assert peak["start_s"] < 70 < peak["end_s"]
    assert background["start_s"] > close["end_s"] + 100
    for line in (peak, background):
        samples, rate_hz = soundfile.read(tmp_path / line["clip"])
        # By differences, since the front end's high-pass turns the phase of the lowest lines.
        start = correlate(np.diff(sound), np.diff(samples), "valid").argmax()
        assert start / rate_hz == pytest.approx(line["start_s"], abs=0.001)
        assert np.corrcoef(np.diff(samples), np.diff(sound[start : start + 10 * rate_hz]))[0, 1] > 0.99


def follow(choice, levels_db, in_passage):
    """One window a second. Each sample holds its own time."""
    clips = []
    for second, level_db in enumerate(levels_db):
        choice.add_sound(np.array([second], np.float32))
        window = WindowResult(second - 3, second + 1, "vessel", 1, {}, level_db, 1, band_db=level_db)
        choice.add_window(window)
        clips.append(choice.choose(in_passage=in_passage(second)))
    return [clip for clip in clips if clip]


@pytest.mark.parametrize("seed", range(5))
def test_a_louder_ship_that_follows_does_not_take_the_peak_of_the_one_before(seed):
    first_s, second_s = np.random.default_rng(seed).uniform((30, 650), (500, 800))
    seconds, choice = np.arange(900), ClipChoice(rate_hz=1)
    follow(choice, np.maximum(-abs(seconds - first_s), 20 - abs(seconds - second_s)) / 5, lambda second: True)
    for start_s, peak_s, end_s in ((0, first_s, first_s + 40), (first_s + 40, second_s, 900)):
        clip = choice.take_peak(Passage(start_s, end_s, "vessel", 1, 1, 0, peak_s, 0, 0, 0))
        assert clip.samples[0] < peak_s < clip.samples[-1]


def test_background_is_kept_hourly_and_never_beside_a_passage():
    clips = follow(ClipChoice(rate_hz=1), np.zeros(8000), lambda second: 200 <= second < 300)
    assert [clip.end_s for clip in clips] == [420, 4020, 7620]


def test_background_does_not_push_out_passages(tmp_path):
    clips = Clips(tmp_path)
    for label in ["tug"] * 4 + ["background"] * 8:
        clips.save(ClipLine(start_s=0, end_s=1, time=None, label=label), noise(1), 16000)
    reopened = Clips(tmp_path)
    removed = [name.removesuffix(".flac").rpartition("-")[2] for name in iter(reopened.remove_oldest, None)]
    assert (removed[:8], len(removed)) == (["background"] * 7 + ["tug"], 12)
