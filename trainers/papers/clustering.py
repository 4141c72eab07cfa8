"""CDEL's clustering of face encodings, and its way of choosing the number of clusters."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score, silhouette_score

from memeapp.media.pictures import Floats
from memeapp.schema.errors import InputError
from trainers.evaluation.metrics import Array
from trainers.papers.study import Study

_LEAST_FACES = 5
_LEAST_DISTANCE = 0.05  # from a centre to every face: nearer, and it stands for one picture
_INDICATORS = (silhouette_score, calinski_harabasz_score, davies_bouldin_score)
_IN_PAPER = {
    "k-means": "0.070, 6.651, 1.312",
    "hierarchical": "0.140, 7.858, 1.304",
    "spectral": "-0.013, 2.147, 1.210",
}


def cluster_centres(encodings: Floats, study: Study) -> Floats:
    """Of the best algorithm's clusters, the centres of those with five faces or more."""
    faces = np.unique(encodings, axis=0)
    if len(faces) < 2 * _LEAST_FACES:
        raise InputError(
            f"cdel found {len(faces)} faces in the training memes: too few to cluster."
        )
    tree, distances = linkage(faces, "ward"), pdist(faces)
    steps = np.arange(np.ceil(distances.min() * 10), distances.max() * 10) / 10
    cuts = {float(t): fcluster(tree, t, "distance") for t in steps}
    cuts = {t: cut for t, cut in cuts.items() if 1 < cut.max() < len(faces)}
    sweep = _indicators(faces, list(cuts.values()))
    candidates = sorted({_elbow(curve) for curve in sweep.T})
    threshold = list(cuts)[candidates[_combined(sweep[candidates]).argmax()]]
    count = int(cuts[threshold].max())
    spectral = SpectralClustering(count, assign_labels="cluster_qr", random_state=0)
    clusterings = {
        "k-means": KMeans(count, random_state=0).fit_predict(faces),
        "hierarchical": cuts[threshold],
        "spectral": spectral.fit_predict(faces),
    }
    scores = _indicators(faces, list(clusterings.values()))
    best = list(clusterings)[_combined(scores).argmax()]
    groups = [faces[clusterings[best] == label] for label in np.unique(clusterings[best])]
    centres = [group.mean(0) for group in groups if len(group) >= _LEAST_FACES]
    centres = [c for c in centres if np.linalg.norm(faces - c, axis=1).min() > _LEAST_DISTANCE]
    study.section(
        "clustering",
        f"{len(faces):,} faces of training memes. The sweep chose t = {threshold:.1f}, which gives "
        f"{count:,} clusters (the paper: 0.8 and 1,562). The bundle keeps {len(centres)} centres of "
        f"the {best} clustering.",
        ("Algorithm", "Silhouette", "Calinski-Harabasz", "Davies-Bouldin", "Combined", "Paper"),
        (
            (name, *row.tolist(), float(total), _IN_PAPER[name])
            for name, row, total in zip(clusterings, scores, _combined(scores), strict=True)
        ),
    )
    return np.array(centres, np.float32).reshape(-1, faces.shape[1])


def _indicators(faces: Floats, clusterings: list[Array]) -> Array:
    return np.array([[score(faces, labels) for score in _INDICATORS] for labels in clusterings])


def _normalised(values: Array) -> Array:
    return np.asarray((values - values.min(0)) / np.ptp(values, axis=0).clip(1e-12))


def _combined(scores: Array) -> Array:
    return np.asarray(_normalised(scores) @ [1, 1, -1])


def _elbow(curve: Array) -> int:
    """The point farthest from the line between the curve's ends."""
    return int(abs(curve - np.linspace(curve[0], curve[-1], len(curve))).argmax())
