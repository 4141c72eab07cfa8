"""Translates MediaPipe's TFLite networks into ONNX graphs that point at the original's weights."""

from typing import Any

import numpy as np
import onnx
import tflite
from tflite import BuiltinOperator as Op

from trainers.export.graphs import Graph

_TYPES = {tflite.TensorType.FLOAT32: np.float32, tflite.TensorType.FLOAT16: np.float16}
_INDEX_VECTORS = {1: tflite.Int32Vector, 2: tflite.Uint16Vector, 3: tflite.Uint8Vector}


def translate(content: bytes, source: str, low: float, outputs: list[str]) -> onnx.ModelProto:
    """The network on RGB bytes of any size, which it scales to the range from `low` to 1.

    Outputs stay feature maps (batch, rows, columns, values), so that a detector can scan a whole
    picture. `outputs` names them in the order in which the network computes them.
    """
    return _Translation(content, source).model(low, outputs)


class _Translation:
    def __init__(self, content: bytes, source: str) -> None:
        self._content, self._source = np.frombuffer(content, np.uint8), source
        self._model = tflite.Model.GetRootAs(content)
        self._network = self._model.Subgraphs(0)
        self._graph = Graph()
        self._values: dict[int, str] = {}
        self._margins: dict[str, tuple[str, list[int]]] = {}  # a padded value's origin and pads

    def model(self, low: float, outputs: list[str]) -> onnx.ModelProto:
        op = self._graph.op
        pixels = self._graph.input("pixels", np.uint8, ["batch", "height", "width", 3])
        x = op("Cast", op("Transpose", pixels, perm=[0, 3, 1, 2]), to=onnx.TensorProto.FLOAT)
        self._values[self._network.Inputs(0)] = op("Add", op("Mul", x, (1 - low) / 255), low)
        ends = []
        for index in range(self._network.OperatorsLength()):
            node = self._network.Operators(index)
            code = self._model.OperatorCodes(node.OpcodeIndex()).BuiltinCode()
            if code == Op.RESHAPE:
                ends.append(node.Inputs(0))
            elif code != Op.CONCATENATION:
                self._values[node.Outputs(0)] = self._node(code, node)
        ends = ends or self._network.OutputsAsNumpy().tolist()
        maps = [op("Transpose", self._values[end], perm=[0, 2, 3, 1]) for end in ends]
        return self._graph.model(**dict(zip(outputs, maps, strict=True)))

    def _node(self, code: int, node: Any) -> str:
        op, ids = self._graph.op, node.InputsAsNumpy().tolist()
        if code == Op.DENSIFY:
            return self._densified(ids[0])
        x = self._value(ids[0])
        if code == Op.DEQUANTIZE:
            return op("Cast", x, to=onnx.TensorProto.FLOAT)
        if code in (Op.CONV_2D, Op.DEPTHWISE_CONV_2D):
            plain = code == Op.CONV_2D
            options = _options(
                node, tflite.Conv2DOptions if plain else tflite.DepthwiseConv2DOptions
            )
            kernel = op(
                "Transpose", self._value(ids[1]), perm=[0, 3, 1, 2] if plain else [3, 0, 1, 2]
            )
            group = 1 if plain else self._network.Tensors(ids[1]).Shape(3)
            window = _window(options)
            if x in self._margins and window["auto_pad"] == "VALID":  # saves three copies
                x, window["pads"] = self._margins[x]
                del window["auto_pad"]
            y = op("Conv", x, kernel, self._value(ids[2]), group=group, **window)
            return self._activated(y, options)
        if code == Op.ADD:
            return self._activated(
                op("Add", x, self._value(ids[1])), _options(node, tflite.AddOptions)
            )
        if code == Op.RELU:
            return op("Relu", x)
        if code == Op.PRELU:
            # As two convolutions, which ONNX Runtime runs without reordering the channels.
            slope = op("Reshape", self._value(ids[1]), [-1, 1, 1, 1])
            group = self._network.Tensors(ids[0]).Shape(3)
            rest = op("Conv", op("Relu", x), op("Sub", 1.0, slope), group=group)
            return op("Add", op("Conv", x, slope, group=group), rest)
        if code == Op.MAX_POOL_2D:
            options = _options(node, tflite.Pool2DOptions)
            size = [options.FilterHeight(), options.FilterWidth()]
            return op("MaxPool", x, kernel_shape=size, **_window(options))
        if code == Op.PAD:
            pads = self._bytes(ids[1]).view(np.int32).reshape(4, 2)[[0, 3, 1, 2]]
            y = op("Pad", x, pads.T.ravel().astype(np.int64))
            if not pads[:2].any():
                self._margins[y] = x, pads[2:].T.ravel().tolist()
            return y
        if code == Op.RESIZE_BILINEAR:
            scale = self._network.Tensors(node.Outputs(0)).Shape(1) / self._network.Tensors(
                ids[0]
            ).Shape(1)
            centred = _options(node, tflite.ResizeBilinearOptions).HalfPixelCenters()
            grid = "half_pixel" if centred else "asymmetric"
            return op(
                "Resize",
                x,
                "",
                [1, 1, scale, scale],
                mode="linear",
                coordinate_transformation_mode=grid,
            )
        if code == Op.DEPTH_TO_SPACE:
            return op(
                "DepthToSpace", x, blocksize=_options(node, tflite.DepthToSpaceOptions).BlockSize()
            )
        raise NotImplementedError(f"TFLite operator {tflite.opcode2name(code)}")

    def _activated(self, y: str, options: Any) -> str:
        kind = {0: "Identity", tflite.ActivationFunctionType.RELU: "Relu"}
        return self._graph.op(kind[options.FusedActivationFunction()], y)

    def _value(self, index: int) -> str:
        if index in self._values:
            return self._values[index]
        tensor = self._network.Tensors(index)
        return self._borrowed(
            self._bytes(index).view(_TYPES[tensor.Type()]).reshape(tensor.ShapeAsNumpy())
        )

    def _densified(self, index: int) -> str:
        """A kernel stored as compressed sparse rows, scattered into zeros."""
        op, tensor = self._graph.op, self._network.Tensors(index)
        shape, last = tensor.ShapeAsNumpy().astype(np.int64), tensor.Sparsity().DimMetadata(3)

        def indices(kind: int, table: Any) -> str:
            vector = _INDEX_VECTORS[kind]()
            vector.Init(table.Bytes, table.Pos)
            return op("Cast", self._borrowed(vector.ValuesAsNumpy()), to=onnx.TensorProto.INT64)

        values = self._bytes(index).view(np.float16)
        ends = op("Slice", indices(last.ArraySegmentsType(), last.ArraySegments()), [1], [1 << 30])
        passed = op("GreaterOrEqual", op("Unsqueeze", op("Range", 0, len(values), 1), [1]), ends)
        rows = op("ReduceSum", op("Cast", passed, to=onnx.TensorProto.INT64), [1], keepdims=0)
        places = op(
            "Add", op("Mul", rows, shape[3]), indices(last.ArrayIndicesType(), last.ArrayIndices())
        )
        numbers = op("Cast", self._borrowed(values), to=onnx.TensorProto.FLOAT)
        return op(
            "Reshape",
            op("ScatterElements", op("ConstantOfShape", [shape.prod()]), places, numbers),
            shape,
        )

    def _bytes(self, index: int) -> Any:
        return self._model.Buffers(self._network.Tensors(index).Buffer()).DataAsNumpy()

    def _borrowed(self, view: Any) -> str:
        offset = view.ctypes.data - self._content.ctypes.data
        return self._graph.borrowed(self._source, offset, view.dtype, view.shape)


def _options(node: Any, kind: Any) -> Any:
    options = kind()
    options.Init(node.BuiltinOptions().Bytes, node.BuiltinOptions().Pos)
    return options


def _window(options: Any) -> dict[str, Any]:
    padding = "SAME_UPPER" if options.Padding() == tflite.Padding.SAME else "VALID"
    return {"strides": [options.StrideH(), options.StrideW()], "auto_pad": padding}
