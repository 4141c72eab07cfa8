"""A method is a bundle that answers some of the tasks. The default heads answer the rest."""

from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors.numpy import load_file

from memeapp.models.manifest import Bundle
from memeapp.pictures import Floats, Picture
from memeapp.results import Face, Features
from memeapp.tasks import MISOGYNY_TYPES

if TYPE_CHECKING:
    from memeapp.ocr.engines import Engine

WIDTH = 768
# What each set of heads reads, of the picture's vector followed by the caption's.
MODES = {"both": slice(0, 2 * WIDTH), "text": slice(WIDTH, 2 * WIDTH), "picture": slice(0, WIDTH)}
# One hateful passage makes a whole caption hateful. Other tasks take the passages' mean.
_BY_WORST_PASSAGE = ("offence", "misogyny", *MISOGYNY_TYPES)


class Method:
    """Each step leaves the default's answer alone unless a subclass covers it."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.name = bundle.manifest.name
        self.tasks: dict[str, dict[str, Any]] = bundle.settings.get("tasks", {})

    def engine(self) -> "Engine | None":
        return None

    def see(self, picture: Picture) -> Any:
        """The work on the picture, which a caption edit need not repeat."""
        return None

    def logits(self, caption: str, features: Features) -> dict[str, Floats]:
        return {}

    def face(self, picture: Picture, keypoints: Floats, default: Face) -> Face:
        return default


class Heads(Method):
    """Linear heads on the encoders' vectors: one set each for both, text alone and picture alone."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self._weights = load_file(bundle.file("heads.safetensors"))

    def logits(self, caption: str, features: Features) -> dict[str, Floats]:
        mode, passages = head_inputs(features)
        found = {}
        for task in self.tasks:
            logits = (
                passages @ self._weights[f"{task}.{mode}.weight"]
                + self._weights[f"{task}.{mode}.bias"]
            )
            found[task] = over_passages(task, logits)
        return found


def over_passages(task: str, logits: Floats) -> Floats:
    return np.asarray(logits.max(0) if task in _BY_WORST_PASSAGE else logits.mean(0))


def head_inputs(features: Features) -> tuple[str, Floats]:
    """The mode, and a row for each passage of the caption."""
    picture, caption = features.picture, features.caption
    if picture is None:
        return "text", np.asarray(caption)
    if caption is None:
        return "picture", picture[None]
    return "both", np.hstack([np.tile(picture, (len(caption), 1)), caption])
