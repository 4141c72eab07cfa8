"""The one shape that every meme and text dataset is read into."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from memeapp.schema.tasks import MISOGYNY_TYPES


@dataclass(frozen=True)
class Example:
    source: str
    split: str  # train, validation or test
    text: str
    # A class index, a level from 0 to 3, or 0 and 1. A task that nobody labelled is absent.
    labels: dict[str, int]
    picture: Path | None = None

    def label(self, task: str) -> int | None:
        """A meme without misogyny has none of its types, whether or not they were labelled."""
        if task in MISOGYNY_TYPES and self.labels.get("misogyny") == 0:
            return 0
        return self.labels.get(task)


def in_split(examples: Iterable[Example], split: str) -> list[Example]:
    return [example for example in examples if example.split == split]
