"""What an analysis returns. `Analysis.to_dict()` is one line of the JSON Lines output."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, GetPydanticSchema, PlainSerializer, PlainValidator

from memeapp.schema.features import Features
from memeapp.schema.migrations import RESULT_FORMAT, migrated_result
from memeapp.schema.tasks import OWN, TASKS, Task, flags_of, own_task
from memeapp.schema.validation import model, parsed, plain

Box = tuple[int, int, int, int]  # left, top, right, bottom, in pixels of the upright picture
_ONLY_IF_SET = Field(exclude_if=lambda value: value is None)


@model
class Line:
    text: str
    box: Box
    score: float
    role: str = "caption"  # or "watermark" or "furniture", which the caption leaves out
    frame: int = 0


@model
class Caption:
    value: str
    lines: tuple[Line, ...] = ()
    unreadable: bool = False  # the picture has writing that the OCR could not make out
    # Of that writing, where known: cyrillic, arabic, devanagari or other.
    unread_scripts: Annotated[tuple[str, ...] | None, _ONLY_IF_SET] = None
    unread_boxes: Annotated[tuple[Box, ...] | None, _ONLY_IF_SET] = None  # of a still picture


def best_label(scores: NDArray[Any], weights: Any) -> NDArray[np.intp]:
    """`weights` favour rare labels in the choice, and leave the probabilities as they are."""
    return np.asarray((scores * np.asarray(weights)).argmax(-1))


@model
class Choice:
    """One label out of several."""

    label: str
    scores: dict[str, float]
    unsure: bool

    @classmethod
    def among(
        cls, labels: Sequence[str], scores: NDArray[Any], sure_above: float, weights: Any = 1.0
    ) -> "Choice":
        best = int(best_label(scores, weights))
        named = {label: round(float(score), 4) for label, score in zip(labels, scores, strict=True)}
        return cls(labels[best], named, bool(scores[best] < sure_above))


@model
class Flag:
    """The answer to a flag or a graded task. A key that its task has no use for is left out."""

    present: bool
    score: float
    unsure: bool
    level: Annotated[int | None, _ONLY_IF_SET] = None  # 0 exactly when not present
    reliable: Annotated[bool | None, _ONLY_IF_SET] = None  # of a child: it had examples enough
    types: Annotated[dict[str, "Flag | None"] | None, _ONLY_IF_SET] = None  # misogyny's children
    targets: Annotated[dict[str, "Flag | None"] | None, _ONLY_IF_SET] = None  # any other task's

    @property
    def children(self) -> dict[str, "Flag | None"]:
        return self.types or self.targets or {}

    def reaches(self, level: int) -> bool:
        return (self.level or self.present) >= level


Verdict = Choice | Flag
Member = TypeVar("Member")


class Group(dict[str, Member]):
    """The flags of one part, by name or as attributes. One that nothing answered is None."""

    def __getattr__(self, name: str) -> Member:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def _whole_group(part: str, flags: Mapping[str, Flag | None]) -> Group[Flag | None]:
    return Group({task.name: None for task in flags_of(part)} | dict(flags))


def _features(value: Any) -> Features:
    return value if isinstance(value, Features) else Features.from_dict(value)


_AS_DICT = GetPydanticSchema(lambda _, handler: handler(dict[str, Flag | None]))
Emotion = Annotated[Group[Flag | None], _AS_DICT, AfterValidator(partial(_whole_group, "emotion"))]
Harm = Annotated[Group[Flag | None], _AS_DICT, AfterValidator(partial(_whole_group, "harm"))]
StoredFeatures = Annotated[Features, PlainValidator(_features), PlainSerializer(Features.to_dict)]


@model
class Face:
    box: Box
    keypoints: tuple[tuple[float, float], ...]
    expression: Choice
    sentiment: Choice  # from keypoints and pixels
    keypoint_sentiment: Choice  # from keypoints alone


@model
class SecondOpinion:
    model: str
    flagged: bool | None = None
    labels: dict[str, Any] = field(default_factory=dict)
    reason: str | None = None
    policy: Annotated[str | None, _ONLY_IF_SET] = None  # a digest of the rules that it was given
    overruled: Annotated[tuple[str, ...] | None, _ONLY_IF_SET] = None  # our reasons, if it cleared


@model
class BlocklistMatch:
    id: int
    note: str | None = None


@model
class Scene:
    start: float  # seconds
    end: float
    text: str | None = None
    risk: float | None = None


@model
class Analysis:
    """What was not asked for, what no bundle answers, and a failed file's parts are None."""

    source: str | None = None
    status: Literal["ok", "error"] = "ok"
    error: str | None = None
    notes: tuple[str, ...] = ()
    width: int | None = None
    height: int | None = None
    frames: tuple[int, ...] = ()  # those that were read; the verdicts and faces use the first
    text: Caption | None = None
    post: str | None = None  # the text posted beside the meme
    language: str | None = None  # the caption's ISO 639-1 code
    flagged: bool | None = None
    risk: float | None = None  # the probability that a person should look
    reasons: tuple[str, ...] | None = None  # why it is flagged, strongest first
    sentiment: Choice | None = None
    emotion: Emotion | None = None
    feeling: Choice | None = None
    misogyny: Flag | None = None
    harm: Harm | None = None
    custom: dict[str, Flag | Choice] = field(default_factory=dict)  # the user's own labels
    second_opinion: SecondOpinion | None = None
    blocklist: tuple[BlocklistMatch, ...] | None = None
    faces: tuple[Face, ...] | None = None
    scenes: tuple[Scene, ...] | None = None
    metadata: dict[str, Any] | None = None
    path: str | None = None  # where the file really is; a result file has it, so as to resume
    sha256: str | None = None  # of the file, in a batch
    bundles: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # those that differ from the defaults
    features: StoredFeatures | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {"format": RESULT_FORMAT, **plain(self)}

    def _repr_html_(self) -> str:
        """What a notebook calls to draw it."""
        from memeapp.pages.notebook import drawn

        return drawn(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Analysis":
        """From this release's format or any earlier one."""
        return parsed(cls, migrated_result(stored))

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """Every answer that it has, by the name of its task."""
        found: dict[str, Verdict | None] = {}
        for task in TASKS.values():
            if task.parent:
                parent = found[task.parent]
                found[task.name] = (
                    parent.children.get(task.name) if isinstance(parent, Flag) else None
                )
            elif _is_grouped(task):
                found[task.name] = (getattr(self, task.part) or {}).get(task.name)
            else:
                found[task.name] = getattr(self, task.name)
        found |= {own_task(label).name: flag for label, flag in self.custom.items()}
        return {name: verdict for name, verdict in found.items() if verdict}

    @property
    def own_labels(self) -> list[Task]:
        """The tasks that `custom` answers."""
        return [
            own_task(label, verdict.scores if isinstance(verdict, Choice) else ())
            for label, verdict in self.custom.items()
        ]


def verdict_fields(verdicts: Mapping[str, Verdict]) -> dict[str, Any]:
    """The reverse of `Analysis.verdicts`: the fields that hold these answers, and no others."""
    fields: dict[str, Any] = {}
    for task in (task for task in TASKS.values() if not task.parent):
        verdict = verdicts.get(task.name)
        if isinstance(verdict, Flag) and task.children:
            children: Any = {child.name: verdicts.get(child.name) for child in task.children}
            held = {"types" if task.name == "misogyny" else "targets": children}
            verdict = replace(verdict, **held)
        if not _is_grouped(task):
            fields[task.name] = verdict
        elif verdict:
            fields[task.part] = (fields.get(task.part) or {}) | {task.name: verdict}
        else:
            fields.setdefault(task.part, None)
    own = {name.removeprefix(f"{OWN}_"): v for name, v in verdicts.items() if name not in TASKS}
    return fields | {OWN: own}


def _is_grouped(task: Task) -> bool:
    """A choice, and a flag that is a part by itself, have a field of their own."""
    return task.kind != "choice" and task.name != task.part
