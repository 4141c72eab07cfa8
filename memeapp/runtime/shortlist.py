"""Keeps most of a wide answer on the GPU: a line has megabytes of chances, nearly all nought."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import onnx

OUTPUTS = ("shortlist_always", "shortlist_best", "shortlist_classes")


@dataclass(frozen=True)
class Shortlist:
    """Of a first output (batch, rows, classes): some classes always, and each row's `best`."""

    always: Sequence[int]
    best: int

    def add_to(self, model: "onnx.ModelProto") -> None:
        """`OUTPUTS` come after the model's own."""
        from onnx import ValueInfoProto, helper, numpy_helper

        graph, wide = model.graph, model.graph.output[0].name
        for name, values in (("shortlist_columns", self.always), ("shortlist_k", [self.best])):
            graph.initializer.append(numpy_helper.from_array(np.array(values, np.int64), name))
        graph.node.append(
            helper.make_node("Gather", [wide, "shortlist_columns"], OUTPUTS[:1], axis=-1)
        )
        graph.node.append(helper.make_node("TopK", [wide, "shortlist_k"], OUTPUTS[1:]))
        graph.output.extend(ValueInfoProto(name=name) for name in OUTPUTS)

    def table(
        self, always: NDArray[Any], best: NDArray[Any], classes: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """One example's `OUTPUTS` as (rows, the classes that occur), and those classes in order."""
        columns = np.union1d(self.always, classes)
        table = np.zeros((len(always), len(columns)), always.dtype)
        table[:, columns.searchsorted(self.always)] = always
        np.put_along_axis(table, columns.searchsorted(classes), best, 1)
        return table, columns
