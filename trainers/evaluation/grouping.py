"""The naming of templates."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from memeapp.analyzer import Analyzer
from memeapp.collection.grouping import layout_vectors, template_names
from trainers.datasets import OWN_DATA
from trainers.datasets.rendering import rendered_memes
from trainers.evaluation.markdown import table
from trainers.evaluation.verdicts import held_out_memes
from trainers.features.vectors import analyses
from trainers.workspace import Workspace


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    def names(memes: Sequence[tuple[Path | bytes | None, str | None]]) -> list[str | None]:
        seen = [
            result.features for result in analyses(workspace, analyzer, memes) if result.features
        ]
        layouts = layout_vectors(np.array([features.layout for features in seen]))
        vectors = np.array([features.picture for features in seen])
        return template_names(workspace.store.get("templates"), layouts, vectors)

    entries = json.loads((workspace.data / "templates/templates.json").read_bytes())
    keys = [key for key, entry in entries.items() if entry["boxes"]]
    files = [
        next(rendered_memes(workspace.data, workspace.fonts, 1, 2 * i + 1, [key]))[0]
        for i, key in enumerate(keys)
    ]
    rendered = names([(file, "") for file in files])
    right = sum(name == entries[key]["name"] for name, key in zip(rendered, keys, strict=True))
    memes = held_out_memes(workspace)
    real = names([(meme.picture, None) for meme in memes])
    checked = pd.read_csv(OWN_DATA / "templates.csv", index_col="file").template
    agreed = sum(
        name is not None and name == checked.get(Path(str(meme.picture)).stem)
        for name, meme in zip(real, memes, strict=True)
    )
    yield (
        "## Naming templates\n\nThe real memes are the test memes, "
        "most of which use no known template. "
        "Their names are model-labelled, by looking at each named meme beside its template."
    )
    rows = (
        (title, len(found), hits, len(found) - found.count(None) - hits, found.count(None))
        for title, found, hits in (("Rendered", rendered, right), ("Real", real, agreed))
    )
    yield table(("Memes", "n", "Named rightly", "Named wrongly", "Unknown"), rows)
