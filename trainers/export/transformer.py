"""The layers of a transformer, as ONNX nodes with fused attention."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from memeapp.runtime.precision import INT8
from trainers.export.bundle import Tensors
from trainers.export.graphs import Graph


def adapters_of(encoder: Any) -> dict[str, NDArray[Any]]:
    return {name: w.detach().numpy() for name, w in encoder.named_parameters() if w.requires_grad}


class Layers:
    def __init__(
        self,
        graph: Graph,
        tensors: Tensors,
        config: Any,
        adapters: Mapping[str, NDArray[Any]],
    ) -> None:
        self._graph, self._tensors, self._adapters = graph, tensors, adapters
        self._epsilon, self._heads = config.layer_norm_eps, config.num_attention_heads

    def weight(self, name: str) -> str:
        return self._tensors.get(self._graph, name)

    def linear(self, x: str, name: str, hint: str = INT8) -> str:
        matrix = self.adapted(self.weight(f"{name}.weight"), name)
        return self.affine(x, matrix, self.weight(f"{name}.bias"), hint)

    def adapted(self, matrix: str, name: str) -> str:
        """With the adapter of that name, if there is one."""
        if f"{name}.up" not in self._adapters:
            return matrix
        graph = self._graph
        up, down = (graph.rounded(self._adapters[f"{name}.{part}"]) for part in ("up", "down"))
        return graph.op("Add", matrix, graph.op("MatMul", up, down))

    def affine(self, x: str, matrix: str, bias: str, hint: str = INT8) -> str:
        graph = self._graph
        return graph.op(
            "Add", graph.op("MatMul", x, graph.op("Transpose", matrix), hint=hint), bias
        )

    def norm(self, x: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self._graph.op("LayerNormalization", x, scale, bias, epsilon=self._epsilon)

    def attention(self, query: str, key: str, value: str, bias: str | None = None) -> str:
        inputs = [query, key, value, *(("", "", bias) if bias else ())]
        return self._graph.op(
            "MultiHeadAttention", *inputs, domain="com.microsoft", num_heads=self._heads
        )

    def siglip_layer(self, x: str, index: int, hint: str = INT8) -> str:
        """Of either tower."""
        name = f"encoder.layers.{index}"
        normed = self.norm(x, f"{name}.layer_norm1")
        parts = (self.linear(normed, f"{name}.self_attn.{part}_proj", hint) for part in "qkv")
        mixed = self.linear(self.attention(*parts), f"{name}.self_attn.out_proj", hint)
        x = self._graph.op("Add", x, mixed)
        return self.with_mlp(x, f"{name}.layer_norm2", f"{name}.mlp", hint)

    def with_mlp(self, x: str, norm: str, name: str, hint: str = INT8) -> str:
        hidden = self.linear(self.norm(x, norm), f"{name}.fc1", hint)
        hidden = self._graph.op("FastGelu", hidden, domain="com.microsoft")
        return self._graph.op("Add", x, self.linear(hidden, f"{name}.fc2", hint))
