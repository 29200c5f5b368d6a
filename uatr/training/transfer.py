"""Where a training's network comes from: an earlier model, the built-in model, or nothing."""

from collections.abc import Mapping

from uatr.runtime.model_file import BUILT_IN_FOLDER
from uatr.runtime.network import TYPE
from uatr.training.backend import keras
from uatr.training.networks import BRANCH_ORDER, branch_ends, build_network, embedding_of, with_classes
from uatr.training.presence import has_built_in_inputs
from uatr.training.record import KERAS
from uatr.training.settings import NetworkSettings, Recipe
from uatr.training.trained import Trained


def starting_network(
    recipe: Recipe, shapes: Mapping[str, tuple[int, ...]], labels: list[str], earlier: Trained | None
) -> keras.Model:
    if earlier and TYPE in earlier.network.output:  # one that was taught on background alone has no types
        return _from_earlier(earlier, labels)
    if recipe.network.start == "built-in" and recipe.network.width == 1 and has_built_in_inputs(recipe):
        return _from_built_in(recipe.network, shapes, len(labels))
    return build_network(recipe.network, shapes, len(labels))


def _from_built_in(settings: NetworkSettings, shapes: Mapping[str, tuple[int, ...]], classes: int) -> keras.Model:
    """A copy of its branches, up to where they are joined. Any input that it lacks gets a new branch."""
    built_in = keras.saving.load_model(BUILT_IN_FOLDER / KERAS, compile=False)
    joined = next(layer for layer in built_in.layers if isinstance(layer, keras.layers.Concatenate))
    inputs = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
    branches = keras.Model(built_in.input, dict(zip(BRANCH_ORDER, joined.input, strict=True)))
    for layer in branches.layers:  # so that none shares its name with a new layer
        if not isinstance(layer, keras.layers.InputLayer):
            layer.name = f"built_in_{layer.name}"
    inputs |= branches.input
    ends = branch_ends(settings, inputs, ready=branches.output)
    return with_classes(inputs, embedding_of(ends, settings), classes, settings.kind)


def _from_earlier(earlier: Trained, labels: list[str]) -> keras.Model:
    """A copy of everything behind the types. In the last layer a class keeps its weights, and a new one has none."""
    body = keras.Model(earlier.network.input, earlier.network.get_layer("embedding").output)
    copy = keras.models.clone_model(body)
    copy.set_weights(body.get_weights())
    network = with_classes(copy.input, copy.output, len(labels), earlier.network.name)

    old_kernel, old_bias = earlier.network.get_layer("logits").get_weights()
    kernel, bias = network.get_layer("logits").get_weights()
    places = {label: place for place, label in enumerate(earlier.record.labels)}
    for place, label in enumerate(labels):
        if label in places:
            kernel[:, place], bias[place] = old_kernel[:, places[label]], old_bias[places[label]]
    network.get_layer("logits").set_weights([kernel, bias])
    return network
