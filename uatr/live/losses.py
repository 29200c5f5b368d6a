"""`gap` lines for the dropouts inside a source's audio, few enough for a thin link."""

from uatr.runtime.lines import GapLine, ToUnixTime, gap_line

REASON = "zeros or a held value in place of sound"
SUMMARY_S = 600.0
_OVER_AFTER_S = 3.0


class LossReporter:
    """Reports a first dropout once it is over, and those that follow in one line for every `SUMMARY_S`."""

    def __init__(self, unix_time: ToUnixTime) -> None:
        self._unix_time = unix_time
        self._start_s = self._end_s = self._unreported_s = self._silent_until_s = 0.0
        self.total_s = 0.0

    def add(self, start_s: float, end_s: float) -> None:
        if not self._unreported_s:
            self._start_s = start_s
        self._end_s = end_s
        self._unreported_s += end_s - start_s
        self.total_s += end_s - start_s

    def due(self, now_s: float) -> list[GapLine]:
        is_unbroken = self._end_s - self._start_s < self._unreported_s + 1e-6
        may_go_on = is_unbroken and now_s < min(self._end_s + _OVER_AFTER_S, self._start_s + SUMMARY_S)
        if not self._unreported_s or may_go_on or now_s < self._silent_until_s:
            return []
        self._silent_until_s = now_s + SUMMARY_S
        return self.flush()

    def flush(self) -> list[GapLine]:
        if not self._unreported_s:
            return []
        line = gap_line(self._start_s, self._end_s, REASON, self._unix_time)
        line.lost_s, self._unreported_s = round(self._unreported_s, 3), 0.0
        return [line]
