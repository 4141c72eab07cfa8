"""Cluster-based deep ensemble learning, for sentiment, with the paper's ablations."""

from functools import partial

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor, nn
from torch.nn import functional

from memeapp.adaptation.calibration import macro_f1
from memeapp.papers.cdel import FaceEncoder, cluster_of
from memeapp.papers.system import numbered, word_ids
from memeapp.store.manifest import Bundle
from trainers.evaluation.metrics import Array
from trainers.export.bundle import Export
from trainers.export.tracing import halved, traced
from trainers.papers import memes
from trainers.papers.clustering import cluster_centres
from trainers.papers.job import Job

_TASKS = ["sentiment"]
_QUICK = memes.Schedule(6, 128, partial(torch.optim.Adam, lr=1e-3))
_PAPER = memes.Schedule(100, 128, partial(torch.optim.Adam, lr=2e-5))
# By picture and text features: the paper's macro-F1 without, and with, the clusters.
_ABLATIONS = {
    ("", "lstm"): (0.3248, 0.3415),
    ("", "bert"): (0.3203, 0.3331),
    ("resnet50", ""): (0.3289, 0.3328),
    ("densenet121", ""): (0.3432, 0.3587),
    ("resnet50", "lstm"): (0.3240, None),
    ("resnet50", "bert"): (0.3441, None),
    ("densenet121", "lstm"): (0.3444, 0.3669),
    ("densenet121", "bert"): (0.3374, None),
}


class _Lstm(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words + 1, 50, padding_idx=0)
        self.lstm = nn.LSTM(50, 128, batch_first=True)

    def forward(self, ids: Tensor) -> Tensor:
        return self.lstm(self.embedding(ids))[0][:, -1]


class _Fusion(nn.Module):
    """One dense layer over text features, picture features and a one-hot cluster."""

    def __init__(self, text: Array, picture: Array, words: int, clusters: int) -> None:
        super().__init__()
        by_lstm = text.dtype == np.int64
        self.text = _Lstm(words) if by_lstm else memes.Standardised(text)
        self.picture, self.clusters = memes.Standardised(picture), clusters
        self.dense = nn.Linear((128 if by_lstm else text.shape[1]) + picture.shape[1] + clusters, 3)

    def forward(self, text: Tensor, picture: Tensor, cluster: Tensor) -> Tensor:
        one_hot = (cluster[:, None] == torch.arange(self.clusters, device=cluster.device)).float()
        joined = torch.cat([self.text(text), self.picture(picture), one_hot], 1)
        return self.dense(functional.dropout(joined, 0.3, self.training))


def build(job: Job) -> Bundle:
    sets = memes.label_sets(job)
    everything, words = sets[0].memes, memes.frequent_words(sets[0])
    encodings = job.of_pictures("dlib", everything, FaceEncoder().encode)
    known = [encodings[row] for row in sets[0].rows("train") if encodings[row] is not None]
    centres = cluster_centres(np.array(known), job.study)
    clusters = np.array([cluster_of(encoding, centres) for encoding in encodings])
    vocabulary = numbered(words)
    features = {
        "": np.zeros((len(everything), 1), np.float32),
        "lstm": np.array([word_ids(meme.text, vocabulary) for meme in everything]),
        "bert": job.bert_means(everything),
        **{name: job.pooled(name, everything) for name in ("resnet50", "densenet121")},
    }
    default, whole = memes.default_answers(job, sets[0]), {}
    for labels in sets:
        for (picture, text), in_paper in _ABLATIONS.items():
            plain = " + ".join(filter(None, (picture, text)))
            for clustered in (False, True):
                inputs = [features[text], features[picture], clusters]
                torch.manual_seed(0)
                network = _Fusion(inputs[0], inputs[1], len(words), clustered * (len(centres) + 2))
                schedule = _PAPER if job.paper_settings else _QUICK
                memes.train(network, inputs, labels, _TASKS, schedule, balanced=True)
                trained = memes.judged(network, inputs, labels, _TASKS)
                job.study.score(
                    plain + " + clusters" * clustered,
                    labels.name,
                    ("sentiment, macro-F1", macro_f1),
                    memes.on_test(labels, _TASKS, trained.answers, default),
                    paper=None if labels.name == "model labels" else in_paper[clustered],
                    over=plain if clustered else None,
                )
                if labels is sets[0] and picture and text and clustered:
                    whole[picture, text] = trained
    (picture, text), best = max(whole.items(), key=lambda pair: pair[1].validation)
    job.study.shipped = f"{picture} + {text} + clusters"
    export = Export(job.workspace)
    examples = [features[text][:1], features[picture][:1], clusters[:1]]
    export.network("network", *halved(*traced(best.network, examples)))
    save_file({"centres": centres}, export.folder / "clusters.safetensors")
    return job.finish(
        export,
        f"Sentiment by CDEL: a face's cluster, joined to {picture} and {text} features.",
        memes.MODEL_LABELS,
        [picture] + ["bert"] * (text == "bert"),
        {"validation sentiment, macro-F1": best.validation},
        tasks=best.rules,
        picture=picture,
        text=text,
        side=job.side,
        width=features[picture].shape[1],
        words=" ".join(words) if text == "lstm" else "",
    )
