"""Gives a GPU a few fixed shapes, and the answers that the pictures' own shapes would have got.

A GPU plans anew for every shape, and batches only equal ones. But the OCR's networks see padding,
through their convolutions, means and attention, so the graph is changed to mask it out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import onnx

INSIDE = "inside"  # the added input: (batch, 1, height or 1, width), 1 where the picture is


@dataclass(frozen=True)
class Padding:
    sides: Sequence[int]  # ascending, and multiples of the network's stride
    square: bool = False  # or else the width alone is padded
    batch_pixels: int = 0  # under CUDA every batch is filled up to this, or has one example

    def padded(self, pixels: NDArray[np.uint8]) -> list[NDArray[Any]]:
        """(height, width, 3) at the top left of a sheet, and its `INSIDE`."""
        height, width = pixels.shape[:2]
        longest = max(height, width) if self.square else width
        side = next(side for side in self.sides if side >= longest)
        sheet = np.zeros((side if self.square else height, side, 3), np.uint8)
        inside = np.zeros((1, side if self.square else 1, side), np.float16)
        sheet[:height, :width], inside[:, :height, :width] = pixels, 1
        return [sheet, inside]


def mask_padding(model: "onnx.ModelProto") -> None:
    """Changes a half-precision model in place. Without `INSIDE` it answers as before."""
    from onnx import TensorProto, helper, numpy_helper

    from memeapp.runtime.attention import MASKED

    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []

    @cache
    def op(kind: str, *inputs: str | float | tuple[int, ...]) -> str:
        output, names = f"masked_{len(nodes)}", []
        for index, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{output}_constant_{index}")
            if not isinstance(value, str):
                array = np.array(value, np.int64 if isinstance(value, tuple) else np.float16)
                graph.initializer.append(numpy_helper.from_array(array, names[-1]))
        nodes.append(helper.make_node(kind, names, [output]))
        return output

    def inside(stride: tuple[int, ...]) -> str:
        return op("Slice", INSIDE, (0, 0), (2**30, 2**30), (2, 3), stride)

    strides: dict[str, tuple[int, ...]] = {graph.input[0].name: (1, 1)}  # pixels to a cell
    answers = _answers(graph)
    for node in graph.node:
        options = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        stride = min((strides[name] for name in node.input if name in strides), default=None)
        if stride is None:
            pass
        elif any(options.get("pads", ())):  # a MaxPool follows a Relu, so nought suits it too
            node.input[0] = op("Mul", node.input[0], inside(stride))
        elif node.op_type == "GlobalAveragePool":
            mean = op("GlobalAveragePool", op("Mul", node.input[0], inside(stride)))
            share = op("GlobalAveragePool", inside(stride))
            node.CopyFrom(helper.make_node("Div", [mean, share], node.output))
            stride = None
        elif node.op_type == "Softmax" and node.output[0] not in answers:  # attention along a line
            node.input[0] = op(
                "Add", node.input[0], op("Mul", op("Sub", 1.0, inside(stride)), MASKED)
            )
        if stride is not None:
            steps = np.array(options.get("strides", [1, 1]))
            if node.op_type == "Resize":
                steps = steps / numpy_helper.to_array(stored[node.input[2]]).max()
            strides |= dict.fromkeys(node.output, tuple(map(int, steps * stride)))
        nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
    shape = [None, 1, None, None]
    graph.input.append(helper.make_tensor_value_info(INSIDE, TensorProto.FLOAT16, shape))
    graph.initializer.append(numpy_helper.from_array(np.ones((1, 1, 1, 1), np.float16), INSIDE))


def _answers(graph: "onnx.GraphProto") -> set[str]:
    """The outputs, under all their names."""
    names = {value.name for value in graph.output}
    for node in reversed(graph.node):
        if node.op_type in ("Cast", "Identity") and node.output[0] in names:
            names.add(node.input[0])
    return names
