"""PP-OCRv6's two networks, laid out anew around the publisher's weights so that they run faster.

Most of their work is in pointwise convolutions. Here those are matrix products with the channels
last, which assembly can turn into int8. The networks take RGB bytes, and lines of any height.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx

from memeapp.runtime.precision import INT8_WHOLE
from trainers.export.graphs import Graph
from trainers.training.perceptron import Perceptron

# A stage's blocks: "s" has squeeze and excitation, "d" downsamples, and "-" does neither.
_DETECTOR_STAGES = ("s-", "ds-", "ds-s-", "ds-")
_RECOGNISER_STAGES = ("s--", "ds-s-s-", "ds-")
_LAST, _FIRST = [0, 2, 3, 1], [0, 3, 1, 2]  # where a transposition puts the channels
_HEADS, _WIDTH = 8, 120  # of the recogniser's attention


def detector(content: bytes, source: str) -> onnx.ModelProto:
    """Gives (batch, height, width): how likely each pixel lies in the core of a line."""
    net = _Layers(content, source)
    op, x, maps = net.op, net.stem(), []
    for blocks in _DETECTOR_STAGES:
        maps.append(x := net.stage(x, blocks, [2, 2]))
    pyramid: list[str] = []
    for x in reversed(maps):
        x = net.excited(net.conv(x, bias=False), slope=0.2, plus=1)
        pyramid.append(op("Add", x, net.enlarged(pyramid[-1], 2)) if pyramid else x)
    levels = []
    for x, times in zip(pyramid, (8, 4, 2, 1), strict=True):
        x = net.excited(net.conv(net.conv(x), bias=False), slope=0.2, plus=1)
        levels.append(net.enlarged(x, times) if times > 1 else x)
    x = op("Relu", net.conv(op("Concat", *levels, axis=1)))
    return net.graph.model(heat=net.heat(x))


def recogniser(content: bytes, source: str, probe: Perceptron | None) -> onnx.ModelProto:
    """Gives the chances of each character and of each kind of writing, for every 8 columns.

    Without a probe, the features to fit one on take the place of the kinds.
    """
    net = _Layers(content, source)
    op, x = net.op, net.stem()
    for blocks in _RECOGNISER_STAGES:
        x = net.stage(x, blocks, [2, 1])
    x = op("AveragePool", op("ReduceMean", x, [2]), kernel_shape=[1, 2], strides=[1, 2])
    shapes, shortcut, x = net.as_frames(x), net.normed_conv(x), net.normed_conv(x)
    x = net.as_frames(op("Add", x, net.normed_conv(x)))
    for _ in range(2):
        x = op("Add", x, net.attention(net.layer_norm(x, 1e-5)))
        x = op("Add", x, net.linear(net.swish(net.linear(net.layer_norm(x, 1e-5)))))
    x = op("Add", net.layer_norm(x, 1e-6), net.as_frames(shortcut))
    frames, kinds = op("Softmax", net.linear(x, INT8_WHOLE)), op("Concat", shapes, x, axis=2)
    return net.graph.model(frames=frames, kinds=probe.chances(net.graph, kinds) if probe else kinds)


class _Layers:
    """Each layer takes the publisher's next weights, so they are built in the publisher's order."""

    def __init__(self, content: bytes, source: str) -> None:
        self.graph = Graph()
        self.op = self.graph.op
        self._weights = self._in_order(content, source)

    def _in_order(self, content: bytes, source: str) -> Iterator[tuple[str, list[int]]]:
        original = onnx.load_model_from_string(content).graph
        stored = {tensor.name: tensor for tensor in original.initializer}
        for tensor in (stored[n] for node in original.node for n in node.input if n in stored):
            shape = list(tensor.dims)
            if tensor.data_type == tensor.FLOAT and (len(shape) > 1 or np.prod(shape) > 4):
                offset = content.index(tensor.raw_data)
                yield self.graph.borrowed(source, offset, np.float32, shape), shape

    def _weight(self) -> str:
        return next(self._weights)[0]

    def _bias(self) -> str:
        return self.op("Reshape", self._weight(), [-1])

    def conv(self, x: str, strides: Any = (1, 1), bias: bool = True) -> str:
        op, (kernel, (outputs, inputs, rows, columns)) = self.op, next(self._weights)
        biases = [self._bias()] if bias else []
        pads = [(rows - 1) // 2, (columns - 1) // 2, rows // 2, columns // 2]
        group = outputs if inputs == 1 else 1
        return op("Conv", x, kernel, *biases, pads=pads, strides=strides, group=group)

    def stem(self) -> str:
        op = self.op
        pixels = self.graph.input("pixels", np.uint8, ["batch", "height", "width", 3])
        x = op("Gather", op("Transpose", pixels, perm=_FIRST), [2, 1, 0], axis=1)
        x = op("Sub", op("Mul", op("Cast", x, to=onnx.TensorProto.FLOAT), 1 / 127.5), 1.0)
        x = op("Relu", self.conv(x, [2, 2]))
        branch = op("Relu", self.conv(op("Relu", self.conv(x))))
        pooled = op("MaxPool", x, kernel_shape=[2, 2], pads=[0, 0, 1, 1])
        x = op("Relu", self.conv(op("Concat", pooled, branch, axis=1), [2, 2]))
        return op("Relu", self.conv(x))

    def stage(self, x: str, blocks: str, strides: list[int]) -> str:
        op = self.op
        for block in blocks:
            x = self.conv(x, strides if block == "d" else [1, 1])
            x = op("Transpose", self.excited(x, 1 / 6) if block == "s" else x, perm=_LAST)
            mixed = self._pointwise(op("Gelu", self._pointwise(x)))
            x = op("Transpose", mixed if block == "d" else op("Add", x, mixed), perm=_FIRST)
        return x

    def _pointwise(self, x: str) -> str:
        matrix = self.op("Transpose", self.op("Flatten", self._weight()))
        return self.op("Add", self.op("MatMul", x, matrix, hint=INT8_WHOLE), self._bias())

    def excited(self, x: str, slope: float, plus: float = 0) -> str:
        op = self.op
        gate = self.conv(op("Relu", self.conv(op("GlobalAveragePool", x))))
        gate = op("HardSigmoid", gate, alpha=slope)
        return op("Mul", x, op("Add", gate, float(plus)) if plus else gate)

    def enlarged(self, x: str, times: int) -> str:
        grid = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.op("Resize", x, "", [1.0, 1.0, times, times], mode="nearest", **grid)

    def heat(self, x: str) -> str:
        """Two transposed convolutions, each of which makes four pixels out of one."""
        op = self.op
        first, (channels, *_) = next(self._weights)
        first = op("Flatten", op("Transpose", first, perm=_LAST))
        y = op("MatMul", op("Transpose", x, perm=_LAST), first)
        y = op("Relu", op("Add", y, op("Tile", self._bias(), [4])))
        # One matrix takes a cell's four pixels of many channels to its sixteen of one.
        second, quarters = op("Reshape", self._weight(), [channels, 1, 2, 1, 2]), np.eye(4)
        second = op("Reshape", op("Mul", quarters.reshape(4, 1, 2, 1, 2, 1), second), [-1, 16])
        y = op("Sigmoid", op("Add", op("MatMul", y, second), self._bias()))
        return op("Squeeze", op("DepthToSpace", op("Transpose", y, perm=_FIRST), blocksize=4), [1])

    def normed_conv(self, x: str) -> str:
        x = self.conv(x, bias=False)
        return self.swish(self.op("BatchNormalization", x, *(self._weight() for _ in range(4))))

    def as_frames(self, x: str) -> str:
        return self.op("Transpose", self.op("Squeeze", x, [2]), perm=[0, 2, 1])

    def swish(self, x: str) -> str:
        return self.op("Mul", x, self.op("Sigmoid", x))

    def linear(self, x: str, hint: str = "") -> str:
        return self.op("Add", self.op("MatMul", x, self._weight(), hint=hint), self._bias())

    def layer_norm(self, x: str, epsilon: float) -> str:
        return self.op("LayerNormalization", x, self._weight(), self._bias(), epsilon=epsilon)

    def attention(self, x: str) -> str:
        op = self.op
        heads = op("Reshape", self.linear(x), [0, -1, 3, _HEADS, _WIDTH // _HEADS])
        heads = op("Transpose", heads, perm=[2, 0, 3, 1, 4])
        query, key, value = (op("Gather", heads, index) for index in range(3))
        query = op("Mul", query, (_WIDTH // _HEADS) ** -0.5)
        weights = op("Softmax", op("MatMul", query, op("Transpose", key, perm=[0, 1, 3, 2])))
        y = op("Transpose", op("MatMul", weights, value), perm=[0, 2, 1, 3])
        return self.linear(op("Reshape", y, [0, -1, _WIDTH]))
