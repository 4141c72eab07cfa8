"""A method is a bundle that answers some of the tasks. The default heads answer the rest."""

from typing import Any

import numpy as np

from memeapp.media.pictures import Floats, Picture
from memeapp.ocr.engines import Engine
from memeapp.schema.errors import BundleError
from memeapp.schema.features import BundleId, Features
from memeapp.schema.results import Face
from memeapp.schema.tasks import OWN, TASKS, Task, own_task
from memeapp.stages import Stages
from memeapp.store.manifest import Bundle
from memeapp.verdicts.rules import ChoiceRule, MethodSettings, Rule


class Method:
    """Each step leaves the default's answer alone unless a subclass covers it."""

    picture_encoder: BundleId | None = None  # whose vectors it reads
    caption_encoder: BundleId | None = None

    def __init__(self, bundle: Bundle, stages: Stages) -> None:
        self.bundle, self.name, self.stages = bundle, bundle.manifest.name, stages
        self.declared = bundle.settings_as(MethodSettings)
        # By the name that the bundle has for each.
        self.tasks = {key: task_of(key, rule) for key, rule in self.declared.tasks.items()}
        self.rules = {task.name: self.declared.tasks[key] for key, task in self.tasks.items()}
        for task in self.tasks.values():
            if not _suits(self.rules[task.name], task):
                raise BundleError(
                    f'Bundle "{self.name}" has a rule that does not suit {task.name}.'
                )

    @classmethod
    def check_extras(cls) -> None:
        """Raises if a package or program that it needs is missing. It needs no bundle."""

    def engine(self) -> Engine | None:
        return None

    def picture_features(self, picture: Picture) -> Any:
        """Its own work on the picture, which a caption edit need not repeat."""
        return None

    def can_read(self, features: Features) -> bool:
        """Whether they hold what it needs of their picture."""
        return True

    def logits(self, caption: str, features: Features) -> dict[str, Floats]:
        """By the name of each task that it answers."""
        return {}

    def face(self, picture: Picture, keypoints: Floats, default: Face) -> Face:
        return default


def task_of(key: str, rule: Rule) -> Task:
    categories = rule.labels if isinstance(rule, ChoiceRule) else ()
    if key.removeprefix(f"{OWN}_") in TASKS.keys() - {key}:  # a user's label, named like a task
        return own_task(key.removeprefix(f"{OWN}_"), categories)
    return own_task(key, categories) if key not in TASKS or rule.own else TASKS[key]


def over_passages(task: Task, logits: Floats) -> Floats:
    """One hateful passage makes a whole caption hateful. Other tasks take the passages' mean."""
    return np.asarray(logits.max(0) if task.worst_passage else logits.mean(0))


def _suits(rule: Rule, task: Task) -> bool:
    if isinstance(rule, ChoiceRule):
        return rule.labels == task.labels and len(rule.weights) == task.outputs
    return not task.labels and len(rule.thresholds) == task.outputs
