import numpy as np
import pytest

from uatr.live.clock import StreamClock
from uatr.live.pipe import PipeTimeline
from uatr.live.sources import Audio, Gap

TENTH = Audio(np.zeros(100, np.float32), 1000)
ON_TIME_S = np.arange(1, 2001) / 10


def gaps_s(arrivals_s):
    timeline = PipeTimeline(StreamClock(trusted=True))
    items = [item for arrival_s in arrivals_s for item in timeline.add(TENTH, arrival_s)] + timeline.release()
    assert sum(isinstance(item, Audio) for item in items) == len(arrivals_s)
    return [item.seconds for item in items if isinstance(item, Gap)]


def test_a_stall_is_a_gap_of_its_own_length():
    assert gaps_s(ON_TIME_S + np.where(ON_TIME_S > 30, 70, 0)) == pytest.approx([70])


@pytest.mark.parametrize("speed", [1.5, 3, 1000])
def test_a_backlog_that_catches_up_is_no_gap(speed):
    catching_up_s = 60 + (ON_TIME_S - 30) / speed
    assert not gaps_s(np.where(ON_TIME_S > 30, np.maximum(ON_TIME_S, catching_up_s), ON_TIME_S))


@pytest.mark.parametrize("block_s", [1, 10, 60])
def test_a_writer_that_sends_long_blocks_makes_no_gap(block_s):
    assert not gaps_s(np.ceil(ON_TIME_S[:1800] / block_s) * block_s)


def test_audio_faster_than_real_time_makes_no_gap():
    assert not gaps_s(ON_TIME_S / 100)
