"""Misogyny from a transformer over tokens and objects: plain, with a sentiment branch, with a
vocabulary graph, and their soft vote."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from memeapp.adaptation.calibration import macro_f1
from memeapp.papers.system import numbered
from memeapp.papers.vgcn import cleaned, nodes_of, padded_inputs
from memeapp.schema.tasks import MISOGYNY_TYPES
from memeapp.store.manifest import Bundle
from trainers.datasets import abuse, texts
from trainers.datasets.examples import in_split
from trainers.evaluation.metrics import Array, mami_b
from trainers.export.bundle import Export
from trainers.export.tracing import halved, traced
from trainers.papers import memes
from trainers.papers.job import Job

_TASKS = ["misogyny", *MISOGYNY_TYPES]
_TRAINED = [*_TASKS, "not misogyny"]  # the paper's added class
_WIDTH, _GRAPH_TOKENS = 128, 16
_LEAST_NPMI, _LEAST_CAPTIONS = 0.3, 5
_QUICK = memes.Schedule(3, 32, partial(torch.optim.AdamW, lr=5e-4))
_PAPER = memes.Schedule(10, 32, partial(torch.optim.AdamW, lr=1e-4))


def npmi_graph(documents: Sequence[Sequence[int]], nodes: int) -> sparse.coo_array:
    """The normalised adjacency of nodes that occur together far more than by chance."""
    places = np.array([(row, node) for row, found in enumerate(documents) for node in set(found)])
    has = sparse.csr_array((np.ones(len(places)), places.T), (len(documents), nodes))
    together, alone = (has.T @ has).tocoo(), has.sum(0) / len(documents)
    (first, second), joint = together.coords, together.data / len(documents)
    npmi = np.log(joint / alone[first] / alone[second]) / -np.log(joint).clip(None, -1e-9)
    kept = (npmi >= _LEAST_NPMI) & (together.data > 1) & (first != second)
    graph = sparse.coo_array((npmi[kept], (first[kept], second[kept])), (nodes, nodes))
    graph = graph + sparse.eye_array(nodes)
    scale = sparse.diags_array(graph.sum(1) ** -0.5)
    return (scale @ graph @ scale).tocoo()


class _Member(nn.Module):
    graph: Tensor  # or None, once folded

    def __init__(
        self, token_width: int, graph: sparse.coo_array | None, sentiment: nn.Module | None
    ) -> None:
        super().__init__()
        self.tokens, self.regions = nn.Linear(token_width, _WIDTH), nn.Linear(260, _WIDTH)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                _WIDTH, 4, 2 * _WIDTH, 0.0, batch_first=True, norm_first=True
            )
            for _ in range(2)
        )
        self.sentiment, self.node_weights = sentiment, None
        if graph is not None:
            self.node_weights = nn.Parameter(0.1 * torch.randn(graph.shape[0], _GRAPH_TOKENS))
            edges = torch.sparse_coo_tensor(
                np.array(graph.coords), graph.data, graph.shape, check_invariants=True
            ).float()
            self.register_buffer("graph", edges.coalesce(), persistent=False)
        self.output = nn.Linear(_WIDTH + 64 * (sentiment is not None), len(_TRAINED))

    def forward(
        self, states: Tensor, regions: Tensor, nodes: Tensor, filled: Tensor, vgg: Tensor
    ) -> Tensor:
        x = torch.cat([self.tokens(states.float()), self.regions(regions)], 1) * filled[..., None]
        if self.node_weights is not None:  # the convolution: ReLU(XᵀAW), as further tokens
            weights = self.node_weights if self.graph is None else self.graph @ self.node_weights
            x = torch.cat([x, (weights[nodes].transpose(1, 2) @ x).relu()], 1)
            filled = torch.cat([filled, filled[:, :1].expand(-1, _GRAPH_TOKENS)], 1)
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=~filled)
        parts = [x[:, 0]] if self.sentiment is None else [x[:, 0], self.sentiment(vgg)]
        return self.output(nn.functional.dropout(torch.cat(parts, 1), 0.1, self.training))

    def fold(self) -> None:
        """Once trained, the graph and its weights are only needed as their product."""
        self.node_weights, self.graph = nn.Parameter(self.graph @ self.node_weights), None


class _SoftVote(nn.ModuleList):
    def forward(
        self, states: Tensor, regions: Tensor, nodes: Tensor, filled: Tensor, vgg: Tensor
    ) -> Tensor:
        votes = [member(states, regions, nodes, filled, vgg).sigmoid() for member in self]
        return torch.stack(votes).mean(0).logit(1e-6)


def build(job: Job) -> Bundle:
    labels = memes.label_sets(job)[0]  # Memotion has no misogyny labels
    labels = labels.adding("not misogyny", 1 - labels.of("misogyny"))
    everything, backbones, side = labels.memes, job.backbones, 2 * job.side
    regions = job.of_pictures(job.label("detr"), everything, partial(backbones.regions, side=side))
    captions = [cleaned(meme.text) for meme in everything]
    ids = list(map(backbones.token_ids, captions))
    documents = [nodes_of(ids[row], regions[row]) for row in labels.rows("train")]
    if job.examples is None:
        readers = (texts.edos, abuse.hatemoji, texts.hahackathon, texts.goemotions)
        posts = (post for read in readers for post in in_split(read(job.workspace.data), "train"))
        documents += [backbones.token_ids(cleaned(post.text)) for post in posts]
    counts = Counter(node for found in documents for node in set(found))
    vocabulary = numbered(sorted(node for node, n in counts.items() if n >= _LEAST_CAPTIONS))
    known = [[vocabulary[node] for node in found if node in vocabulary] for found in documents]
    graph = npmi_graph(known, len(vocabulary) + 1)
    rows = map(
        partial(padded_inputs, vocabulary=vocabulary), ids, job.token_states(captions), regions
    )
    inputs = [*map(np.array, zip(*rows, strict=True)), job.pooled("vgg16", everything)]

    torch.manual_seed(0)
    schedule = _PAPER if job.paper_settings else _QUICK
    width = inputs[0].shape[-1]
    members = {
        "transformer": _Member(width, None, None),
        "transformer + image sentiment": _Member(
            width, None, _sentiment_branch(inputs[-1], labels)
        ),
        "transformer + VGCN": _Member(width, graph, None),
    }
    for member in members.values():
        memes.train(member, inputs, labels, _TRAINED, schedule, balanced=True)
    members["transformer + VGCN"].fold()
    systems = members | {"ensemble": _SoftVote(list(members.values())[1:]).eval()}
    # The paper's members are those on UNITER-base.
    figures = [(None, None), (0.689, 0.640), (0.649, 0.634), (0.706, 0.673)]
    default = memes.default_answers(job, labels)
    for (system, network), (task_a, task_b) in zip(systems.items(), figures, strict=True):
        trained = memes.judged(network, inputs, labels, _TASKS)
        over = None if system == "transformer" else "transformer"
        for measure, tasks, paper in (
            (("MAMI's A", macro_f1), _TASKS[:1], task_a),
            (("MAMI's B", mami_b), MISOGYNY_TYPES, task_b),
        ):
            answers = memes.on_test(labels, tasks, trained.answers, default)
            job.study.score(system, labels.name, measure, answers, paper, over)
    job.study.shipped = system
    export = Export(job.workspace)
    export.network("network", *halved(*traced(trained.network, [array[:1] for array in inputs])))
    return job.finish(
        export,
        "Misogyny and its types from a transformer over tokens and objects, with a vocabulary graph.",
        memes.MODEL_LABELS,
        ["bert", "detr", "vgg16"],
        {"validation misogyny, macro-F1": trained.validation},
        tasks=trained.rules,
        side=job.side,
        width=inputs[-1].shape[1],
        nodes=" ".join(map(str, vocabulary)),
    )


def _sentiment_branch(pictures: Array, labels: memes.LabelSet) -> nn.Module:
    """VGG-16's features, through a layer that learnt sentiment first if the data has that label."""
    branch = nn.Sequential(
        memes.Standardised(pictures), nn.Linear(pictures.shape[1], 64), nn.ReLU()
    )
    if any("sentiment" in meme.labels for meme in labels.memes):
        network = nn.Sequential(branch, nn.Linear(64, 3))
        memes.train(network, [pictures], labels, ["sentiment"], _QUICK, balanced=True)
        branch.requires_grad_(False)
    return branch
