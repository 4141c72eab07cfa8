"""What the papers' systems share: a trained network on top of frozen backbones."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memeapp.encoders.wording import normalise
from memeapp.media.pictures import Floats, tiles
from memeapp.papers.backbones import Backbones
from memeapp.schema.errors import UsageError
from memeapp.schema.results import Features
from memeapp.stages import Stages
from memeapp.store.manifest import Bundle
from memeapp.store.network import Arrays, Network
from memeapp.verdicts.methods import Method, over_passages

WORDS = 40  # that a network reads at a time


class System(Method):
    def __init__(self, bundle: Bundle, stages: Stages) -> None:
        super().__init__(bundle)
        self.stages, self.settings = stages, bundle.settings
        self.backbones = Backbones(stages)
        self.network = Network(bundle, "network")


class MemeSystem(System):
    """Each task's rule says which `columns` of the output are its own, and how to calibrate them."""

    def inputs(self, caption: str, seen: Any) -> Arrays:
        """`seen` is what `see` gave, or None without a picture."""
        raise NotImplementedError

    def logits(self, caption: str, features: Features) -> dict[str, Floats]:
        if features.picture is not None and self.name not in features.seen:
            raise UsageError(f'Method "{self.name}" has not seen this picture. Analyse it again.')
        seen, words = features.seen.get(self.name), caption.split()
        passages = [" ".join(words[a:b]) for a, b in tiles(len(words), WORDS, WORDS // 4)]
        rows = np.array([self.network(*self.inputs(text, seen))[0] for text in passages])
        return {
            task: over_passages(task, calibrated(rows, rule)) for task, rule in self.tasks.items()
        }


def calibrated(outputs: Floats, rule: Mapping[str, Any]) -> Floats:
    return np.asarray(outputs[:, slice(*rule["columns"])] * rule["scale"] + rule["shift"])


def words_of(caption: str) -> list[str]:
    return re.findall(r"[^\W_]+", normalise(caption))


def word_ids(caption: str, vocabulary: Mapping[str, int]) -> NDArray[np.int64]:
    """The known words, numbered from 1. Zeros pad the front, so that a reader ends on words."""
    ids = [vocabulary[word] for word in words_of(caption) if word in vocabulary][:WORDS]
    return np.array([0] * (WORDS - len(ids)) + ids)


def numbered(words: list[Any]) -> dict[Any, int]:
    return {word: index for index, word in enumerate(words, 1)}
