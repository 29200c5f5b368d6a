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
from uatr.runtime.lines import EventLine, LevelsLine, StatusLine, WindowLine, calibrated, unit_of
from uatr.survey.decisions import Decisions
from uatr.survey.illustrate import report_if_possible
from uatr.survey.log_reader import LogReader
from uatr.survey.parts import logged_parts
from uatr.survey.report import About
from uatr.survey.stations import StationSettings
from uatr.survey.tables import Check, StationRows, open_tables

log = logging.getLogger(__name__)
_Tabled = WindowLine | EventLine | LevelsLine


def export_log(place: Path, output: Path, station: str, settings: StationSettings) -> str:
    """Write the tables, and return a line that sums them up. The runner may be writing meanwhile."""
    decisions = Decisions(place if place.is_dir() else place.parent)
    try:
        with ExitStack() as stack:
            summary = _export(LogReader(place, stack), output, station, settings, decisions)
    except sqlite3.Error as error:
        raise UatrError(f"{place} cannot be read as a log: {error}.", "Copy its whole folder again.") from None
    report_if_possible(output, About(zone=settings.zone))
    return summary


def _rows(reader: LogReader, task: str) -> Iterator[Entry | Loss]:
    return iter(progress_bar(task, reader.estimated_rows, iter(reader), unit=" lines"))


def _calibrated(line: _Tabled, full_scale_db: float | None) -> _Tabled:
    if full_scale_db is None or line.unit:
        return line

    def raised(level_dbfs: float | None, digits: int = 1) -> float | None:
        return None if level_dbfs is None else calibrated(level_dbfs, full_scale_db, digits=digits)

    unit = unit_of(full_scale_db)
    if isinstance(line, LevelsLine):
        bands = {name: raised(level, digits=2) for name, level in line.bands.items()}
        return replace(line, broadband_db=raised(line.broadband_db, digits=2), bands=bands, unit=unit)
    if isinstance(line, EventLine):
        line = replace(line, peak_db=raised(line.peak_db), sel_db=raised(line.sel_db))
    return replace(line, level_db=calibrated(line.level_db, full_scale_db), unit=unit)


def _dated(line: _Tabled, origin_unix_s: float) -> _Tabled:
    time = iso_time(origin_unix_s + line.start_s)
    if not isinstance(line, EventLine):
        return replace(line, time=time)
    peak_time = None if line.peak_s is None else iso_time(origin_unix_s + line.peak_s)
    return replace(line, time=time, end_time=iso_time(origin_unix_s + line.end_s), peak_time=peak_time)


def _export(reader: LogReader, output: Path, station: str, settings: StationSettings, decisions: Decisions) -> str:
    labels: dict[str, object] = {}
    bands: dict[str, object] = {}
    has_calibrated_lines = False
    # Once the clock is known, it also dates what the same boot logged before.
    origins: dict[str | None, float] = {}
    losses = 0
    for row in _rows(reader, "reading"):
        if isinstance(row, Loss):
            losses += 1
        elif isinstance(row.line, LevelsLine):
            bands |= row.line.bands
        elif isinstance(row.line, (WindowLine, EventLine, StatusLine)):
            line = row.line
            if isinstance(line, WindowLine):
                labels |= line.scores
                has_calibrated_lines |= line.unit is not None
            if line.time and line.boot_id and line.boot_id not in origins:
                origins[line.boot_id] = datetime.fromisoformat(line.time).timestamp() - line.start_s
    if losses:
        log.warning("Rows may be missing at %d places in the log. The tables have all the others.", losses)
    if has_calibrated_lines and settings.full_scale_db is not None:
        log.warning(
            "Levels that the runner calibrated are kept as they are. The full-scale level is used for the rest."
        )
    with (
        open_tables(output, list(labels), sorted(bands, key=float)) as tables,
        tables.station(station, settings.zone) as rows,
    ):
        _write(with_cut_passages_closed(_rows(reader, "tables")), rows, origins, settings.full_scale_db, decisions)
    return str(tables)


def _write(
    entries: Iterator[Entry],
    rows: StationRows,
    origins: dict[str | None, float],
    full_scale_db: float | None,
    decisions: Decisions,
) -> None:
    for entry in entries:
        if not isinstance(entry.line, _Tabled):
            continue
        line = _calibrated(entry.line, full_scale_db)
        if not line.time and (origin := origins.get(line.boot_id)):
            line = _dated(line, origin)
        if isinstance(line, WindowLine):
            rows.window(entry.source, line)
        elif isinstance(line, LevelsLine):
            rows.levels(line)
        elif line.state == "close":
            _write_passage(entry.source, line, rows, decisions)


def _write_passage(source: str, line: EventLine, rows: StationRows, decisions: Decisions) -> None:
    decision = decisions.covering(logged_parts(line.boot_id, source, line.start_s, line.end_s))
    if not decision:
        rows.event(source, line, source, Check())
    elif decision.has_vessel:
        rows.event(source, replace(line, label=decision.label), source, Check.of(decision, line.label))
    else:
        rows.reject()
