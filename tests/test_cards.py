"""Busy cards and overflows, which need hardware to happen. The stand-ins follow PortAudio's ALSA back end."""

from types import SimpleNamespace

import numpy as np
import pytest

from uatr.live.cards import alsa
from uatr.live.cards.card import Unavailable

HEADPHONES = "00-00: bcm2835 Headphones : bcm2835 Headphones : playback 8\n"
HYDROPHONE = "01-00: USB Audio : USB Audio : playback 1 : capture 1\n"
WEBCAM = "02-00: USB Audio : USB Audio : capture 1\n"


@pytest.fixture
def board(monkeypatch, tmp_path):
    def with_devices(in_kernel, can_be_opened):
        (tmp_path / "pcm").write_text(in_kernel)
        found = [{"name": name, "max_input_channels": 2, "default_samplerate": 48000} for name in can_be_opened]
        monkeypatch.setattr(alsa, "_KERNEL_DEVICES", tmp_path / "pcm")
        monkeypatch.setattr(alsa, "_portaudio", lambda: SimpleNamespace(query_devices=lambda: found))

    return with_devices


@pytest.mark.parametrize(
    ("in_kernel", "can_be_opened", "problem"),
    [
        (HEADPHONES + HYDROPHONE, ["pulse", "default"], "busy"),
        (HYDROPHONE + WEBCAM, ["Webcam: USB Audio (hw:2,0)", "default"], "busy"),
        (HEADPHONES, ["pulse", "default"], "no ALSA capture device"),
    ],
    ids=["busy", "busy beside a webcam", "not yet plugged in"],
)
def test_a_card_that_cannot_be_opened_yet_is_waited_for_and_not_replaced(board, in_kernel, can_be_opened, problem):
    board(in_kernel, can_be_opened)
    with pytest.raises(Unavailable, match=problem):
        alsa.the_only_one("/dev/audio")
    assert alsa.named("default").name == "default"
    board(HEADPHONES + HYDROPHONE, ["Hydrophone: USB Audio (hw:1,0)", "pulse", "default"])
    assert alsa.the_only_one("/dev/audio").name == "Hydrophone: USB Audio"


class OverflowingStream:
    """Each frame holds its own number. A read reports the losses of the read before it."""

    def __init__(self, losses_before):
        self._steps = np.ones(20_000, np.int32)
        self._steps[losses_before] = 500
        self._position, self._overflowed = 0, False

    def read(self, frames):
        span = slice(self._position, self._position + frames)
        reported, self._overflowed = self._overflowed, bool((self._steps[span] > 1).any())
        self._position += frames
        return np.cumsum(self._steps, dtype=np.int32)[span].tobytes(), reported


@pytest.mark.parametrize("seed", range(20))
def test_an_overflow_is_reported_where_it_happened(seed):
    stream = OverflowingStream(np.random.default_rng(seed).integers(100, 9_000, 12))
    last = 0
    for _ in range(100):
        data, lost = alsa.read_unbroken(stream, 100)
        # A loss just before a chunk's last frame is reported one frame late.
        frames = np.frombuffer(data, np.int32)[:-1]
        assert len(frames) == 99
        assert (np.diff(frames) == 1).all()
        assert lost == (frames[0] > last + 2)
        last = frames[-1]
