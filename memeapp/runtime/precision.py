"""Turns a float graph into the builds that run: int8 for processors, float16 for GPUs."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# A MatMul is quantised if its doc string is one of these.
INT8 = "int8"
INT8_BLOCKS = "int8 blocks"  # slower, for inputs in which a few channels dwarf the others
INT8_WHOLE = "int8 whole"  # faster, if one scale fits the input; an Add of its bias must follow
_BLOCK = 32


def for_cpu(model: onnx.ModelProto) -> onnx.ModelProto:
    """Int8 weights scaled by column, and activations scaled by token.

    A few tokens carry values hundreds of times larger than the rest. One scale for the whole
    tensor, which is all that ONNX Runtime's quantiser offers, rounds the others to nothing.
    """
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graph = result.graph
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    del graph.node[:], graph.initializer[:]
    scaled: set[str] = set()

    def store(name: str, array: np.ndarray) -> str:
        graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def add(kind: str, inputs: list[str], output: str, domain: str = "", **options: Any) -> str:
        graph.node.append(helper.make_node(kind, inputs, [output], domain=domain, **options))
        return output

    def by_column(name: str) -> list[str]:
        matrix = numpy_helper.to_array(weights.pop(name))
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / 127
        return [store(name, np.rint(matrix / scale).astype(np.int8)), store(f"{name}_scale", scale)]

    nodes = iter(model.graph.node)
    for node in nodes:
        if node.doc_string == INT8_BLOCKS:
            x, name = node.input
            matrix = numpy_helper.to_array(weights.pop(name))
            blocks = matrix.T.reshape(matrix.shape[1], -1, _BLOCK)
            scale = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
            store(name, (np.rint(blocks / scale[..., None]) + 128).astype(np.uint8))
            inputs = [x, name, store(f"{name}_scale", scale.ravel())]
            sizes = {"K": len(matrix), "N": len(blocks), "bits": 8, "block_size": _BLOCK}
            add("MatMulNBits", inputs, node.output[0], "com.microsoft", accuracy_level=4, **sizes)
            continue
        if node.doc_string == INT8_WHOLE:
            (x, name), biased = node.input, next(nodes)
            inputs = [x, *by_column(name), "", biased.input[1]]
            add("DynamicQuantizeMatMul", inputs, biased.output[0], "com.microsoft")
            continue
        if node.doc_string != INT8:
            graph.node.append(node)
            continue
        if not scaled:
            store("last_axis", np.array([-1]))
        (x, name), (y,) = node.input, node.output
        if x not in scaled:
            scaled.add(x)
            add("ReduceMax", [add("Abs", [x], f"{x}_abs"), "last_axis"], f"{x}_peak")
            add("Div", [x, f"{x}_peak"], f"{x}_scaled")
        add("DynamicQuantizeMatMul", [f"{x}_scaled", *by_column(name)], f"{y}_raw", "com.microsoft")
        add("Mul", [f"{y}_raw", f"{x}_peak"], y)
    graph.initializer.extend(weights.values())
    return result


def for_gpu(model: onnx.ModelProto) -> onnx.ModelProto:
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    half = OnnxModel(convert_float_to_float16(model, keep_io_types=True, min_positive_val=6e-8))
    half.topological_sort()
    result: onnx.ModelProto = half.model
    return result
