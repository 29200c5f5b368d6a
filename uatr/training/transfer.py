"""Starting from an existing model's weights, with classes that may differ."""

from uatr.runtime.network import TYPE
from uatr.training.backend import keras
from uatr.training.trained import Trained


def transfer(old: Trained, network: keras.Model, labels: list[str]) -> None:
    """Copy every weight behind the types. In the last layer a class keeps its own, and a new class starts afresh."""
    *body, old_kernel, old_bias = keras.Model(old.network.input, old.network.output[TYPE]).get_weights()
    kernel, bias = network.get_layer("logits").get_weights()
    places = {label: place for place, label in enumerate(old.record.labels)}
    for place, label in enumerate(labels):
        if label in places:
            kernel[:, place], bias[place] = old_kernel[:, places[label]], old_bias[places[label]]
    network.set_weights([*body, kernel, bias])
