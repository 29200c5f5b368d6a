"""Reading AIS logs in whatever form they come."""

import csv
import io
import logging
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from uatr.ais.line_logs import read_lines
from uatr.ais.log_files import LogFile, find_logs
from uatr.ais.nearby import Area
from uatr.ais.sentences import MAX_LINE
from uatr.ais.table_chunks import find_header
from uatr.ais.tables import read_rows
from uatr.ais.traffic import Traffic, join
from uatr.base.errors import UatrError
from uatr.base.text import printable

log = logging.getLogger(__name__)

WITHIN_M = 30_000.0
_HEADER_SEARCH_LINES = 30
_PROBE_CHARACTERS = 1 << 20
_NAMED = 20
_FORMS = "AIS logs are NMEA sentences, AIS-catcher or gpsd JSON, or MarineCadastre or Danish CSV."


class _NotAis(UatrError):
    """Folders and zips hold notes and other files beside the logs."""


def read_ais(
    paths: str | Path | Iterable[str | Path], near: Sequence[tuple[float, float]] = (), within_m: float = WITHIN_M
) -> Traffic:
    """The reports within `within_m` of any latitude and longitude in `near`, or all of them if it is empty.

    A path is a file, a gzip, a zip or a folder of these.
    """
    area = Area(near, within_m)
    paths = [paths] if isinstance(paths, str | Path) else paths
    traffic = join(part for path in paths for part in _read_path(Path(path), area))
    if traffic.bad_lines:
        log.warning("Skipped %d bad lines of AIS.", traffic.bad_lines)
    if traffic.untimed_lines:
        log.warning("Skipped %d AIS messages that have no time.", traffic.untimed_lines)
    seen = set(traffic.mmsi.tolist())
    return replace(traffic, ships={mmsi: ship for mmsi, ship in traffic.ships.items() if mmsi in seen})


def _read_path(path: Path, area: Area) -> list[Traffic]:
    parts = []
    others = []
    for file in find_logs(path):
        try:
            parts.append(_read_file(file, area))
        except _NotAis as error:
            others.append(error)
    if not parts:
        raise others[0] if len(others) == 1 else UatrError(f"{path} holds no AIS log.", _FORMS)
    for other in others[:_NAMED]:
        log.warning("Skipped: %s", other.cause)
    return parts


def _read_file(file: LogFile, area: Area) -> Traffic:
    name = printable(file.name)
    try:
        traffic = join(_parts(file, area))
    except UatrError as error:
        raise type(error)(f"{name}: {error.cause}", error.remedy) from None
    except (OSError, EOFError, ValueError, RuntimeError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
        raise UatrError(f"{name} cannot be read: {error}.", "Fetch it again, or move it out of the way.") from None
    if len(traffic.heard_s) or len(traffic):
        return traffic
    if traffic.untimed_lines:
        raise UatrError(
            f"{name} has {traffic.untimed_lines} AIS messages but no times, so they cannot be matched to audio.",
            "Have the logger write a tag block, or a UTC time with the year first, on each line.",
        )
    raise _NotAis(f"{name} holds no AIS message that can be read.", _FORMS)


def _parts(file: LogFile, area: Area) -> Iterator[Traffic]:
    with file.open_bytes() as raw, file.text(raw) as text:
        start = text.read(_PROBE_CHARACTERS)
    with file.open_bytes() as raw, file.text(raw) as text:
        for number, line in enumerate(io.StringIO(start).readlines()[:_HEADER_SEARCH_LINES], 1):
            if "{" not in line and (header := find_header(line[:MAX_LINE].replace("\0", ""))):
                for _ in range(number):
                    text.readline()
                yield from read_rows(text, header, area)
                return
        if any(mark in start for mark in ("VDM,", "VDO,", '"mmsi"', "$G", '"class"')):
            yield from read_lines(text, area)
