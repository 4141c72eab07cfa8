"""A tuned RoBERTa or BERT as a graph that gives a caption's mean token vector."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto

from memeapp.encoders.language import WORDS
from memeapp.runtime.attention import MASKED
from trainers.datasets import written
from trainers.datasets.examples import in_split
from trainers.export.bundle import Export, Tensors
from trainers.export.graphs import Graph
from trainers.export.levelling import Units, measured_units
from trainers.export.transformer import Layers, adapters_of
from trainers.training.text_batches import WINDOW
from trainers.training.text_tuning import TextModel

_MEASURED = 400  # lines, in all our languages, for int8


def export_text_encoder(
    export: Export, model: TextModel, words: Mapping[str, int]
) -> dict[str, Any]:
    """Add its files to a bundle, and return that bundle's settings."""
    repo, revision = model.plan.repo, model.plan.revision
    export.hub_file("tokenizer.json", repo, revision, "tokenizer.json")
    kind = model.encoder.config.model_type
    tensors = export.hub_tensors(kind, repo, revision, "roberta." if kind == "roberta" else "")
    lines = [line.text for line in in_split(written.parallel_lines(), "train")]
    with measured_units(model.encoder, 0.6) as units:
        model.answers(lines[:: len(lines) // _MEASURED + 1])
    graph = _graph(tensors, model.cpu().eval(), units)
    tokens = model.tokens(["when the code works on the first try 🎉", "monday again"])
    with torch.no_grad():
        expected = model(tokens)[0].numpy()
    inputs = {"ids": tokens["input_ids"].numpy(), "mask": tokens["attention_mask"].int().numpy()}
    export.network("language", graph, inputs, expected, gpu=True)
    (export.folder / WORDS).write_text(json.dumps(words, separators=(",", ":")), encoding="utf-8")
    tokenizer = model.tokenizer
    return {
        "window": WINDOW,
        "start_id": tokenizer.bos_token_id,
        "pad_id": tokenizer.pad_token_id,
        "end_id": tokenizer.eos_token_id,
        "unmasks": True,
        "unstretches": True,
        "dozes": True,
        "unjoins": True,
    }


def _graph(tensors: Tensors, model: TextModel, units: Units) -> onnx.ModelProto:
    graph, config = Graph(), model.encoder.config
    op, layers = graph.op, Layers(graph, tensors, config, adapters_of(model.encoder), units)
    ids = graph.input("ids", np.int64, ["batch", "tokens"])
    mask = op("Cast", graph.input("mask", np.int32, ["batch", "tokens"]), to=TensorProto.FLOAT)
    table = op("Cast", layers.weight("embeddings.word_embeddings.weight"), to=TensorProto.FLOAT16)
    kinds = (f"embeddings.{kind}_embeddings.weight" for kind in ("position", "token_type"))
    length = op("Shape", ids, start=1)
    first = [2 if config.model_type == "roberta" else 0]
    positions, segments = map(layers.weight, kinds)
    positions = op("Add", positions, op("Slice", segments, [0], [1]))
    places = op("Slice", positions, first, op("Add", length, first))
    embedded = op("Cast", op("Gather", table, ids), to=TensorProto.FLOAT)
    x = layers.norm(op("Add", embedded, places), "embeddings.LayerNorm")
    # Padding is hidden by a bias, as WebGPU's attention takes no mask.
    bias = op("Unsqueeze", op("Mul", op("Sub", 1.0, mask), MASKED), [1, 2])
    bias = op("Expand", bias, op("Concat", [1, 1], length, length, axis=0))
    for index in range(config.num_hidden_layers):
        name = f"encoder.layer.{index}"
        query, key, value = layers.linears(
            x, [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        )
        mixed = layers.linear(
            layers.attention(query, key, value, bias), f"{name}.attention.output.dense"
        )
        x = layers.norm(op("Add", x, mixed), f"{name}.attention.output.LayerNorm")
        hidden = op("Gelu", layers.linear(x, f"{name}.intermediate.dense"))
        x = layers.norm(
            op("Add", x, layers.linear(hidden, f"{name}.output.dense")), f"{name}.output.LayerNorm"
        )
    shares = op("Div", mask, op("ReduceSum", mask, [1]))
    vector = op("ReduceSum", op("Mul", x, op("Unsqueeze", shares, [2])), [1], keepdims=0)
    if isinstance(model.projection, torch.nn.Linear):
        matrix, shift = (graph.half(w.detach().numpy()) for w in model.projection.parameters())
        vector = layers.affine(vector, matrix, shift, hint="")
    return graph.model(embedding=vector)
