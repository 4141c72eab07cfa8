"""The one shape that every meme and text dataset is read into."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memeapp.schema.tasks import TASKS

SPLITS = {"train": "train", "dev": "validation", "val": "validation", "test": "test"}
# Labels that are no task of the product, but that teach one.
PEOPLES_OFFENCE = "people_offence"  # by MET-Meme's annotators
HATE_OR_MISOGYNY = "hate_or_misogyny"  # from sets that count misogyny as hate


@dataclass(frozen=True)
class Example:
    source: str
    split: str  # train, validation, test, or held-out for the rest of a source that is kept out
    text: str
    # A class index, a level from 0 to 3, or 0 and 1. A task that nobody labelled is absent.
    labels: dict[str, int]
    picture: Path | None = None
    least_levels: bool = False  # a level of 2 then means 2 or 3
    language: str = "en"
    for_teacher: str | None = None  # a text with the same labels, to show a teacher instead

    def label(self, task: str) -> int | None:
        """A meme without misogyny has none of its types, whether or not they were labelled."""
        parent = TASKS[task].parent if task in TASKS else None
        return 0 if parent and self.labels.get(parent) == 0 else self.labels.get(task)


def in_split(examples: Iterable[Example], split: str) -> list[Example]:
    return [example for example in examples if example.split == split]


def bare(post: str) -> str:
    """Without the stand-ins that datasets put for users and links, which no meme has."""
    return re.sub(
        r"\[?\b(URL|USER|RT)\b\]?:?|(\brt )?@user|\bhttp\S*|\\x\w\w|\\n", " ", post
    ).strip()


def model_labels(row: Mapping[str, Any]) -> dict[str, int]:
    """From a row of one of our own tables, whose columns are named after the tasks."""
    return {name: task.values.index(str(row[name])) for name, task in TASKS.items() if name in row}
