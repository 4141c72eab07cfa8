"""A transformer over a caption's tokens and a picture's objects, with a vocabulary graph."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from memeapp.encoders.wording import normalise
from memeapp.media.pictures import Floats, Picture
from memeapp.papers.backbones import REGIONS, TOKENS, Regions
from memeapp.papers.system import MemeSystem, numbered
from memeapp.stages import Stages
from memeapp.store.manifest import Bundle
from memeapp.store.network import Arrays

_NO_REGIONS = Regions(np.zeros(0, int), np.zeros((0, 260), np.float32))
_CLUTTER = re.compile(
    r"\b\d{1,2}:\d\d(?::\d\d)?(?: ?[ap]m\b)?|\b\d{1,4}[/.-]\d\d?[/.-]\d{2,4}\b"
    r"|https?://\S+|\b[\w.-]{1,60}\.(?:com|net|org)\b\S*|@\w+"
)


def cleaned(caption: str) -> str:
    """In lower case, without times, dates, sites and user names."""
    return " ".join(_CLUTTER.sub(" ", normalise(caption)).split())


def nodes_of(token_ids: Sequence[int], regions: Regions) -> list[int]:
    """A meme's nodes of the graph: its tokens, and its objects' classes as negative numbers."""
    return [*token_ids, *(-1 - regions.classes).tolist()]


def padded_inputs(
    token_ids: Sequence[int], states: Floats, regions: Regions, vocabulary: Mapping[int, int]
) -> Arrays:
    """Token states, region vectors, and for each of their places its node and if it is filled."""
    tokens, objects = len(token_ids), len(regions.classes)
    filled = np.concatenate([np.arange(TOKENS) < tokens, np.arange(REGIONS) < objects])
    nodes = np.zeros(len(filled), np.int64)
    nodes[filled] = [vocabulary.get(node, 0) for node in nodes_of(token_ids, regions)]
    return (
        np.pad(states.astype(np.float16), [(0, TOKENS - tokens), (0, 0)]),
        np.pad(regions.vectors, [(0, REGIONS - objects), (0, 0)]),
        nodes,
        filled,
    )


class Vgcn(MemeSystem):
    def __init__(self, bundle: Bundle, stages: Stages) -> None:
        super().__init__(bundle, stages)
        self._vocabulary = numbered(list(map(int, self.settings["nodes"].split())))

    def picture_features(self, picture: Picture) -> tuple[Regions, Floats]:
        side = self.settings["side"]
        return self.backbones.regions(picture, 2 * side), self.backbones.pooled(
            "vgg16", picture, side
        )

    def inputs(self, caption: str, features: tuple[Regions, Floats] | None) -> Arrays:
        regions, vector = features or (_NO_REGIONS, np.zeros(self.settings["width"], np.float32))
        text, backbones = cleaned(caption), self.backbones
        ids, states = backbones.token_ids(text), backbones.token_states(text)
        return *padded_inputs(ids, states, regions, self._vocabulary), vector
