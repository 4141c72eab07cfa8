"""Six expressions on FER2013 by a CNN, an R-CNN and DenseNet transfer, then the template study."""

import numpy as np
import torch
from sklearn.svm import LinearSVC
from torch import Tensor, nn
from torch.nn import functional

from memeapp.faces.expression import CROP_SIDE
from memeapp.papers.ocr_emotion import SIX, densenet_features
from memeapp.store.manifest import Bundle
from trainers.datasets.fer import EXPRESSIONS, ORIGINAL_EXPRESSIONS, fer_faces
from trainers.evaluation.metrics import Array, accuracy
from trainers.export.bundle import Export
from trainers.export.tracing import halved, traced
from trainers.features.faces import default_scores, see_faces
from trainers.papers.job import Job
from trainers.papers.memes import Standardised
from trainers.papers.template_study import study_templates
from trainers.training.loop import DEVICE, fit, shuffled_batches
from trainers.training.stacking import best_mix

_QUICK_FACES = 8000  # for the systems whose features are costly
# The R-CNN's regions, as rows and columns of the crop: the whole face, the eyes, and the mouth.
_REGIONS = ((0, 48, 0, 48), (4, 28, 4, 44), (24, 48, 8, 40))


class _Cnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        blocks = (
            (nn.Conv2d(a, b, 3, padding=1), nn.MaxPool2d(2), nn.BatchNorm2d(b), nn.ReLU())
            for a, b in ((1, 16), (16, 48), (48, 96), (96, 128))
        )
        layers = [layer for block in blocks for layer in block]
        self.features = nn.Sequential(*layers, nn.Flatten(), nn.Linear(128 * 9, 128), nn.ReLU())
        self.output = nn.Sequential(nn.Dropout(0.3), nn.Linear(128, len(SIX)))

    def forward(self, crops: Tensor) -> Tensor:
        mirrored = self.training and torch.rand(()) < 0.5
        return self.output(self.describe(crops.flip(2) if mirrored else crops))

    def describe(self, crops: Tensor) -> Tensor:
        planes = functional.interpolate(
            crops[:, None] / 64 - 2, (CROP_SIDE, CROP_SIDE), mode="bilinear"
        )
        return self.features(planes.contiguous(memory_format=torch.channels_last))


def build(job: Job) -> Bundle:
    faces = fer_faces(job.workspace.data)
    seen = see_faces(job.workspace, faces)
    names = [ORIGINAL_EXPRESSIONS[label] for label in faces.original]
    truth = np.array([SIX.index(name) if name in SIX else -1 for name in names])
    train, held, test = (
        np.flatnonzero((faces.split == name) & (truth >= 0) & (seen.found | (name == "train")))
        for name in ("train", "validation", "test")
    )
    few = (
        train if job.paper_settings else np.random.default_rng(0).permutation(train)[:_QUICK_FACES]
    )
    used, side = np.concatenate([few, held, test]), 224 if job.paper_settings else 96

    def learnt(network: nn.Module, inputs: Array, rows: Array) -> nn.Module:
        def loss(batch: Tensor) -> Tensor:
            logits = network(torch.tensor(inputs[batch], device=DEVICE))
            return functional.cross_entropy(logits, torch.tensor(truth[batch], device=DEVICE))

        batches = shuffled_batches(rows, 64, 50 if job.paper_settings else 6)
        fit(network.to(DEVICE), batches, loss, torch.optim.AdamW(network.parameters(), 2e-3))
        return network.cpu()

    torch.manual_seed(0)
    cnn = learnt(_Cnn().to(memory_format=torch.channels_last), seen.crops, train)
    backbones = job.backbones
    vectors = job.workspace.cached(
        job.label("densenet121"),
        [crop.tobytes() for crop in seen.crops[used]],
        lambda crop: densenet_features(
            backbones, np.frombuffer(crop, np.uint8).reshape(48, 48), side
        ),
    )
    dense = np.zeros((len(truth), len(vectors[0])), np.float32)
    dense[used] = vectors
    head = nn.Sequential(
        Standardised(dense[few]),
        nn.Dropout(0.3),
        nn.Linear(dense.shape[1], 128),
        nn.ReLU(),
        nn.Linear(128, len(SIX)),
    )
    systems: dict[str, tuple[nn.Module, Array]] = {
        "CNN": (cnn, seen.crops),
        "DenseNet transfer": (learnt(head, dense, few), dense),
    }

    def regional(rows: Array) -> Array:
        crops = seen.crops[rows]
        return np.hstack([_outputs(cnn.describe, crops[:, a:b, c:d]) for a, b, c, d in _REGIONS])

    found = {name: _outputs(net, inputs[test]).argmax(1) for name, (net, inputs) in systems.items()}
    found["R-CNN"] = LinearSVC(C=0.001).fit(regional(few), truth[few]).predict(regional(test))
    job.compared_with("ocr", "faces", "expression")
    default = default_scores(job.workspace, seen, test)[0][:, list(map(EXPRESSIONS.index, SIX))]
    for name, paper in (("CNN", 0.618), ("R-CNN", 0.652), ("DenseNet transfer", 0.792)):
        answers, over = (
            (truth[test], found[name], default.argmax(1)),
            None if name == "CNN" else "CNN",
        )
        job.study.score(name, "FER2013, six classes", ("accuracy", accuracy), answers, paper, over)

    logits = {name: _outputs(net, inputs[held]) for name, (net, inputs) in systems.items()}
    merits = {name: accuracy(truth[held], rows.argmax(1)) for name, rows in logits.items()}
    best = job.study.shipped = max(merits, key=merits.__getitem__)
    (scale,), _ = best_mix("feeling", logits[best][None], np.eye(len(SIX))[truth[held]])
    export, (network, inputs) = Export(job.workspace), systems[best]
    export.network("network", *halved(*traced(network, [inputs[held[:1]]])))
    bundle = job.finish(
        export,
        f"The caption by a text detector and Tesseract, and six expressions by the paper's {best}.",
        "FER2013 with its own labels (Goodfellow et al., 2013)",
        ["faces"] + ["densenet121"] * (best != "CNN"),
        {"validation accuracy": merits[best]},
        faces=True,
        side=None if best == "CNN" else side,
        scale=float(scale),
        sure_above=0.5,
    )
    if (job.workspace.data / "templates").exists():
        study_templates(job)
    return bundle


def _outputs(network: nn.Module, inputs: Array) -> Array:
    with torch.no_grad():
        return np.concatenate([network(part).numpy() for part in torch.tensor(inputs).split(256)])
