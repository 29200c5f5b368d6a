"""The AIS that a runner kept in its log, with which its clips can be labelled."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uatr.ais.geo import Position, east_north_m, range_m
from uatr.ais.traffic import Traffic, join
from uatr.base.errors import UatrError
from uatr.live.ais.recent import traffic_of
from uatr.live.outputs.log.table import FILE_NAME, Entry
from uatr.runtime.lines import AisLine, ClipLine, EventLine, RemovalLine
from uatr.survey.log_reader import LogReader

log = logging.getLogger(__name__)

_ON_STATION_M = 300
_LINES_AT_ONCE = 5_000


class LoggedAis(NamedTuple):
    traffic: Traffic
    """In Unix time. It leaves out, as if the receiver had been down, any time spent away from `position`."""
    position: Position | None
    """Where the buoy mostly was, or None if it never knew."""
    clip_ends_s: dict[Path, float]
    """Each clip's end in Unix time, to within a few seconds. The time in its name may be its passage's start."""


def is_runner_log(place: Path) -> bool:
    return place.name == FILE_NAME or (place / FILE_NAME).is_file()


def read_logged_ais(place: Path) -> LoggedAis:
    """`place` is the folder that the runner's `--log` was given, or the `log.sqlite` in it."""
    try:
        with ExitStack() as stack:
            logged = _read(LogReader(place, stack), place if place.is_dir() else place.parent)
    except sqlite3.Error as error:
        raise UatrError(f"{place} cannot be read as a log: {error}.", "Copy its whole folder again.") from None
    if not len(logged.traffic.heard_s):
        raise UatrError(f"{place} holds no AIS with a known time.", "Give the runner --ais, and a clock that is set.")
    return logged


def _read(reader: LogReader, folder: Path) -> LoggedAis:
    # Once the clock is known, it also dates what the same boot logged before.
    origins: dict[str | None, float] = {}
    positions, clipped = [], []
    for row in reader:
        if not isinstance(row, Entry) or isinstance(line := row.line, RemovalLine):
            continue
        if line.type in ("window", "status", "ais") and line.time and line.boot_id not in origins:
            origins[line.boot_id] = datetime.fromisoformat(line.time).timestamp() - line.start_s
        if isinstance(line, AisLine) and line.position:
            positions.append(Position(*line.position))
        elif isinstance(line, EventLine | ClipLine) and line.clip:
            clipped.append(line)
    origins.pop(None, None)

    position = _usual(positions) if positions else None
    lines, parts = _lines_on_station(reader, origins, position), []
    while batch := list(islice(lines, _LINES_AT_ONCE)):
        parts.append(traffic_of(batch))
    clip_ends_s = {
        folder / str(event.clip): start_s + event.end_s - event.start_s
        for event in clipped
        if (start_s := _start_unix_s(event, origins)) is not None
    }
    return LoggedAis(join(parts), position, clip_ends_s)


def _start_unix_s(line: AisLine | EventLine | ClipLine, origins: dict[str | None, float]) -> float | None:
    if line.time:
        return datetime.fromisoformat(line.time).timestamp()
    return origins[line.boot_id] + line.start_s if line.boot_id in origins else None


def _usual(positions: list[Position]) -> Position:
    """The one nearest to their median."""
    east_m, north_m = east_north_m(positions[0], *np.transpose(positions))
    return positions[int(np.hypot(east_m - np.median(east_m), north_m - np.median(north_m)).argmin())]


def _lines_on_station(
    reader: LogReader, origins: dict[str | None, float], position: Position | None
) -> Iterator[tuple[float, AisLine]]:
    has_moved = False
    for row in reader:
        if not (isinstance(row, Entry) and isinstance(line := row.line, AisLine)):
            continue
        if position and line.position and range_m(position, *line.position) > _ON_STATION_M:
            has_moved = True
        elif (start_s := _start_unix_s(line, origins)) is not None:
            yield start_s, line
    if has_moved:
        log.warning("At times the buoy was over %d m from its usual position. That AIS is not used.", _ON_STATION_M)
