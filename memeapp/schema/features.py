"""The encoders' vectors. They let results be searched and learnt from without the pictures."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LAYOUT_SIDE = 16
Vectors = NDArray[np.float32]


class BundleId(NamedTuple):
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}/{self.version}"


@dataclass(frozen=True, eq=False)
class Features:
    """Vectors are held by the encoder that made them, as those of two encoders do not compare.

    The default heads' encoder comes first, and only its vectors are stored with a result.
    """

    pictures: Mapping[BundleId, Vectors] = field(default_factory=dict)  # (width,), of unit length
    captions: Mapping[BundleId, Vectors] = field(default_factory=dict)  # (passages, width)
    layout: NDArray[np.uint8] | None = None  # (16, 16): the picture in grey, to match templates by
    by_method: Mapping[str, Any] = field(default_factory=dict)  # a paper's own picture features
    fingerprint: str | None = None  # packed; to know its reposts by
    scenes: tuple["SceneFeatures", ...] = ()  # of a clip; the rest is its main scene's

    @property
    def picture(self) -> Vectors | None:
        return next(iter(self.pictures.values()), None)

    @property
    def caption(self) -> Vectors | None:
        return next(iter(self.captions.values()), None)

    def to_dict(self) -> dict[str, Any]:
        held = {"picture": self.pictures, "caption": self.captions}
        return {
            "picture": _packed(self.picture, "<f2"),
            "caption": _packed(None if self.caption is None else self.caption.mean(0), "<f2"),
            "layout": _packed(self.layout, "u1"),
            **({"fingerprint": self.fingerprint} if self.fingerprint else {}),
            "encoders": {part: str(next(iter(by))) for part, by in held.items() if by},
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Features":
        def vectors(part: str, *shape: int) -> dict[BundleId, Vectors]:
            if stored[part] is None:
                return {}
            encoder = BundleId(*stored["encoders"][part].split("/"))
            return {encoder: _unpacked(stored[part], "<f2", *shape).astype(np.float32)}

        try:
            layout = stored["layout"] and _unpacked(stored["layout"], "u1", *[LAYOUT_SIDE] * 2)
            pictures, captions = vectors("picture", -1), vectors("caption", 1, -1)
            return cls(pictures, captions, layout, fingerprint=stored.get("fingerprint"))
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"the features are damaged ({error!r})") from error


@dataclass(frozen=True, eq=False)
class SceneFeatures:
    frame: int
    spans: tuple[tuple[float, float], ...]  # when it is on screen, in seconds
    weight: float  # those seconds in all, or none for a blank screen
    caption: str
    features: Features


def _packed(array: NDArray[Any] | None, dtype: str) -> str | None:
    return None if array is None else base64.b64encode(array.astype(dtype).tobytes()).decode()


def _unpacked(text: str, dtype: str, *shape: int) -> NDArray[Any]:
    return np.frombuffer(base64.b64decode(text), dtype).reshape(shape)
