"""When an AIS receiver was surely working."""

import numpy as np
from numpy.typing import NDArray

LONGEST_QUIET_S = 200
"""Even a moored ship reports every three minutes (ITU-R M.1371), so a longer silence may be the receiver's."""
_LIVE_QUIET_S = 60


class Coverage:
    """The runs of `heard_s`, the Unix times of a receiver's messages, that have no long silence.

    For a live feed, give `now_s`: a receiver that has just been heard is taken to be working still.
    """

    def __init__(self, heard_s: NDArray[np.float64], now_s: float | None = None) -> None:
        times_s = np.sort(heard_s)
        if now_s is not None and len(times_s) and 0 < now_s - times_s[-1] <= _LIVE_QUIET_S:
            times_s = np.append(times_s, now_s)
        self.starts_s = times_s[np.diff(times_s, prepend=-np.inf) > LONGEST_QUIET_S]
        self.ends_s = times_s[np.diff(times_s, append=np.inf) > LONGEST_QUIET_S]

    def covers(self, start_s: float, end_s: float) -> bool:
        """Whether the receiver was working for the whole time."""
        run = np.searchsorted(self.starts_s, start_s, "right") - 1
        return bool(run >= 0 and end_s <= self.ends_s[run])

    def working_at(self, times_s: NDArray[np.float64]) -> NDArray[np.bool_]:
        started = np.searchsorted(self.starts_s, times_s, "right")
        ended = np.searchsorted(self.ends_s, times_s)
        return started > ended
