"""Labelled audio as a manifest, and as the vessels and hours of each type."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from uatr.ais.traffic import Ship
from uatr.audio.stamps import iso_time
from uatr.base.cells import csv_rows
from uatr.base.labels import BACKGROUND, UNKNOWN
from uatr.base.text import printable, table
from uatr.datasets.checks import ENOUGH_VESSELS
from uatr.datasets.labelling.site import DatedAudio

_COLUMNS = ("path", "start_s", "end_s", "label", "vessel", "range_m", "vessel_name", "station", "time", "date")


class Labelled(NamedTuple):
    station: str
    audio: DatedAudio
    label: str
    ship: Ship | None = None
    range_m: float | None = None
    """The nearest that the ship comes during this audio."""


def write_manifest(path: Path, rows: Sequence[Labelled]) -> None:
    columns = [*_COLUMNS]
    if any(row.audio.span.channel != 1 for row in rows):
        columns.append("audio_channel")
    folder = path.parent.resolve()
    with csv_rows(path, columns) as write:
        for row in rows:
            cells = _cells(row, folder)
            write([cells[column] for column in columns])


def _cells(row: Labelled, folder: Path) -> dict[str, object]:
    span, time = row.audio.span, iso_time(row.audio.period.start_s) or ""
    # Relative, so that the manifest and the audio can be moved together.
    path = os.path.relpath(span.path, folder)
    return {
        "path": f"./{path}" if path[0] in "# " else path,  # which would be read as a comment, or be trimmed
        "start_s": _hundredths(span.start_s),
        "end_s": _hundredths(span.start_s + span.length_s()),
        "label": row.label,
        "vessel": row.ship.mmsi if row.ship else "",
        "range_m": "" if row.range_m is None else round(row.range_m),
        "vessel_name": printable(row.ship.name or "") if row.ship else "",
        "station": row.station,
        "time": time,
        "date": time.partition("T")[0],
        "audio_channel": span.channel,
    }


def _hundredths(seconds: float) -> float:
    """Rounded down, so that no stretch ends after its file."""
    return math.floor(round(seconds * 100, 2)) / 100


def describe(rows: Sequence[Labelled]) -> Iterator[str]:
    """The table of vessels and hours, and then what is too scarce to learn."""
    seconds: dict[str, float] = defaultdict(float)
    vessels: dict[str, set[int]] = defaultdict(set)
    for row in rows:
        seconds[row.label] += row.audio.period.seconds
        if row.ship:
            vessels[row.label].add(row.ship.mmsi)
    cells = [[label, len(vessels[label]) or "–", f"{seconds[label] / 3600:.2f}"] for label in sorted(seconds)]
    yield table(["label", "vessels", "hours"], cells)

    types = sorted(seconds.keys() - {BACKGROUND, UNKNOWN})
    if few := [f"{label} ({len(vessels[label])})" for label in types if len(vessels[label]) < ENOUGH_VESSELS]:
        yield (
            f"Too few vessels to learn a type from: {', '.join(few)}. Aim for {ENOUGH_VESSELS} of each. "
            "Record for longer, or merge types with `rename` in a recipe."
        )
    if not types:
        yield "No vessel of a known type was alone near the hydrophone, so there is no type to learn."
    if UNKNOWN in seconds:
        yield f"Vessels that sent no type are labelled {UNKNOWN}. Training leaves them out until you give one."
    if BACKGROUND not in seconds:
        yield "There is no background, so training cannot show how often empty sea is taken for a vessel."
