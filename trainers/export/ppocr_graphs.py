"""PP-OCRv6's two networks, laid out anew around the publisher's weights so that they run faster.

Most of their work is in pointwise convolutions. Here those are matrix products with the channels
last, which assembly can turn into int8. The networks take RGB bytes, and lines of any height.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from memeapp.media.pictures import Floats
from memeapp.runtime.precision import INT8_WHOLE, ON_BYTES
from trainers.export.calibration import HISTOGRAM, PEAK, Measures, swish_for_gelu, units_for
from trainers.export.graphs import Graph
from trainers.training.perceptron import Perceptron

# A stage's blocks: "s" has squeeze and excitation, "d" downsamples, and "-" does neither.
_DETECTOR_STAGES = ("s-", "ds-", "ds-s-", "ds-")
_RECOGNISER_STAGES = ("s--", "ds-s-s-", "ds-")
_LAST, _FIRST = [0, 2, 3, 1], [0, 3, 1, 2]  # where a transposition puts the channels
_HEADS, _WIDTH = 8, 120  # of the recogniser's attention
_LEVEL_WIDTH = 24  # channels of each level of the detector's pyramid
_FLOAT = onnx.TensorProto.FLOAT
_CHANNEL_STEP = 8  # ONNX Runtime's fast int8 convolution needs a multiple of this
_DEAD = 0.01  # of the largest norm among a layer's hidden channels


def detector(content: bytes, source: str, measures: Measures | None) -> onnx.ModelProto:
    """Gives (batch, height, width): how likely each pixel lies in the core of a line.

    Without `measures`, it gives the maps to take them from, as does the recogniser.
    """
    net = _Layers(content, source, measures)
    op, x, maps = net.op, net.stem(), []
    for blocks in _DETECTOR_STAGES:
        maps.append(x := net.stage(x, blocks, [2, 2]))
    pyramid: list[str] = []
    for x in reversed(maps):
        x = net.lateral(x)
        pyramid.append(op("Add", x, net.doubled(pyramid[-1], [1, 2, 2, 1])) if pyramid else x)
    levels: list[str] = []
    for x in pyramid:
        x = net.conv(net.conv(op("Transpose", x, perm=_FIRST)), bias=False)
        x = net.in_units(x, op("Add", net.gate(op("GlobalAveragePool", x), 0.2), 1.0))
        if levels:
            x = net.joined(net.doubled(levels[-1], [1, 1, 2, 2], ON_BYTES), x)
        levels.append(x)
    return net.model(heat=net.heat(net.rectified(levels[-1])))


def recogniser(
    content: bytes,
    source: str,
    ideographs: range,
    measures: Measures | None,
    probe: Perceptron | None,
) -> onnx.ModelProto:
    """Gives, for every 8 columns: the chances of each character but the ideographs, the chances of
    each kind of writing, the best character's logit, and the features that `characters` takes.

    Without a probe, the features to fit one on take the place of the kinds.
    """
    net = _Layers(content, source, measures)
    op, x = net.op, net.stem()
    for blocks in _RECOGNISER_STAGES:
        x = net.stage(x, blocks, [2, 1])
    x = op("ReduceMean", op("AveragePool", x, kernel_shape=[1, 2], strides=[1, 2]), [2])
    shapes, shortcut, x = net.as_frames(x), net.normed_conv(x), net.normed_conv(x)
    x = net.as_frames(op("Add", x, net.normed_conv(x)))
    for _ in range(2):
        x = op("Add", x, net.attention(net.layer_norm(x, 1e-5)))
        x = op("Add", x, net.linear(net.swish(net.linear(net.layer_norm(x, 1e-5)))))
    x = op("Add", net.layer_norm(x, 1e-6), net.as_frames(shortcut))
    logits, kinds = net.logits(x, ideographs), op("Concat", shapes, x, axis=2)
    return net.model(
        frames=op("Softmax", logits),
        kinds=probe.chances(net.graph, kinds) if probe else kinds,
        best_logits=op("ReduceMax", logits, [2], keepdims=0),
        features=x,
    )


def characters(content: bytes, source: str) -> onnx.ModelProto:
    """The recogniser's last layer with the ideographs, which are most of its alphabet."""
    net = _Layers(content, source, {})
    net.skip_to_last_layer()
    x = net.graph.input("features", np.float32, ["batch", "frames", _WIDTH])
    return net.model(frames=net.op("Softmax", net.logits(x, range(0))))


