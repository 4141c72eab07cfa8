"""The layers of a transformer, as ONNX nodes with fused attention."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from memeapp.runtime.precision import INT8, INT8_WHOLE
from trainers.export.bundle import Tensors
from trainers.export.graphs import Graph
from trainers.export.levelling import Units


def adapters_of(encoder: Any) -> dict[str, NDArray[Any]]:
    return {name: w.detach().numpy() for name, w in encoder.named_parameters() if w.requires_grad}


class Layers:
    def __init__(
        self,
        graph: Graph,
        tensors: Tensors,
        config: Any,
        adapters: Mapping[str, NDArray[Any]],
        units: Units | None = None,
    ) -> None:
        self._graph, self._tensors, self._adapters = graph, tensors, adapters
        self._units = units or {}
        self._epsilon, self._heads = config.layer_norm_eps, config.num_attention_heads

    def weight(self, name: str) -> str:
        return self._tensors.get(self._graph, name)

    def linear(self, x: str, name: str, hint: str = INT8) -> str:
        return self.linears(x, [name], hint)[0]

    def linears(self, x: str, names: Sequence[str], hint: str = INT8) -> list[str]:
        """Maps of one input."""
        op = self._graph.op
        matrices = [self.adapted(self.weight(f"{name}.weight"), name) for name in names]
        if names[0] in self._units:
            units = self._graph.half(self._units[names[0]])
            x = op("Mul", x, op("Reciprocal", units))
            matrices = [op("Mul", matrix, units) for matrix in matrices]
        return [
            self.affine(x, matrix, self.weight(f"{name}.bias"), hint)
            for matrix, name in zip(matrices, names, strict=True)
        ]

    def adapted(self, matrix: str, name: str) -> str:
        """With the adapter of that name, if there is one."""
        if f"{name}.up" not in self._adapters:
            return matrix
        graph = self._graph
        up, down = (graph.rounded(self._adapters[f"{name}.{part}"]) for part in ("up", "down"))
        return graph.op("Add", matrix, graph.op("MatMul", up, down))

    def affine(self, x: str, matrix: str, bias: str, hint: str = INT8) -> str:
        op = self._graph.op
        return op("Add", op("MatMul", x, op("Transpose", matrix), hint=hint), bias)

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
        parts = self.linears(normed, [f"{name}.self_attn.{part}_proj" for part in "qkv"], hint)
        mixed = self.linear(self.attention(*parts), f"{name}.self_attn.out_proj", hint)
        x = self._graph.op("Add", x, mixed)
        return self.with_mlp(x, f"{name}.layer_norm2", f"{name}.mlp", hint)

    def with_mlp(self, x: str, norm: str, name: str, hint: str = INT8) -> str:
        hidden = self.linear(self.norm(x, norm), f"{name}.fc1", hint)
        # SigLIP has GELU's approximation by tanh, which is slower here and within 0.0005.
        hidden = self._graph.op("Gelu", hidden)
        by_token = INT8 if hint == INT8_WHOLE else hint  # here a few tokens dwarf the others
        return self._graph.op("Add", x, self.linear(hidden, f"{name}.fc2", by_token))
