"""The built-in model's network, and its training by distillation (Hinton et al., 2015).

One embedding serves three tasks: the simulator's own label, the teacher's `Vehicle` score, and the teacher's features.
The label alone would teach the simulator's habits. The teacher brings what real engines and real water sound like.
"""

import logging
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from uatr.base.progress import progress_bar
from uatr.base.storage import replacing
from uatr.runtime.network import EMBEDDING, PRESENCE
from uatr.training.backend import keras
from uatr.training.blocks import as_image, as_planes, conv, dense, first_conv, layers, pool
from uatr.training.builtin.examples import Examples, inputs_of
from uatr.training.builtin.teacher import FEATURES

log = logging.getLogger(__name__)

_BATCH = 64
_LEARNING_RATE = 0.004
_WEIGHT_DECAY = 0.05
_LABEL_SMOOTHING = 0.04
_LOSS_WEIGHTS = {"has_vessel": 1.0, "vehicle": 3.0, "features": 3.0}
_PRESENCE_TASKS = ("has_vessel", "vehicle")


def build_student(shapes: Mapping[str, tuple[int, ...]]) -> keras.Model:
    inputs = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}

    texture = pool(first_conv(as_planes(inputs["cochleagram"]), 24, (7, 2), (3, 1)), 4, 1)
    texture = conv(conv(texture, 32, (5, 3), (2, 1)), 48, 3, 2)
    texture = pool(texture, texture.shape[1], 2)

    rhythm = conv(as_image(inputs["modulation"]), 16, (5, 1), (2, 1))
    rhythm = pool(conv(conv(rhythm, 24, (5, 1), (2, 1)), 24, (3, 1), (2, 1)), 8, 1)

    lines = layers.MaxPooling2D((2, 1))(first_conv(as_image(inputs["lines"]), 16, (17, 1), (2, 1)))
    lines = conv(conv(lines, 32, (7, 1), (4, 1)), 32, (5, 1), (2, 1))
    lines = pool(lines, lines.shape[1] // 3, 1)

    branches = [layers.Flatten()(end) for end in (texture, dense(inputs["profile"], 64), rhythm, lines)]
    embedding = dense(layers.Concatenate()(branches), 128)
    widths = {"has_vessel": 1, "vehicle": 1, "features": FEATURES}
    return keras.Model(inputs, {task: layers.Dense(width, name=task)(embedding) for task, width in widths.items()})


def fit_student(examples: Examples, *, epochs: int, seed: int, checkpoint: Path) -> keras.Model:
    """Goes on from `checkpoint` if it exists. Each epoch's order depends only on the seed and the epoch."""
    count = len(examples["has_vessel"])
    steps = count // _BATCH
    keras.utils.set_random_seed(seed)
    student = build_student({name: values.shape[1:] for name, values in inputs_of(examples, np.arange(1)).items()})
    _compile(student, epochs * steps)
    variables = [*student.variables, *student.optimizer.variables]
    if checkpoint.exists():
        with np.load(checkpoint) as file:
            for variable, value in zip(variables, file.values(), strict=True):
                variable.assign(value)
    done = int(student.optimizer.iterations) // steps
    if done:
        log.info("Resuming after epoch %d.", done)

    targets = {task: examples[task][:, None] for task in _PRESENCE_TASKS}
    targets["features"] = _standardised(examples["features"])
    for epoch in range(done, epochs):
        batches = np.random.default_rng([seed, epoch]).permutation(count)[: steps * _BATCH].reshape(steps, _BATCH)
        losses = [
            student.train_on_batch(
                inputs_of(examples, rows), {task: values[rows] for task, values in targets.items()}, return_dict=True
            )["loss"]
            for rows in progress_bar(f"epoch {epoch + 1}", steps, batches, leave=False)
        ]
        with replacing(checkpoint) as scratch:
            np.savez(scratch, *(variable.numpy() for variable in variables))
        log.info("Epoch %d of %d: loss %.3f.", epoch + 1, epochs, np.mean(losses))
    return student


def _compile(student: keras.Model, steps: int) -> None:
    warm_up = math.ceil(steps / 20)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(1, steps - warm_up), warmup_target=_LEARNING_RATE, warmup_steps=warm_up
    )
    losses = {
        "has_vessel": keras.losses.BinaryCrossentropy(from_logits=True, label_smoothing=_LABEL_SMOOTHING),
        "vehicle": keras.losses.BinaryCrossentropy(from_logits=True),
        "features": keras.losses.MeanSquaredError(),
    }
    optimiser = keras.optimizers.AdamW(schedule, weight_decay=_WEIGHT_DECAY)
    student.compile(optimiser, losses, loss_weights=_LOSS_WEIGHTS, jit_compile=False)
    optimiser.build(student.trainable_variables)


def _standardised(features: np.ndarray) -> np.ndarray:
    """A feature that hardly ever moves is not scaled up to count as much as the others."""
    values = features.astype(np.float32)
    deviations = values.std(axis=0)
    return (values - values.mean(axis=0)) / (deviations + 0.1 * deviations.mean())


def presence_network(student: keras.Model) -> keras.Model:
    """What ships: the student's embedding, and presence, whose logit is the sum of two tasks' logits."""
    embedding = student.get_layer("has_vessel").input
    head = layers.Dense(1, name=PRESENCE)
    network = keras.Model(student.input, {PRESENCE: head(embedding), EMBEDDING: embedding}, name="builtin")
    weights = [student.get_layer(task).get_weights() for task in _PRESENCE_TASKS]
    head.set_weights([sum(kernel for kernel, _ in weights), sum(bias for _, bias in weights)])
    return network
