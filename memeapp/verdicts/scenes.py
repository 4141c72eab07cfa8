"""A clip's logits, from those of its scenes."""

from collections.abc import Mapping, Sequence

import numpy as np

from memeapp.media.pictures import Floats
from memeapp.schema.tasks import task_named

Logits = Mapping[str, Floats]


def over_scenes(
    whole: Logits, scenes: Sequence[Logits], seconds: Sequence[float]
) -> dict[str, Floats]:
    """Harm takes the worst scene, and every other task follows the time on screen.

    `whole` is for all captions as one, since an insult can be spread over several scenes.
    """
    candidates = [*scenes, whole]
    combined = {}
    for name in whole:
        task = task_named(name)
        if task.parent in whole:  # a kind of harm means something only where the harm is
            combined[name] = max(candidates, key=lambda each: each[task.parent or ""][0])[name]
        elif task.worst_passage:
            combined[name] = np.max([each[name] for each in candidates], axis=0)
        else:
            weights = np.add(seconds, 1e-6)
            combined[name] = np.average([each[name] for each in scenes], 0, weights)
    return combined
