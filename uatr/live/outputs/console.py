"""Standard output: JSON Lines, or a readable view on a terminal."""

import os

from uatr.base.text import printable
from uatr.live.outputs.output import Message, Output
from uatr.runtime.lines import EventLine, GapLine, LevelsLine, StatusLine, StreamLine, UpdateLine, WindowLine, to_json

_BAR = 20
_SHOWN_BANDS = ("63", "125")  # those that European rules ask for


class Console(Output):
    types: tuple[str, ...] = (*Output.types, "levels")

    def __init__(self, *, as_json: bool, with_updates: bool = False) -> None:
        if with_updates:
            self.types = (*self.types, "update")
        self._format = readable if os.isatty(1) and not as_json else to_json
        self._pending: list[str] = []
        self.closed = False

    def write(self, message: Message) -> None:
        self._pending.append(self._format(message.line) + "\n")

    def tick(self) -> None:
        # Not through sys.stdout, whose lock a stalled reader would leave held at exit.
        data, self._pending = "".join(self._pending).encode(errors="replace"), []
        try:
            while data and not self.closed:
                data = data[os.write(1, data) :]
        except BrokenPipeError:
            self.closed = True


def readable(line: StreamLine) -> str:
    when = line.time[11:19] if line.time else f"{line.start_s:7.1f}s"
    if isinstance(line, WindowLine):
        bar = "█" * round(line.confidence * _BAR)
        level = f"{line.level_db:6.1f} {line.unit or 'dBFS'}"
        return f"{when}  {printable(line.label):<16} {bar:░<{_BAR}} {line.confidence:4.0%}  {level}"
    if isinstance(line, LevelsLine):
        return f"{when}  === {_levels(line)}"
    if isinstance(line, EventLine):
        what = "began" if line.state == "open" else f"lasted {line.end_s - line.start_s:.0f} s"
        result = f"{printable(line.label)}, confidence {line.confidence:.2f}"
        return f"{when}  >>> passage {line.event} {what}: {result}{_match(line)}"
    if isinstance(line, UpdateLine):
        result = f"{printable(line.label)}, confidence {line.confidence:.2f}"
        now = line.trend if line.heard else "not heard now"
        return f"{when}  ... passage {line.event} so far: {result}, {now}{_match(line)}"
    if isinstance(line, GapLine):
        return f"{when}  --- {line.lost_s or line.end_s - line.start_s:.1f} s of audio lost: {line.reason}"
    assert isinstance(line, StatusLine)
    ais = f"; AIS: {line.ais['problem'] or 'working'}" if line.ais else ""
    return f"{when}  --- {line.problem or 'listening'}; {line.lost_s:.0f} s lost, {line.memory_mb:.0f} MB{ais}"


def _match(line: EventLine | UpdateLine) -> str:
    if line.ais is None:
        return ""
    if line.mmsi is None:
        return f"; AIS: {line.ais}"
    return f"; AIS: {line.ais}, {printable(line.vessel_name or str(line.mmsi))} at {line.cpa_m:.0f} m"


def _levels(line: LevelsLine) -> str:
    if line.broadband_db is None:
        return "no level was measured in this minute"
    levels = {"broadband": line.broadband_db} | {f"{name} Hz": line.bands.get(name) for name in _SHOWN_BANDS}
    listed = ", ".join(f"{name} {level:.1f}" for name, level in levels.items() if level is not None)
    return f"{line.seconds:.0f} s in {line.unit or 'dBFS'}: {listed}"
