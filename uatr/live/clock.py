"""Tying a stream's sample count to UTC."""

import bisect
import ctypes
import sys
import time
import uuid
from collections import deque
from contextlib import suppress
from pathlib import Path

from uatr.live.capture import steady_s

_RTC = Path("/sys/class/rtc/rtc0/since_epoch")
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
# The kernel's bound on the clock's error stays at this, its ceiling, until a time service lowers it.
_UNSYNCHRONISED_ERROR_US = 16_000_000
# A hardware clock with a flat battery restarts from 1970 or 2000.
_EARLIEST_REAL_TIME = 1.7e9
_RECHECK_S = 5.0
_DRIFT_WINDOW_S = 20.0
_DRIFT_STEP_S = 0.005


def boot_id() -> str:
    """Names one origin of `start_s`: the kernel's boot, and the seconds after it at which the runner started."""
    boot = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else uuid.uuid4().hex
    return f"{boot[:8]}+{steady_s():.2f}"


def system_clock_is_right(rtc: Path = _RTC) -> bool:
    """Whether the system clock is synchronised, or agrees with a hardware clock that has kept time."""
    return is_synchronised() or agrees_with_hardware_clock(rtc)


class _Timex(ctypes.Structure):
    """Linux's `struct timex`, which is at most 208 bytes. With `modes` zero, `adjtimex` only reads into it."""

    _fields_ = (
        ("modes", ctypes.c_uint),
        ("offset", ctypes.c_long),
        ("freq", ctypes.c_long),
        ("maxerror", ctypes.c_long),
        ("other_fields", ctypes.c_char * 208),
    )


def is_synchronised() -> bool:
    """The test that `timedatectl` makes. The kernel's own flag is no guide: chrony clears it only with `rtcsync`."""
    if sys.platform != "linux":
        return False
    state = _Timex()
    if ctypes.CDLL(None).adjtimex(ctypes.pointer(state)) < 0:
        return False
    return bool(state.maxerror < _UNSYNCHRONISED_ERROR_US)


def agrees_with_hardware_clock(rtc: Path) -> bool:
    with suppress(OSError, ValueError):
        hardware_s = int(rtc.read_text())
        return hardware_s > _EARLIEST_REAL_TIME and abs(hardware_s - time.time()) < 60
    return False


class StreamClock:
    """Follows the offset from a stream's seconds to `steady_s`, as the card's crystal drifts.

    Audio is delayed by varying amounts but is never early, so the offset is the least lateness seen lately.
    The step from `steady_s` to UTC is read afresh each time, so a change of the system clock is followed at once.
    """

    def __init__(self, *, trusted: bool) -> None:
        self._trusted = trusted
        self._checked_s = -_RECHECK_S
        self._recent: deque[tuple[float, float]] = deque()
        # A passage can be hours long, and its start needs the offset as it was then.
        self._history: deque[tuple[float, float]] = deque(maxlen=4096)

    def lateness_s(self, stream_s: float, arrival_s: float) -> float:
        """How much later than expected the sample at `stream_s` has arrived."""
        return arrival_s - stream_s - self._recent[0][1] if self._recent else 0.0

    def observe(self, stream_s: float, arrival_s: float) -> None:
        recent, offset_s = self._recent, arrival_s - stream_s
        while recent and recent[-1][1] >= offset_s:
            recent.pop()
        recent.append((stream_s, offset_s))
        while recent[0][0] < stream_s - _DRIFT_WINDOW_S:
            recent.popleft()
        if not self._history or abs(self._history[-1][1] - recent[0][1]) > _DRIFT_STEP_S:
            self._history.append((stream_s, recent[0][1]))

    def unix_time(self, stream_s: float) -> float | None:
        now_s = steady_s()
        if not self._trusted and now_s - self._checked_s >= _RECHECK_S:
            self._trusted, self._checked_s = system_clock_is_right(), now_s
        if not (self._trusted and self._history):
            return None
        place = bisect.bisect(self._history, (stream_s + _DRIFT_WINDOW_S / 4,))
        return stream_s + self._history[max(0, place - 1)][1] + time.time() - now_s
