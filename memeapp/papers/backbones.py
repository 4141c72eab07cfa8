"""The pretrained networks that the papers build on. Each is pulled when it is first needed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from memeapp.media.pictures import Floats, Picture
from memeapp.stages import Stages
from memeapp.store.network import Network
from memeapp.verdicts.rules import softmax

TOKENS = 64
REGIONS = 10
_LEAST_REGION = 0.7


@dataclass(frozen=True)
class Regions:
    classes: NDArray[np.intp]  # COCO's
    vectors: Floats  # (regions, 260): the detector's state, then centre and size


class Backbones:
    def __init__(self, stages: Stages, versions: Mapping[str, str] | None = None) -> None:
        """`versions` are those that a system was trained on; by default, those in use."""
        self._stages, self._versions = stages, versions or {}

    def pooled(self, name: str, picture: Picture, side: int) -> Floats:
        """A CNN's last feature map, averaged."""
        return self._network(name)(picture.resized(side, side))[0]

    def regions(self, picture: Picture, side: int) -> Regions:
        """The surest detected objects."""
        states, logits, boxes = self._network("detr")(picture.resized(side, side))
        scores = softmax(logits)[:, :-1]  # the last class is "no object"
        best = np.argsort(-scores.max(1), kind="stable")[:REGIONS]
        best = best[scores[best].max(1) >= _LEAST_REGION]
        return Regions(scores[best].argmax(1), np.hstack([states, boxes])[best])

    def token_ids(self, caption: str) -> list[int]:
        tokenizer = self._stages.once(_tokenizer, self._stages, self._versions.get("bert"))
        return list(tokenizer.encode(caption).ids)

    def token_states(self, caption: str) -> Floats:
        """BERT's (tokens, 768)."""
        return self._network("bert")(np.array(self.token_ids(caption)))[0]

    def _network(self, name: str) -> Network:
        return self._stages.once(_network, self._stages, name, self._versions.get(name))


def _network(stages: Stages, name: str, version: str | None) -> Network:
    return Network(stages.bundle(name, version), name)


def _tokenizer(stages: Stages, version: str | None) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(stages.bundle("bert", version).file("tokenizer.json")))
    tokenizer.enable_truncation(TOKENS)
    return tokenizer
