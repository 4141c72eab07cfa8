"""An operator without a CUDA kernel runs on the CPU, with a copy each way, and nothing says so.

`cuda_kernels.json` has what `get_all_opkernel_def()` of onnxruntime-gpu 1.32 gives for opset 20.
"""

import json
from pathlib import Path

import onnx
import pytest
from onnx.parser import parse_model

from memeapp.store.manifest import Bundle
from memeapp.store.store import SHIPPED

KERNELS = json.loads(Path(__file__).with_name("cuda_kernels.json").read_text())
GRAPHS = {
    f"{bundle.manifest.id}/{name}": bundle.folder / f"{name}.graph.onnx"
    for bundle in (Bundle.open(path.parent) for path in sorted(SHIPPED.rglob("manifest.json")))
    for name, builds in bundle.manifest.networks.items()
    if "gpu" in builds
}


def without_kernel(model):
    """Of the nodes that depend on the input: assembly works the others out."""
    assert {each.domain: each.version for each in model.opset_import}[""] == 20
    varying, live = {value.name for value in model.graph.input}, []
    for node in model.graph.node:
        if varying.intersection(node.input):
            varying.update(node.output)
            live.append((f"{node.domain}.{node.op_type}".lstrip("."), list(node.input)))
        if node.domain:  # ONNX infers no type through these, and they keep their first input's
            node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output[:1]))
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {v.name: v.type.tensor_type.elem_type for v in (*graph.input, *graph.value_info)}
    missing = set()
    for operator, inputs in live:
        formal = ["T"] if "." in operator else _constraints(operator)
        for constraint, name in zip(formal, inputs, strict=False):
            if name in varying:
                kind = onnx.TensorProto.DataType.Name(types[name]).lower()
                halved = "float16" if kind == "float" else kind  # as a GPU's build has it
                kernel = KERNELS.get(operator, {constraint: ""}).get(constraint, halved)
                if halved not in kernel.split():
                    missing.add(f"{operator} of {kind}")
    return missing


def _constraints(operator):
    return [each.type_str for each in onnx.defs.get_schema(operator, 20).inputs]


@pytest.mark.parametrize("graph", GRAPHS)
def test_every_operator_has_a_cuda_kernel(graph):
    assert without_kernel(onnx.load(GRAPHS[graph], load_external_data=False)) == set()


def test_an_operator_without_a_kernel_is_listed():
    graph = """g (float[2,2] x, int64[2] n) => (float y, int64[2] m)
        { r = Relu(x)  y = Det(r)  m = Softmax(n) }"""
    model = parse_model(f'<ir_version: 10, opset_import: ["": 20]> {graph}')
    assert without_kernel(model) == {"Det of float", "Softmax of int64"}
