"""Signatures of well-known meme templates, to name a collection's groups by."""

import json

import numpy as np
from safetensors.numpy import save_file

from memeapp.analyzer import Analyzer
from memeapp.decoding import decode
from memeapp.models.manifest import Bundle, Manifest
from trainers.export import Export
from trainers.rendering import rendered_memes
from trainers.workspace import Workspace


def build(workspace: Workspace) -> Bundle:
    analyzer = Analyzer(only="sentiment")
    entries = json.loads((workspace.data / "templates/templates.json").read_bytes())

    def signature(key: str) -> tuple[np.ndarray, np.ndarray]:
        """The vector of the template with and without writing on it, and the blank one's layout."""
        blank = analyzer.see(decode(workspace.data / f"templates/{key}.webp")[0])
        written = [
            decode(file)[0]
            for file, _ in rendered_memes(workspace.data, [None], 1, 2 * len(key), [key])
        ]
        vector = np.array([seen.picture for seen in (*map(analyzer.see, written), blank)]).sum(0)
        return vector / np.linalg.norm(vector), np.asarray(blank.layout)

    found = workspace.cached(
        f"templates-{workspace.fingerprint('vision')}", list(entries), signature
    )
    vectors, layouts = map(np.array, zip(*found, strict=True))
    export = Export(workspace)
    save_file(
        {"vectors": vectors.astype(np.float16), "layouts": layouts},
        export.folder / "templates.safetensors",
    )
    return export.finish(
        Manifest(
            name="templates",
            version="1.0.0",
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
