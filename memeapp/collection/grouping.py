"""Groups memes by template, names the known ones, and finds near-duplicates."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from memeapp.media.pictures import Floats
from memeapp.store.manifest import Bundle

Rows = NDArray[np.intp]
# Each pair is the least likeness of layouts, then of vectors. The vectors alone would also
# match another picture of the same person, and the layouts alone any two dark pictures.
_DUPLICATE, _TEMPLATE = (0.9, 0.93), (0.85, 0.7)
_BLOCK = 512


def layout_vectors(layouts: NDArray[np.uint8]) -> Floats:
    """Unit vectors of the middle rows, where captions seldom are."""
    middle = layouts[:, 3:-3].reshape(len(layouts), 160).astype(np.float32)
    middle -= middle.mean(1, keepdims=True)
    return np.asarray(middle / np.linalg.norm(middle, axis=1, keepdims=True).clip(1))


def near_duplicates(layouts: Floats, vectors: Floats, captions: list[str]) -> Rows:
    """For each meme, the first one that has its picture and nearly its words."""
    words = [frozenset(caption.lower().split()) for caption in captions]
    return _leaders(
        layouts,
        vectors,
        _DUPLICATE,
        lambda a, b: len(words[a] & words[b]) >= 0.6 * len(words[a] | words[b]),
    )


def same_template(layouts: Floats, vectors: Floats) -> Rows:
    return _leaders(layouts, vectors, _TEMPLATE, lambda a, b: True)


def template_likeness(
    known: Mapping[str, NDArray[Any]], layouts: Floats, vectors: Floats
) -> Floats:
    """(memes, templates)."""
    by_layout = layouts @ layout_vectors(known["layouts"]).T
    return np.asarray(by_layout + 2 * vectors @ known["vectors"].T.astype(np.float32))


def template_names(bundle: Bundle, layouts: Floats, vectors: Floats) -> list[str | None]:
    known = load_file(bundle.file("templates.safetensors"))
    margins = template_likeness(known, layouts, vectors) - known["least"]
    return [bundle.settings["names"][row.argmax()] if row.max() > 0 else None for row in margins]


def _leaders(
    layouts: Floats, vectors: Floats, least: tuple[float, float], alike: Callable[[int, int], bool]
) -> Rows:
    """Each meme joins the first leader that it matches, so groups cannot creep through chains."""
    leaders = np.full(len(layouts), -1)
    for start in range(0, len(layouts), _BLOCK):
        close = layouts[start : start + _BLOCK] @ layouts[start:].T >= least[0]
        for index, row in enumerate(close, start):
            if leaders[index] < 0:
                others = np.flatnonzero(row & (leaders[start:] < 0)) + start
                others = others[vectors[others] @ vectors[index] >= least[1]]
                leaders[[index, *(other for other in others if alike(index, other))]] = index
    return leaders
