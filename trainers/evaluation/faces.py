"""Expressions on FER+, and the finding of faces in memes."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import pandas as pd

from memeapp.analyzer import Analyzer
from memeapp.faces.keypoints import MESH_INDICES, SPANS
from memeapp.schema.results import Face
from trainers.datasets import OWN_DATA
from trainers.datasets.fer import POLARITY, Faces, fer_faces
from trainers.datasets.layouts import pictures_by_stem
from trainers.evaluation.markdown import table
from trainers.evaluation.metrics import Array, accuracy
from trainers.evaluation.scores import Score, scores_table
from trainers.features.faces import default_scores, see_faces
from trainers.features.vectors import analyses
from trainers.workspace import Workspace

_TAGGERS = "FER+'s taggers"


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    marks = pd.read_csv(OWN_DATA / "faces.csv")
    pictures = pictures_by_stem(workspace.data / "met-meme/Eimages")
    paths = [pictures[name] for name in marks.file.unique()]
    ours = [
        result.faces or () for result in analyses(workspace, analyzer, [(p, None) for p in paths])
    ]
    marked = [rows.dropna(subset="x") for _, rows in marks.groupby("file", sort=False)]
    yield (
        "## Expression\n\nFER+'s test faces that have a majority label, through the product's own "
        "detector and crop. Where it finds no face, the dataset's crop is given, without keypoints. "
        "The last rows are the faces that it finds in the memes of the next section."
    )
    yield scores_table([*_on_fer(workspace), *_in_memes(marked, ours)])

    boxes: dict[str, list[Any]] = {"memeapp": [[face.box for face in faces] for faces in ours]}
    peers = {
        part: workspace.by_peer(part, paths) for part in ("dlib", "mediapipe") if workspace.peers
    }
    boxes |= {part: [row["faces"] for row in rows] for part, rows in peers.items()}
    totals = marks.kind.value_counts()
    yield (
        f"## Finding faces\n\n{len(paths)} test memes, whose faces are model-labelled from looking at "
        f"them: {totals['photo']} in photographs, and {totals['drawn']} in cartoons and "
        "paintings. Faces in profile or half hidden count; animals, whole masks and specks do not."
    )
    header = ("Finder", "Photographed faces found", "Other faces found", "False finds")
    yield table(header, ((name, *_counts(marked, found)) for name, found in boxes.items()))
    if peers:
        gaps = np.array(list(_keypoint_gaps(ours, peers["mediapipe"])))
        yield (
            f"On the {len(gaps)} faces that `mediapipe` finds too, our keypoints lie a median of "
            f"{np.median(gaps):.1%} of the distance between the eyes from its own, and within 2% on "
            f"{np.sum(gaps < 0.02)} of them."
        )


def _on_fer(workspace: Workspace) -> Iterator[Score]:
    faces = fer_faces(workspace.data)
    seen = see_faces(workspace, faces)
    rows = np.flatnonzero((faces.split == "test") & (faces.label >= 0))
    expression, sentiment, by_keypoints = (
        s.argmax(1) for s in default_scores(workspace, seen, rows)
    )
    truth, found = faces.label[rows], seen.found[rows]
    for name, kept in (
        ("all faces", rows >= 0),
        ("faces that are found", found),
        ("found, and not in the training set", found & ~_also_trained_on(faces, rows)),
    ):
        yield Score(
            f"eight expressions, accuracy: {name}",
            _TAGGERS,
            accuracy,
            truth[kept],
            expression[kept],
        )
    for name, answers in (("keypoints alone", by_keypoints), ("with pixels", sentiment)):
        yield Score(
            f"three polarities, accuracy: {name}",
            _TAGGERS,
            accuracy,
            POLARITY[truth][found],
            answers[found],
        )


def _also_trained_on(faces: Faces, rows: Array) -> Array:
    small = np.array(
        [cv2.resize(face, (16, 16), interpolation=cv2.INTER_AREA).ravel() for face in faces.pixels],
        np.float32,
    )
    small -= small.mean(1, keepdims=True)
    small /= np.linalg.norm(small, axis=1, keepdims=True).clip(1)
    return np.asarray((small[rows] @ small[faces.split == "train"].T).max(1) > 0.99)


def _holder(mark: Any, boxes: Sequence[Sequence[float]]) -> int | None:
    inside = (
        left <= mark.x <= right and top <= mark.y <= bottom for left, top, right, bottom in boxes
    )
    return next((index for index, holds in enumerate(inside) if holds), None)


def _counts(marked: Sequence[pd.DataFrame], found: Sequence[Any]) -> tuple[int, int, int]:
    hits: list[str] = []
    false = 0
    for marks, boxes in zip(marked, found, strict=True):
        holders = {_holder(mark, boxes): mark.kind for mark in marks.itertuples()}
        holders.pop(None, None)
        hits += holders.values()
        false += len(boxes) - len(holders)
    return hits.count("photo"), hits.count("drawn"), false


def _in_memes(marked: Sequence[pd.DataFrame], ours: Sequence[Sequence[Face]]) -> Iterator[Score]:
    for kind, name in (("photo", "photographs in memes"), ("drawn", "cartoons and paintings")):
        pairs = [
            (mark.sentiment, faces[index].sentiment.label)
            for marks, faces in zip(marked, ours, strict=True)
            for mark in marks[marks.kind == kind].dropna().itertuples()
            if (index := _holder(mark, [face.box for face in faces])) is not None
        ]
        yield Score(f"three polarities, accuracy: {name}", "model", accuracy, *np.array(pairs).T)


def _keypoint_gaps(ours: Sequence[Sequence[Face]], theirs: Sequence[Any]) -> Iterator[float]:
    for faces, row in zip(ours, theirs, strict=True):
        for mesh in row["meshes"]:
            points = np.array(mesh)[MESH_INDICES]
            apart = np.linalg.norm(
                points[SPANS["left eye"]].mean(0) - points[SPANS["right eye"]].mean(0)
            )
            gaps = [
                np.linalg.norm(face.keypoints - points, axis=1).mean() / apart for face in faces
            ]
            if gaps and min(gaps) < 1:
                yield float(min(gaps))
