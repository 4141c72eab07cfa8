"""Writes ONNX graphs that hold none of a publisher's weights, only where to find them."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Shape = Sequence[int | str]


class Graph:
    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name="memeapp")

    def op(self, kind: str, *inputs: Any, domain: str = "", hint: str = "", **options: Any) -> str:
        """Add a node. An input is a value's name, or an array or number to store in the graph.

        `hint` tells assembly how the node may be quantised: see `memeapp.runtime.precision`.
        """
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        name = f"{kind}_{len(self._graph.node)}"
        node = helper.make_node(kind, names, [name], name, hint, domain, **options)
        self._graph.node.append(node)
        return name

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def half(self, weights: NDArray[Any]) -> str:
        """Weights of our own, stored in half precision to keep the repository small."""
        return self.op("Cast", weights.astype(np.float16), to=TensorProto.FLOAT)

    def rounded(self, matrix: NDArray[Any]) -> str:
        """A matrix of our own that can bear more rounding, stored as a byte an entry."""
        steps = np.maximum(abs(matrix).max(1, keepdims=True), 1e-12) / 127
        whole = self.op("Cast", np.rint(matrix / steps).astype(np.int8), to=TensorProto.FLOAT)
        return self.op("Mul", whole, steps)

    def borrowed(self, source: str, offset: int, dtype: Any, shape: Sequence[int]) -> str:
        """A tensor that lies at `offset` in the publisher's file that the manifest calls `source`."""
        name = f"{source}_{len(self._graph.initializer)}"
        tensor = self._graph.initializer.add(name=name, dims=shape)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        point_at(tensor, source, offset, int(np.prod(shape)) * np.dtype(dtype).itemsize)
        return name

    def input(self, name: str, dtype: Any, shape: Shape) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def model(self, **outputs: str) -> onnx.ModelProto:
        for name, value in outputs.items():
            self._graph.node.append(helper.make_node("Identity", [value], [name], name))
            self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        self._drop_unused_nodes()
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(self._graph, opset_imports=opsets, ir_version=10)

    def _drop_unused_nodes(self) -> None:
        needed = {output.name for output in self._graph.output}
        for index in reversed(range(len(self._graph.node))):
            if needed.intersection(self._graph.node[index].output):
                needed.update(self._graph.node[index].input)
            else:
                del self._graph.node[index]


def point_at(tensor: TensorProto, source: str, offset: int, length: int) -> None:
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in (("location", source), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))


def tensor_table(safetensors: bytes) -> dict[str, tuple[int, int, list[int]]]:
    """Each tensor's first byte, end and shape, from the start of a safetensors file."""
    start = 8 + int.from_bytes(safetensors[:8], "little")
    return {
        name: (start + entry["data_offsets"][0], start + entry["data_offsets"][1], entry["shape"])
        for name, entry in json.loads(safetensors[8:start]).items()
        if name != "__metadata__"
    }


def test_card(side: int) -> NDArray[np.uint8]:
    """A batch of one smooth, colourful picture, to check a graph with."""
    y, x = np.mgrid[:side, :side] / side
    waves = np.stack(
        [np.sin(9 * x * y), np.cos(14 * np.hypot(x - 0.4, y - 0.6)), np.sin(5 * x)], -1
    )
    return ((waves + 1) * 127.5).astype(np.uint8)[None]
