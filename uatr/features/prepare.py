"""From a data set on disk to a feature store, with what was left out and why."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from uatr.audio.spans import Span
from uatr.base.errors import UatrError, log_skipped
from uatr.base.progress import progress_bar
from uatr.base.workers import Workers, batches
from uatr.datasets import checks
from uatr.datasets.facts import AudioFacts, scan_all, unusable
from uatr.datasets.layouts import find_recordings
from uatr.datasets.recordings import DataSet, Recording
from uatr.datasets.settings import DataRecipe
from uatr.datasets.several_sets import as_one, told_apart
from uatr.features.extract import audio_bytes, extract
from uatr.features.keys import feature_keys, recordings_stamp
from uatr.features.store import FeatureStore
from uatr.frontend.settings import FrontEnd

log = logging.getLogger(__name__)


def recordings_at(path: Path, recipe: DataRecipe, *, channel: int = 1, ignore: Path | None = None) -> DataSet:
    return find_recordings(path, recipe.data, channel=channel, keep_clips=recipe.split.by == "given", ignore=ignore)


@dataclass(frozen=True)
class Listing:
    """The recordings of one or more data sets as they are now, each with the key of its features."""

    data: DataSet
    keys: list[str]
    parts: dict[str, DataSet]
    """What each set gives to `data`, by the set's name."""
    set_stamps: list[str]
    """The stamp that each set has when it is listed alone."""

    @classmethod
    def of(cls, paths: Sequence[Path], recipe: DataRecipe, channel: int, *, ignore: Path | None = None) -> "Listing":
        sets = [recordings_at(path, recipe, channel=channel, ignore=ignore) for path in paths]
        key_of: dict[tuple[Span, ...], str] = {}
        set_stamps = []
        for one in sets:
            keys = feature_keys(one.recordings, recipe.front_end)
            key_of.update(zip((item.spans for item in one.recordings), keys, strict=True))
            set_stamps.append(recordings_stamp(keys, one.recordings, one.simulated))
        parts = told_apart(paths, sets)
        data = as_one(parts.values())
        return cls(data, [key_of[item.spans] for item in data.recordings], parts, set_stamps)

    def stamp(self) -> str:
        return recordings_stamp(self.keys, self.data.recordings, self.data.simulated)


@dataclass(frozen=True)
class Prepared:
    store: FeatureStore
    keys: list[str]
    """Of the store's recordings."""
    skipped: list[str]
    computed: int


def keep_usable(
    items: list[Recording], found: list[AudioFacts | str], settings: FrontEnd
) -> tuple[checks.Scanned, list[str]]:
    """The usable recordings, and why each of the others is skipped. `found` is what reading each gave."""
    usable, skipped = [], []
    for item, facts in zip(items, found, strict=True):
        if isinstance(facts, str):
            skipped.append(facts)
        elif cause := unusable(facts, settings):
            skipped.append(f"{item.name} {cause}.")
        else:
            usable.append((item, facts))
    return usable, skipped


def scan_set(data: DataSet, recipe: DataRecipe, workers: Workers) -> tuple[checks.Scanned, list[str]]:
    """Read every recording without computing features. Returns the usable ones, and why the rest are not."""
    jobs = list(batches({item.spans: audio_bytes(item.spans) for item in data.recordings}))
    found: dict[tuple[Span, ...], AudioFacts | str] = {}
    for batch, results in progress_bar("reading", len(jobs), workers.completed(scan_all, jobs)):
        found.update(zip(batch, results, strict=True))
    usable, skipped = keep_usable(data.recordings, [found[item.spans] for item in data.recordings], recipe.front_end)
    return usable, [*data.skipped, *skipped]


def prepare(listing: Listing, folder: Path, recipe: DataRecipe, workers: Workers, *, warn: bool = True) -> Prepared:
    """Compute what `folder` lacks, and log what would spoil a result."""
    items, settings = listing.data.recordings, recipe.front_end
    wanted = {key: item.spans for key, item in zip(listing.keys, items, strict=True)}
    stored, failures, computed = extract(folder, wanted, settings, workers)
    usable, skipped = keep_usable(items, [failures.get(key) or stored[key].audio for key in listing.keys], settings)
    skipped = [*listing.data.skipped, *skipped]
    key_of = dict(zip(items, listing.keys, strict=True))
    keys = [key_of[item] for item, _ in usable]
    log_skipped(skipped, "`uatr inspect`")
    store = FeatureStore(folder, settings, [item for item, _ in usable], [stored[key] for key in keys])
    if empty := sorted({item.label for item in items} - set(store.labels)):
        raise UatrError(
            f"No usable recording is left in {', '.join(empty)}.",
            "Mend the skipped files, or list the class under drop in a recipe's [data].",
        )
    if warn:
        for warning in [*listing.data.warnings, *checks.warnings(usable, recipe)]:
            log.warning("%s", warning)
    return Prepared(store, keys, skipped, computed)


def require_classes(data: DataSet) -> None:
    if len(labels := {item.label for item in data.recordings}) < 2:
        raise UatrError(
            f"The data has one class only, {', '.join(labels)}, so there is nothing to tell apart.",
            "Add recordings of another class, or point DATA at the folder that holds every class.",
        )
