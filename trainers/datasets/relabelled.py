"""Our model labels for jokes and posts of the public sets, which label only one or two tasks."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from trainers.datasets import OWN_DATA
from trainers.datasets.examples import HATE_OR_MISOGYNY, Example, model_labels

_PEOPLES = (HATE_OR_MISOGYNY, "hate", "misogyny", "feeling")  # where people gave these, they stand


def key_of(text: str) -> str:
    """The table holds no dataset's texts."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def relabelled(examples: Sequence[Example]) -> list[Example]:
    """Those that we have labelled too."""
    rows = pd.read_csv(OWN_DATA / "posts.csv", dtype=str).to_dict("records")
    ours = {row["key"]: model_labels(row) for row in rows}
    return [
        replace(e, labels=labels | _by_people(e), least_levels=False)
        for e in examples
        if (labels := ours.get(key_of(e.text)))
    ]


def _by_people(example: Example) -> dict[str, int]:
    return {task: value for task, value in example.labels.items() if task in _PEOPLES}
