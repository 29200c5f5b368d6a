"""The periodic `status` line: what a person ashore needs to trust the rest."""

import math
import os
import resource
import time
from pathlib import Path

from uatr.base.labels import NO_SIGNAL, UNKNOWN
from uatr.live.capture import steady_s
from uatr.runtime.lines import AisHealth, OutputHealth, StatusLine, calibrated, unit_of
from uatr.runtime.window_result import WindowResult

_STATM = Path("/proc/self/statm")


def memory_mb() -> float:
    if _STATM.exists():
        return int(_STATM.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # macOS, in bytes


class Tally:
    """Counts since the last status line."""

    def __init__(self) -> None:
        self.since_s = steady_s()
        self._cpu_s = time.process_time()
        self._windows = 0
        self._power = 0.0
        self._labels = {UNKNOWN: 0, NO_SIGNAL: 0}

    def add(self, window: WindowResult) -> None:
        self._windows += 1
        self._power += 10 ** (window.level_db / 10)
        if window.label in self._labels:
            self._labels[window.label] += 1

    def status_line(
        self,
        *,
        start_s: float,
        time_of_day: str | None,
        source: str,
        problem: str | None,
        lost_s: float,
        outputs: dict[str, OutputHealth],
        ais: AisHealth | None = None,
        full_scale_db: float | None = None,
    ) -> StatusLine:
        elapsed_s = steady_s() - self.since_s
        return StatusLine(
            start_s=start_s,
            time=time_of_day,
            source=source,
            problem=problem,
            lost_s=lost_s,
            windows=self._windows,
            level_db=calibrated(10 * math.log10(self._power / self._windows), full_scale_db) if self._windows else None,
            unknown_share=self._share(UNKNOWN),
            no_signal_share=self._share(NO_SIGNAL),
            load=round((time.process_time() - self._cpu_s) / elapsed_s, 4) if elapsed_s > 0.05 else None,
            memory_mb=round(memory_mb(), 1),
            uptime_s=round(steady_s(), 2),
            outputs=outputs,
            ais=ais,
            unit=unit_of(full_scale_db),
        )

    def _share(self, label: str) -> float | None:
        return round(self._labels[label] / self._windows, 3) if self._windows else None
