"""The papers' pretrained networks, unchanged, as bundles that name the publishers' weights."""

from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from transformers import BertModel, DetrForObjectDetection

from memeapp.runtime.precision import INT8_BLOCKS
from memeapp.store.manifest import Bundle, Manifest
from trainers.export.bundle import Export
from trainers.export.graphs import test_card
from trainers.export.tracing import traced
from trainers.workspace import Workspace

# Repo, revision, licence, and the prefix of the tensors that are needed.
PUBLISHED = {
    "vgg16": (
        "timm/vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "BSD-3-Clause",
        "features.",
    ),
    "densenet121": (
        "timm/densenet121.tv_in1k",
        "f0d0f2698a02cb133b09d48396db6e1e46fe9f3b",
        "Apache-2.0",
        "features.",
    ),
    "resnet50": (
        "timm/resnet50.a1_in1k",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        "Apache-2.0",
        "",
    ),
    "detr": (
        "facebook/detr-resnet-50",
        "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
        "Apache-2.0",
        "",
    ),
    "bert": (
        "google-bert/bert-base-uncased",
        "86b5e0934494bd15c9632b12f734a8a67f723594",
        "Apache-2.0",
        "bert.",
    ),
    # These two are baselines only, and never become bundles.
    "mobilenetv2": (
        "timm/mobilenetv2_100.ra_in1k",
        "5afa12513b048c79b9147a5d210e9bdc50035481",
        "",
        "",
    ),
    "inceptionv3": (
        "timm/inception_v3.tv_in1k",
        "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
        "",
        "",
    ),
}
_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def _planes(pixels: Tensor, scaling: dict[str, Any]) -> Tensor:
    mean, spread = (torch.tensor(scaling[key]) * 255 for key in ("mean", "std"))
    return ((pixels.float() - mean) / spread).permute(0, 3, 1, 2)


class Pooled(nn.Module):
    """From RGB bytes to the mean of a CNN's last feature map."""

    def __init__(self, name: str) -> None:
        super().__init__()
        repo, revision, *_ = PUBLISHED[name]
        self.cnn = timm.create_model(f"hf-hub:{repo}@{revision}", pretrained=True)
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        return self.cnn.forward_features(_planes(pixels, self.cnn.pretrained_cfg)).mean((2, 3))


class _Detector(nn.Module):
    def __init__(self, repo: str, revision: str) -> None:
        super().__init__()
        self.detr = DetrForObjectDetection.from_pretrained(repo, revision=revision)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found = self.detr(_planes(pixels, _IMAGENET))
        return found.last_hidden_state, found.logits, found.pred_boxes


class _Reader(nn.Module):
    def __init__(self, repo: str, revision: str) -> None:
        super().__init__()
        self.bert = BertModel.from_pretrained(repo, revision=revision, add_pooling_layer=False)

    def forward(self, ids: Tensor) -> Tensor:
        places = torch.arange(ids.shape[1])[None]
        return self.bert(ids, token_type_ids=ids * 0, position_ids=places).last_hidden_state


def build(workspace: Workspace, name: str) -> Bundle:
    repo, revision, licence, prefix = PUBLISHED[name]
    export = Export(workspace)
    if name == "bert":
        export.hub_file("tokenizer.json", repo, revision, "tokenizer.json")
        ids = np.array([[101, 6928, 2153, 999, 102]])
        model, inputs, expected = traced(_Reader(repo, revision), [ids], [1])
        weights = {tensor.name for tensor in model.graph.initializer}
        matrices = {node.output[0] for node in model.graph.node if weights & set(node.input[:1])}
        for node in model.graph.node:
            if node.op_type == "MatMul" and node.input[1] in matrices:
                node.doc_string = INT8_BLOCKS
    else:
        module = _Detector(repo, revision) if name == "detr" else Pooled(name)
        model, inputs, expected = traced(module, [test_card(96)], [1, 2])
    export.hub_tensors("weights", repo, revision, prefix).lend(model)
    export.network(name, model, inputs, expected)
    summary = f"{repo}, not tuned: a backbone of the papers' methods."
    return export.finish(Manifest(name, "1.0.0", "stage", summary, f"{licence}, its publisher."))
