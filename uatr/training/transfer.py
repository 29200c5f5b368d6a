"""Starting from an existing model's weights, with classes that may differ."""

import dataclasses
import logging

import keras

from uatr.errors import UatrError
from uatr.labels import UNKNOWN
from uatr.model_record import ModelRecord
from uatr.recipe import Recipe
from uatr.training.trained import Trained

log = logging.getLogger(__name__)


def check_compatible(old: ModelRecord, recipe: Recipe, labels: list[str]) -> None:
    for section in ("front_end", "network"):
        wanted, found = (dataclasses.asdict(getattr(one, section)) for one in (old.recipe, recipe))
        if differing := [f"{key} = {value!r}" for key, value in wanted.items() if found[key] != value]:
            raise UatrError(
                f"The model to start from has another [{section}] than this run.",
                f"Run `make features` with a recipe that has {', '.join(differing)}.",
            )
    if lost := sorted(set(old.labels) - set(labels)):
        log.warning("The new model will not know %s, of which this run has no recordings.", ", ".join(lost))


def transfer(old: Trained, network: keras.Model, labels: list[str]) -> None:
    """Copy every weight. In the last layer, which comes last, a class keeps its own and a new class starts afresh."""
    *body, old_kernel, old_bias = old.network.get_weights()
    kernel, bias = network.get_layer("logits").get_weights()
    places = {label: place for place, label in enumerate([*old.record.labels, UNKNOWN][: len(old_bias)])}
    for place, label in enumerate([*labels, UNKNOWN][: len(bias)]):
        if label in places:
            kernel[:, place], bias[place] = old_kernel[:, places[label]], old_bias[places[label]]
    network.set_weights([*body, kernel, bias])
