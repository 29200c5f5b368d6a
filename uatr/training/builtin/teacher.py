"""YAMNet (Google, Apache 2.0), which learnt from AudioSet what real engines and real water sound like."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uatr.base.arrays import Floats
from uatr.base.errors import UatrError
from uatr.base.quiet import quiet
from uatr.runtime.network import interpreter_module

FEATURES = 512
_PATCH_SAMPLES = 15_600
_RATE_HZ = 16_000
_CLASSES = 521
_VEHICLE = 294
_RMS = 0.05
# Layer 15 is the fifth of the layers that have this shape.
_LAYER_SHAPE = [1, 6, 4, FEATURES]
_LAYER_PLACE = 4


class Lesson(NamedTuple):
    vehicle: float
    """The score of AudioSet's class `Vehicle`."""
    features: Floats
    """The mean activations of a middle layer."""


class Teacher:
    def __init__(self, path: Path, *, with_features: bool = True) -> None:
        content = path.read_bytes()
        self.digest = hashlib.sha256(content).hexdigest()
        refusal = UatrError(
            f"{path} is not YAMNet's TFLite file.",
            "Name yamnet_audio_classifier_with_metadata.tflite, from github.com/tensorflow/tflite-support.",
        )
        try:
            with quiet():
                self._interpreter = interpreter_module().Interpreter(
                    model_content=content, num_threads=1, experimental_preserve_all_tensors=with_features
                )
                self._interpreter.allocate_tensors()
        except (ValueError, RuntimeError):
            raise refusal from None
        self._input = self._interpreter.get_input_details()[0]
        self._output = self._interpreter.get_output_details()[0]
        layers = [one for one in self._interpreter.get_tensor_details() if list(one["shape"]) == _LAYER_SHAPE]
        if self._input["shape"][-1] != _PATCH_SAMPLES or self._output["shape"][-1] != _CLASSES or len(layers) < 5:
            raise refusal
        self._layer = layers[_LAYER_PLACE] if with_features else None

    def __call__(self, samples: Floats) -> Lesson:
        """The means over each whole second of a window at 16 kHz. Its level does not matter."""
        centred = samples - samples.mean()
        scaled = centred * np.float32(_RMS / (centred.std() + 1e-12))
        scores, features = [], []
        for start in range(0, len(scaled) - _PATCH_SAMPLES + 1, _RATE_HZ):
            patch = scaled[start : start + _PATCH_SAMPLES]
            self._interpreter.set_tensor(self._input["index"], patch.reshape(self._input["shape"]))
            self._interpreter.invoke()
            scores.append(self._interpreter.get_tensor(self._output["index"])[0, _VEHICLE])
            features.append(self._features())
        return Lesson(float(np.mean(scores)), np.mean(features, axis=0))

    def _features(self) -> Floats:
        """In the layer's own int8 steps, since they are standardised later."""
        if self._layer is None:
            return np.empty(0, np.float32)
        return self._interpreter.get_tensor(self._layer["index"]).reshape(-1, FEATURES).mean(axis=0, dtype=np.float32)
