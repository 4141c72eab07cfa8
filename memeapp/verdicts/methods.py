"""A method is a bundle that answers some of the tasks. The default heads answer the rest."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors.numpy import load_file

from memeapp.media.pictures import Floats, Picture
from memeapp.schema.results import Face, Features
from memeapp.schema.tasks import MISOGYNY_TYPES
from memeapp.store.manifest import Bundle

if TYPE_CHECKING:
    from memeapp.ocr.engines import Engine

WIDTH = 768
# What each set of heads reads, of the picture's vector followed by the caption's.
MODES = {"both": slice(0, 2 * WIDTH), "text": slice(WIDTH, 2 * WIDTH), "picture": slice(0, WIDTH)}
# One hateful passage makes a whole caption hateful. Other tasks take the passages' mean.
_BY_WORST_PASSAGE = ("offence", "misogyny", *MISOGYNY_TYPES)
_HATEFUL = -1.0  # a logit, just under the default threshold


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
        return {
            task: over_passages(task, head_logits(self._weights, task, mode, passages))
            for task in self.tasks
        }


def head_logits(weights: Mapping[str, Floats], task: str, mode: str, rows: Floats) -> Floats:
    logits = rows @ weights[f"{task}.{mode}.weight"] + weights[f"{task}.{mode}.bias"]
    if (task, mode) == ("misogyny", "both"):
        # A picture never excuses a hateful caption. For milder ones this floor falls away.
        alone = head_logits(weights, task, "text", rows[:, MODES["text"]])
        return np.maximum(logits, np.minimum(alone, 2 * alone - _HATEFUL))
    return logits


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
