"""A TFLite network in the board's interpreter: floats in, floats out, whatever it is quantised to."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from uatr.base.arrays import Floats
from uatr.base.errors import UatrError
from uatr.base.quiet import quiet

EDGE_TPU_LIBRARY = "libedgetpu.so.1"
TYPE = "type"
"""The output with a logit for each class."""
PRESENCE = "presence"
"""The output with the logit that a vessel is heard."""
EMBEDDING = "embedding"
"""The output with the last hidden layer."""
_INT8_LOW, _INT8_HIGH = np.float32(-128), np.float32(127)


def interpreter_module() -> Any:
    """LiteRT, or tflite-runtime where there is no LiteRT, as on 32-bit ARM."""
    with suppress(ImportError):
        return import_module("ai_edge_litert.interpreter")
    try:
        module = import_module("tflite_runtime.interpreter")
    except ImportError:
        raise UatrError("No TFLite interpreter is installed.", "Run: pip install -r edge/requirements.txt") from None
    if not np.__version__.startswith("1."):
        raise UatrError(
            f"tflite-runtime does not work with NumPy {np.__version__}.",
            'Run: pip install "numpy<2", or install ai-edge-litert instead.',
        )
    return module


class Network:
    """Runs one window at a time. Not for use from two threads at once."""

    def __init__(self, flatbuffer: bytes, outputs: Mapping[str, str], *, edge_tpu: bool = False) -> None:
        """`outputs` is as in the model's card."""
        module = interpreter_module()
        delegates = [module.load_delegate(EDGE_TPU_LIBRARY)] if edge_tpu else None
        try:
            with quiet():
                self._interpreter = module.Interpreter(
                    model_content=flatbuffer, num_threads=1, experimental_delegates=delegates
                )
                self._interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise UatrError(f"This interpreter cannot load the model: {error}", "Upgrade the interpreter.") from None
        # By name, because the converter does not keep their order.
        self._inputs = {
            detail["name"].removeprefix("serving_default_").removesuffix(":0"): detail
            for detail in self._interpreter.get_input_details()
        }
        details = self._interpreter.get_output_details()
        by_tensor = {"": details[0]} | {detail["name"]: detail for detail in details}
        self._outputs = {name: by_tensor[tensor] for name, tensor in outputs.items()}

    def __call__(self, inputs: Mapping[str, Floats], outputs: Iterable[str] | None = None) -> dict[str, Floats]:
        """One window's `outputs` by name, or else all of them."""
        for name, detail in self._inputs.items():
            values = inputs[name]
            scale, zero = detail["quantization"]
            if scale:
                values = values * np.float32(1 / scale)
                values += zero
                values = np.rint(values, out=values).clip(_INT8_LOW, _INT8_HIGH, out=values)
            self._interpreter.set_tensor(detail["index"], values.astype(detail["dtype"])[None])
        self._interpreter.invoke()
        return {name: self._read(self._outputs[name]) for name in outputs or self._outputs}

    def _read(self, detail: dict[str, Any]) -> Floats:
        scale, zero = detail["quantization"]
        values: Floats = self._interpreter.get_tensor(detail["index"])[0].astype(np.float32)
        return (values - zero) * np.float32(scale) if scale else values
