"""SigLIP2's vision tower as a graph that takes RGB bytes: as published, or with our adapters."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch

from memeapp.encoders.vision import content_pixels
from memeapp.media.decoding import decode
from memeapp.runtime.precision import INT8
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets.captioned import captioned_memes
from trainers.datasets.examples import in_split
from trainers.datasets.memes import labelled_memes
from trainers.export.bundle import RESEARCH_ONLY, Export, Tensors
from trainers.export.graphs import Graph, test_card
from trainers.export.probes import save_probes
from trainers.export.transformer import Layers, adapters_of
from trainers.training.picture_tuning import PictureModel, PicturePlan, scaled, tune
from trainers.workspace import Workspace

PLAN = PicturePlan(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    grids={},
    rank=0,
)
TUNED = PicturePlan(PLAN.repo, PLAN.revision, grids={3: 10, 7: 7})  # with --gpu-settings
SIDE, PATCH, WIDTH = 224, 16, 768
_DRAWN_PASSES = 1.5  # the drawn memes are many, and much alike


def build(workspace: Workspace) -> Bundle:
    if not workspace.gpu_settings:
        return export(workspace, PictureModel(PLAN))
    real = in_split(labelled_memes(workspace.data), "train")
    drawn = captioned_memes(workspace.data, workspace.fonts)
    pixels = workspace.cached(
        "real",
        [Path(str(meme.picture)) for meme in real],
        lambda path: content_pixels(decode(path)[0], SIDE),
    )
    pixels += workspace.cached(
        "drawn", drawn, lambda meme: content_pixels(decode(meme.jpeg())[0], SIDE)
    )
    examples = real + [meme.example for meme in drawn]
    chances = np.repeat([1, min(1, _DRAWN_PASSES / TUNED.passes)], [len(real), len(drawn)])
    model = tune(PictureModel(TUNED), examples, pixels, chances, workspace.cache / "vision.pt")
    return export(workspace, model)


def export(workspace: Workspace, model: PictureModel) -> Bundle:
    bundle, pixels = Export(workspace), test_card(SIDE)
    tensors = bundle.hub_tensors("siglip2", PLAN.repo, PLAN.revision, "vision_model.")
    with torch.no_grad():
        expected = model.cpu().eval()(scaled(torch.tensor(pixels)))[0].numpy()
    bundle.network("vision", _graph(tensors, model), {"pixels": pixels}, expected, gpu=True)
    manifest = Manifest(
        name="vision",
        version="2.0.0",
        kind="stage",
        summary="Turns a picture, less its plain borders, into a vector: SigLIP2's vision tower.",
        licence="Apache-2.0, Google.",
        limits=["It sees 224 x 224 pixels, so detail in long or large pictures is lost."],
        settings={"side": SIDE, "trims": True},
    )
    if model.plan.rank:
        save_probes(bundle.folder, model.probe_matrix())
        manifest = replace(
            manifest,
            licence=f"SigLIP2: {manifest.licence} Our adapters: {RESEARCH_ONLY}",
            training_data=["Our model-labelled memes, and captions drawn on blank templates"],
        )
    return bundle.finish(manifest)


def _graph(tensors: Tensors, model: PictureModel) -> onnx.ModelProto:
    graph = Graph()
    op, layers = graph.op, Layers(graph, tensors, model.encoder.config, adapters_of(model.encoder))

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
        if index in model.plan.grids:
            x = op("MatMul", model.get_buffer(f"pooling_{index}").numpy(), x)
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
    pooled = op("Squeeze", pooled, [1])
    return graph.model(embedding=op("Div", pooled, op("ReduceL2", pooled, [1])))
