"""What `model.keras` says about itself. It can be read without TensorFlow."""

import dataclasses
import logging
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uatr.base.errors import UatrError
from uatr.base.settings import from_table
from uatr.base.storage import parse_json
from uatr.base.text import percent
from uatr.runtime.decision import Calibration, Decider
from uatr.training.settings import Recipe, RecipeTable, stored_recipe

log = logging.getLogger(__name__)

FORMAT = 1
KERAS = "model.keras"
MEMBER = "uatr.json"
KEEP_THE_OLD = (
    "Keep the model that it started from, or learn from that model's data as well as the new: "
    "`make features DATA=OLD DATA2=NEW`, or `uatr features OLD NEW`. "
    "To export this one even so, add ARGS=--allow-worse, or --allow-worse to `uatr export`."
)


@dataclass(frozen=True)
class Epoch:
    loss: float
    validation_loss: float | None = None
    """None once the validation partition is being trained on."""
    validation_balanced_accuracy: float | None = None


@dataclass(frozen=True)
class AgainstStart:
    """Balanced accuracies on the same windows, which neither model learnt from."""

    start: float
    trained: float
    windows: int

    @property
    def is_worse(self) -> bool:
        return self.trained < self.start

    def __str__(self) -> str:
        return (
            f"On the same {self.windows:,} held-out windows, the model that it started from scores "
            f"{percent(self.start)} and this one {percent(self.trained)}."
        )


@dataclass(frozen=True)
class ModelRecord:
    stamp: str
    """Changes with the data, the split and the recipe."""
    weights: str
    """A digest, by which an exported file is known to come from this one."""
    start: str
    """The `weights` of the model that it was trained on from, if any."""
    labels: tuple[str, ...]
    recipe: Recipe
    calibration: Calibration
    history: tuple[Epoch, ...]
    best_epoch: int
    simulated: bool
    """Whether this model, or one that it was trained on from, learnt from simulated vessels."""
    heard: tuple[str, ...]
    """Digests of the vessels and the audio that it learnt from, so that a later test can tell if it leaks."""
    against_start: AgainstStart | None = None
    """For a model that was trained on from another."""

    @property
    def decider(self) -> Decider:
        return Decider(self.labels, self.recipe.data.no_vessel, self.calibration)


def stored_calibration(stored: object) -> Calibration:
    """From a table, or from the list that folds and checkpoints of format 1 hold."""
    if isinstance(stored, list):
        stored = dict(zip(("temperature", "unknown_above"), stored, strict=True))
    return from_table(Calibration, stored)


def read_record(path: Path) -> ModelRecord:
    content = _read_content(path)
    if "recipe" in content:
        content["recipe"] = dataclasses.asdict(stored_recipe(content["recipe"]))
    return from_table(ModelRecord, content)


def read_recipe_table(path: Path) -> RecipeTable:
    """A model's recipe just as it was written, which is what its stamp was made from."""
    table: RecipeTable = _read_content(path)["recipe"]
    return table


def _read_content(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            text = archive.read(MEMBER)
    except FileNotFoundError:
        raise UatrError(f"There is no trained model at {path}.", "Train one first.") from None
    except (zipfile.BadZipFile, KeyError):
        raise UatrError(
            f"{path} is damaged, or is not a model.keras that uatr trained.", "Move it away, and train again."
        ) from None
    _, content = parse_json(text, path, version=FORMAT)
    return content


def check_compatible(old: ModelRecord, recipe: Recipe, labels: list[str]) -> None:
    """Refuse to train on from a model of another shape."""
    for section in ("front_end", "network"):
        wanted = dataclasses.asdict(getattr(old.recipe, section))
        found = dataclasses.asdict(getattr(recipe, section))
        if differing := [
            f"{key} = {value!r}" for key, value in wanted.items() if key != "start" and found[key] != value
        ]:
            raise UatrError(
                f"The model to start from has another [{section}] than this run.",
                f"Make this run's features with a recipe that has {', '.join(differing)}.",
            )
    if lost := sorted(set(old.labels) - set(labels)):
        log.warning("The new model will not know %s, of which this run has no recordings.", ", ".join(lost))
