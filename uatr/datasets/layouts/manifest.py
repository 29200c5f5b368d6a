"""A table of `path,label`, with optional vessel, group, times, subset, split, date and channel."""

import re
from pathlib import Path

from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.base.labels import SOURCES_TABLE, tidy
from uatr.base.tables import MissingColumn, Row, Table, read_table
from uatr.datasets.checks import some
from uatr.datasets.joining import joined, uncontested
from uatr.datasets.layouts.source import PARTITION_NAMES, Source, day_of, identity
from uatr.datasets.recordings import DataSet, Recording

REQUIRED = {"path": ("file", "filename", "filepath"), "label": ("class",)}
OPTIONAL = {
    "vessel": ("mmsi", "vessel name", "vessel id", "ship", "ship name", "imo"),
    "group": ("group id",),
    "start_s": ("start", "start time", "start seconds", "begin"),
    "end_s": ("end", "end time", "end seconds", "stop"),
    "subset": (),
    "split": (),
    "date": (),
    "simulated": (),
    "audio_channel": (),
}
_OUR_COLUMNS = frozenset(("confidence", "level_db", "boot_id"))
"""Of windows.csv and events.csv."""


def find(source: Source) -> DataSet | None:
    """The table at the top of the folder that has a manifest's columns. One called `manifest` must have them."""
    named = source.named(r"manifest\.(csv|tsv|xlsx)")
    if not named and source.named(rf"(.*/)?{re.escape(SOURCES_TABLE)}"):
        return None  # the tables beside `uatr analyze`'s label files are the model's guesses, not labels
    found: dict[Path, DataSet] = {}
    for path in named or source.named(r"[^/~][^/]*\.(csv|tsv|xlsx)"):
        try:
            found[path] = read(source, path)
        except MissingColumn:
            if named:
                raise
    if len(found) > 1:
        first, second, *_ = found
        raise UatrError(f"{first} and {second.name} are both manifests.", "Point DATA at one of them.")
    return next(iter(found.values()), None)


def read(source: Source, path: Path) -> DataSet:
    table = _with_named_class(source, path) if source.label_column else read_table(path, REQUIRED, OPTIONAL)
    if _OUR_COLUMNS.issubset(table.header):
        raise UatrError(
            f"{path} holds a model's guesses, which are not labels.",
            "Check them with `uatr review`, and point DATA at the folder that you gave it.",
        )
    simulated = any(tidy(row["simulated"]) in ("yes", "true", "1") for row in table)
    recordings, contested = uncontested([recording(source, row) for row in table])
    warnings = [f"Time that rows give to two classes is left out of {some(contested)}."] if contested else []
    return DataSet("manifest", joined(recordings), warnings, simulated=simulated)


def _with_named_class(source: Source, path: Path) -> Table:
    table = read_table(path, {"path": REQUIRED["path"], source.label_column: ()}, OPTIONAL)
    table.places["label"] = table.places[source.label_column]
    return table


def recording(source: Source, row: Row, *, partition: str = "", subset: str = "") -> Recording:
    """One row of a table that was read with `REQUIRED` and `OPTIONAL`."""
    path = source.locate(row.required("path"), row)
    start_s = row.seconds("start_s") if row["start_s"] else 0.0
    end_s = row.seconds("end_s") if row["end_s"] else None
    if end_s is not None and end_s <= start_s:
        raise row.error(f"end_s ({end_s:g}) is not after start_s ({start_s:g})", "Mend the times.")
    if row["split"] and tidy(row["split"]) not in PARTITION_NAMES:
        raise row.error(f"split is {row['split']!r}", "Write train, validation or test.")
    if not (channel := re.fullmatch(r"0*([1-9]\d{0,3})([.,]0+)?", row["audio_channel"] or "1")):
        raise row.error(f"audio_channel is {row['audio_channel']!r}", "Write a whole number, counting from 1.")
    return Recording(
        source.relative(path),
        (Span(path, start_s, end_s, int(channel[1])),),
        row.required("label"),
        vessel=identity(row["vessel"]),
        group=identity(row["group"]),
        subset=subset or row["subset"],
        partition=partition or PARTITION_NAMES.get(tidy(row["split"]), ""),
        day=day_of(row["date"]),
    )
