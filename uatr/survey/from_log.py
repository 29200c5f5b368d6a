"""The runner's log as the tables that `uatr analyze` writes."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime, tzinfo
from pathlib import Path

from uatr.audio.stamps import iso_time
from uatr.base.errors import UatrError
from uatr.base.progress import progress_bar
from uatr.live.outputs.log_format import Entry, Loss
from uatr.live.outputs.log_passages import with_cut_passages_closed
from uatr.survey.log_reader import LogReader
from uatr.survey.tables import open_tables

log = logging.getLogger(__name__)


def export_log(place: Path, output: Path, zone: tzinfo) -> str:
    """Write the tables, and return a line that sums them up. The runner may be writing meanwhile."""
    try:
        with ExitStack() as stack:
            return _export(LogReader(place, stack), output, zone)
    except sqlite3.Error as error:
        raise UatrError(f"{place} cannot be read as a log: {error}.", "Copy its whole folder again.") from None


def _rows(reader: LogReader, task: str) -> Iterator[Entry | Loss]:
    return iter(progress_bar(task, reader.estimated_rows, iter(reader), unit=" lines"))


def _export(reader: LogReader, output: Path, zone: tzinfo) -> str:
    labels: dict[str, object] = {}
    # Once the clock is known, it also dates what the same boot logged before.
    origins: dict[str, float] = {}
    losses = 0
    for row in _rows(reader, "reading"):
        if isinstance(row, Loss):
            losses += 1
        elif row.line["type"] in ("window", "event", "status"):
            line = row.line
            if line["type"] == "window":
                labels |= line["scores"]
            if line["time"] and "boot_id" in line and line["boot_id"] not in origins:
                origins[line["boot_id"]] = datetime.fromisoformat(line["time"]).timestamp() - line["start_s"]
    if losses:
        log.warning("Rows may be missing at %d places in the log. The tables have all the others.", losses)
    with open_tables(output, list(labels), zone) as tables:
        for source, line in with_cut_passages_closed(_rows(reader, "tables")):
            is_window = line["type"] == "window"
            if not (is_window or (line["type"] == "event" and line["state"] == "close")):
                continue
            if not line["time"] and (origin := origins.get(line.get("boot_id", ""))):
                line = {
                    **line,
                    "time": iso_time(origin + line["start_s"]),
                    "end_time": iso_time(origin + line["end_s"]),
                }
            if is_window:
                tables.window(source, line)
            else:
                tables.event(source, line, source)
    return str(tables)
