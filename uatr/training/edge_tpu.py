"""The Coral Edge TPU's rules for a model, and its compiler."""

import logging
import shutil
import subprocess
import tempfile
from pathlib import Path

from uatr.base.errors import UatrError
from uatr.live.coral import EDGE_TPU_OPERATION
from uatr.training.backend import tflite_schema as schema

log = logging.getLogger(__name__)

COMPILER = "edgetpu_compiler"
# Of the operations that Coral documents as supported, those that our networks can come to.
_OPERATIONS = (
    *("ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "MAX_POOL_2D"),
    *("MEAN", "MUL", "PAD", "QUANTIZE", "RELU", "RESHAPE", "RESIZE_BILINEAR", "SOFTMAX"),
)


def _name(code: schema.OperatorCodeT) -> str:
    names = {number: name for name, number in vars(schema.BuiltinOperator).items() if isinstance(number, int)}
    return names[max(code.builtinCode, code.deprecatedBuiltinCode)]


def broken_rules(flatbuffer: bytes) -> list[str]:
    """Why part of the network would fall to the CPU. Empty if none would, as far as the documented rules tell."""
    model = schema.ModelT.InitFromPackedBuf(flatbuffer)
    used = {_name(code) for code in model.operatorCodes}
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
        network = compiled.read_bytes()
    _check_mapping(network)
    return network


def _check_mapping(compiled: bytes) -> None:
    """The compiler reports success however little it maps, so look at the network that it wrote."""
    model = schema.ModelT.InitFromPackedBuf(compiled)
    operations = [model.operatorCodes[operator.opcodeIndex] for operator in model.subgraphs[0].operators]
    on_cpu = [_name(code) for code in operations if code.customCode != EDGE_TPU_OPERATION]
    if len(on_cpu) == len(operations):
        raise UatrError(
            f"{COMPILER} mapped none of the {len(operations)} operations to the Edge TPU.", "Export without --edgetpu."
        )
    if on_cpu:
        kinds = ", ".join(sorted(set(on_cpu)))
        log.warning("%s left %d of the operations on the CPU, which is slower: %s.", COMPILER, len(on_cpu), kinds)
