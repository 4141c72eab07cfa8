"""Hands a caption to the encoder that knows its language."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from memeapp.encoders.language import LanguageEncoder
from memeapp.encoders.languages import Languages
from memeapp.media.pictures import Floats

MULTILINGUAL = "multilingual"  # the bundle


@dataclass(frozen=True)
class StandIn:
    """An encoder that gives an English one's vectors for other languages."""

    languages: Collection[str] = ()
    load: Callable[[], LanguageEncoder | None] = lambda: None  # None if it cannot be had


class CaptionEncoder:
    def __init__(self, english: LanguageEncoder, stand_in: StandIn) -> None:
        self._english, self._stand_in = english, stand_in
        # Encoding, the result's language and its notes all ask about the same caption.
        self.languages = lru_cache(64)(self._languages)

    def uses_stand_in(self, caption: str) -> bool:
        return bool(self.languages(caption).known_parts) and self._stand_in.load() is not None

    def encode(self, caption: str, like: str | None = None) -> Floats | None:
        """(passages, width), or None for an empty caption. `like` is a text of its language."""
        languages = self.languages(like or caption)
        if not (languages.known_parts and (stand_in := self._stand_in.load())):
            return self._english.encode(caption)
        if languages.main != "en":
            return stand_in.encode(caption)
        # Each part also counts alone, so that an English opening cannot drown it.
        parts = languages.known_parts if like is None else self.languages(caption).known_parts
        found = [self._english.encode(caption), *map(stand_in.encode, parts)]
        passages = [vectors for vectors in found if vectors is not None]
        return np.vstack(passages) if passages else None

    def _languages(self, caption: str) -> Languages:
        return self._english.languages(caption, self._stand_in.languages)
