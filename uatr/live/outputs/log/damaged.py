"""The log's damaged files, once they are set aside."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from uatr.base.storage import fingerprint, replacing
from uatr.live.outputs.database import damaged_files
from uatr.live.outputs.log.passages import with_cut_passages_closed
from uatr.live.outputs.log.salvage import salvage
from uatr.live.outputs.log.table import FORMATS, GIVING_WAY, Entry, insert

_FEWEST_TO_HALVE = 100


def damaged_logs(path: Path) -> list[Path]:
    """Those set aside from the log at `path`, oldest first. A file that only has such a name is not among them."""
    return [file for file in damaged_files(path) if not file.is_symlink() and is_log(file)]


def is_log(path: Path) -> bool:
    """Whether it shows the log's table or the log's rows, or has been wiped."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1 << 20)
    has_rows = b"\0" * 16 in start and re.search(rb'{"type":"\w+","start_s":', start) is not None
    return FORMATS[0].encode() in start or has_rows or not start.strip(b"\0")


def with_journals(path: Path) -> list[Path]:
    parts = (Path(f"{path}{ending}") for ending in ("-wal", "-shm", "-journal", ""))
    return [part for part in parts if part.is_file()]


def thin(path: Path) -> int:
    """Rewrite it with what can be salvaged, less the older half of its windows, or else of its AIS or levels.

    Returns how many lines went.
    """
    counts = Counter(row.line.type for row in salvage(path) if isinstance(row, Entry))
    giving_way = next((kinds for kinds in GIVING_WAY if counts.keys() & kinds), ())
    routine = sum(counts[kind] for kind in giving_way)
    dropped = routine if routine < _FEWEST_TO_HALVE else routine // 2
    if not dropped:
        return 0

    def kept() -> Iterator[Entry]:
        left_to_drop = dropped
        for entry in with_cut_passages_closed(salvage(path)):
            if left_to_drop and entry.line.type in giving_way:
                left_to_drop -= 1
            else:
                yield entry

    for leftover in path.parent.glob(f".partial-*-{fingerprint(path.name)}.*"):  # from a kill in this rewrite
        leftover.unlink()
    with replacing(path) as scratch, closing(sqlite3.connect(scratch)) as connection:
        connection.executescript(
            f"PRAGMA journal_mode = OFF; {';'.join(FORMATS)}; PRAGMA user_version = {len(FORMATS)}"
        )
        insert(connection, kept())
        for journal in with_journals(path)[:-1]:
            journal.unlink()
    return dropped
