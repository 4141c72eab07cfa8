"""Linear heads on the encoders' vectors: one set each for both, text alone and picture alone."""

from collections.abc import Mapping

import numpy as np
from safetensors.numpy import load_file

from memeapp.media.pictures import Floats
from memeapp.schema.errors import BundleError, UsageError
from memeapp.schema.features import BundleId, Features
from memeapp.stages import Stages
from memeapp.store.manifest import Bundle
from memeapp.verdicts.methods import Method, over_passages
from memeapp.verdicts.rules import FlagRule, Rule

WEIGHTS = "heads.safetensors"  # TASK.MODE.weight is (width, outputs), and TASK.MODE.bias (outputs,)


class Heads(Method):
    picture_encoder: BundleId
    caption_encoder: BundleId

    def __init__(self, bundle: Bundle, stages: Stages) -> None:
        super().__init__(bundle, stages)
        self.weights = load_file(bundle.file(WEIGHTS))
        try:
            self.picture_encoder = bundle.manifest.required[self.declared.picture_encoder]
            self.caption_encoder = bundle.manifest.required[self.declared.caption_encoder]
        except KeyError as error:
            raise BundleError(f'Bundle "{self.name}" names no version of {error}.') from error

    @property
    def widths(self) -> tuple[int, int]:
        """Of the picture's vector and of the caption's."""
        key = next(iter(self.tasks))
        return len(self.weights[f"{key}.picture.weight"]), len(self.weights[f"{key}.text.weight"])

    def can_read(self, features: Features) -> bool:
        return not features.pictures or self.picture_encoder in features.pictures

    def inputs(self, features: Features) -> tuple[str, Floats]:
        """The mode, and a row for each passage of the caption."""
        picture = self._vectors(features.pictures, self.picture_encoder)
        caption = self._vectors(features.captions, self.caption_encoder)
        if picture is None:
            return "text", np.asarray(caption)
        if caption is None:
            return "picture", picture[None]
        return "both", np.hstack([np.tile(picture, (len(caption), 1)), caption])

    def logits(self, caption: str, features: Features) -> dict[str, Floats]:
        mode, passages = self.inputs(features)
        return {
            task.name: over_passages(
                task,
                head_logits(self.weights, key, mode, passages, floor_of(self.rules[task.name])),
            )
            for key, task in self.tasks.items()
        }

    def _vectors(self, held: Mapping[BundleId, Floats], encoder: BundleId) -> Floats | None:
        if held and encoder not in held:
            raise UsageError(
                f'Bundle "{self.name}" reads vectors of {encoder}, and this result has those of '
                f"{', '.join(map(str, held))}. Analyse the picture again."
            )
        return held.get(encoder)


def modes(picture_width: int, caption_width: int) -> dict[str, slice]:
    """What each set of heads reads, of the picture's vector followed by the caption's."""
    end = picture_width + caption_width
    return {
        "both": slice(0, end),
        "text": slice(picture_width, end),
        "picture": slice(0, picture_width),
    }


def floor_of(rule: Rule | None) -> float | None:
    return rule.floor if isinstance(rule, FlagRule) else None


def head_logits(
    weights: Mapping[str, Floats], task: str, mode: str, rows: Floats, floor: float | None = None
) -> Floats:
    logits = rows @ weights[f"{task}.{mode}.weight"] + weights[f"{task}.{mode}.bias"]
    if mode != "both" or floor is None:
        return logits
    # A picture never excuses a hateful caption. For milder ones the floor falls away.
    captions = rows[:, -len(weights[f"{task}.text.weight"]) :]
    alone = head_logits(weights, task, "text", captions)
    least = np.minimum(alone, 2 * alone - floor)
    if least.shape[1] > 1:  # but it may show that a slightly rude one is a joke
        least[:, 0] = least[:, 1]
    return np.maximum(logits, least)
