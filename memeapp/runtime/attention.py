"""Attention in plain operators, for WebGPU.

Its fused kernel takes no padding mask, and on Mesa's driver is wrong from 32 tokens on.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

MASKED = -1e4  # as low as half precision allows


def unfused(model: onnx.ModelProto) -> onnx.ModelProto:
    """Changes the model in place. Each key must come from a layer with a bias, as ours do."""
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    makers = {output: node for node in graph.node for output in node.output}
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        if node.op_type == "MultiHeadAttention":
            key_bias = next(
                weights[name] for name in makers[node.input[1]].input if name in weights
            )
            nodes += _attention(graph, node, key_bias)
        else:
            nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
    return model


def _attention(
    graph: onnx.GraphProto, fused: onnx.NodeProto, key_bias: onnx.TensorProto
) -> list[onnx.NodeProto]:
    """`key_bias` tells the width and the precision."""
    nodes: list[onnx.NodeProto] = []
    real = helper.tensor_dtype_to_np_dtype(key_bias.data_type)

    def op(kind: str, *inputs: str | float | list[int], **options: Any) -> str:
        output, names = f"{fused.output[0]}_{len(nodes)}", []
        for index, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{output}_constant_{index}")
            if not isinstance(value, str):
                array = np.array(value, np.int64 if isinstance(value, list) else real)
                graph.initializer.append(numpy_helper.from_array(array, names[-1]))
        nodes.append(helper.make_node(kind, names, [output], **options))
        return output

    query, key, value, _, mask, bias = [*fused.input, "", "", ""][:6]
    heads = helper.get_node_attr_value(fused, "num_heads")
    width = key_bias.dims[-1] // heads

    def by_head(x: str, order: list[int]) -> str:
        return op("Transpose", op("Reshape", x, [0, 0, heads, width]), perm=order)

    queries = by_head(op("Mul", query, width**-0.5), [0, 2, 1, 3])
    scores = op("MatMul", queries, by_head(key, [0, 2, 3, 1]))
    if mask:
        padding = op("Sub", 1.0, op("Cast", mask, to=key_bias.data_type))
        scores = op("Add", scores, op("Unsqueeze", op("Mul", padding, MASKED), [1, 2]))
    if bias:
        scores = op("Add", scores, bias)
    mixed = op("MatMul", op("Softmax", scores), by_head(value, [0, 2, 1, 3]))
    op("Reshape", op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, heads * width])
    nodes[-1].output[0] = fused.output[0]
    return nodes
