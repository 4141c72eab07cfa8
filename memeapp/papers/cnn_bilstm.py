"""GloVe, convolutions and a BiLSTM, fused with VGG-16's features."""

import numpy as np

from memeapp.media.pictures import Floats, Picture
from memeapp.papers.system import MemeSystem, numbered, word_ids
from memeapp.stages import Stages
from memeapp.store.manifest import Bundle
from memeapp.store.network import Arrays


class CnnBilstm(MemeSystem):
    def __init__(self, bundle: Bundle, stages: Stages) -> None:
        super().__init__(bundle, stages)
        self._vocabulary = numbered(self.settings["words"].split())

    def picture_features(self, picture: Picture) -> Floats:
        return self.backbones.pooled("vgg16", picture, self.settings["side"])

    def inputs(self, caption: str, features: Floats | None) -> Arrays:
        vector = np.zeros(self.settings["width"], np.float32) if features is None else features
        return word_ids(caption, self._vocabulary), vector
