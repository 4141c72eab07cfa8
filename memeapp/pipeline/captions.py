"""The text side of a pipeline: a caption with its post, checked, encoded and doubted."""

from dataclasses import dataclass

import numpy as np

from memeapp.encoders.captions import MULTILINGUAL, CaptionEncoder
from memeapp.encoders.wording import normalise
from memeapp.media.pictures import Floats
from memeapp.pipeline import notes
from memeapp.schema.errors import InputError
from memeapp.schema.features import BundleId
from memeapp.schema.results import Caption
from memeapp.stages import Stages

MAX_CAPTION = 20_000  # characters


@dataclass(frozen=True)
class TextSide:
    stages: Stages
    encoders: list[BundleId]
    english_only: bool  # a method reads the words itself, as the papers' do
    post: str | None = None

    def check(self, text: str | None, has_picture: bool) -> None:
        if self.post:
            check_caption(self.post, has_picture, "post")
        if text is not None:
            check_caption(text, has_picture or bool(self.post))

    def joined(self, caption: str) -> str:
        return f"{self.post}\n{caption}".strip() if self.post else caption

    def encode(self, caption: str, like: str | None = None) -> dict[BundleId, Floats]:
        """Nothing, for an empty caption. `like` is the caption of which this is a variation."""
        # With a post, each also counts alone, so that a harmless one cannot drown the other.
        texts = dict(zip(self._texts(caption), self._texts(like or caption), strict=True))
        found = {}
        for each, encoder in zip(self.encoders, self._loaded(), strict=True):
            encoded = (encoder.encode(text, like and model) for text, model in texts.items())
            if passages := [vectors for vectors in encoded if vectors is not None]:
                found[each] = np.vstack(passages)
        return found

    def language(self, caption: str) -> str | None:
        """Unknown where no text encoder is in use, as its words tell what English is."""
        return next((encoder.languages(caption).main for encoder in self._loaded()), None)

    def doubts(self, caption: Caption) -> list[str]:
        """The reasons why no verdict on this caption is sure."""
        found = (
            self._doubt(encoder, text)
            for encoder in self._loaded()
            for text in (caption.value, self.post or "")
        )
        return notes.unreadable(caption) + list(dict.fromkeys(filter(None, found)))

    def stand_ins(self, caption: str) -> dict[str, str]:
        """The version of the bundle for other languages, if this caption takes it."""
        texts = self._texts(caption)
        if not any(encoder.uses_stand_in(text) for encoder in self._loaded() for text in texts):
            return {}
        return {MULTILINGUAL: self.stages.bundle(MULTILINGUAL).manifest.version}

    def _doubt(self, encoder: CaptionEncoder, text: str) -> str | None:
        languages = encoder.languages(text)
        if not languages.has_foreign:
            return None
        if languages.known_parts and not encoder.uses_stand_in(text):
            return notes.NO_MULTILINGUAL
        if languages.main == "en":
            return notes.PARTLY_FOREIGN
        if not languages.known_parts:
            return notes.FOREIGN
        if languages.has_other_script:
            return notes.PARTLY_FOREIGN
        if not languages.main:
            return notes.UNNAMED
        return notes.ENGLISH_METHOD if self.english_only else None

    def _texts(self, caption: str) -> list[str]:
        return [self.joined(caption), caption, self.post or caption]

    def _loaded(self) -> list[CaptionEncoder]:
        return list(map(self.stages.language, self.encoders))


def check_caption(text: str, has_picture: bool, name: str = "caption") -> None:
    if len(text) > MAX_CAPTION:
        raise InputError(
            f"The {name} has {len(text):,} characters, over the limit of {MAX_CAPTION:,}."
        )
    if not has_picture and not normalise(text):
        raise InputError("There is nothing to analyse: no picture, and an empty text.")
