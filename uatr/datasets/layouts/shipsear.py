"""ShipsEar as its authors give it: one folder of recordings, and a spreadsheet."""

import re

from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.base.labels import tidy
from uatr.base.tables import read_table
from uatr.datasets.layouts.source import Source, day_of, identity
from uatr.datasets.recordings import DataSet, Recording

_FILE = re.compile(r"(?:.*/)?(\d+)__(?:\d\d_\d\d_\d\d_|[A-Z]__?)[^/]*")
# ShipsEar's classes A to E, by words of its `Type` column.
_CLASSES = {
    "workboat": ("fish", "trawler", "mussel", "tug", "dredger"),
    "smallcraft": ("motorboat", "pilot", "sail"),
    "ferry": ("passenger", "ferr"),
    "liner": ("liner", "roro"),
    "background": ("ambient", "background", "noise"),
}
# Recordings 93 to 96 are trials of the dredger of recording 80, under another name.
_DREDGER = ("80", "93", "94", "95", "96")


def find(source: Source) -> DataSet | None:
    files = {str(int(match[1])): match[0] for match in map(_FILE.fullmatch, source.audio) if match}
    sheets = source.named(r"(.*/)?ships ?ear[^/]*\.(xlsx|csv|tsv)")
    if not files or not (sheets or all("/" not in name for name in source.audio)):
        return None
    if not sheets:
        raise UatrError(
            f"{source.root} looks like ShipsEar, but its labels are missing.", "Put shipsEar.xlsx in that folder."
        )
    table = read_table(sheets[0], {"id": (), "name": (), "type": ()}, {"date": ()})
    rows = {identity(row["id"]): row for row in table if identity(row["id"]) in files}
    names = {_vessel(row["name"]) for row in rows.values()} - {""}
    recordings = []
    for number, row in rows.items():
        kind = re.sub(r"\W", "", tidy(row.required("type")))
        label = next((name for name, words in _CLASSES.items() if any(word in kind for word in words)), row["type"])
        # "Mar de Onza leaving" is the vessel "Mar de Onza".
        named_by = next(rows[other] for other in _DREDGER if other in rows) if number in _DREDGER else row
        own = _vessel(named_by["name"])
        vessel = min((name for name in names if f"{own} ".startswith(f"{name} ")), key=len, default="")
        spans = (Span(f"{source.root}/{files[number]}"),)
        vessel = "" if label == "background" else vessel
        recordings.append(Recording(files[number], spans, label, vessel=vessel, day=day_of(row["date"])))
    unlisted = [name for number, name in files.items() if number not in rows]
    return DataSet(
        "ShipsEar", recordings, [f"{name} is not in {sheets[0].name}, and is left out." for name in unlisted]
    )


def _vessel(name: str) -> str:
    """The name in quotes if there is one, without remarks in brackets or a take's number."""
    quoted = re.search(r'["“](.+?)["”]', name)
    return identity(re.sub(r"\(.*?\)|[\s_]*\d+\s*$", "", quoted[1] if quoted else name))
