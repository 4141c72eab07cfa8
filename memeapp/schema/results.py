"""What an analysis returns. `Analysis.to_dict()` is one line of the JSON Lines output."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

FORMAT = 1
LAYOUT_SIDE = 16
Box = tuple[int, int, int, int]  # left, top, right, bottom, in pixels of the upright picture


@dataclass(frozen=True)
class Line:
    text: str
    box: Box
    score: float
    role: str = "caption"  # or "watermark" or "furniture", which the caption leaves out
    frame: int = 0


@dataclass(frozen=True)
class Caption:
    value: str
    lines: tuple[Line, ...] = ()
    unreadable: bool = False  # the picture has writing that the OCR could not make out


@dataclass(frozen=True)
class Choice:
    """One label out of several."""

    label: str
    scores: dict[str, float]
    unsure: bool

    @classmethod
    def among(
        cls, labels: Sequence[str], scores: NDArray[Any], sure_above: float, weights: Any = 1.0
    ) -> "Choice":
        """`weights` favour rare labels in the choice, and leave the probabilities as they are."""
        best = int(np.argmax(scores * np.asarray(weights)))
        named = {label: round(float(score), 4) for label, score in zip(labels, scores, strict=True)}
        return cls(labels[best], named, bool(scores[best] < sure_above))


@dataclass(frozen=True)
class Flag:
    present: bool
    score: float
    unsure: bool


@dataclass(frozen=True)
class Graded(Flag):
    level: int  # 0 exactly when not present


@dataclass(frozen=True)
class Emotion:
    humour: Graded
    sarcasm: Graded
    offence: Graded
    motivation: Graded


@dataclass(frozen=True)
class MisogynyType(Flag):
    reliable: bool  # false where too few memes of the type were there to learn from


@dataclass(frozen=True)
class Misogyny(Flag):
    types: dict[str, MisogynyType]


@dataclass(frozen=True)
class Face:
    box: Box
    keypoints: tuple[tuple[float, float], ...]
    expression: Choice
    sentiment: Choice  # from keypoints and pixels
    keypoint_sentiment: Choice  # from keypoints alone


@dataclass(frozen=True, eq=False)
class Features:
    """The encoders' vectors. They let results be searched and learnt from without the pictures."""

    picture: NDArray[np.float32] | None  # (768,), of unit length
    caption: NDArray[np.float32] | None  # (windows, 768): a long caption has several
    layout: NDArray[np.uint8] | None = None  # (16, 16): the picture in grey, to match templates by
    seen: Mapping[str, Any] = field(default_factory=dict)  # by each paper method; never stored

    def to_dict(self) -> dict[str, str | None]:
        caption = None if self.caption is None else self.caption.mean(0)
        return {
            "picture": _packed(self.picture, "<f2"),
            "caption": _packed(caption, "<f2"),
            "layout": _packed(self.layout, "u1"),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, str | None]) -> "Features":
        return cls(
            _unpacked(stored["picture"], "<f2", np.float32, (768,)),
            _unpacked(stored["caption"], "<f2", np.float32, (1, 768)),
            _unpacked(stored["layout"], "u1", np.uint8, (LAYOUT_SIDE, LAYOUT_SIDE)),
        )


@dataclass(frozen=True)
class Analysis:
    """A part that was not asked for, or a failed file's, is None."""

    source: str | None = None
    status: str = "ok"
    error: str | None = None
    notes: tuple[str, ...] = ()
    width: int | None = None
    height: int | None = None
    frames: tuple[int, ...] = ()  # those that were read; the verdicts and faces use the first
    text: Caption | None = None
    sentiment: Choice | None = None
    emotion: Emotion | None = None
    feeling: Choice | None = None
    misogyny: Misogyny | None = None
    custom: dict[str, Flag] = field(default_factory=dict)  # labels of an adapted bundle's own
    faces: tuple[Face, ...] | None = None
    bundles: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # those that differ from the defaults
    features: Features | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **_plain(self)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Analysis":
        analysis: Analysis = _typed(cls, stored)
        return analysis


def _typed(kind: Any, value: Any) -> Any:
    """The reverse of `_plain`, led by the annotations."""
    origin, parts = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin is UnionType:
        return _typed(parts[0], value)
    if kind is Features:
        return Features.from_dict(value)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{part.name: _typed(part.type, value[part.name]) for part in fields(kind)})
    if origin is dict:
        return {key: _typed(parts[1], item) for key, item in value.items()}
    return tuple(_typed(parts[0], item) for item in value) if origin is tuple else value


def _plain(value: Any) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Features):
        return value.to_dict()
    if is_dataclass(value):
        return {part.name: _plain(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value]


def _packed(array: NDArray[Any] | None, stored: str) -> str | None:
    return None if array is None else base64.b64encode(array.astype(stored).tobytes()).decode()


def _unpacked(text: str | None, stored: str, dtype: Any, shape: tuple[int, ...]) -> Any:
    return (
        None
        if text is None
        else np.frombuffer(base64.b64decode(text), stored).astype(dtype).reshape(shape)
    )
