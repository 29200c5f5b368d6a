"""Where a training's network comes from: an earlier model, the built-in model, or nothing."""

from collections.abc import Mapping

from uatr.runtime.model_file import BUILT_IN_FOLDER
from uatr.training.backend import keras
from uatr.training.networks import build_network, embedding_of, with_classes
from uatr.training.presence import takes_built_in_presence
from uatr.training.record import KERAS
from uatr.training.settings import Recipe
from uatr.training.trained import Trained


def starting_network(
    recipe: Recipe, shapes: Mapping[str, tuple[int, ...]], labels: list[str], earlier: Trained | None
) -> keras.Model:
    if earlier:
        return _from_earlier(earlier, labels)
    if recipe.network.start == "built-in" and recipe.network.width == 1 and takes_built_in_presence(recipe):
        built_in = keras.saving.load_model(BUILT_IN_FOLDER / KERAS, compile=False)
        if built_in.input.keys() == shapes.keys():
            return _from_built_in(built_in, len(labels))
    return build_network(recipe.network, shapes, len(labels))


def _from_built_in(built_in: keras.Model, classes: int) -> keras.Model:
    """Its branches, up to where they are joined. Each is then trained to be right alone."""
    joined = next(layer for layer in built_in.layers if isinstance(layer, keras.layers.Concatenate))
    return with_classes(built_in.input, embedding_of(list(joined.input), dropout=True), classes, "edge")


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
