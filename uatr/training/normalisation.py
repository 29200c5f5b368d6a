"""Batch normalisation's statistics, measured for the weights as they are now.

During training they are running means, over steps at which the weights were still different. A network that is
scored with those can swing by 40 points from one epoch to the next while its loss falls smoothly.
"""

from collections.abc import Iterable

import numpy as np

from uatr.frontend.inputs import Tensors
from uatr.training.backend import keras, tf


class Statistics:
    def __init__(self, network: keras.Model) -> None:
        layers = [layer for layer in network.layers if isinstance(layer, keras.layers.BatchNormalization)]
        self._running = [
            (one, layer.momentum) for layer in layers for one in (layer.moving_mean, layer.moving_variance)
        ]
        self._pass = tf.function(lambda inputs: network(inputs, training=True), autograph=False)

    def measure(self, batches: Iterable[Tensors]) -> None:
        """Set each statistic to its mean over `batches` of training windows."""
        found = [self._of_batch(inputs) for inputs in batches]
        for (variable, _), values in zip(self._running, zip(*found, strict=True), strict=True):
            variable.assign(np.mean(values, axis=0))

    def _of_batch(self, inputs: Tensors) -> list[np.ndarray]:
        """From zero, one step of a running mean leaves a known share of the batch's own value."""
        for variable, _ in self._running:
            variable.assign(np.zeros(variable.shape, np.float32))
        self._pass(inputs)
        return [variable.numpy() / (1 - momentum) for variable, momentum in self._running]
