"""The encoder that turns a description into a vector among those of the pictures."""

import numpy as np

from memeapp.encoders.wording import normalise
from memeapp.media.pictures import Floats
from memeapp.schema.errors import InputError
from memeapp.schema.validation import model
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network
from memeapp.store.tables import table_rows

DESCRIPTIONS = "descriptions"  # the bundle
TOKENIZER, TOKENS = "tokenizer.model", "tokens.safetensors"
MAX_DESCRIPTION = 500  # characters


@model
class DescriptionSettings:
    window: int  # tokens; it was trained on exactly this many, with padding
    pad_id: int
    end_id: int
    pictures: tuple[str, ...]  # the picture encoders whose space it shares, as NAME/VERSION


class DescriptionEncoder:
    def __init__(self, bundle: Bundle) -> None:
        # This file is an eighth of the same tokenizer as JSON, which takes 400 MB and 1.6 s to load.
        from sentencepiece import SentencePieceProcessor

        self._tokenizer = SentencePieceProcessor(model_proto=bundle.file(TOKENIZER).read_bytes())
        self._network, self._tokens = Network(bundle, DESCRIPTIONS), bundle.file(TOKENS)
        self._settings = bundle.settings_as(DescriptionSettings)

    def encode(self, description: str) -> Floats:
        """A vector of unit length."""
        settings, ids = self._settings, self._tokenizer.encode(checked(description))
        if len(ids) >= settings.window:
            raise InputError(
                f"The description is too long: {len(ids)} tokens, over the limit of "
                f"{settings.window - 1}. A word is one token or a few."
            )
        ids += [settings.end_id] + [settings.pad_id] * (settings.window - 1 - len(ids))
        (embedding,) = self._network(table_rows(self._tokens, ids))
        return np.asarray(embedding / np.linalg.norm(embedding), np.float32)


def checked(description: str) -> str:
    """As the encoder reads it. It needs no bundle, so that a bad one starts no download."""
    if len(description) > MAX_DESCRIPTION:
        raise InputError(f"A description has at most {MAX_DESCRIPTION} characters.")
    if not (words := normalise(description)):
        raise InputError("The description is empty.")
    return words
