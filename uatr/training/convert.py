"""From a trained network to the board's model file."""

import dataclasses
import math
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

import uatr
from uatr.base.arrays import evenly
from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.base.quiet import quiet
from uatr.datasets.catalogue import Piece
from uatr.features.store import FeatureStore
from uatr.frontend.inputs import Tensors, input_versions, network_inputs
from uatr.frontend.stream import stream_versions
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import ModelCard, ModelFile
from uatr.runtime.network import TYPE
from uatr.runtime.self_test import run_self_test
from uatr.training.backend import keras, tf, tflite_schema
from uatr.training.sampler import Sampler
from uatr.training.trained import Trained

MIN_AGREEMENT = 0.95
MAX_ACCURACY_LOST = 0.02
_RANGE_WINDOWS = 256
_CHECK_WINDOWS = 1_000
# Past this many, the digests of what the model has learnt from would outweigh its network.
_MAX_FINGERPRINTS = 4_000


def _with_pools_as_convolutions(network: Any) -> Any:
    """The same function. An int8 pool keeps its input's scale, which peaks set, so its means would get few steps."""

    def replaced(layer: Any) -> Any:
        if not isinstance(layer, keras.layers.AveragePooling2D):
            return layer
        planes = layer.input.shape[-1]
        kernel = np.tile(np.eye(planes) / np.prod(layer.pool_size), (*layer.pool_size, 1, 1))
        means = keras.initializers.Constant(kernel)
        return keras.layers.Conv2D(
            planes, layer.pool_size, layer.strides, use_bias=False, kernel_initializer=means, name=layer.name
        )

    return keras.models.clone_model(network, clone_function=replaced)


def to_flatbuffer(network: Any, precision: str, examples: list[Tensors]) -> bytes:
    """`examples` set the ranges of int8's activations. Each is a batch of one."""
    # Through a saved model, because the converter's other ways in leave the batch dynamic or cannot calibrate.
    signature = {name: tf.TensorSpec((1, *tensor.shape[1:]), name=name) for name, tensor in network.input.items()}
    with tempfile.TemporaryDirectory() as folder, quiet():
        if precision == "int8":
            network = _with_pools_as_convolutions(network)
        network.export(folder, input_signature=[signature], verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if precision != "float32":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if precision == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if precision == "int8":
            converter.representative_dataset = lambda: iter(examples)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = converter.inference_output_type = tf.int8
        return bytes(converter.convert())


def convert(trained: Trained, store: FeatureStore, training: list[Piece], precision: str) -> ModelFile:
    record, recipe = trained.record, trained.record.recipe
    sampler = Sampler(store, training, recipe)
    batches = [sampler.batch(number).inputs for number in range(math.ceil(_RANGE_WINDOWS / recipe.training.batch_size))]
    examples = [
        {name: values[row : row + 1] for name, values in batch.items()}
        for batch in batches
        for row in range(recipe.training.batch_size)
    ]
    provenance = {
        "uatr": uatr.__version__,
        "tensorflow": tf.__version__,
        "exported": datetime.now(UTC).isoformat(timespec="seconds"),
        "weights": record.weights,
        "parameters": trained.network.count_params(),
        "recipe": dataclasses.asdict(recipe),
        "heard": record.heard if len(record.heard) <= _MAX_FINGERPRINTS else None,
    }
    card = ModelCard(
        labels=record.labels,
        no_vessel=tuple(label for label in record.labels if label in recipe.data.no_vessel),
        front_end=recipe.front_end,
        min_sample_rate_hz=recipe.min_sample_rate_hz,
        calibration=record.calibration,
        simulated=record.simulated,
        precision=precision,
        provenance=provenance,
    )
    return model_file(trained.network, card, examples[:_RANGE_WINDOWS])


def model_file(network: Any, card: ModelCard, examples: list[Tensors]) -> ModelFile:
    """The converted network, with `card` completed by its outputs, the front end's versions and the self-test."""
    flatbuffer = to_flatbuffer(network, card.precision, examples)
    card = dataclasses.replace(
        card,
        outputs=_output_tensors(flatbuffer),
        stream_versions=stream_versions(card.front_end),
        input_versions=input_versions(card.front_end),
    )
    self_test = run_self_test(Classifier(ModelFile(flatbuffer, card)))
    return ModelFile(flatbuffer, dataclasses.replace(card, self_test=self_test))


def _output_tensors(flatbuffer: bytes) -> dict[str, str]:
    """The converter numbers the output tensors in an order of its own. Only the signature keeps their names."""
    model = tflite_schema.ModelT.InitFromPackedBuf(flatbuffer)
    tensors = model.subgraphs[0].tensors
    return {one.name.decode(): tensors[one.tensorIndex].name.decode() for one in model.signatureDefs[0].outputs}


@dataclass(frozen=True)
class Agreement:
    windows: int
    share: float
    accuracy_lost: float

    def require(self, precision: str, target: str, folder: Path) -> None:
        """`target` and `folder` are what the remedy names."""
        if self.share < MIN_AGREEMENT or self.accuracy_lost > MAX_ACCURACY_LOST:
            finer = "float16" if precision == "int8" else "float32"
            raise UatrError(
                f"The {precision} model {self}. The limits are {MIN_AGREEMENT:.0%} and "
                f"{100 * MAX_ACCURACY_LOST:g} points, so nothing was written.",
                f"Train for longer, or export with `{stages(target, folder, precision=finer)}`.",
            )

    def __str__(self) -> str:
        return (
            f"agrees with Keras on {self.share:.1%} of {self.windows} validation windows, "
            f"and its accuracy there differs by {-100 * self.accuracy_lost + 0:+.1f} points"
        )


def agreement(classifier: Classifier, trained: Trained, store: FeatureStore, validation: list[Piece]) -> Agreement:
    # Overlapping, so that on a small validation side one borderline window is not worth several points.
    windows = evenly(store.windows(validation, hop_s=store.settings.window_s / 16), _CHECK_WINDOWS)
    classes, truth = len(store.labels), store.classes(windows)
    expected = trained.score.stored(store, windows)[:, :classes].argmax(axis=1)
    inputs = (network_inputs(store.read(window.recording, window.start), store.settings) for window in windows)
    found = np.array([classifier.network(one)[TYPE][:classes].argmax() for one in inputs])
    lost = np.mean(expected == truth) - np.mean(found == truth)
    return Agreement(len(windows), float(np.mean(found == expected)), float(lost))
