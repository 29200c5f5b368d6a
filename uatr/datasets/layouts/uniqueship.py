"""UniqueShip: five-second clips, listed by five vessel-disjoint folds."""

from uatr.base.tables import read_table
from uatr.datasets.layouts import manifest
from uatr.datasets.layouts.source import Source
from uatr.datasets.recordings import DataSet


def find(source: Source) -> DataSet | None:
    """Every fold lists the whole set, so only the first is read. Point at a fold's folder for its split."""
    tables = source.named(r"(.*/)?metadata_5s_(train|validation|test)\.csv")
    if not tables:
        return None
    columns = {"vessel": ("mmsi",), "date": ()}
    recordings = [
        manifest.recording(source, row, partition=path.stem.lower().rpartition("_")[2])
        for path in tables
        if path.parent == tables[0].parent
        for row in read_table(path, {**manifest.REQUIRED, **columns})
    ]
    return DataSet("UniqueShip", recordings)
