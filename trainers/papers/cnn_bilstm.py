"""GloVe, convolutions and a BiLSTM with VGG-16, for Memotion's three tasks, beside BERT alone."""

from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from memeapp.papers.system import numbered, word_ids
from memeapp.schema.errors import InputError
from memeapp.schema.tasks import EMOTIONS
from memeapp.store.manifest import Bundle
from trainers.evaluation.metrics import Array, weighted_f1
from trainers.export.bundle import Export
from trainers.export.tracing import halved, traced
from trainers.papers import memes
from trainers.papers.job import Job

_TASKS = ["sentiment", *EMOTIONS]
_KERNELS, _FILTERS = (4, 3, 2), 2
_QUICK = memes.Schedule(6, 64, partial(torch.optim.Adam, lr=1e-3))
_PAPER = memes.Schedule(100, 64, partial(torch.optim.SGD, lr=2e-5, weight_decay=1e-6))


def _dense(*widths: int) -> list[nn.Module]:
    steps = ((nn.Linear(a, b), nn.ReLU(), nn.Dropout(0.1)) for a, b in pairwise(widths))
    return [layer for step in steps for layer in step]


class _Network(nn.Module):
    def __init__(self, glove: Array, pictures: Array) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(torch.tensor(glove))
        # The three convolutions, as each word's part in each tap of each filter.
        self.taps: nn.Module = nn.Linear(glove.shape[1], sum(_KERNELS) * _FILTERS)
        self.lstms = nn.ModuleList(
            nn.LSTM(width, 32, batch_first=True, bidirectional=True)
            for width in (len(_KERNELS) * _FILTERS, 64)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(64) for _ in self.lstms)
        self.text = nn.Sequential(*_dense(64, 256, 256), nn.LayerNorm(256))
        layers = _dense(pictures.shape[1], 256, 256, 256)
        self.picture = nn.Sequential(memes.Standardised(pictures), *layers, nn.LayerNorm(256))
        self.fusion = nn.Sequential(*_dense(512, 256, 64), nn.Linear(64, memes.width(_TASKS)))

    def forward(self, ids: Tensor, picture: Tensor) -> Tensor:
        taps = iter(functional.pad(self.taps(self.words(ids)), (0, 0, 3, 0)).split(_FILTERS, 2))
        length = ids.shape[1]
        maps = [sum(next(taps)[:, 3 - k : 3 - k + length] for k in range(n)) for n in _KERNELS]
        x = torch.cat(maps, 2).relu()
        for lstm, norm in zip(self.lstms, self.norms, strict=True):
            x = norm(lstm(x)[0])
        return self.fusion(torch.cat([self.text(x.amax(1)), self.picture(picture)], 1))

    def fold(self) -> None:
        """Keep only each word's trained taps, so that the bundle holds none of GloVe."""
        self.words = nn.Embedding.from_pretrained(self.taps(self.words.weight).detach())
        self.taps = nn.Identity()


def build(job: Job) -> Bundle:
    sets = memes.label_sets(job)
    everything = sets[0].memes
    glove = _glove(job.workspace.data, set(memes.frequent_words(sets[0])))
    table, vocabulary = np.pad(list(glove.values()), [(1, 0), (0, 0)]), numbered(list(glove))
    ids = np.array([word_ids(meme.text, vocabulary) for meme in everything])
    pictures = job.pooled("vgg16", everything)
    bert = job.bert_means(everything)
    default, shipped = memes.default_answers(job, sets[0]), None
    for labels in sets:
        torch.manual_seed(0)
        linear = nn.Linear(bert.shape[1], memes.width(_TASKS))
        baseline = nn.Sequential(memes.Standardised(bert), linear)
        for system, network, inputs, paper, over in (
            ("BERT alone", baseline, [bert], None, None),
            (
                "CNN-BiLSTM + VGG-16",
                _Network(table, pictures),
                [ids, pictures],
                0.508,
                "BERT alone",
            ),
        ):
            schedule = _PAPER if job.paper_settings else _QUICK
            memes.train(network, inputs, labels, _TASKS, schedule, balanced=False)
            trained = memes.judged(network, inputs, labels, _TASKS)
            sentiment = memes.on_test(labels, _TASKS[:1], trained.answers, default)
            truth, found, ours = memes.on_test(labels, EMOTIONS, trained.answers, default)
            tasks = {
                "A": sentiment,
                "B": (truth > 0, found > 0, ours > 0),
                "C": (truth, found, ours),
            }
            for task, answers in tasks.items():
                figure = paper if task == "A" and labels.name != "model labels" else None
                measure = (f"task {task}, weighted F1", weighted_f1)
                job.study.score(system, labels.name, measure, answers, figure, over)
        shipped = shipped or trained
    assert shipped is not None
    shipped.network.fold()
    job.study.shipped = system
    export = Export(job.workspace)
    export.network("network", *halved(*traced(shipped.network, [ids[:1], pictures[:1]])))
    return job.finish(
        export,
        "Sentiment and emotion type from GloVe, convolutions and a BiLSTM, fused with VGG-16.",
        memes.MODEL_LABELS,
        ["vgg16"],
        {"validation sentiment, macro-F1": shipped.validation},
        tasks=shipped.rules,
        side=job.side,
        width=pictures.shape[1],
        words=" ".join(glove),
    )


def _glove(data: Path, words: set[str]) -> dict[str, Array]:
    path = next(iter(sorted(data.rglob("glove*.txt"))), None)
    if path is None:
        raise InputError(f"cnn-bilstm needs GloVe. Put glove.6B.50d.txt somewhere under {data}.")
    with path.open(encoding="utf-8") as file:
        lines = (line.rstrip().split(" ") for line in file)
        return {word: np.array(values, np.float32) for word, *values in lines if word in words}
