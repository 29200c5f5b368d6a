"""The two networks. Each is one or more branches, joined in `embedding`, under one dense layer, `logits`."""

from collections.abc import Collection, Mapping

import numpy as np

from uatr.runtime.network import EMBEDDING, TYPE
from uatr.training.backend import keras
from uatr.training.blocks import Tensor, as_image, as_planes, conv, dense, first_conv, layers, pool
from uatr.training.settings import NetworkSettings

_PAPER_SIDE = 224
_PAPER_LAYERS = ((32, 7, 2), (64, 5, 1), (128, 3, 1), (256, 3, 1), (512, 3, 1))
_DROPOUT = 0.3
BRANCH_ORDER = ("cochleagram", "profile", "modulation", "lines")
# Of the branches, the cochleagram's holds up best on unheard vessels. The signature's knows best those it has heard.
_VOTES = {"cochleagram": 2, "signature": 5}
# The spectrum has nine times as many values as the profile, and would drown it.
_SPECTRUM_GAIN = 0.2


def build_network(settings: NetworkSettings, shapes: Mapping[str, tuple[int, ...]], classes: int) -> keras.Model:
    """Each named output is exported, listed in the model's card and self-tested."""
    inputs = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
    return with_classes(inputs, embedding_of(branch_ends(settings, inputs, {}), settings), classes, settings.kind)


def branch_ends(settings: NetworkSettings, inputs: Mapping[str, Tensor], ready: Mapping[str, Tensor]) -> list[Tensor]:
    """One for each input, in order: the one in `ready`, or else a new one."""
    branches = {
        "cochleagram": _paper if settings.kind == "paper" else _cochleagram,
        "modulation": _modulation,
        "lines": _lines,
        "signature": lambda spectrum, width: _signature(spectrum, inputs["profile"], width),
    }
    return [
        ready[name] if name in ready else _flat(branches.get(name, _dense)(inputs[name], settings.width))
        for name in _in_branch_order(inputs)
    ]


def _in_branch_order(names: Collection[str]) -> list[str]:
    """A stored network lists its inputs in no fixed order."""
    return [name for name in BRANCH_ORDER if name in names] + sorted(set(names) - set(BRANCH_ORDER))


def _flat(x: Tensor) -> Tensor:
    return layers.Flatten()(x) if len(x.shape) > 2 else x


def embedding_of(ends: list[Tensor], settings: NetworkSettings) -> Tensor:
    if settings.kind != "paper":
        ends = [layers.Dropout(_DROPOUT, name=f"branch_{place}")(end) for place, end in enumerate(ends)]
    return layers.Concatenate(name="embedding")(ends)


def with_classes(inputs: Mapping[str, Tensor], embedding: Tensor, classes: int, name: str) -> keras.Model:
    outputs = {TYPE: layers.Dense(classes, name="logits")(embedding), EMBEDDING: embedding}
    return keras.Model(inputs, outputs, name=name)


def with_named_outputs(network: keras.Model) -> keras.Model:
    """A stored network as `build_network` makes them. Up to release 0.2.0 its one output was `logits`."""
    if "logits" not in network.output:
        return network
    outputs = {TYPE: network.output["logits"], EMBEDDING: network.get_layer("embedding").output}
    return keras.Model(network.input, outputs, name=network.name)


def branch_by_branch(network: keras.Model) -> keras.Model:
    """The same weights, giving [branch, output]: each branch's own logits, whose weighted mean is the network's.

    Each is trained to be right alone. Under one loss, the branch that best memorises the training vessels would
    leave the others nothing to learn.
    """
    masks = branch_masks(network)
    apart = layers.Lambda(lambda joined: joined[:, None] * masks)(network.get_layer("embedding").output)
    return keras.Model(network.input, network.get_layer("logits")(apart))


def branch_masks(network: keras.Model) -> np.ndarray:
    """[branch, embedding]: zero outside the branch, and within it one over the branch's share of the vote."""
    widths = [tensor.shape[-1] for tensor in keras.tree.flatten(network.get_layer("embedding").input)]
    votes = np.array([_VOTES.get(name, 1) for name in _in_branch_order(network.input)], np.float32)
    return np.repeat(np.diag(votes.sum() / votes), widths, axis=1)


def _paper(x: Tensor, width: float) -> Tensor:
    x = layers.Resizing(_PAPER_SIDE, _PAPER_SIDE)(x)
    x = layers.Concatenate()([x, x, x])
    for number, (filters, kernel, stride) in enumerate(_PAPER_LAYERS):
        x = conv(layers.MaxPooling2D()(x) if number else x, filters * width, kernel, stride)
    return layers.GlobalAveragePooling2D()(x)


def _cochleagram(x: Tensor, width: float) -> Tensor:
    """Pooled over all time but only a little frequency, so that it keeps track of where a feature is."""
    x = pool(first_conv(as_planes(x), 16 * width, (7, 2), (3, 1)), 4, 1)  # 7 frames × 8 channels at a stride of 3 × 4
    x = conv(x, 24 * width, (5, 3), (2, 1))
    x = conv(x, 32 * width, 3, 2)
    return pool(x, x.shape[1], 2)


def _dense(x: Tensor, width: float) -> Tensor:
    """For the profile, and any other input that has no branch of its own."""
    return dense(x, 96 * width)


def _modulation(x: Tensor, width: float) -> Tensor:
    x = as_image(x)
    for _ in range(3):
        x = conv(x, 32 * width, (5, 1), (2, 1))
    return pool(x, 8, 1)


def _lines(x: Tensor, width: float) -> Tensor:
    x = layers.MaxPooling2D((2, 1))(first_conv(as_image(x), 24 * width, (17, 1), (2, 1)))
    x = conv(x, 32 * width, (9, 1), (4, 1))
    x = conv(x, 32 * width, (5, 1), (2, 1))
    return pool(x, max(1, x.shape[1] // 3), 1)


def _signature(spectrum: Tensor, profile: Tensor, width: float) -> Tensor:
    """Exact lines and the whole band's colour together, with no pooling to blur where they are."""
    spectrum = layers.Rescaling(_SPECTRUM_GAIN)(spectrum)
    return dense(layers.Concatenate()([_flat(spectrum), _flat(profile)]), 64 * width)
