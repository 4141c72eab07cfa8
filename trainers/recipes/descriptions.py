"""SigLIP2's text tower, as published. Its table of tokens stays outside the graph."""

from typing import Any

import onnx
import torch
from transformers import SiglipTextModel

from memeapp.encoders.descriptions import DESCRIPTIONS, TOKENIZER, TOKENS
from memeapp.runtime.precision import INT8_BLOCKS
from memeapp.store.manifest import Bundle, Manifest
from trainers.export.bundle import Export, Tensors
from trainers.export.graphs import Graph
from trainers.export.transformer import Layers
from trainers.recipes import vision
from trainers.workspace import Workspace

PAD_ID, END_ID = 0, 1
# Those whose vectors lie in this tower's space. 2.0.0's pooling is tuned, but kept close to SigLIP2's.
_PICTURES = ["vision/1.0.0", "vision/2.0.0"]


def build(workspace: Workspace) -> Bundle:
    bundle, place = Export(workspace), (vision.PLAN.repo, vision.PLAN.revision)
    model = SiglipTextModel.from_pretrained(place[0], revision=place[1]).eval()
    config = model.config
    bundle.hub_file(TOKENIZER, *place, TOKENIZER)
    bundle.hub_table(TOKENS, *place, "text_model.embeddings.token_embedding.weight")
    positions = bundle.hub_tensors("positions", *place, "text_model.embeddings.position_embedding.")
    parts = ("encoder.", "final_layer_norm.", "head.")
    tensors = bundle.hub_tensors("layers", *place, "text_model.", parts)

    # The bundle keeps the input that it is checked with, so that must not be the publisher's rows.
    table, window = model.get_input_embeddings().weight.data, config.max_position_embeddings
    tokens = table.std() * torch.sin(torch.arange(window * config.hidden_size)).view(1, window, -1)
    table[:window] = tokens[0]
    with torch.no_grad():
        expected = model(torch.arange(window)[None]).pooler_output
    graph = _graph(positions, tensors, config)
    bundle.network(DESCRIPTIONS, graph, {"tokens": tokens.numpy()}, expected.numpy())
    return bundle.finish(
        Manifest(
            name=DESCRIPTIONS,
            version="1.0.0",
            kind="stage",
            summary="Finds pictures by what they show, in many languages: SigLIP2's text tower.",
            licence="Apache-2.0, Google.",
            limits=[
                "It ranks pictures, and does not say whether any of them fits.",
                'It reads the writing in a picture too, and ignores "not" and "without".',
            ],
            settings={
                "window": config.max_position_embeddings,
                "pad_id": PAD_ID,
                "end_id": END_ID,
                "pictures": _PICTURES,
            },
        )
    )


def _graph(positions: Tensors, tensors: Tensors, config: Any) -> onnx.ModelProto:
    graph = Graph()
    op, layers = graph.op, Layers(graph, tensors, config, {})
    x = graph.input(
        "tokens", "float32", ["batch", config.max_position_embeddings, config.hidden_size]
    )
    x = op("Add", x, positions.get(graph, "weight"))
    for index in range(config.num_hidden_layers):
        x = layers.siglip_layer(x, index, INT8_BLOCKS)
    last = layers.norm(op("Gather", x, -1, axis=1), "final_layer_norm")
    return graph.model(embedding=layers.linear(last, "head", hint=""))
