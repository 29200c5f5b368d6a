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
from uatr.base.settings import from_table
from uatr.base.storage import fingerprint, read_json, write_json, write_text
from uatr.datasets.catalogue import Piece
from uatr.datasets.protocol import EvaluationProtocol, protocol_for
from uatr.datasets.recordings import PARTITIONS, Recording, Span
from uatr.datasets.splits import Split
from uatr.evaluation.report_files import METRICS, SCORES
from uatr.features.extract import read_shards
from uatr.features.prepare import Listing, Prepared
from uatr.features.store import FeatureStore
from uatr.training.record import ModelRecord, read_record
from uatr.training.settings import Recipe
from uatr.workflow.recipe import BUILT_IN, changes_in, recipe_from
from uatr.workflow.run_files import (
    FINAL,
    FORMAT,
    INDEX,
    KERAS,
    REQUEST,
    SHARDS,
    SIMULATED,
    SKIPPED,
    SPLIT,
    START,
    WRITER,
    is_request,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """What `make features` was last asked for."""

    data: str = ""
    """An absolute path, or nothing for the simulated set in the run folder."""
    recipe: str = "edge"
    channel: int = 1

    @classmethod
    def read(cls, folder: Path) -> "Request | None":
        path = folder / REQUEST
        if not path.exists():
            return None
        content = read_json(path, version=FORMAT)
        if not is_request(path):
            raise UatrError(f"{path} was not written by uatr.", "Move it away, or name another run folder.")
        return from_table(cls, content)

    def write(self, folder: Path) -> None:
        write_json(folder / REQUEST, dataclasses.asdict(self), version=FORMAT)

    def data_path(self, folder: Path) -> Path:
        return Path(self.data) if self.data else folder / SIMULATED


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
    stamp = fingerprint(prepared.keys, store.recordings, partitions)
    write_text(folder / SKIPPED, "".join(f"{fault}\n" for fault in prepared.skipped))
    with csv_rows(folder / SPLIT, ["recording", "label", "vessel", "group", "side", "start_s", "end_s"]) as write:
        for partition, pieces in partitions.items():
            for number, start, end in pieces:
                item = store.recordings[number]
                times = (round(item.spans[0].start_s + frame / rate_hz, 2) for frame in (start, end))
                write([item.name, item.label, item.vessel, item.group, partition, *times])
    index = {
        "request": dataclasses.asdict(request),
        "recipe": dataclasses.asdict(recipe),
        "changes": fingerprint(changes),
        "listing": listing.stamp(),
        "stamp": stamp,
        "simulated": listing.data.simulated,
        "keys": prepared.keys,
        "recordings": store.recordings,
        "split": {**partitions, "notes": split.notes},
    }
    write_json(folder / INDEX, index, version=FORMAT, indent=None)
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
        """Changes with the features, the split and the recipe."""
        return fingerprint(self.features_stamp, dataclasses.asdict(self.recipe))

    @classmethod
    def open(cls, folder: Path) -> "Run":
        """The run's features, if its data and recipe are as they were. If those are gone, what is stored serves."""
        again = f"Run `{stages('features', folder)}`, which computes only what has changed."
        request = Request.read(folder)
        if request is None or not (folder / INDEX).exists():
            raise UatrError(
                f"There are no features in {folder}.", f"Run `{stages('features', folder, data=True)}` first."
            )
        index = read_json(folder / INDEX, version=FORMAT)
        if index["request"] != dataclasses.asdict(request):
            raise UatrError(f"The features in {folder} were left unfinished.", again)
        recipe = stored = from_table(Recipe, index["recipe"])
        if request.recipe not in BUILT_IN and Path(request.recipe).is_file():
            if fingerprint(changes := changes_in(request.recipe)) != index["changes"]:
                recipe = recipe_from(changes, request.recipe)
            if (recipe.data, recipe.split, recipe.front_end) != (stored.data, stored.split, stored.front_end):
                raise UatrError(f"{request.recipe} has changed since the features were made.", again)
        data = request.data_path(folder)
        if not data.exists():
            log.warning("%s is not there, so the stored features are used unchecked.", data)
        elif Listing.of(data, recipe, request.channel, ignore=folder).stamp() != index["listing"]:
            raise UatrError(f"The data in {data} has changed since the features were made.", again)

        shards = read_shards(folder / SHARDS)
        if not shards.keys() >= set(index["keys"]):
            raise UatrError(f"Some features in {folder / SHARDS} are missing or cut short.", again)
        recordings = [
            Recording(name, tuple(map(Span._make, spans)), *rest) for name, spans, *rest in index["recordings"]
        ]
        store = FeatureStore(
            folder.resolve() / SHARDS, recipe.front_end, recordings, [shards[key] for key in index["keys"]]
        )
        train, validation, test = ([Piece(*piece) for piece in index["split"][partition]] for partition in PARTITIONS)
        split = Split(train, validation, test, index["split"]["notes"])
        return cls(folder, request, recipe, store, split, index["simulated"], index["stamp"])

    def start(self) -> ModelRecord | None:
        """The model that this run trains on from."""
        return read_record(self.folder / START) if (self.folder / START).exists() else None

    def start_weights(self) -> str:
        return start.weights if (start := self.start()) else ""

    def current_record(self, path: Path) -> ModelRecord | None:
        """The record of the model at `path`, if it is whole and was trained on these features with this recipe."""
        with suppress(UatrError):
            record = read_record(path)
            if (record.stamp, record.start) == (self.stamp, self.start_weights()):
                return record
        return None

    def forget_outdated_scores(self) -> None:
        record = self.current_record(self.folder / KERAS)
        with suppress(UatrError, OSError, KeyError, TypeError):
            if record and read_json(self.folder / METRICS, version=FORMAT)["model"]["weights"] == record.weights:
                return
        written = Written(self.folder, WRITER)
        for name, output in SCORES.items():
            if written.may_replace(name, output):
                (self.folder / name).unlink(missing_ok=True)

    def model_folder(self, *, final: bool = False) -> Path:
        return self.folder / FINAL if final else self.folder

    def trained(self, *, final: bool = False) -> Path:
        """The path of a `model.keras` that is up to date."""
        path, remedy = (
            self.model_folder(final=final) / KERAS,
            f"Run `{stages('final' if final else 'train', self.folder)}`",
        )
        if not path.exists():
            raise UatrError(f"There is no trained model in {path.parent}.", f"{remedy} first.")
        if not self.current_record(path):
            read_record(path)  # says so if it is damaged
            raise UatrError(f"{path} was trained before the data or the recipe changed.", f"{remedy} again.")
        return path

    def protocol(self, splits: list[Split]) -> EvaluationProtocol:
        start = self.start()
        simulated = self.simulated or bool(start and start.simulated)
        return protocol_for(self.store, splits, self.recipe, simulated=simulated, heard=start.heard if start else ())
