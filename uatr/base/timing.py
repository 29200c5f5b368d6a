"""Timing a call."""

import statistics
import time
from collections.abc import Callable


def median_s(call: Callable[[], object], *, for_s: float = 0.3) -> float:
    """The median of at least five calls, after one to warm up."""
    call()
    times: list[float] = []
    while len(times) < 5 or sum(times) < for_s:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
