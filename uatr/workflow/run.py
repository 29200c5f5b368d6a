"""A run folder. It remembers its data and recipe, and refuses to hand out what is older than they are."""

import dataclasses
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uatr.base.cells import csv_rows
from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.base.ownership import Written
from uatr.base.storage import fingerprint, read_json, write_text
from uatr.datasets.protocol import EvaluationProtocol, protocol_for
from uatr.datasets.recordings import PARTITIONS
from uatr.datasets.splits import Split
from uatr.evaluation import report_files
from uatr.evaluation.report_files import METRICS, SCORES
from uatr.features.extract import read_shards
from uatr.features.keys import raised_streams, recordings_stamp
from uatr.features.prepare import Listing, Prepared
from uatr.features.store import FeatureStore
from uatr.frontend.inputs import input_versions
from uatr.frontend.stream import stream_versions
from uatr.training.record import ModelRecord, read_recipe_table, read_record
from uatr.training.settings import Recipe, RecipeTable
from uatr.workflow.index import INDEX, Index
from uatr.workflow.recipe import BUILT_IN, changes_in, recipe_from
from uatr.workflow.request import Request
from uatr.workflow.run_files import FINAL, KERAS, SHARDS, SKIPPED, SPLIT, START, WRITER

log = logging.getLogger(__name__)


def model_stamp(recipe: Recipe, *parts: object) -> str:
    """A digest of `parts` and of the versions of the network's inputs. Version 1 adds nothing to it."""
    raised = {name: version for name, version in input_versions(recipe.front_end).items() if version != 1}
    return fingerprint(*parts, raised) if raised else fingerprint(*parts)


def save_features(
    folder: Path,
    request: Request,
    changes: dict[str, Any],
    recipe: Recipe,
    listing: Listing,
    prepared: Prepared,
    split: Split,
) -> "Run":
    """Make the features current. The index is written last."""
    store, rate_hz = prepared.store, prepared.store.settings.frame_rate_hz
    partitions = {partition: getattr(split, partition) for partition in PARTITIONS}
    stamp = recordings_stamp(prepared.keys, store.recordings, partitions)
    write_text(folder / SKIPPED, "".join(f"{fault}\n" for fault in prepared.skipped))
    with csv_rows(folder / SPLIT, ["recording", "label", "vessel", "group", "side", "start_s", "end_s"]) as write:
        for partition, pieces in partitions.items():
            for number, start, end in pieces:
                item = store.recordings[number]
                times = (round(item.spans[0].start_s + frame / rate_hz, 2) for frame in (start, end))
                write([item.name, item.label, item.vessel, item.group, partition, *times])
    Index(
        request=request,
        recipe=recipe,
        changes=fingerprint(changes),
        listings=listing.set_stamps,
        stamp=stamp,
        stream_versions=stream_versions(recipe.front_end),
        simulated=listing.data.simulated,
        keys=prepared.keys,
        recordings=store.recordings,
        split=split,
    ).write(folder)
    return Run(folder, request, recipe, store, split, listing.data.simulated, stamp)


@dataclass(frozen=True)
class Run:
    folder: Path
    request: Request
    recipe: Recipe
    store: FeatureStore
    split: Split
    simulated: bool
    features_stamp: str

    @property
    def stamp(self) -> str:
        """The stamp of a model that is trained now."""
        return self.stamp_of(dataclasses.asdict(self.recipe))

    def stamp_of(self, recipe_table: RecipeTable) -> str:
        """The stamp of a model whose recipe was written down as `recipe_table`."""
        return model_stamp(self.recipe, self.features_stamp, recipe_table)

    @classmethod
    def open(cls, folder: Path) -> "Run":
        """The run's features, if its data and recipe are as they were. If those are gone, what is stored serves."""
        again = f"Run `{stages('features', folder)}`, which computes only what has changed."
        request = Request.read(folder)
        if request is None or not (folder / INDEX).exists():
            raise UatrError(
                f"There are no features in {folder}.", f"Run `{stages('features', folder, data=True)}` first."
            )
        index = Index.read(folder)
        if index.request != request:
            raise UatrError(f"The features in {folder} were left unfinished.", again)
        recipe = stored = index.recipe
        if raised_streams(index.stream_versions) != raised_streams(stream_versions(stored.front_end)):
            raise UatrError(f"The features in {folder} were made by another version of the front end.", again)
        if request.recipe not in BUILT_IN and Path(request.recipe).is_file():
            if fingerprint(changes := changes_in(request.recipe)) != index.changes:
                recipe = recipe_from(changes, request.recipe)
            if (recipe.data, recipe.split, recipe.front_end) != (stored.data, stored.split, stored.front_end):
                raise UatrError(f"{request.recipe} has changed since the features were made.", again)
        for data, stamp in zip(request.data_paths(folder), index.listings, strict=True):
            if not data.exists():
                log.warning("%s is not there, so the stored features are used unchecked.", data)
            elif Listing.of([data], recipe, request.channel, ignore=folder).set_stamps != [stamp]:
                raise UatrError(f"The data in {data} has changed since the features were made.", again)

        shards = read_shards(folder / SHARDS)
        if not shards.keys() >= set(index.keys):
            raise UatrError(f"Some features in {folder / SHARDS} are missing or cut short.", again)
        store = FeatureStore(
            folder.resolve() / SHARDS, recipe.front_end, index.recordings, [shards[key] for key in index.keys]
        )
        return cls(folder, request, recipe, store, index.split, index.simulated, index.stamp)

    def start(self) -> ModelRecord | None:
        """The model that this run trains on from."""
        return read_record(self.folder / START) if (self.folder / START).exists() else None

    def start_weights(self) -> str:
        return start.weights if (start := self.start()) else ""

    def current_record(self, path: Path) -> ModelRecord | None:
        """The record of the model at `path`, if it is whole and was trained on these features with this recipe."""
        with suppress(UatrError):
            record = read_record(path)
            # Recipes are compared by value, since the release that wrote this one may have had other keys.
            has_same_inputs = record.stamp == self.stamp_of(read_recipe_table(path))
            if has_same_inputs and record.recipe == self.recipe and record.start == self.start_weights():
                return record
        return None

    def forget_outdated_scores(self) -> None:
        record = self.current_record(self.folder / KERAS)
        with suppress(UatrError, OSError, KeyError, TypeError):
            metrics = read_json(self.folder / METRICS, version=report_files.FORMAT)
            if record and metrics["model"]["weights"] == record.weights:
                return
        written = Written(self.folder, WRITER)
        for name, output in SCORES.items():
            if written.may_replace(name, output):
                (self.folder / name).unlink(missing_ok=True)

    def model_folder(self, *, final: bool = False) -> Path:
        return self.folder / FINAL if final else self.folder

    def trained(self, *, final: bool = False) -> Path:
        """The path of a `model.keras` that is up to date."""
        path = self.model_folder(final=final) / KERAS
        remedy = f"Run `{stages('final' if final else 'train', self.folder)}`"
        if not path.exists():
            raise UatrError(f"There is no trained model in {path.parent}.", f"{remedy} first.")
        if not self.current_record(path):
            read_record(path)  # says so if it is damaged
            raise UatrError(
                f"{path} was trained before the data or the recipe changed, or by another front end.",
                f"{remedy} again.",
            )
        return path

    def protocol(self, splits: list[Split]) -> EvaluationProtocol:
        start = self.start()
        simulated = self.simulated or bool(start and start.simulated)
        return protocol_for(self.store, splits, self.recipe, simulated=simulated, learnt=start.heard if start else ())
