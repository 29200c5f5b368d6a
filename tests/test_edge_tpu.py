"""What is made of the compiler's result. A script stands in for the compiler, which cannot be installed freely."""

import logging
import os

import flatbuffers
import pytest
from support import write_text
from tensorflow.lite.python import schema_py_generated as schema

from uatr.base.errors import UatrError
from uatr.runtime.model_file import ModelFile
from uatr.training import edge_tpu


@pytest.fixture
def compile_leaving(model, tmp_path, monkeypatch, caplog):
    """Compile the model with a compiler that succeeds, but leaves that many of the last operations on the CPU."""
    network = ModelFile.read(model).network
    write_text(tmp_path / edge_tpu.COMPILER, '#!/bin/sh\ncp "${0%/*}/result" model_edgetpu.tflite\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(edge_tpu, "log", logging.getLogger(__name__))

    def compiled(on_cpu):
        result = schema.ModelT.InitFromPackedBuf(network)
        graph = result.subgraphs[0]
        if (mapped := len(graph.operators) - on_cpu) > 0:
            code, operator = schema.OperatorCodeT(), schema.OperatorT()
            code.builtinCode, code.customCode = schema.BuiltinOperator.CUSTOM, "edgetpu-custom-op"
            operator.opcodeIndex = len(result.operatorCodes)
            result.operatorCodes.append(code)
            graph.operators[:mapped] = [operator]
        builder = flatbuffers.Builder()
        builder.Finish(result.Pack(builder), b"TFL3")
        (tmp_path / "result").write_bytes(builder.Output())
        assert edge_tpu.compile_for_edge_tpu(network) == builder.Output()
        return caplog.text

    return compiled


def test_a_compile_that_maps_nothing_is_refused(compile_leaving):
    with pytest.raises(UatrError, match="mapped none"):
        compile_leaving(1000)


def test_only_operations_that_are_left_on_the_cpu_are_warned_of(compile_leaving):
    assert compile_leaving(0) == ""
    assert "left 1 of the operations on the CPU, which is slower: FULLY_CONNECTED" in compile_leaving(1)
