"""What `uatr analyze` and `uatr log` write, and how the files of release 0.2.0, which kept no record, are known."""

import re
from collections.abc import Callable
from pathlib import Path

from uatr.base.labels import SOURCES_TABLE
from uatr.base.ownership import FOLDER, Output, head, lists_causes
from uatr.survey.cache import CACHE, has_entries
from uatr.survey.label_record import KINDS, LABEL_RECORD, is_label_record
from uatr.survey.report import REPORT, SHIPS_TABLE

_HEADERS = {
    "windows.csv": rb"file,start_s,end_s,time,label,confidence,level_db,(?s:.*)boot_id,simulated\r\n",
    "events.csv": rb"file,start_s,end_s,time,end_time,label,confidence,level_db,end_file,boot_id,simulated\r\n",
    "summary.csv": rb"day,label,passages,hours,hours_listened\r\n",
}
_HEADER_BYTES = 1 << 16
# The three tables were finished together, so one that is much newer than another has been edited.
_TOGETHER_S = 60


def _is_analysis(folder: Path) -> bool:
    record = folder / LABEL_RECORD
    return (record.is_file() and is_label_record(record)) or has_entries(folder / CACHE)


def _is_unedited_table(path: Path) -> bool:
    tables = [path.with_name(name) for name in _HEADERS]
    oldest = min(table.stat().st_mtime for table in tables if table.exists())
    has_header = re.match(_HEADERS[path.name], head(path, _HEADER_BYTES))
    return bool(has_header) and path.stat().st_mtime <= oldest + _TOGETHER_S


def _is_sources_table(path: Path) -> bool:
    return head(path).startswith((b"labels\taudio\n", b"labels\taudio\tguess\n"))


def _tables(is_own_folder: Callable[[Path], bool]) -> dict[str, Output]:
    older = Output(lambda path: is_own_folder(path.parent) and _is_unedited_table(path))
    return dict.fromkeys(_HEADERS, older) | dict.fromkeys(["hourly.csv", "levels.csv", REPORT], Output())


LOG_OUTPUTS = _tables(lambda folder: not _is_analysis(folder))
ANALYSIS_OUTPUTS = {
    **_tables(_is_analysis),
    SHIPS_TABLE: Output(),
    "skipped.txt": Output(lambda path: _is_analysis(path.parent) and lists_causes(path)),
    **{f"{kind}/{SOURCES_TABLE}": Output(_is_sources_table) for kind in KINDS},
    LABEL_RECORD: Output(is_label_record, recorded=False),
    f"{CACHE}/": FOLDER,
}
