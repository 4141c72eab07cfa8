"""SigLIP2's vision tower, with our tuned pooling head, as a graph that takes RGB bytes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from transformers import SiglipVisionModel

from memeapp.encoders.vision import content_pixels
from memeapp.media.decoding import decode
from memeapp.media.pictures import Pixels
from memeapp.runtime.devices import CPU
from memeapp.runtime.precision import INT8_WHOLE, for_cpu
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets import picture_pairs
from trainers.datasets.blanks import harmless_blanks
from trainers.datasets.examples import in_split
from trainers.datasets.memes import labelled_memes
from trainers.export.bundle import RESEARCH_ONLY, Export, Tensors
from trainers.export.graphs import Graph, test_card
from trainers.export.levelling import Units, measured_units
from trainers.export.probes import save_probes
from trainers.export.transformer import Layers, adapters_of
from trainers.training.loop import fast_floats
from trainers.training.picture_tuning import Alike, PicturePlan, PoolingHead, Tokens, tune
from trainers.workspace import Workspace

PLAN = PicturePlan("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2")
SIDE, PATCH, WIDTH = 224, 16, 768
TokensOf = Callable[[Sequence[Path | bytes]], Tokens]
_BLANK_WEIGHT = 3
_MEASURED = 100  # memes, for int8
_AGAINST_NAMES, _AGAINST_REPOSTS = 4.0, 2.0  # chosen on validation memes


def build(workspace: Workspace) -> Bundle:
    bundle, model = Export(workspace), PoolingHead(PLAN)
    tensors = bundle.hub_tensors("siglip2", PLAN.repo, PLAN.revision, "vision_model.")
    tower = SiglipVisionModel.from_pretrained(
        PLAN.repo, revision=PLAN.revision, dtype=torch.float32
    )
    units = _units(workspace, tower)
    _tune(workspace, model, _tokens_of(workspace, bundle, tensors, model.config, units))
    graph, pixels = Graph(), test_card(SIDE)
    layers = Layers(graph, tensors, model.config, adapters_of(model), units)
    network = graph.model(embedding=_pooled(graph, layers, model, _tokens(graph, layers)))
    with torch.no_grad():
        expected = model(_tower_tokens(tower, pixels)).numpy()
    bundle.network("vision", network, {"pixels": pixels}, expected, gpu=True)
    save_probes(bundle.folder, model.probe_matrix())
    return bundle.finish(
        Manifest(
            name="vision",
            version="2.0.0",
            kind="stage",
            summary="Turns a picture, less its plain borders, into a vector: SigLIP2's vision "
            "tower, with its pooling tuned on all tasks.",
            licence=f"SigLIP2: Apache-2.0, Google. Our adapters: {RESEARCH_ONLY}",
            training_data=[
                "Our model-labelled memes, and blank templates as pictures without harm"
            ],
            limits=["It sees 224 x 224 pixels, so detail in long or large pictures is lost."],
            settings={"side": SIDE, "trims": True},
        )
    )


def _tower_tokens(tower: SiglipVisionModel, pixels: Pixels) -> torch.Tensor:
    return tower(torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1).last_hidden_state


def _units(workspace: Workspace, tower: SiglipVisionModel) -> Units:
    memes = in_split(labelled_memes(workspace.data), "train")
    with measured_units(tower, 0.45) as units, fast_floats():
        for meme in memes[:: len(memes) // _MEASURED + 1]:
            _tower_tokens(tower, content_pixels(decode(Path(str(meme.picture)))[0], SIDE)[None])
    return {name: each for name, each in units.items() if name.startswith("encoder.")}


def _tune(workspace: Workspace, model: PoolingHead, tokens_of: TokensOf) -> None:
    data, fonts = workspace.data, workspace.fonts
    memes = in_split(labelled_memes(data), "train")
    examples = memes + harmless_blanks(data) * _BLANK_WEIGHT
    pairs = [
        Alike(tokens_of(first), tokens_of(second), weight)
        for (first, second), weight in (
            (picture_pairs.renamed(data, fonts), _AGAINST_NAMES),
            (picture_pairs.reposted(memes), _AGAINST_REPOSTS),
        )
    ]
    tune(model, examples, tokens_of([Path(str(each.picture)) for each in examples]), pairs)


def _tokens_of(
    workspace: Workspace, bundle: Export, tensors: Tensors, config: Any, units: Units
) -> TokensOf:
    """The layers below the head, in int8 as the product runs them."""
    graph = Graph()
    network = graph.model(tokens=_tokens(graph, Layers(graph, tensors, config, {}, units)))
    session = CPU.session(for_cpu(bundle.filled(network)).SerializeToString())

    def tokens(picture: Path | bytes) -> np.ndarray:
        pixels = content_pixels(decode(picture)[0], SIDE)
        return np.asarray(session.run(None, {"pixels": pixels[None]})[0][0], np.float16)

    return lambda pictures: workspace.cached(f"tokens-{PLAN.revision[:8]}", pictures, tokens)


def _tokens(graph: Graph, layers: Layers) -> str:
    op, grid = graph.op, SIDE // PATCH
    pixels = graph.input("pixels", np.uint8, ["batch", SIDE, SIDE, 3])
    x = op("Sub", op("Div", op("Cast", pixels, to=onnx.TensorProto.FLOAT), 127.5), 1.0)
    x = op("Reshape", x, [0, grid, PATCH, grid, PATCH * 3])
    x = op("Reshape", op("Transpose", x, perm=[0, 1, 3, 2, 4]), [0, grid * grid, -1])
    kernel = op("Transpose", layers.weight("embeddings.patch_embedding.weight"), perm=[0, 2, 3, 1])
    bias = layers.weight("embeddings.patch_embedding.bias")
    x = layers.affine(x, op("Reshape", kernel, [WIDTH, -1]), bias, hint="")
    x = op("Add", x, layers.weight("embeddings.position_embedding.weight"))
    for index in range(12):
        x = layers.siglip_layer(x, index, INT8_WHOLE)
    return layers.norm(x, "post_layernorm")


def _pooled(graph: Graph, layers: Layers, model: PoolingHead, tokens: str) -> str:
    """As `PoolingHead` does it."""
    op, parts = graph.op, graph.half(model.parts.numpy())
    (query, key, value), (query_bias, _, value_bias) = (
        [op("Slice", layers.weight(name), [n * WIDTH], [(n + 1) * WIDTH]) for n in range(3)]
        for name in ("head.attention.in_proj_weight", "head.attention.in_proj_bias")
    )
    probe = op("Reshape", layers.weight("head.probe"), [1, -1])
    asked = op("Mul", parts, layers.affine(probe, query, query_bias, hint=""))
    queries = op("Div", op("MatMul", asked, key), (WIDTH / len(model.parts)) ** 0.5)
    queries = op("Add", queries, graph.half(model.shift.detach().numpy()))
    scores = op("Transpose", op("MatMul", tokens, op("Transpose", queries)), perm=[0, 2, 1])
    pooled = op("MatMul", op("Softmax", scores), tokens)
    values = layers.affine(pooled, layers.adapted(value, "head.attention.value"), value_bias)
    x = layers.linear(op("ReduceSum", op("Mul", values, parts), [1]), "head.attention.out_proj")
    x = op("Squeeze", layers.with_mlp(x, "head.layernorm", "head.mlp"), [1])
    return op("Div", x, op("ReduceL2", x, [1]))
