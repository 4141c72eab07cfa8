"""Turns a float graph into the builds that run: int8 for processors, float16 for GPUs."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# A MatMul is quantised if its doc string is one of these.
INT8 = "int8"
INT8_BLOCKS = "int8 blocks"  # slower, for inputs in which a few channels dwarf the others
INT8_WHOLE = "int8 whole"  # faster, if one scale fits the input; an Add of its bias must follow
# A Conv and its Relu, a MaxPool, a Concat or a Resize whose values all lie between -1 and 1.
ON_BYTES = "on bytes"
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

    nodes = iter(_on_bytes(model.graph.node, weights))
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


def _on_bytes(
    nodes: Iterable[onnx.NodeProto], weights: dict[str, onnx.TensorProto]
) -> Iterator[onnx.NodeProto]:
    """The nodes, with each run of `ON_BYTES` ones on fixed steps. It changes `weights` to suit."""
    rectified: set[str] = set()
    signed: dict[str, bool] = {}  # for each value that there are bytes of
    only_bytes: set[str] = set()

    def store(name: str, array: Any) -> str:
        weights[name] = numpy_helper.from_array(np.asarray(array), name)
        return name

    def steps(x: str) -> list[str]:
        step, zero = (1 / 127, 128) if signed[x] else (1 / 255, 0)
        return [store(f"{x}_step", np.float32(step)), store(f"{x}_zero", np.uint8(zero))]

    rest = iter(nodes)
    for node in rest:
        if node.doc_string != ON_BYTES:
            for x in sorted(only_bytes.intersection(node.input)):
                only_bytes.remove(x)
                yield helper.make_node("DequantizeLinear", [f"{x}_bytes", *steps(x)], [x])
            rectified.update(node.output if node.op_type == "Relu" else ())
            yield node
            continue
        maps = node.input[: None if node.op_type == "Concat" else 1]
        for x in maps:
            if x not in signed:
                signed[x] = x not in rectified
                yield helper.make_node("QuantizeLinear", [x, *steps(x)], [f"{x}_bytes"])
        kind, inputs, (y,) = node.op_type, [f"{x}_bytes" for x in maps], node.output
        if kind == "Conv":
            x, *names = node.input
            kind, (y,) = "QLinearConv", next(rest).output  # its Relu: bytes stop at 0 anyway
            kernel, bias = (numpy_helper.to_array(weights[name]) for name in names)
            scale = np.maximum(np.abs(kernel).max(axis=(1, 2, 3)), 1e-6) / 127
            signed[y], of_x = False, steps(x)
            bias = bias / scale / numpy_helper.to_array(weights[of_x[0]])
            inputs += [
                *of_x,
                store(names[0], np.rint(kernel / scale[:, None, None, None]).astype(np.int8)),
                store(f"{y}_scale", scale),
                store(f"{y}_zeros", np.zeros(len(scale), np.int8)),
                *steps(y),
                store(names[1], np.rint(bias).astype(np.int32)),
            ]
        else:
            (signed[y],) = {signed[x] for x in maps}
            inputs += node.input[len(maps) :]
        only_bytes.add(y)
        made = helper.make_node(kind, inputs, [f"{y}_bytes"])
        made.attribute.extend(node.attribute)
        yield from _channels_last(made) if kind == "MaxPool" else [made]


def _channels_last(pool: onnx.NodeProto) -> list[onnx.NodeProto]:
    """On bytes, a MaxPool is 60 times as fast that way."""
    (y,) = pool.output
    turned = helper.make_node("NhwcMaxPool", [f"{y}_in"], [f"{y}_out"], domain="com.microsoft")
    turned.attribute.extend(pool.attribute)
    return [
        helper.make_node("Transpose", pool.input, turned.input, perm=[0, 2, 3, 1]),
        turned,
        helper.make_node("Transpose", turned.output, [y], perm=[0, 3, 1, 2]),
    ]


def for_gpu(model: onnx.ModelProto) -> onnx.ModelProto:
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    half = OnnxModel(convert_float_to_float16(model, keep_io_types=True, min_positive_val=6e-8))
    half.topological_sort()
    result: onnx.ModelProto = half.model
    return result
