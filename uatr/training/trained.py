"""A trained network with its record, as one `.keras` file that plain Keras also opens."""

import dataclasses
import hashlib
import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from uatr.base.arrays import joined
from uatr.base.errors import UatrError
from uatr.base.storage import replacing
from uatr.datasets.catalogue import Piece
from uatr.features.store import FeatureStore
from uatr.frontend.filterbank import Streams
from uatr.frontend.inputs import Tensors, network_inputs
from uatr.frontend.settings import FrontEnd
from uatr.training.backend import keras, tf
from uatr.training.networks import with_named_outputs
from uatr.training.record import FORMAT, MEMBER, ModelRecord, read_record

_BATCH = 32


class Scorer:
    """Runs a Keras network over windows, a batch at a time."""

    def __init__(self, network: keras.Model, settings: FrontEnd) -> None:
        self._settings, self._names = settings, list(network.input)
        shapes = {name: tf.TensorSpec(tensor.shape) for name, tensor in network.input.items()}
        self._call = tf.function(
            lambda inputs: network(inputs, training=False), input_signature=[shapes], autograph=False
        )

    def __call__(self, windows: Iterable[Streams]) -> Tensors:
        """Each of the network's outputs by name, with the window as its first axis."""
        waiting, parts = iter(windows), []
        while batch := list(islice(waiting, _BATCH)):
            stacked = {name: np.array([window[name] for window in batch]) for name in batch[0]}
            inputs = network_inputs(stacked, self._settings)
            found = self._call({name: inputs[name] for name in self._names})
            parts.append({name: values.numpy() for name, values in found.items()})
        return joined(parts)

    def stored(self, store: FeatureStore, windows: Iterable[Piece]) -> Tensors:
        return self(store.read(window.recording, window.start) for window in windows)


def digest_of(network: keras.Model) -> str:
    return hashlib.sha256(b"".join(weight.tobytes() for weight in network.get_weights())).hexdigest()[:20]


@dataclass
class Trained:
    network: Any
    record: ModelRecord

    @cached_property
    def score(self) -> Scorer:
        return Scorer(self.network, self.record.recipe.front_end)

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            self.network.save(scratch)
            with zipfile.ZipFile(scratch, "a") as archive:
                archive.writestr(MEMBER, json.dumps({"format": FORMAT, **dataclasses.asdict(self.record)}))

    @classmethod
    def load(cls, path: Path) -> "Trained":
        record = read_record(path)
        try:
            return cls(with_named_outputs(keras.saving.load_model(path, compile=False)), record)
        except (OSError, ValueError, zipfile.BadZipFile):
            raise UatrError(f"{path} is damaged.", "Delete it, and train again.") from None
