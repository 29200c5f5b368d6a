"""From a data set on disk to a feature store, with what was left out and why."""

import dataclasses
import logging
from dataclasses import dataclass
from pathlib import Path

from uatr.data import review
from uatr.data.extract import extract, feature_keys
from uatr.data.layouts import find_recordings
from uatr.data.recordings import DataSet, Recording
from uatr.data.store import FeatureStore
from uatr.data.survey import AudioFacts, unusable
from uatr.errors import UatrError
from uatr.frontend.settings import FrontEnd
from uatr.parallel import Workers
from uatr.recipe import Recipe
from uatr.storage import fingerprint

log = logging.getLogger(__name__)
_NAMED = 20


@dataclass(frozen=True)
class Listing:
    """A data set's recordings as they are now, each with the key of its features."""

    data: DataSet
    keys: list[str]
    channel: int

    @classmethod
    def of(cls, path: Path, recipe: Recipe, channel: int) -> "Listing":
        data = find_recordings(path, recipe.data, keep_clips=recipe.split.by == "given")
        return cls(data, feature_keys(data.recordings, recipe.front_end, channel), channel)

    def stamp(self) -> str:
        return fingerprint(self.keys, self.data.recordings, self.data.simulated)


@dataclass(frozen=True)
class Prepared:
    store: FeatureStore
    keys: list[str]
    """Of the store's recordings."""
    skipped: list[str]
    computed: int


def fault_of(item: Recording, found: AudioFacts | str, settings: FrontEnd) -> str:
    """Why a recording is skipped, or nothing. `found` is what reading it gave."""
    if isinstance(found, str):
        return found
    return f"{item.name} {cause}." if (cause := unusable(found, settings)) else ""


def prepare(listing: Listing, folder: Path, recipe: Recipe, workers: Workers) -> Prepared:
    """Compute what `folder` lacks, and log what would spoil a result."""
    items, settings = listing.data.recordings, recipe.front_end
    wanted = {key: item.spans for key, item in zip(listing.keys, items, strict=True)}
    stored, failures, computed = extract(folder, wanted, settings, listing.channel, workers)
    kept, skipped = [], []
    for key, item in zip(listing.keys, items, strict=True):
        if fault := fault_of(item, failures.get(key) or stored[key].audio, settings):
            skipped.append(fault)
        else:
            kept.append((key, item))
    for fault in skipped[:_NAMED]:
        log.warning("Skipped: %s", fault)
    if len(skipped) > _NAMED:
        log.warning("Skipped %d more. `uatr inspect` lists them all.", len(skipped) - _NAMED)
    store = FeatureStore(folder, settings, [item for _, item in kept], [stored[key] for key, _ in kept])
    if empty := sorted({item.label for item in items} - set(store.labels)):
        raise UatrError(
            f"No usable recording is left in {', '.join(empty)}.",
            "Mend the skipped files, or list the class under drop in a recipe's [data].",
        )
    for warning in [*listing.data.warnings, *review.warnings(store.surveyed(), recipe)]:
        log.warning("%s", warning)
    return Prepared(store, [key for key, _ in kept], skipped, computed)


def require_classes(data: DataSet) -> None:
    if len(labels := {item.label for item in data.recordings}) < 2:
        raise UatrError(
            f"The data has one class only, {', '.join(labels)}, so there is nothing to tell apart.",
            "Add recordings of another class, or point DATA at the folder that holds every class.",
        )


def with_recordings(store: FeatureStore, numbers: list[int]) -> FeatureStore:
    """A view of part of `store`."""
    recordings, stored = [store.recordings[n] for n in numbers], [store.stored[n] for n in numbers]
    return dataclasses.replace(store, recordings=recordings, stored=stored)
