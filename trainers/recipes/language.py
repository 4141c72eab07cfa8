"""RoBERTa with our adapters, as a graph that gives a caption's mean token vector."""

from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto
from safetensors.numpy import save_file

from memeapp.runtime.precision import INT8_BLOCKS
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets.lexicon import word_counts
from trainers.export.bundle import RESEARCH_ONLY, Export, Tensors
from trainers.export.graphs import Graph
from trainers.export.transformer import Layers
from trainers.training.text_tuning import OUTPUTS, REPO, REVISION, WINDOW, tune
from trainers.workspace import Workspace

# The least count of a word that marks a caption as English. Short ones occur in any language.
_COMMON, _COMMON_IF_SHORT = 4, 30


def build(workspace: Workspace) -> Bundle:
    model = tune(workspace.data, workspace.cache / "language.pt")
    weights = {name: w.detach().numpy() for name, w in model.named_parameters() if w.requires_grad}
    adapters = {name.removeprefix("roberta."): weight for name, weight in weights.items()}
    export = Export(workspace)
    export.hub_file("tokenizer.json", REPO, REVISION, "tokenizer.json")
    graph = _graph(export.hub_tensors("roberta", REPO, REVISION, "roberta."), adapters)
    captions = ["when the code works on the first try 🎉", "monday again"]
    tokens = model.tokenizer(captions, padding=True, return_tensors="np")
    with torch.no_grad():
        expected = model.embed(captions).numpy()
    inputs = {"ids": tokens["input_ids"], "mask": tokens["attention_mask"].astype(np.int32)}
    export.network("language", graph, inputs, expected, gpu=True)
    probes = np.column_stack([weights["probes.weight"], weights["probes.bias"]])
    save_file(dict(zip(OUTPUTS, probes, strict=True)), export.folder / "probes.safetensors")
    english = {
        word.replace("'", "")
        for word, count in word_counts(workspace.data).items()
        if count >= (_COMMON if len(word) > 3 else _COMMON_IF_SHORT)
    }
    (export.folder / "english.txt").write_text(
        "\n".join(sorted(english)), encoding="utf-8", newline="\n"
    )
    return export.finish(
        Manifest(
            name="language",
            version="1.0.0",
            kind="stage",
            summary="Turns a caption into a vector: roberta-base, tuned on all tasks through adapters.",
            licence=f"roberta-base: MIT, Meta. Our adapters: {RESEARCH_ONLY}",
            training_data=[
                "Transcripts of MET-Meme (Xu et al., 2022) and Memotion (Sharma et al., 2020), "
                "with our "
                "model labels and the labels of MET-Meme's annotators",
                "EDOS (Kirk et al., 2023), Hatemoji (Kirk et al., 2021), "
                "GoEmotions (Demszky et al., 2020), "
                "HaHackathon (Meaney et al., 2021) and TweetEval, each with its own annotators' labels",
                "Our model-written, model-labelled contrast sentences",
            ],
            limits=["English only.", "It ignores letter case, so shouting means nothing to it."],
            settings={"window": WINDOW, "start_id": 0, "pad_id": 1, "end_id": 2},
        )
    )


def _graph(tensors: Tensors, adapters: dict[str, NDArray[Any]]) -> onnx.ModelProto:
    graph = Graph()
    op, layers = graph.op, Layers(graph, tensors, 1e-5, adapters)
    ids = graph.input("ids", np.int64, ["batch", "tokens"])
    mask = graph.input("mask", np.int32, ["batch", "tokens"])
    table = op("Cast", layers.weight("embeddings.word_embeddings.weight"), to=TensorProto.FLOAT16)
    places = op(
        "Add",
        *(
            layers.weight(f"embeddings.{kind}_embeddings.weight")
            for kind in ("position", "token_type")
        ),
    )
    # RoBERTa's positions start at 2.
    places = op("Slice", places, [2], op("Add", op("Shape", ids, start=1), [2]))
    x = layers.norm(
        op("Add", op("Cast", op("Gather", table, ids), to=TensorProto.FLOAT), places),
        "embeddings.LayerNorm",
    )
    for index in range(12):
        name = f"encoder.layer.{index}"
        query, key, value = (
            layers.linear(x, f"{name}.attention.self.{part}", INT8_BLOCKS)
            for part in ("query", "key", "value")
        )
        mixed = layers.linear(
            layers.attention(query, key, value, mask), f"{name}.attention.output.dense"
        )
        x = layers.norm(op("Add", x, mixed), f"{name}.attention.output.LayerNorm")
        hidden = op("Gelu", layers.linear(x, f"{name}.intermediate.dense", INT8_BLOCKS))
        x = layers.norm(
            op("Add", x, layers.linear(hidden, f"{name}.output.dense")), f"{name}.output.LayerNorm"
        )
    weights = op("Unsqueeze", op("Cast", mask, to=TensorProto.FLOAT), [2])
    total, count = (
        op("ReduceSum", value, [1], keepdims=0) for value in (op("Mul", x, weights), weights)
    )
    return graph.model(embedding=op("Div", total, count))
