"""The Coral Edge TPU's rules for a model, and its compiler."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tensorflow.lite.python import schema_py_generated as schema

from uatr.errors import UatrError

COMPILER = "edgetpu_compiler"
# Of the operations that Coral documents as supported, those that our networks can come to.
_OPERATIONS = (
    *("ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "MAX_POOL_2D"),
    *("MEAN", "MUL", "PAD", "QUANTIZE", "RELU", "RESHAPE", "RESIZE_BILINEAR", "SOFTMAX"),
)


def broken_rules(flatbuffer: bytes) -> list[str]:
    """Why part of the network would fall to the CPU. Empty if none would, as far as the documented rules tell."""
    model = schema.ModelT.InitFromPackedBuf(flatbuffer)
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if isinstance(code, int)}
    used = {names[max(code.builtinCode, code.deprecatedBuiltinCode)] for code in model.operatorCodes}
    broken = {f"it uses {name}" for name in used.difference(_OPERATIONS)}
    graph = model.subgraphs[0]
    results = {*graph.inputs, *(index for operator in graph.operators for index in operator.outputs)}
    for tensor in (graph.tensors[index] for index in results):
        if tensor.type != schema.TensorType.INT8:
            broken.add("it is not all int8")
        if tensor.shapeSignature is not None and -1 in tensor.shapeSignature:
            broken.add("a shape is not static")
        if tensor.shape is not None and any(size > 1 for size in tensor.shape[:-3]):
            broken.add("a tensor has more than three dimensions above 1")
    return sorted(broken)


def compile_for_edge_tpu(flatbuffer: bytes) -> bytes:
    if broken := broken_rules(flatbuffer):
        raise UatrError(f"The Edge TPU cannot run this model: {'; '.join(broken)}.", "Export it as int8.")
    if not shutil.which(COMPILER):
        raise UatrError(f"{COMPILER} is not installed.", "Install it from Coral's package repository, on x86-64 Linux.")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.tflite").write_bytes(flatbuffer)
        done = subprocess.run([COMPILER, "model.tflite"], cwd=folder, capture_output=True, text=True, check=False)
        compiled = Path(folder, "model_edgetpu.tflite")
        if done.returncode or not compiled.exists():
            raise UatrError(f"{COMPILER} failed: {(done.stderr or done.stdout).strip()}", "Export without --edgetpu.")
        return compiled.read_bytes()
