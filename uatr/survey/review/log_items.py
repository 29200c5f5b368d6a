"""The items in a buoy's log: those passages and stretches of background that still have a clip."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.live.outputs.log.damaged import damaged_logs
from uatr.live.outputs.log.passages import with_cut_passages_closed
from uatr.live.outputs.log.table import FILE_NAME, Entry, Loss, parse
from uatr.runtime.lines import ClipLine, EventLine, WindowLine
from uatr.survey.log_reader import LogReader
from uatr.survey.parts import Part, logged_parts
from uatr.survey.review.items import Audio, Found, Item

log = logging.getLogger(__name__)
# The newest rows give the model's types, and the end of a passage that was still open when the buoy was switched off.
_QUERY = """
    SELECT CAST(type AS BLOB), CAST(source AS BLOB), CAST(line AS BLOB) FROM lines
    WHERE type IN ('event', 'clip') OR id > (SELECT max(id) FROM lines) - 5000 ORDER BY id
"""


def log_items(folder: Path) -> Found:
    kept = {f"clips/{path.name}" for path in folder.glob("clips/*.flac")}
    passages: list[tuple[str, EventLine, list[str | None]]] = []
    background = []
    types: dict[str, float] = {}
    opening_clip = None
    station = folder.resolve().name
    for source, line in with_cut_passages_closed(_rows(folder)):
        if isinstance(line, WindowLine):
            types |= line.scores
        elif isinstance(line, EventLine) and line.state == "open":
            opening_clip = line.clip
        elif isinstance(line, EventLine):
            passages.append((source, line, [opening_clip]))
            opening_clip = None
        elif isinstance(line, ClipLine) and line.clip in kept:
            if line.event is None:
                background.append(_item(folder, station, source, line, str(line.clip)))
            elif passages and passages[-1][1].event == line.event:
                _, _, clips = passages[-1]
                clips.insert(0, line.clip)  # the peak is the better one to hear
    items = [
        _item(folder, station, source, line, clip)
        for source, line, clips in passages
        if (clip := next((clip for clip in clips if clip in kept), None))
    ]
    if len(items) < len(passages):
        log.warning("%d passages no longer have a clip, and are left out.", len(passages) - len(items))
    return Found(items, background, list(types))


def _rows(folder: Path) -> Iterator[Entry | Loss]:
    """A sound log's millions of windows are passed over. Any other is read whole."""
    path = folder / FILE_NAME
    rows = None
    if not damaged_logs(path):
        address = f"{path.resolve().as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
            rows = [parse(*row) for row in connection.execute(_QUERY)]
    try:
        with ExitStack() as stack:
            yield from LogReader(folder, stack) if rows is None else rows
    except sqlite3.Error as error:
        raise UatrError(f"{folder} cannot be read as a log: {error}.", "Copy its whole folder again.") from None


def _item(folder: Path, station: str, source: str, line: EventLine | ClipLine, clip: str) -> Item:
    parts = logged_parts(line.boot_id, source, line.start_s, line.end_s)
    item = Item(
        label=line.label,
        confidence=None,
        station=station,
        time=line.time,
        file=clip,
        start_s=0,
        seconds=line.end_s - line.start_s,
        simulated=line.simulated,
        names=tuple(part.recording for part in parts),
        open_audio=partial(_audio, folder, parts, clip),
    )
    if isinstance(line, EventLine):
        item.confidence, item.mmsi, item.vessel_name = line.confidence, str(line.mmsi or ""), line.vessel_name or ""
    return item


def _audio(folder: Path, parts: tuple[Part, ...], clip: str) -> Audio:
    return Audio(parts, spans=(Span(str(folder / clip)),), starts_s=(0.0,), dated=False, clips=(clip,))
