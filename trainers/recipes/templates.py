"""Signatures of well-known meme templates, to name a collection's groups by."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.collection.grouping import layout_vectors, template_likeness
from memeapp.encoders.vision import layout_of
from memeapp.media.decoding import decode
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets.memes import labelled_memes
from trainers.datasets.rendering import rendered_memes
from trainers.export.bundle import Export
from trainers.features.keys import data_key
from trainers.features.vectors import picture_vectors
from trainers.workspace import Workspace

_MARGIN = 0.51  # below it, wrong names appear among the training memes


def build(workspace: Workspace) -> Bundle:
    encode = pipeline_of(Analyzer(only="sentiment")).encode_picture
    entries = json.loads((workspace.data / "templates/templates.json").read_bytes())

    def signature(key: str) -> tuple[np.ndarray, np.ndarray]:
        """The vector of the template with and without writing on it, and the blank one's layout."""
        blank = encode(decode(workspace.data / f"templates/{key}.webp")[0])
        written = [
            decode(file)[0]
            for file, _ in rendered_memes(workspace.data, [None], 1, 2 * len(key), [key])
        ]
        vector = np.array([each.picture for each in (*map(encode, written), blank)]).sum(0)
        return vector / np.linalg.norm(vector), np.asarray(blank.layout)

    sources = data_key([entries, sorted((workspace.data / "templates").glob("*.webp"))])
    label = f"templates-{sources[:8]}-{workspace.fingerprint('vision')}"
    found = workspace.cached(label, list(entries), signature)
    vectors, layouts = map(np.array, zip(*found, strict=True))
    known = {"vectors": vectors.astype(np.float16), "layouts": layouts}
    # A plain template, such as a blob on black, is like many memes, so each gets its own threshold.
    memes = [
        m for m in labelled_memes(workspace.data) if m.source == "met-meme" and m.split != "test"
    ]
    paths = [Path(str(meme.picture)) for meme in memes]
    shapes = layout_vectors(np.array([layout_of(decode(path)[0]) for path in paths]))
    ordinary = template_likeness(known, shapes, picture_vectors(workspace, paths))
    known["least"] = (np.quantile(ordinary, 0.98, axis=0) + _MARGIN).astype(np.float32)
    export = Export(workspace)
    save_file(known, export.folder / "templates.safetensors")
    return export.finish(
        Manifest(
            name="templates",
            version="2.0.0",
            kind="stage",
            summary=f"Names {len(entries)} well-known meme templates, "
            "by the whole picture and never by a face.",
            licence="For research only: the signatures were computed from third-party pictures.",
            training_data=[
                "Blank templates and names from jacebrowning/memegen and alpv95/Dank-Learning"
            ],
            limits=[
                "A template that is cropped, mirrored or put under a text bar is called unknown."
            ],
            settings={"names": [entry["name"] for entry in entries.values()]},
            requires={"vision": workspace.store.get("vision").manifest.version},
        )
    )
