"""The few layers that every network is built from. An Edge TPU runs them all."""

from typing import Any

from uatr.training.backend import keras

layers = keras.layers
Tensor = Any
# Running statistics must settle within the few hundred steps that a small data set gets.
_MOMENTUM = 0.9


def conv(x: Tensor, filters: float, kernel: Any, strides: Any = 1) -> Tensor:
    return activated(layers.Conv2D(round(filters), kernel, strides=strides, padding="same", use_bias=False)(x))


def first_conv(x: Tensor, filters: float, kernel: Any, strides: Any) -> Tensor:
    """Its input is already scaled, and its output is the largest, so normalising it would cost most and gain least."""
    return layers.Conv2D(round(filters), kernel, strides=strides, padding="same", activation="relu")(x)


def activated(x: Tensor) -> Tensor:
    return layers.ReLU()(layers.BatchNormalization(momentum=_MOMENTUM)(x))


def pool(x: Tensor, rows: int, columns: int) -> Tensor:
    size = min(rows, x.shape[1]), min(columns, x.shape[2])
    return layers.AveragePooling2D(size)(x)


def as_image(x: Tensor) -> Tensor:
    """One column wide, because an Edge TPU convolves in two dimensions only."""
    return layers.Reshape((x.shape[1], 1, x.shape[2]))(x)


def dense(x: Tensor, units: float) -> Tensor:
    return activated(layers.Dense(round(units), use_bias=False)(layers.Flatten()(x)))


def as_planes(cochleagram: Tensor) -> Tensor:
    """A convolution over one input plane is slow, so each four neighbouring channels become four planes."""
    if spare := -cochleagram.shape[2] % 4:
        cochleagram = layers.ZeroPadding2D(((0, 0), (0, spare)))(cochleagram)
    return layers.Reshape((cochleagram.shape[1], cochleagram.shape[2] // 4, 4))(cochleagram)
