"""A TFLite network in the board's interpreter: floats in, floats out, whatever it is quantised to."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from uatr.base.arrays import Floats
from uatr.base.errors import UatrError
from uatr.base.quiet import quiet

EDGE_TPU_LIBRARY = "libedgetpu.so.1"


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

    def __init__(self, flatbuffer: bytes, *, edge_tpu: bool = False) -> None:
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
        (self._output,) = self._interpreter.get_output_details()

    def __call__(self, inputs: Mapping[str, Floats]) -> Floats:
        """The logits for one window."""
        for name, detail in self._inputs.items():
            values = inputs[name]
            scale, zero = detail["quantization"]
            if scale:
                values = values * np.float32(1 / scale)
                values += zero
                values = np.rint(values, out=values).clip(-128, 127, out=values)
            self._interpreter.set_tensor(detail["index"], values.astype(detail["dtype"])[None])
        self._interpreter.invoke()
        scale, zero = self._output["quantization"]
        logits: Floats = self._interpreter.get_tensor(self._output["index"])[0].astype(np.float32)
        return (logits - zero) * np.float32(scale) if scale else logits
