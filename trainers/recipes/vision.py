"""SigLIP2's vision tower, unchanged, as a graph that takes RGB bytes."""

import numpy as np
import onnx
import torch
from transformers import SiglipVisionModel

from memeapp.runtime.precision import INT8
from memeapp.store.manifest import Bundle, Manifest
from trainers.export.bundle import Export, Tensors
from trainers.export.graphs import Graph, test_card
from trainers.export.transformer import Layers
from trainers.workspace import Workspace

REPO, REVISION = "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
SIDE, PATCH, WIDTH = 224, 16, 768


def build(workspace: Workspace) -> Bundle:
    export = Export(workspace)
    tensors = export.hub_tensors("siglip2", REPO, REVISION, "vision_model.")
    pixels = test_card(SIDE)
    with torch.no_grad():
        reference = SiglipVisionModel.from_pretrained(REPO, revision=REVISION)
        expected = reference(torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1).pooler_output
    export.network("vision", _graph(tensors), {"pixels": pixels}, expected.numpy(), gpu=True)
    return export.finish(
        Manifest(
            name="vision",
            version="1.0.0",
            kind="stage",
            summary="Turns a picture into a vector: the vision tower of SigLIP2, not tuned.",
            licence="Apache-2.0, Google.",
            limits=["It sees 224 x 224 pixels, so detail in long or large pictures is lost."],
            settings={"side": SIDE},
        )
    )


def _graph(tensors: Tensors) -> onnx.ModelProto:
    graph = Graph()
    op, layers = graph.op, Layers(graph, tensors, epsilon=1e-6)

    def mlp(x: str, norm: str, name: str, hint: str = INT8) -> str:
        hidden = op(
            "FastGelu",
            layers.linear(layers.norm(x, norm), f"{name}.fc1", hint),
            domain="com.microsoft",
        )
        return op("Add", x, layers.linear(hidden, f"{name}.fc2", hint))

    grid = SIDE // PATCH
    x = op(
        "Cast", graph.input("pixels", np.uint8, ["batch", SIDE, SIDE, 3]), to=onnx.TensorProto.FLOAT
    )
    x = op("Reshape", op("Sub", op("Div", x, 127.5), 1.0), [0, grid, PATCH, grid, PATCH * 3])
    x = op("Reshape", op("Transpose", x, perm=[0, 1, 3, 2, 4]), [0, grid * grid, -1])
    kernel = op("Transpose", layers.weight("embeddings.patch_embedding.weight"), perm=[0, 2, 3, 1])
    bias = layers.weight("embeddings.patch_embedding.bias")
    x = layers.affine(x, op("Reshape", kernel, [WIDTH, -1]), bias, hint="")
    x = op("Add", x, layers.weight("embeddings.position_embedding.weight"))
    for index in range(12):
        name = f"encoder.layers.{index}"
        hint = INT8 if index else ""  # the first layer would cause half of int8's error
        normed = layers.norm(x, f"{name}.layer_norm1")
        mixed = layers.attention(
            *(layers.linear(normed, f"{name}.self_attn.{p}_proj", hint) for p in "qkv")
        )
        x = op("Add", x, layers.linear(mixed, f"{name}.self_attn.out_proj", hint))
        x = mlp(x, f"{name}.layer_norm2", f"{name}.mlp", hint)
    x = layers.norm(x, "post_layernorm")

    def projected(value: str, index: int) -> str:
        matrix, bias = (
            op(
                "Slice",
                layers.weight(f"head.attention.in_proj_{part}"),
                [index * WIDTH],
                [(index + 1) * WIDTH],
            )
            for part in ("weight", "bias")
        )
        return layers.affine(value, matrix, bias)

    batch = op("Concat", op("Shape", x, end=1), [1, 1], axis=0)
    query = op("Expand", projected(layers.weight("head.probe"), 0), batch)
    pooled = layers.attention(query, projected(x, 1), projected(x, 2))
    pooled = mlp(layers.linear(pooled, "head.attention.out_proj"), "head.layernorm", "head.mlp")
    return graph.model(embedding=op("Squeeze", pooled, [1]))
