"""Exports a torch module to ONNX, with its weights as they are, and no trace of where it was made."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Inputs = dict[str, NDArray[Any]]
Traced = tuple[onnx.ModelProto, Inputs, NDArray[Any]]
_SMALL = 4096  # bytes


def traced(
    module: torch.nn.Module, examples: Sequence[NDArray[Any]], free_axes: Sequence[int] = ()
) -> Traced:
    """The graph, its inputs by name, and the module's first output: what `Export.network` takes.

    `free_axes` of the first input may have any length.
    """
    tensors = tuple(map(torch.tensor, examples))
    names = [f"input_{index}" for index in range(len(tensors))]
    module.cpu().eval()
    with torch.no_grad():
        output = module(*tensors)
    model = torch.onnx.export(
        module,
        tensors,
        input_names=names,
        dynamic_shapes=(dict.fromkeys(free_axes, torch.export.Dim.AUTO),) if free_axes else None,
        optimize=False,  # it would fold batch norms into weights that the publisher's file lacks
        verbose=False,
    ).model_proto
    graph = model.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # stack traces, with file paths
    for node in graph.node:
        node.ClearField("name")
    first = output[0] if isinstance(output, tuple) else output
    return model, dict(zip(names, examples, strict=True)), first.numpy()


def halved(model: onnx.ModelProto, inputs: Inputs, expected: NDArray[Any]) -> Traced:
    """With the large weights stored in half precision, to keep the repository small."""
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and len(tensor.raw_data) > _SMALL:
            name, half = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model, inputs, expected
