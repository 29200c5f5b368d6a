"""Where undated audio is dead. It is in no hour of hourly.csv, so only its windows tell."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from uatr.base.cells import from_text
from uatr.base.labels import NO_SIGNAL

_UNDATED_AND_DEAD = f",,{NO_SIGNAL},"  # an empty `time`, and then the `label`


@dataclass
class _Stretch:
    start_s: float
    end_s: float


class UndatedDeadTime:
    def __init__(self, windows: Path) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        """By station."""
        self._stretches: dict[tuple[str, str], list[_Stretch]] = defaultdict(list)
        if not windows.is_file():
            return
        with windows.open(newline="", encoding="utf-8-sig") as file:
            header = next(csv.reader(file))
            # A year has millions of windows, so only the lines that matter are parsed.
            for row in csv.DictReader((line for line in file if _UNDATED_AND_DEAD in line), header):
                if row["label"] == NO_SIGNAL and not row["time"]:
                    self._add(row)

    def _add(self, row: dict[str, str]) -> None:
        stretches, start_s, end_s = self._stretches[_stream(row)], float(row["start_s"]), float(row["end_s"])
        if not stretches or stretches[-1].end_s < start_s:
            stretches.append(_Stretch(start_s, start_s))
        self.seconds[from_text(row["station"])] += end_s - stretches[-1].end_s
        stretches[-1].end_s = end_s

    def heard_s(self, passage: dict[str, str], column: str) -> float:
        """A time in a row of events.csv, less the dead time before it, which levels.csv also leaves out."""
        at_s, stretches = float(passage[column]), self._stretches.get(_stream(passage), [])
        return at_s - sum(min(at_s, dead.end_s) - dead.start_s for dead in stretches if dead.start_s < at_s)


def _stream(row: dict[str, str]) -> tuple[str, str]:
    return row.get("file", ""), row.get("boot_id", "")
