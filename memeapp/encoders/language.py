"""The text encoder."""

import json
import re
from collections.abc import Callable, Container, Iterator

import numpy as np
from tokenizers import Tokenizer

from memeapp.encoders.disguises import Unmasker, common_words
from memeapp.encoders.languages import Languages, in_latin_script, languages_of, prose_words
from memeapp.encoders.wording import WORDLESS, normalise
from memeapp.media.pictures import Floats, tiles
from memeapp.runtime.devices import Device
from memeapp.schema.errors import InputError
from memeapp.schema.validation import model
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network

WORDS = "words.json"  # English words with their counts
MAX_TOKENS = 6_000  # what 20,000 characters of plain English stay under


@model
class LanguageSettings:
    window: int  # tokens, with the first and the last
    start_id: int
    pad_id: int
    end_id: int
    unmasks: bool = False  # it was tuned on captions with their disguises folded
    unstretches: bool = False  # drawn-out letters are folded too
    dozes: bool = False  # and "zzz" is read as its emoji
    unjoins: bool = False  # words that are run together are parted
    languages: tuple[str, ...] = ()  # of one that stands in for an English encoder


class LanguageEncoder:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._network = Network(bundle, "language", device)
        self._tokenizer = Tokenizer.from_file(str(bundle.file("tokenizer.json")))
        self._tokenizer.encode_special_tokens = True  # "<s>" in a caption is text
        self._tokenizer.no_truncation()  # a publisher's file may ask for both
        self._tokenizer.no_padding()
        self._settings = bundle.settings_as(LanguageSettings)
        self._plain: Callable[[str], str] = normalise  # the form in which it reads a caption
        if self._settings.unmasks:
            counts = json.loads(bundle.file(WORDS).read_bytes())
            folds = self._settings.unstretches, self._settings.dozes, self._settings.unjoins
            self._plain = Unmasker(counts, *folds).plain
            self._english = common_words(counts)
        else:
            self._english = frozenset(bundle.file("english.txt").read_text("utf-8").split())
        self._room = self._settings.window - 2

    def languages(self, caption: str, judged: Container[str] = ()) -> Languages:
        plain = self._plain(caption)
        if re.search("[а-яА-Я]", caption) and self._english.isdisjoint(prose_words(plain)):
            plain = normalise(caption)  # look-alikes that spell no English word were no disguise
        return languages_of(plain, self._english, judged)

    def encode(self, caption: str) -> Floats | None:
        """(passages, width), or None for an empty caption."""
        if not normalise(caption):
            return None
        examples = []
        plain = self._plain(caption) or WORDLESS
        for window in self._windows(in_latin_script(plain) if self._settings.unmasks else plain):
            ids = [self._settings.start_id, *window, self._settings.end_id]
            padding = -len(ids) % 32 if self._network.batched else 0
            examples.append(
                [
                    np.array(ids + [self._settings.pad_id] * padding),
                    np.array([1] * len(ids) + [0] * padding, np.int32),
                ]
            )
        return np.array([vector for (vector,) in self._network.each(examples)])

    def _windows(self, text: str) -> Iterator[list[int]]:
        """A short caption whole. A long one a few sentences at a time, so that none is drowned."""
        whole = self._ids(text)
        if len(whole) > MAX_TOKENS:  # judging a part would let abuse hide in the rest
            raise InputError(
                f"The text is too long to judge: {len(whole):,} tokens, over the limit of "
                f"{MAX_TOKENS:,}. A word is about one token, and an emoji two or three."
            )
        if len(whole) <= self._room:
            yield whole
            return
        passage = ""
        for sentence in re.split(r"(?<=[.!?]) ", text):
            if passage and len(self._ids(f"{passage} {sentence}")) > self._room // 2:
                yield from self._overlapping(passage)
                passage = ""
            passage = f"{passage} {sentence}".lstrip()
        yield from self._overlapping(passage)

    def _overlapping(self, passage: str) -> list[list[int]]:
        ids = self._ids(passage)
        return [ids[start:end] for start, end in tiles(len(ids), self._room, self._room // 4)]

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)
