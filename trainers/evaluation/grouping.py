"""The naming of templates."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from memeapp.analyzer import Analyzer
from memeapp.collection.grouping import layout_vectors, template_names
from trainers.datasets import OWN_DATA
from trainers.evaluation.markdown import table
from trainers.evaluation.verdicts import held_out_memes
from trainers.features.vectors import analyses
from trainers.workspace import Workspace


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    """On real memes only: a rendered one has the very blank that made its template's signature."""
    memes = held_out_memes(workspace)
    results = analyses(workspace, analyzer, [(meme.picture, None) for meme in memes])
    seen = [result.features for result in results if result.features]
    layouts = layout_vectors(np.array([features.layout for features in seen]))
    vectors = np.array([features.picture for features in seen])
    names = template_names(workspace.store.get("templates"), layouts, vectors)
    checked = pd.read_csv(OWN_DATA / "templates.csv", index_col="file").template
    right = sum(
        name is not None and name == checked.get(Path(str(meme.picture)).stem)
        for name, meme in zip(names, memes, strict=True)
    )
    unknown = names.count(None)
    yield (
        "## Naming templates\n\nMET-Meme's test memes, most of which use no known template. "
        "Their names are model-labelled, by looking at each named meme beside its template."
    )
    row = (len(names), right, len(names) - unknown - right, unknown)
    yield table(("Memes", "Named rightly", "Named wrongly", "Unknown"), [row])
