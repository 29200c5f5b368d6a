"""The runner's log as the tables that `uatr analyze` writes."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from uatr.audio.stamps import iso_time
from uatr.base.errors import UatrError
from uatr.base.progress import progress_bar
from uatr.live.outputs.log.passages import with_cut_passages_closed
from uatr.live.outputs.log.table import Entry, Loss
from uatr.runtime.lines import EventLine, StatusLine, WindowLine
from uatr.survey.log_reader import LogReader
from uatr.survey.stations import StationSettings
from uatr.survey.tables import open_tables

log = logging.getLogger(__name__)


def export_log(place: Path, output: Path, station: str, settings: StationSettings) -> str:
    """Write the tables, and return a line that sums them up. The runner may be writing meanwhile."""
    try:
        with ExitStack() as stack:
            return _export(LogReader(place, stack), output, station, settings)
    except sqlite3.Error as error:
        raise UatrError(f"{place} cannot be read as a log: {error}.", "Copy its whole folder again.") from None


def _rows(reader: LogReader, task: str) -> Iterator[Entry | Loss]:
    return iter(progress_bar(task, reader.estimated_rows, iter(reader), unit=" lines"))


def _dated(line: WindowLine | EventLine, origin_unix_s: float) -> WindowLine | EventLine:
    time = iso_time(origin_unix_s + line.start_s)
    if isinstance(line, WindowLine):
        return replace(line, time=time)
    return replace(line, time=time, end_time=iso_time(origin_unix_s + line.end_s))


def _export(reader: LogReader, output: Path, station: str, settings: StationSettings) -> str:
    labels: dict[str, object] = {}
    # Once the clock is known, it also dates what the same boot logged before.
    origins: dict[str | None, float] = {}
    losses = 0
    for row in _rows(reader, "reading"):
        if isinstance(row, Loss):
            losses += 1
        elif isinstance(row.line, (WindowLine, EventLine, StatusLine)):
            line = row.line
            if isinstance(line, WindowLine):
                labels |= line.scores
            if line.time and line.boot_id and line.boot_id not in origins:
                origins[line.boot_id] = datetime.fromisoformat(line.time).timestamp() - line.start_s
    if losses:
        log.warning("Rows may be missing at %d places in the log. The tables have all the others.", losses)
    with open_tables(output, list(labels)) as tables, tables.station(station, settings.zone, "dBFS") as rows:
        for entry in with_cut_passages_closed(_rows(reader, "tables")):
            if not isinstance(entry.line, (WindowLine, EventLine)):
                continue
            line = entry.line
            if not line.time and (origin := origins.get(line.boot_id)):
                line = _dated(line, origin)
            if isinstance(line, WindowLine):
                rows.window(entry.source, line)
            elif line.state == "close":
                rows.event(entry.source, line, entry.source)
    return str(tables)
