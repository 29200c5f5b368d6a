"""Giving a user's network the built-in model's presence."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache

import numpy as np

from uatr.datasets.catalogue import Piece
from uatr.features.store import FeatureStore
from uatr.frontend.inputs import Tensors, network_inputs
from uatr.frontend.settings import FrontEnd
from uatr.frontend.whole import first_window
from uatr.runtime.model_file import BUILT_IN, BUILT_IN_FOLDER, ModelFile
from uatr.runtime.network import PRESENCE
from uatr.simulation.recorders import at_some_rate
from uatr.simulation.scenes import soundscape
from uatr.simulation.signals import RATE_HZ, sample_count
from uatr.training.backend import keras
from uatr.training.record import KERAS
from uatr.training.settings import Recipe
from uatr.training.teaching import taught


@cache
def built_in_front_end() -> FrontEnd:
    return ModelFile.read(BUILT_IN).card.front_end


def has_built_in_inputs(recipe: Recipe) -> bool:
    """The built-in network can share only the inputs that it was trained on."""
    return recipe.network.kind != "paper" and replace(recipe.front_end, spectrum=False) == built_in_front_end()


def takes_built_in_presence(recipe: Recipe, labels: Collection[str]) -> bool:
    """A fleet's own background class knows its harbour better."""
    has_own = recipe.network.kind == "fleet" and any(label in recipe.data.no_vessel for label in labels)
    return has_built_in_inputs(recipe) and not has_own


def soundscape_inputs(number: int, settings: FrontEnd) -> Tensors:
    """A simulated window of the kind that the built-in model learnt from, as a batch of one."""
    random = np.random.default_rng([1, number])
    samples = soundscape(random, sample_count(settings.window_s), with_vessel=number % 2 == 1)
    window = first_window(at_some_rate(random, samples), RATE_HZ, settings)
    return {name: values[None] for name, values in network_inputs(window, settings).items()}


def presence_of(earlier: keras.Model | None) -> keras.Model:
    """The presence network that `earlier` carries, with whatever it was taught, or else the built-in one."""
    carried = [layer for layer in (earlier.layers if earlier else ()) if isinstance(layer, keras.Model)]
    return carried[0] if carried else keras.saving.load_model(BUILT_IN_FOLDER / KERAS, compile=False)


def with_presence(network: keras.Model, recipe: Recipe, labels: Collection[str]) -> keras.Model:
    """`network` with the built-in one beside it, if it has no presence and can take that one."""
    if PRESENCE in network.output or not takes_built_in_presence(recipe, labels):
        return network
    return _joined(network, presence_of(None))


def with_taught_presence(
    types: keras.Model | None, presence: keras.Model, store: FeatureStore, pieces: list[Piece], recipe: Recipe
) -> keras.Model:
    """`types` with `presence` beside it, which is taught to ignore the background in `pieces` if it needs to be."""
    return _joined(types, taught(presence, store, pieces, recipe))


def _joined(types: keras.Model | None, presence: keras.Model) -> keras.Model:
    presence.trainable = False
    if types is None:
        inputs = {name: keras.Input(tensor.shape[1:], name=name) for name, tensor in presence.input.items()}
        return keras.Model(inputs, presence(inputs))
    logit = presence({name: types.input[name] for name in presence.input})[PRESENCE]
    return keras.Model(types.input, {**types.output, PRESENCE: logit}, name=types.name)
