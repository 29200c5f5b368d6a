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
from uatr.base.labels import BACKGROUND
from uatr.base.quiet import quiet
from uatr.datasets.catalogue import Piece
from uatr.features.store import FeatureStore
from uatr.frontend.inputs import Tensors, input_versions, network_inputs
from uatr.frontend.stream import stream_versions
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import ModelCard, ModelFile
from uatr.runtime.network import PRESENCE
from uatr.runtime.self_test import run_self_test
from uatr.training.backend import flatbuffer_utils, keras, tf, tflite_schema
from uatr.training.presence import soundscape_inputs, with_presence
from uatr.training.sampler import Sampler
from uatr.training.trained import Trained

MIN_AGREEMENT = 0.95
MAX_ACCURACY_LOST = 0.02
_RANGE_WINDOWS = 256
_RANGE_SOUNDSCAPES = 64
_CHECK_WINDOWS = 1_000
# Past this many, the digests of what the model has learnt from would outweigh its network.
_MAX_FINGERPRINTS = 8_000


def _with_pools_as_convolutions(network: Any) -> Any:
    """The same function. An int8 pool keeps its input's scale, which peaks set, so its means would get few steps."""

    def replaced(layer: Any) -> Any:
        if not isinstance(layer, keras.layers.AveragePooling2D):
            return layer
        means = keras.initializers.Constant(1 / math.prod(layer.pool_size))
        # A depthwise layer is far smaller, but it has one stride for both axes.
        sizes = list(zip(layer.input.shape[1:3], layer.pool_size, strict=True))
        for stride in layer.pool_size:
            if all(size == stride or length < size + min(size, stride) for length, size in sizes):
                return keras.layers.DepthwiseConv2D(
                    layer.pool_size, stride, use_bias=False, depthwise_initializer=means, name=layer.name
                )
        planes = layer.input.shape[-1]
        kernel = keras.initializers.Constant(
            np.tile(np.eye(planes) / math.prod(layer.pool_size), (*layer.pool_size, 1, 1))
        )
        return keras.layers.Conv2D(
            planes, layer.pool_size, layer.strides, use_bias=False, kernel_initializer=kernel, name=layer.name
        )

    return keras.models.clone_model(network, clone_function=replaced, recursive=True)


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
        return _without_descriptions(converter.convert())


def _without_descriptions(flatbuffer: bytes) -> bytes:
    """Inner tensors' names and ranges only describe, and they are a tenth of a small network's file."""
    model = tflite_schema.ModelT.InitFromPackedBuf(flatbuffer)
    graph = model.subgraphs[0]
    for place, tensor in enumerate(graph.tensors):
        if place not in (*graph.inputs, *graph.outputs):
            tensor.name = str(place)
        if tensor.quantization:
            tensor.quantization.min = tensor.quantization.max = None
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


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
    # A model from before there was a built-in one gains its presence here, and so has no more use for `unknown`.
    network, calibration = with_presence(trained.network, recipe, record.labels), record.calibration
    if PRESENCE in network.output:
        calibration = dataclasses.replace(calibration, unknown_above=())
    card = ModelCard(
        labels=record.labels,
        no_vessel=tuple(label for label in record.labels if label in recipe.data.no_vessel),
        front_end=recipe.front_end,
        min_sample_rate_hz=recipe.min_sample_rate_hz,
        calibration=calibration,
        simulated=record.simulated,
        precision=precision,
        provenance=provenance,
    )
    examples = examples[:_RANGE_WINDOWS]
    if PRESENCE in network.output:  # it must hold at any site, so its ranges are not left to this one's audio
        examples += [soundscape_inputs(number, recipe.front_end) for number in range(_RANGE_SOUNDSCAPES)]
    return model_file(network, card, examples)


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
    decide = trained.record.decider
    # A model that was taught on background alone may not have the data's name for it.
    places = [decide.names.index(label if label in decide.names else BACKGROUND) for label in store.labels]
    truth = np.take(places, store.classes(windows))
    expected = trained.score.stored(store, windows)
    found = [classifier.network(network_inputs(store.read(*window[:2]), store.settings)) for window in windows]
    labels = decide({name: np.array([one[name] for one in found]) for name in expected}).label
    expected_labels = decide(expected).label
    lost = np.mean(expected_labels == truth) - np.mean(labels == truth)
    return Agreement(len(windows), float(np.mean(labels == expected_labels)), float(lost))
