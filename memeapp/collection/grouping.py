"""Groups memes by template, names the known ones, and finds near-duplicates."""

import sqlite3
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from memeapp.media.pictures import Floats
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.reposts.index import RepostIndex
from memeapp.reposts.matching import same_meme
from memeapp.store.manifest import Bundle

Rows = NDArray[np.intp]
# How alike two memes of one template must be. The vectors alone would also
# match another picture of the same person, and the layouts alone any two dark pictures.
LEAST_BY_LAYOUT, LEAST_BY_VECTOR = 0.85, 0.7
_BLOCK = 512


class Originals:
    """Groups reposts as they arrive, in a time that does not grow with their number.

        originals = Originals(connection, lambda meme: fingerprint_of(result_numbered(meme)))
        group = originals.of(meme, fingerprint_of(result))

    Call `of` once for each new meme, inside the transaction that stores it. It keeps the table
    `repost_keys`, and never commits. `load` is asked only for earlier memes that `of` returned.
    A meme is compared with originals alone, so a group cannot creep through a chain of changes.
    """

    def __init__(
        self, connection: sqlite3.Connection, load: Callable[[int], Fingerprint | None]
    ) -> None:
        self._index, self._load = RepostIndex(connection), load
        self._index.create()

    def of(self, meme: int, fingerprint: Fingerprint | None) -> int:
        """The earlier meme of which this one is a repost, or else its own number."""
        if fingerprint is None:
            return meme
        for earlier in self._index.candidates(fingerprint):
            if (original := self._load(earlier)) and same_meme(original, fingerprint):
                return earlier
        self._index.add(meme, fingerprint)
        return meme


def layout_vectors(layouts: NDArray[np.uint8]) -> Floats:
    """Unit vectors of the middle rows, where captions seldom are."""
    middle = layouts[:, 3:-3].reshape(len(layouts), 160).astype(np.float32)
    middle -= middle.mean(1, keepdims=True)
    return np.asarray(middle / np.linalg.norm(middle, axis=1, keepdims=True).clip(1))


def same_template(layouts: Floats, vectors: Floats) -> Rows:
    """Each meme joins the first leader that it matches, so groups cannot creep through chains."""
    leaders = np.full(len(layouts), -1)
    for start in range(0, len(layouts), _BLOCK):
        close = layouts[start : start + _BLOCK] @ layouts[start:].T >= LEAST_BY_LAYOUT
        for index, row in enumerate(close, start):
            if leaders[index] < 0:
                others = np.flatnonzero(row & (leaders[start:] < 0)) + start
                others = others[vectors[others] @ vectors[index] >= LEAST_BY_VECTOR]
                leaders[[index, *others]] = index
    return leaders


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
