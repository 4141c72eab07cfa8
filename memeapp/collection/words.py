"""Full-text search that ignores case, accents, apostrophes and folder names."""

import re
import unicodedata

import numpy as np

from memeapp.collection.arrays import Ids
from memeapp.collection.database import Database, storable
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis

MAX_SEARCH = 500  # characters
_APOSTROPHES = re.compile("['’‘‛`´ʼ′＇]")
# Accents, Hebrew and Arabic vowel marks, and what has no shape: soft hyphens, joiners, selectors.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\xad\u200b-\u200f\ufe00-\ufe0f]")
_STROKED = str.maketrans(dict(zip("øłđðħıæœ", [*"olddhi", "ae", "oe"], strict=True)))
# Scripts without spaces, and emoji: each sign is a word, and a run of them is sought as a phrase.
_SIGNS = "\u0e00-\u0eff\u2600-\u27bf\u3041-\u30ff\u3400-\u9fff\U0001f000-\U0001faff"
_WORD = re.compile(rf"[{_SIGNS}]|(?:[^\W_{_SIGNS}]|[\u0900-\u0963\u0966-\u0dff])+")
_QUOTES = '"“”„«»＂'
_TERM = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]?|([^\s{_QUOTES}]+)")
_SHORTEST_START = 4  # letters; a shorter word is sought whole, or with a plural's "s"
_MOST_RANKED = 20_000


def folded(text: str) -> str:
    """The words of a text as the index holds them, with spaces between."""
    plain = unicodedata.normalize("NFKD", _APOSTROPHES.sub("", text)).casefold()
    return " ".join(_WORD.findall(_MARKS.sub("", plain).translate(_STROKED)))


def file_name(source: str | None) -> str:
    """Without folders, whichever system wrote them."""
    return storable(re.split(r"[/\\]", source or "")[-1])


class WordIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, meme: int, result: Analysis) -> None:
        captions = [
            result.text.value if result.text else "",
            *(s.text for s in result.scenes or ()),
        ]
        texts = " ".join(filter(None, captions)), result.post or "", file_name(result.source)
        self._database.sql.execute(
            "REPLACE INTO words (rowid, caption, post, name) VALUES (?, ?, ?, ?)",
            (meme, *map(folded, texts)),
        )

    def said(self, ids: Ids) -> list[str]:
        """Each meme's caption and post, folded."""
        query = "SELECT caption || ' ' || post FROM words WHERE rowid = ?"
        with self._database.reading() as sql:
            return [sql.execute(query, [meme]).fetchone()[0] for meme in ids.tolist()]

    def having(self, words: str) -> Ids:
        """The memes with every word, and every quoted phrase, in their caption, post or name."""
        return self._ids("SELECT group_concat(rowid, ' ') FROM words WHERE words MATCH ?", words)

    def ranked(self, words: str) -> Ids | None:
        """Those memes by BM25, or None if the words are too common to tell them apart."""
        if len(self.having(words)) > _MOST_RANKED:
            return None
        ranked = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT -1"
        return self._ids(f"SELECT group_concat(rowid, ' ') FROM ({ranked})", words)

    def _ids(self, query: str, words: str) -> Ids:
        with self._database.reading() as sql:
            (listed,) = sql.execute(query, [_expression(words)]).fetchone()
        return np.fromstring(listed or "", np.intp, sep=" ")


def _expression(words: str) -> str:
    """Folding leaves no sign that FTS5 would take for an operator."""
    if len(words) > MAX_SEARCH:
        raise InputError(f"A search has at most {MAX_SEARCH} characters.")
    terms = []
    for phrase, word in _TERM.findall(words):
        if not (term := folded(phrase or word)):
            continue
        if phrase or len(term) < _SHORTEST_START - 1:
            terms.append(f'"{term}"')
        else:
            short = len(term) < _SHORTEST_START
            terms.append(f'("{term}" OR "{term}s")' if short else f'"{term}"*')
    return " AND ".join(dict.fromkeys(terms)) or '""'
