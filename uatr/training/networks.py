"""The two networks. Each is one or more branches, joined in `embedding`, under one dense layer, `logits`."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import layers

from uatr.recipe import NetworkSettings

Tensor = Any
# Running statistics must settle within the few hundred steps that a small data set gets.
_MOMENTUM = 0.9
_PAPER_SIDE = 224
_PAPER_LAYERS = ((32, 7, 2), (64, 5, 1), (128, 3, 1), (256, 3, 1), (512, 3, 1))
_DROPOUT = 0.3


def build_network(settings: NetworkSettings, shapes: Mapping[str, tuple[int, ...]], outputs: int) -> keras.Model:
    inputs = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
    branches = {"cochleagram": _paper if settings.kind == "paper" else _cochleagram, **_SIDE_BRANCHES}
    ends = [branches[name](tensor, settings.width) for name, tensor in inputs.items()]
    if settings.kind == "edge":
        ends = [layers.Dropout(_DROPOUT)(layers.Flatten()(end)) for end in ends]
    embedding = layers.Concatenate(name="embedding")([layers.Flatten()(end) for end in ends])
    return keras.Model(inputs, {"logits": layers.Dense(outputs, name="logits")(embedding)}, name=settings.kind)


def branch_by_branch(network: keras.Model) -> keras.Model:
    """The same weights, giving [branch, output]: each branch's own logits, whose mean is the network's.

    Each is trained to be right alone. Under one loss, the branch that best memorises the training vessels would
    leave the others nothing to learn.
    """
    embedding, dense = network.get_layer("embedding"), network.get_layer("logits")
    widths = [tensor.shape[-1] for tensor in keras.tree.flatten(embedding.input)]
    masks = np.repeat(np.eye(len(widths), dtype=np.float32) * len(widths), widths, axis=1)
    return keras.Model(network.input, dense(layers.Lambda(lambda joined: joined[:, None] * masks)(embedding.output)))


def _conv(x: Tensor, filters: float, kernel: Any, strides: Any = 1) -> Tensor:
    x = layers.Conv2D(max(2, round(filters)), kernel, strides=strides, padding="same", use_bias=False)(x)
    return layers.ReLU()(layers.BatchNormalization(momentum=_MOMENTUM)(x))


def _pool(x: Tensor, rows: int, columns: int) -> Tensor:
    size = min(rows, x.shape[1]), min(columns, x.shape[2])
    return layers.AveragePooling2D(size)(x)


def _paper(x: Tensor, width: float) -> Tensor:
    x = layers.Resizing(_PAPER_SIDE, _PAPER_SIDE)(x)
    x = layers.Concatenate()([x, x, x])
    for number, (filters, kernel, stride) in enumerate(_PAPER_LAYERS):
        x = _conv(layers.MaxPooling2D()(x) if number else x, filters * width, kernel, stride)
    return layers.GlobalAveragePooling2D()(x)


def _cochleagram(x: Tensor, width: float) -> Tensor:
    """Pooled over all time but only a little frequency, so that it keeps track of where a feature is."""
    x = _conv(x, 16 * width, 7, 4)
    x = _conv(x, 24 * width, (5, 3), 2)
    x = _conv(x, 32 * width, 3, (2, 1))
    return _pool(x, x.shape[1], 2)


def _along_frequency(x: Tensor) -> Tensor:
    return layers.Reshape((x.shape[1], 1, x.shape[2]))(x)


def _profile(x: Tensor, width: float) -> Tensor:
    x = _conv(_along_frequency(x), 16 * width, (7, 1), (2, 1))
    return _pool(_conv(x, 24 * width, (5, 1), (2, 1)), 4, 1)


def _modulation(x: Tensor, width: float) -> Tensor:
    x = _conv(_along_frequency(x), 16 * width, (7, 1), (2, 1))
    return _pool(_conv(x, 24 * width, (5, 1), (2, 1)), 8, 1)


def _lines(x: Tensor, width: float) -> Tensor:
    x = _conv(_along_frequency(x), 16 * width, (11, 1), (4, 1))
    x = _conv(x, 24 * width, (9, 1), (4, 1))
    return _pool(x, max(1, x.shape[1] // 4), 1)


_SIDE_BRANCHES = {"profile": _profile, "modulation": _modulation, "lines": _lines}
