"""Face sentiment from five representations of the keypoints, with the paper's baselines and tests."""

import warnings
from typing import Any

import cv2
import numpy as np
import onnx
import torch
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from memeapp.faces.keypoints import REPRESENTATIONS
from memeapp.papers.keypoints import represented
from memeapp.store.manifest import Bundle
from trainers.datasets.fer import POLARITY, fer_faces
from trainers.evaluation.metrics import Array, accuracy
from trainers.export.bundle import Export
from trainers.export.graphs import Graph
from trainers.features.faces import default_scores, faces_of_memes, see_faces
from trainers.papers.backbones import Pooled
from trainers.papers.job import Job
from trainers.training.loop import DEVICE, FAST_FLOAT, fast_floats

_NETWORK_FIGURES = (0.66, 0.75, 0.83, 0.78, 0.83)  # in the order of REPRESENTATIONS
_CNN_FIGURES = {"mobilenetv2": 0.69, "vgg16": 0.55, "resnet50": 0.47, "inceptionv3": 0.52}
_QUICK_FACES = 6000


def build(job: Job) -> Bundle:
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    if job.examples is None:
        faces = fer_faces(job.workspace.data)
        seen, split, data = see_faces(job.workspace, faces), faces.split, "FER+, three polarities"
        truth = np.where(faces.label >= 0, POLARITY[faces.label], -1)
    else:
        seen, data = faces_of_memes(job.workspace, job.examples), job.workspace.data.name
        split = np.array([meme.split for meme in job.examples])
        truth = np.array([meme.labels.get("sentiment", -1) for meme in job.examples])
    train, held, test = (
        np.flatnonzero((split == name) & seen.found & (truth >= 0))
        for name in ("train", "validation", "test")
    )
    if not job.paper_settings:
        train = np.random.default_rng(0).permutation(train)[:_QUICK_FACES]
    job.compared_with("faces", "expression")
    default = default_scores(job.workspace, seen, test)[1].argmax(1)

    def fitted(
        system: str, model: Any, features: Array, paper: float, over: str | None
    ) -> Pipeline:
        pipeline = make_pipeline(StandardScaler(), model).fit(features[train], truth[train])
        answers = (truth[test], pipeline.predict(features[test]), default)
        job.study.score(system, data, ("accuracy", accuracy), answers, paper, over)
        return pipeline

    forms = {name: represented(seen.shapes, name) for name in REPRESENTATIONS}
    networks: dict[str, Pipeline] = {}
    for (name, features), paper in zip(forms.items(), _NETWORK_FIGURES, strict=True):
        epochs = 1000 if job.paper_settings else 100
        mlp = MLPClassifier(
            (64, 64, 90),
            "tanh",
            solver="sgd",
            learning_rate="adaptive",
            max_iter=epochs,
            random_state=0,
        )
        over = "network, coordinates" if networks else None
        networks[name] = fitted(f"network, {name}", mlp, features, paper, over)
    merits = {name: net.score(forms[name][held], truth[held]) for name, net in networks.items()}
    best = max(merits, key=merits.__getitem__)
    job.study.shipped = f"network, {best}"
    for system, model, paper in (
        ("decision tree", DecisionTreeClassifier(random_state=0), 0.73),
        ("logistic regression", LogisticRegression(max_iter=300), 0.73),
        ("random forest", RandomForestClassifier(random_state=0), 0.78),
        ("SVM", SVC(), 0.70),
    ):
        fitted(system, model, forms[best], paper, f"network, {best}")
    for name, paper in _CNN_FIGURES.items():
        features = _cnn_features(job, name, seen.crops, np.concatenate([train, test]))
        fitted(
            f"frozen {name}",
            LogisticRegression(C=0.01, max_iter=300),
            features,
            paper,
            f"network, {best}",
        )
    job.study.section(
        "MANOVA",
        f"Whether the three sentiments differ, on {len(train):,} training faces. In the paper, 88.4% "
        "of features differ on FER2013 and 53% on its memes.",
        ("Representation", "Wilks' lambda", "p", "Features that differ at p < 0.05"),
        ((name, *manova(features[train], truth[train])) for name, features in forms.items()),
    )
    export, rows = Export(job.workspace), forms[best][held[:4]]
    graph = _graph(networks[best])
    export.network("network", graph, {"features": rows}, networks[best].predict_proba(rows))
    return job.finish(
        export,
        f"A face's sentiment from its keypoints, as a {best}, by a 64-64-90 network.",
        "FER2013 (Goodfellow et al., 2013), labelled by FER+'s taggers (Barsoum et al., 2016)",
        ["faces"],
        {"validation accuracy": merits[best]},
        faces=True,
        representation=best,
        sure_above=0.6,
    )


def manova(features: Array, labels: Array) -> tuple[float, str, str]:
    """Wilks' lambda, its p by Bartlett's approximation, and the share of features that differ."""
    groups = [labels == label for label in np.unique(labels)]
    # Aligning a face ties some features to the others, so the test is on the space that they span.
    directions, sizes, _ = np.linalg.svd(features - features.mean(0, float), full_matrices=False)
    white = directions[:, sizes > 1e-5 * sizes[0]]
    within = np.concatenate([white[group] - white[group].mean(0) for group in groups])
    wilks, (count, rank) = float(np.linalg.det(within.T @ within)), white.shape
    statistic = -(count - 1 - (rank + len(groups)) / 2) * np.log(max(wilks, 1e-300))
    p = stats.chi2.sf(statistic, rank * (len(groups) - 1))
    differing = stats.f_oneway(*(features[group] for group in groups)).pvalue < 0.05
    return wilks, "< 0.001" if p < 0.001 else f"{p:.3f}", f"{differing.mean():.0%}"


def _cnn_features(job: Job, name: str, crops: Array, rows: Array) -> Array:
    """For these rows; zeros for the others."""
    cnn, side = Pooled(name).to(DEVICE, FAST_FLOAT), 224 if job.paper_settings else 80
    found = []
    for batch in np.array_split(crops[rows], len(rows) // 32 + 1):
        large = np.array([cv2.resize(crop, (side, side)) for crop in batch])
        pixels = torch.tensor(large, device=DEVICE)[..., None].expand(-1, -1, -1, 3)
        with torch.no_grad(), fast_floats():
            found.append(cnn(pixels).float().cpu())
    features = np.zeros((len(crops), found[0].shape[1]), np.float32)
    features[rows] = torch.cat(found).numpy()
    return features


def _graph(pipeline: Pipeline) -> onnx.ModelProto:
    scaler, mlp = pipeline
    graph = Graph()
    x = graph.input("features", np.float32, ["batch", len(scaler.mean_)])
    x = graph.op("Div", graph.op("Sub", x, scaler.mean_), scaler.scale_)
    for index, (weight, bias) in enumerate(zip(mlp.coefs_, mlp.intercepts_, strict=True)):
        x = graph.op("Tanh" if index < 3 else "Softmax", graph.op("Gemm", x, weight, bias))
    return graph.model(sentiment=x)
