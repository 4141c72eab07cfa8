"""What the papers' systems share: a trained network on top of frozen backbones."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memeapp.encoders.wording import normalise
from memeapp.media.pictures import Floats, tiles
from memeapp.papers.backbones import Backbones
from memeapp.schema.errors import BundleError, UsageError
from memeapp.schema.features import Features
from memeapp.schema.validation import model
from memeapp.stages import Stages
from memeapp.store.manifest import Bundle
from memeapp.store.network import Arrays, Network
from memeapp.verdicts.methods import Method, over_passages

WORDS = 40  # that a network reads at a time


class System(Method):
    def __init__(self, bundle: Bundle, stages: Stages) -> None:
        super().__init__(bundle, stages)
        self.settings, requires = bundle.settings, bundle.manifest.requires
        self.backbones = Backbones(stages, requires)
        self.network = Network(bundle, "network")
        # Keypoints come from the one face finder, so its version cannot be chosen.
        if "faces" in requires and requires["faces"] != stages.bundle("faces").manifest.version:
            raise BundleError(
                f'Bundle "{self.name}" was trained on "faces" {requires["faces"]}, and another '
                "version is in use. Train it again."
            )


@model
class Calibration:
    """Which columns of a network's output are one task's, and how they become its logits."""

    columns: tuple[int, int]
    scale: float
    shift: tuple[float, ...]

    def logits(self, outputs: Floats) -> Floats:
        return np.asarray(outputs[:, slice(*self.columns)] * self.scale + self.shift)


@model
class _Calibrations:
    tasks: dict[str, Calibration]


class MemeSystem(System):
    def __init__(self, bundle: Bundle, stages: Stages) -> None:
        super().__init__(bundle, stages)
        self._calibrations = bundle.settings_as(_Calibrations).tasks

    def inputs(self, caption: str, features: Any) -> Arrays:
        """`features` is what `picture_features` gave, or None without a picture."""
        raise NotImplementedError

    def can_read(self, features: Features) -> bool:
        return not features.pictures or self.name in features.by_method

    def logits(self, caption: str, features: Features) -> dict[str, Floats]:
        if not self.can_read(features):
            raise UsageError(f'Method "{self.name}" has not seen this picture. Analyse it again.')
        own, words = features.by_method.get(self.name), caption.split()
        passages = [" ".join(words[a:b]) for a, b in tiles(len(words), WORDS, WORDS // 4)]
        rows = np.array([self.network(*self.inputs(text, own))[0] for text in passages])
        return {
            task.name: over_passages(task, self._calibrations[key].logits(rows))
            for key, task in self.tasks.items()
        }


def words_of(caption: str) -> list[str]:
    return re.findall(r"[^\W_]+", normalise(caption))


def word_ids(caption: str, vocabulary: Mapping[str, int]) -> NDArray[np.int64]:
    """The known words, numbered from 1. Zeros pad the front, so that a reader ends on words."""
    ids = [vocabulary[word] for word in words_of(caption) if word in vocabulary][:WORDS]
    return np.array([0] * (WORDS - len(ids)) + ids)


def numbered(words: list[Any]) -> dict[Any, int]:
    return {word: index for index, word in enumerate(words, 1)}