class _Layers:
    """Each layer takes the publisher's next weights, so they are built in the publisher's order."""

    def __init__(self, content: bytes, source: str, measures: Measures | None) -> None:
        self.graph = Graph()
        self.op = self.graph.op
        self._weights = self._in_order(content, source)
        self._measures = measures
        self._measured: dict[str, str] = {}  # each measure's map
        self._units: dict[str, Floats] = {}  # what a map's channels have been divided by

    def model(self, **outputs: str) -> onnx.ModelProto:
        return self.graph.model(**(self._measured if self._measures is None else outputs))

    def _in_order(self, content: bytes, source: str) -> Iterator[tuple[str, Floats]]:
        original = onnx.load_model_from_string(content).graph
        stored = {tensor.name: tensor for tensor in original.initializer}
        for tensor in (stored[n] for node in original.node for n in node.input if n in stored):
            shape = list(tensor.dims)
            if tensor.data_type == tensor.FLOAT and (len(shape) > 1 or np.prod(shape) > 4):
                offset = content.index(tensor.raw_data)
                name = self.graph.borrowed(source, offset, np.float32, shape)
                yield name, numpy_helper.to_array(tensor)

    def skip_to_last_layer(self) -> None:
        self._weights = iter(list(self._weights)[-2:])

    def _weight(self) -> str:
        return next(self._weights)[0]

    def _bias(self) -> str:
        return self.op("Reshape", self._weight(), [-1])

    def _next_units(self, channels: int) -> Floats:
        if self._measures is None:
            return np.ones(channels, np.float32)
        return units_for(self._measures[f"{PEAK}_{len(self._measured)}"])

    def _kernel(self, x: str, strides: Any) -> tuple[str, int, dict[str, Any]]:
        """The next kernel, made to suit the units of `x`; its outputs; and its Conv's options."""
        kernel, values = next(self._weights)
        outputs, inputs, rows, columns = values.shape
        if (units := self._units.get(x)) is not None:
            kernel = self._padded(kernel, 1, 0 if inputs == 1 else len(units) - inputs)
            shape = (-1, 1, 1, 1) if inputs == 1 else (-1, 1, 1)
            kernel = self.op("Mul", kernel, units.reshape(shape))
        pads = [(rows - 1) // 2, (columns - 1) // 2, rows // 2, columns // 2]
        group = outputs if inputs == 1 else 1
        return kernel, outputs, {"pads": pads, "strides": strides, "group": group}

    def _padded(self, weights: str, axis: int, more: int) -> str:
        return self.op("Pad", weights, [0, more], "", [axis]) if more else weights

    def conv(self, x: str, strides: Any = (1, 1), bias: bool = True) -> str:
        kernel, _, options = self._kernel(x, strides)
        return self.op("Conv", x, kernel, *([self._bias()] if bias else []), **options)

    def rectified(self, x: str, strides: Any = (1, 1)) -> str:
        """A convolution and its ReLU, with each channel in units of its peak."""
        kernel, outputs, options = self._kernel(x, strides)
        return self._rectified(x, kernel, self._bias(), outputs, **options)

    def _rectified(self, x: str, kernel: str, bias: str, outputs: int, **options: Any) -> str:
        op, spare = self.op, -outputs % _CHANNEL_STEP
        units = self._next_units(outputs + spare)
        kernel = op("Div", self._padded(kernel, 0, spare), units.reshape(-1, 1, 1, 1))
        bias = op("Div", self._padded(bias, 0, spare), units)
        hint = ON_BYTES if x in self._units else ""
        y = op("Relu", op("Conv", x, kernel, bias, hint=hint, **options))
        return self._noted(y, units)

    def in_units(self, x: str, gate: str) -> str:
        """A level of the pyramid times its gate, with each channel in units of its peak."""
        units = self._next_units(_LEVEL_WIDTH)
        return self._noted(self.op("Mul", x, self.op("Div", gate, units[:, None, None])), units)

    def _noted(self, x: str, units: Floats) -> str:
        self._measured[f"{PEAK}_{len(self._measured)}"] = x
        self._units[x] = units
        return x

    def joined(self, *maps: str) -> str:
        y = self.op("Concat", *maps, axis=1, hint=ON_BYTES)
        self._units[y] = np.concatenate([self._units[x] for x in maps])
        return y

    def doubled(self, x: str, scales: list[int], hint: str = "") -> str:
        grid = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        y = self.op("Resize", x, "", np.array(scales, float), mode="nearest", hint=hint, **grid)
        if x in self._units:
            self._units[y] = self._units[x]
        return y

    def stem(self) -> str:
        op = self.op
        pixels = self.graph.input("pixels", np.uint8, ["batch", "height", "width", 3])
        x = op("Sub", op("Cast", op("Transpose", pixels, perm=_FIRST), to=_FLOAT), 127.5)
        kernel, outputs, options = self._kernel(x, [2, 2])
        kernel = op("Div", op("Gather", kernel, [2, 1, 0], axis=1), 127.5)  # it took BGR, up to 1
        x = self._rectified(x, kernel, self._bias(), outputs, **options)
        pooled = op("MaxPool", x, kernel_shape=[2, 2], pads=[0, 0, 1, 1], hint=ON_BYTES)
        self._units[pooled] = self._units[x]
        x = self.joined(pooled, self.rectified(self.rectified(x)))
        return self.rectified(self.rectified(x, [2, 2]))

    def stage(self, x: str, blocks: str, strides: list[int]) -> str:
        op = self.op
        for block in blocks:
            x = self.conv(x, strides if block == "d" else [1, 1])
            gate = self.gate(op("GlobalAveragePool", x), 1 / 6) if block == "s" else None
            x = op("Transpose", x, perm=_LAST)
            if gate:
                x = op("Mul", x, op("Transpose", gate, perm=_LAST))
            mixed = self._mixed(x)
            x = op("Transpose", mixed if block == "d" else op("Add", x, mixed), perm=_FIRST)
        return x

    def _mixed(self, x: str) -> str:
        """Two pointwise convolutions around a GELU, without the hidden channels that died."""
        op = self.op
        first, first_bias = self._matrix(self._weight()), self._bias()
        second, values = next(self._weights)
        norms = np.linalg.norm(values[..., 0, 0], axis=0)
        alive = np.flatnonzero(norms > _DEAD * norms.max())
        second = self._matrix(second)
        if len(alive) < len(norms) - _CHANNEL_STEP:
            first = op("Gather", first, alive, axis=1)
            first_bias, second = op("Gather", first_bias, alive), op("Gather", second, alive)
        bias, name = self._bias(), f"{HISTOGRAM}_{len(self._measured)}"
        if self._measures is None:
            self._measured[name] = x = self._dense(x, first, first_bias)
            return self._dense(op("Gelu", x), second, bias)
        like = swish_for_gelu(self._measures[name])
        first_bias = op("Add", op("Mul", first_bias, like.slope), like.shift)
        self._measured[name] = x = self._dense(x, op("Mul", first, like.slope), first_bias)
        bias = op("Add", bias, op("MatMul", like.offset, second))
        return self._dense(self.swish(x), op("Mul", second, like.gain[:, None]), bias)

    def _matrix(self, kernel: str) -> str:
        return self.op("Transpose", self.op("Flatten", kernel))

    def _dense(self, x: str, matrix: str, bias: str) -> str:
        return self.op("Add", self.op("MatMul", x, matrix, hint=INT8_WHOLE), bias)

    def gate(self, means: str, slope: float) -> str:
        """Of squeeze and excitation."""
        return self.op("HardSigmoid", self.conv(self.op("Relu", self.conv(means))), alpha=slope)

    def lateral(self, x: str) -> str:
        """A pointwise convolution, channels last. Its gate scales the matrix, and not the map."""
        op, kernel = self.op, self._weight()
        gate = op("Add", self.gate(op("Conv", op("GlobalAveragePool", x), kernel), 0.2), 1.0)
        matrix = op("Mul", self._matrix(kernel), op("Transpose", gate, perm=_LAST))
        return op("MatMul", op("Transpose", x, perm=_LAST), matrix)

    def heat(self, x: str) -> str:
        """Two transposed convolutions, each of which makes four pixels out of one."""
        op, channels = self.op, len(self._units[x])
        first = op("Mul", self._weight(), self._units[x].reshape(-1, 1, 1, 1))
        first = op("Reshape", op("Transpose", first, perm=[2, 3, 1, 0]), [-1, channels, 1, 1])
        y = self._rectified(x, first, op("Tile", self._bias(), [4]), 4 * channels)
        # One matrix takes a cell's four pixels of many channels to its sixteen of one.
        second, quarters = op("Reshape", self._weight(), [channels, 1, 2, 1, 2]), np.eye(4)
        second = op("Reshape", op("Mul", quarters.reshape(4, 1, 2, 1, 2, 1), second), [-1, 16])
        second = op("Mul", second, self._units[y][:, None])
        y = op(
            "Sigmoid", op("Add", op("MatMul", op("Transpose", y, perm=_LAST), second), self._bias())
        )
        return op("Squeeze", op("DepthToSpace", op("Transpose", y, perm=_FIRST), blocksize=4), [1])

    def logits(self, x: str, without: range) -> str:
        op = self.op
        spans = ([0], [without.start]), ([without.stop], [1 << 30])
        matrix, bias = (
            op("Concat", *(op("Slice", weights, *span, [-1]) for span in spans), axis=-1)
            for weights in (self._weight(), self._bias())
        )
        return self._dense(x, matrix, bias)

    def normed_conv(self, x: str) -> str:
        x = self.conv(x, bias=False)
        return self.swish(self.op("BatchNormalization", x, *(self._weight() for _ in range(4))))

    def as_frames(self, x: str) -> str:
        return self.op("Transpose", self.op("Squeeze", x, [2]), perm=[0, 2, 1])

    def swish(self, x: str) -> str:
        return self.op("Mul", x, self.op("Sigmoid", x))

    def linear(self, x: str) -> str:
        return self.op("Add", self.op("MatMul", x, self._weight()), self._bias())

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
