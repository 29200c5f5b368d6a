import ctypes
import struct
import time
from types import SimpleNamespace

import numpy as np
import pytest

from uatr.live import clock, device
from uatr.live.capture import steady_s
from uatr.live.sources import Audio, Gap
from uatr.live.timeline import Timeline

TENTH = Audio(np.zeros(100, np.float32), 1000)


@pytest.mark.parametrize("drift", [-200e-6, 200e-6])
def test_times_follow_a_card_that_drifts_and_a_system_clock_that_steps(drift, monkeypatch):
    stream, random, origin_s = clock.StreamClock(trusted=True), np.random.default_rng(0), steady_s()
    for second in range(1, 40_000):
        stream.observe(second, origin_s + second * (1 + drift) + random.exponential(0.05))
    for second in (30_000, 39_999):
        assert stream.unix_time(second) == pytest.approx(
            time.time() - steady_s() + origin_s + second * (1 + drift), abs=0.05
        )
    before, real = stream.unix_time(39_999), time.time
    monkeypatch.setattr(time, "time", lambda: real() + 3600)
    assert stream.unix_time(39_999) - before == pytest.approx(3600, abs=0.05)


def test_time_is_unknown_until_the_clock_is_known_to_be_right(monkeypatch):
    monkeypatch.setattr(clock, "_RECHECK_S", 0)
    stream = clock.StreamClock(trusted=False)
    stream.observe(1, steady_s())
    monkeypatch.setattr(clock, "system_clock_is_right", lambda: False)
    assert stream.unix_time(1) is None
    monkeypatch.setattr(clock, "system_clock_is_right", lambda: True)
    assert stream.unix_time(1) == pytest.approx(time.time(), abs=1)


@pytest.mark.parametrize(("error_s", "right"), [(0, True), (-86_400, False), (-1.5e9, False)])
def test_a_hardware_clock_counts_only_if_it_has_kept_time(tmp_path, error_s, right):
    (tmp_path / "since_epoch").write_text(f"{time.time() + error_s:.0f}\n")
    assert clock.agrees_with_hardware_clock(tmp_path / "since_epoch") is right


@pytest.mark.parametrize(
    ("returned", "error_us", "synchronised"),
    [(0, 20_000, True), (5, 20_000, True), (5, 16_000_000, False), (-1, 0, False)],
    ids=["timesyncd", "chrony without rtcsync", "no time service", "the call is forbidden"],
)
def test_the_clock_is_synchronised_once_its_error_is_bounded(monkeypatch, returned, error_us, synchronised):
    # A stand-in for the kernel, because a test must not set the machine's clock.
    def adjtimex(state):
        modes_offset_freq_maxerror = struct.pack("Illl", 0, 0, 0, error_us)
        ctypes.memmove(state, modes_offset_freq_maxerror, len(modes_offset_freq_maxerror))
        return returned

    monkeypatch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(adjtimex=adjtimex))
    assert clock.is_synchronised() is synchronised


def placed(arrivals_s):
    timeline = Timeline(clock.StreamClock(trusted=True))
    return [item for arrival_s in arrivals_s for item in timeline.add(TENTH, arrival_s)]


def test_a_backlog_that_catches_up_is_no_gap():
    items = placed(np.maximum(np.arange(100) / 10, np.where(np.arange(100) >= 30, 5, 0)))
    assert [type(item) for item in items] == [Audio] * 100


def test_audio_that_the_device_lost_without_saying_so_becomes_a_gap():
    items = placed(np.arange(100) / 10 + np.where(np.arange(100) >= 30, 2, 0))
    (gap,) = [item for item in items if isinstance(item, Gap)]
    assert items.index(gap, 30) == 30
    assert gap.seconds + (len(items) - 1) / 10 == pytest.approx(12)


def test_capture_drops_audio_rather_than_wait_for_a_slow_classifier():
    source = device.DeviceSource("none", None, 1, trust_clock=True)
    chunk = device._Chunk(bytes(1 << 20), "<i2", 48000, 0, "", 0)
    for _ in range(50):
        source._offer(chunk)
    assert source._queue.qsize() == 16
    assert (source._broken_by, source._dropped_s) == ("the classifier fell behind", pytest.approx(3.4))
